package snapshot

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/statefile"
)

// Read loads a folder, an archive of one, or a lone file of ads. Any file may be compressed with gzip or zstd.
func Read(name string) (*pool.Ads, error) { return read(name, nil) }

// ErrNeedsRead is Count's answer for a snapshot that has more than slots, or could not be read again if it had.
var ErrNeedsRead = errors.New("the snapshot must be read whole")

// Count adds up a dump of slots without keeping their ads. It returns the time of the dump too.
func Count(name string) (census.Usage, time.Time, error) {
	if info, err := os.Stat(name); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return census.Usage{}, time.Time{}, ErrNeedsRead
	}
	slots := census.New()
	rest, err := read(name, slots)
	if err != nil {
		return census.Usage{}, time.Time{}, err
	}
	usage := slots.Usage()
	usage.OtherAds = rest.Other
	return usage, slots.Newest, nil
}

func read(name string, slots *census.Census) (*pool.Ads, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r := &reader{name: name, ads: &pool.Ads{}, census: slots, seen: map[string]bool{}}
	if info.IsDir() {
		err = r.readFolder(os.DirFS(name))
	} else {
		err = r.readFile(file, info.Size())
	}
	switch {
	case err != nil:
		return nil, err
	case !r.seen[slotsFile]:
		return nil, fmt.Errorf("%s: there is no %s; record one with `condor_status -long > %[2]s`", name, slotsFile)
	case r.meta != nil:
		err = r.meta.apply(r.ads, name)
	case r.count == 0:
		return nil, fmt.Errorf("%s:1: there are no ads; did condor_status fail?", name)
	}
	if len(r.setAside) > 0 {
		// No queue is then known to be whole.
		r.ads.SetAside = append(r.ads.SetAside, r.setAside...)
		r.ads.Schedds = nil
	}
	return r.ads, err
}

type reader struct {
	name     string
	ads      *pool.Ads
	census   *census.Census // takes the slots, if it is set
	count    int
	meta     *meta
	seen     map[string]bool
	setAside []string
	Expander
}

var parts = []string{metaFile, slotsFile, jobsFile, historyFile, prioritiesFile, pool.RunTimesFile}

// partOf returns the part of a snapshot that a file is, or "".
func partOf(file string) string {
	base := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path.Base(file)), ".gz"), ".zst")
	for _, part := range parts {
		if base == part {
			return part
		}
	}
	return sitePartOf(file)
}

func (r *reader) readFolder(folder fs.FS) error {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	var members []string
	for _, entry := range entries {
		members = append(members, entry.Name())
	}
	for _, pattern := range []string{"site/*.conf*", scheddFolder + "/*"} {
		found, _ := fs.Glob(folder, pattern) // which fails only on a bad pattern
		members = append(members, found...)
	}
	for _, member := range members {
		if err := r.open(member, func() (io.ReadCloser, error) { return folder.Open(member) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) open(member string, open func() (io.ReadCloser, error)) error {
	part := partOf(member)
	name := r.name + "/" + member
	if part == "" {
		return nil
	}
	if r.census != nil && part != slotsFile {
		return ErrNeedsRead
	}
	if r.seen[part] {
		return fmt.Errorf("%s: the snapshot has more than one %s", name, part)
	}
	r.seen[part] = true
	file, err := open()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer file.Close()
	return r.Expand(bufio.NewReader(file), name, func(input *bufio.Reader) (err error) {
		if part == metaFile {
			r.meta, err = readMeta(input, name)
			return err
		}
		if part == pool.RunTimesFile {
			r.ads.RunTimes = &pool.RunTimes{}
			err = statefile.Read(input, name, r.ads.RunTimes)
			return err
		}
		if sitePartOf(part) != "" {
			return readSite(&r.ads.Site, input, name, part)
		}
		return r.readAds(input, name, part)
	})
}

func (r *reader) readFile(file *os.File, size int64) error {
	input := bufio.NewReader(file)
	if startsWith(input, 0, "PK\x03\x04") {
		return r.readZip(file, size)
	}
	return r.Expand(input, r.name, func(input *bufio.Reader) error {
		if startsWith(input, 257, "ustar") {
			return r.readTar(input)
		}
		r.seen[slotsFile] = true
		return r.readAds(input, r.name, slotsFile)
	})
}

func (r *reader) readZip(file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return fmt.Errorf("%s: the archive is cut off or damaged: %w", r.name, err)
	}
	for _, member := range archive.File {
		err := r.open(member.Name, func() (io.ReadCloser, error) {
			contents, err := member.Open()
			return io.NopCloser(metered{contents, &r.Expander}), err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readTar(input io.Reader) error {
	for archive := tar.NewReader(input); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum of the compression comes after the archive's end.
			_, err = io.Copy(io.Discard, input)
			if err == nil {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("%s: the archive is cut off or damaged: %w", r.name, err)
		}
		if err := r.open(header.Name, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }); err != nil {
			return err
		}
	}
}

func (r *reader) readAds(input io.Reader, name, part string) error {
	r.ads.HasJobs = r.ads.HasJobs || part == jobsFile
	var marks resaved
	var texts textJobs
	var kind rightKind
	ads := classad.NewReader(input, name)
	if r.census != nil {
		ads.Skim(census.Skimming())
	}
	for {
		ad, err := ads.Next()
		if errors.Is(err, io.EOF) {
			r.ads.Misread = append(r.ads.Misread, texts.doubts(name)...)
			return cmp.Or(marks.check(name), texts.check(name), kind.check(name, part))
		}
		if bad, _ := errors.AsType[*classad.ReadError](err); bad != nil {
			ad = bad.Ad
		}
		if err := checkIsOneAd(ad, name); err != nil {
			return err
		}
		if r.setsAside(err, part) {
			continue
		}
		if err != nil {
			return err
		}
		marks.look(ad)
		texts.look(ad)
		kind.look(ad, part)
		if part == historyFile {
			r.ads.History = append(r.ads.History, ad)
		} else if part == prioritiesFile {
			r.ads.Accounting = append(r.ads.Accounting, ad)
		} else if err := r.add(ad, name); err != nil {
			return err
		}
	}
}

// setsAside leaves out a job whose ad passes a limit, as on a live pool.
// Its owner wrote it, and must not stop the plan.
func (r *reader) setsAside(err error, part string) bool {
	bad, ok := errors.AsType[*classad.ReadError](err)
	if !ok || bad.Ad == nil || !bad.OverLimit || part == slotsFile {
		return false
	}
	r.setAside = append(r.setAside, bad.Subject()+": "+bad.Error())
	return true
}

func (r *reader) add(ad *classad.Ad, file string) error {
	r.count++
	switch lacking := r.ads.Add(ad); {
	case lacking != "":
		return fmt.Errorf(
			"%s:%d: this ad has no %s; the dump is cut off, was made with too few attributes, or was saved again",
			file,
			ad.Line(),
			lacking,
		)
	case r.census == nil:
	case len(r.ads.Jobs) > 0:
		return ErrNeedsRead
	case len(r.ads.Slots) > 0:
		r.census.Add(ad)
		r.ads.Slots = r.ads.Slots[:0]
	}
	return nil
}
