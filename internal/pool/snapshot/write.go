package snapshot

import (
	"archive/tar"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/statefile"
)

// CheckTarget fails if a snapshot cannot be written to name without losing something.
func CheckTarget(name string) error {
	if strings.HasSuffix(name, ".zip") {
		return fmt.Errorf("%s: name a folder, or a .tar, .tar.gz or .tar.zst", name)
	}
	if entries, err := os.ReadDir(name); err == nil && len(entries) == 0 && !isArchive(name) {
		return nil
	}
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s already exists; choose another name", name)
	}
	return nil
}

func isArchive(name string) bool {
	return slices.ContainsFunc(
		[]string{".tar", ".tar.gz", ".tgz", ".tar.zst"},
		func(ending string) bool { return strings.HasSuffix(name, ending) },
	)
}

// Write records ads, less their secrets, as a folder or, going by the ending of name, an archive. config may be empty.
func Write(name string, ads *pool.Ads, config string) error {
	name = filepath.Clean(name)
	if err := CheckTarget(name); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(filepath.Dir(name), ".snapshot-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	if err := writeFolder(folder, ads, config); err != nil {
		return err
	}
	if isArchive(name) {
		return writeFile(name, func(w io.Writer) error { return archive(w, name, folder) })
	}
	// Only an empty folder can be there.
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(folder, name)
}

// writeFile leaves the whole file or none, and only its owner may read it.
func writeFile(name string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(filepath.Dir(name)))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // the error that matters is the one returned
	buffer := bufio.NewWriter(file)
	if err := errors.Join(write(buffer), buffer.Flush()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func contents(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func writeFolder(folder string, ads *pool.Ads, config string) error {
	m := meta{
		Version:          Version,
		Time:             ads.Now().UTC(),
		CollectorVersion: ads.CollectorVersion,
		StartdVersions:   []string{},
		SetAside:         ads.SetAside,
		UnreadPolicies:   ads.Site.Unread,
		Schedds:          append([]string{}, ads.Schedds...),
		SilentSchedds:    append([]pool.Silence{}, ads.Silent...),
		SlotAds:          new(len(ads.Slots)),
	}
	for _, slot := range ads.Slots {
		if version := pool.Version(slot); version != "" && !slices.Contains(m.StartdVersions, version) {
			m.StartdVersions = append(m.StartdVersions, version)
		}
	}
	slices.SortFunc(m.StartdVersions, classad.CompareVersions)
	dump := func(ads []*classad.Ad) func(io.Writer) error {
		return func(w io.Writer) error { return classad.WriteJSON(w, ads, isSecret) }
	}
	files := map[string]func(io.Writer) error{slotsFile: dump(ads.Slots)}
	if ads.HasJobs {
		files[jobsFile] = dump(ads.Jobs)
		m.JobAds = new(len(ads.Jobs))
	}
	if len(ads.History) > 0 {
		files[historyFile] = dump(ads.History)
	}
	if len(ads.Accounting) > 0 {
		files[prioritiesFile] = dump(ads.Accounting)
	}
	if ads.RunTimes != nil {
		files[pool.RunTimesFile] = func(w io.Writer) error { return statefile.Write(w, ads.RunTimes) }
	}
	if config != "" {
		files[ConfigFile] = contents(config)
	}
	for file, text := range siteFiles(&ads.Site) {
		files[file] = contents(text)
	}
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	files[metaFile] = contents(string(data) + "\n")
	for file, write := range files {
		path := filepath.Join(folder, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), writeFile(path, write)); err != nil {
			return err
		}
	}
	return nil
}

func archive(w io.Writer, name, folder string) (err error) {
	var compressor io.WriteCloser
	switch filepath.Ext(name) {
	case ".gz", ".tgz":
		compressor = gzip.NewWriter(w)
	case ".zst":
		compressor, err = zstd.NewWriter(w)
		if err != nil {
			return err
		}
	default:
		return writeTar(w, folder)
	}
	return errors.Join(writeTar(compressor, folder), compressor.Close())
}

// writeTar leaves out who owns the files, which an anonymized snapshot must not tell.
func writeTar(w io.Writer, folder string) error {
	archive := tar.NewWriter(w)
	err := fs.WalkDir(os.DirFS(folder), ".", func(member string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return addFile(archive, folder, member)
	})
	return errors.Join(err, archive.Close())
}

func addFile(archive *tar.Writer, folder, member string) error {
	file, err := os.Open(filepath.Join(folder, member))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: member, Size: info.Size(), Mode: 0o600, ModTime: info.ModTime()}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}
