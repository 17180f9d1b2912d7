// Package history reads finished jobs in the forms in which sites keep them.
package history

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
)

// ReadText gives read the text of a file, which may be compressed with gzip or zstd.
func ReadText(path string, read func(*bufio.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return new(snapshot.Expander).Expand(bufio.NewReader(file), path, func(saved *bufio.Reader) error {
		return read(bufio.NewReader(transform.NewReader(saved, unicode.BOMOverride(transform.Nop))))
	})
}

// Read returns each job once. path is a file, a pattern such as history*, or a folder with files of that name, as a
// schedd's SPOOL or its PER_JOB_HISTORY_DIR has.
func Read(path string) (jobs []*classad.Ad, err error) {
	files, err := filesAt(path)
	for i := 0; err == nil && i < len(files); i++ {
		err = ReadText(files[i], func(input *bufio.Reader) error {
			more, err := ReadFrom(input, files[i])
			jobs = append(jobs, more...)
			return err
		})
	}
	if err == nil && len(jobs) == 0 {
		err = fmt.Errorf("%s:1: there is no job in it", path)
	}
	return pool.WithoutRepeats(jobs), err
}

// IsOneFile reports whether a path is neither a folder nor a pattern.
func IsOneFile(path string) bool {
	files, err := filesAt(path)
	return err == nil && slices.Equal(files, []string{path})
}

func filesAt(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		if files, _ = filepath.Glob(path); len(files) > 0 { // a pattern that is wrong matches nothing
			return files, nil
		}
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if strings.HasPrefix(strings.ToLower(entry.Name()), "history") && !entry.IsDir() {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: no file there has a name that begins with history", path)
	}
	return files, err
}

// ReadFrom reads one file's ads, or its table.
func ReadFrom(input *bufio.Reader, file string) (jobs []*classad.Ad, err error) {
	if IsTable(input) {
		return readTable(input, file)
	}
	if jobs, err = classad.ReadAll(input, file); err != nil {
		return nil, err
	}
	for _, ad := range jobs {
		if !isJob(ad) {
			return nil, fmt.Errorf(
				"%s:%d: this is not the ad of a job; give the output of `condor_history -long`",
				file,
				ad.Line(),
			)
		}
	}
	return jobs, nil
}

var jobsHaveOneOf = []classad.Name{
	pool.AttrCluster, pool.AttrStatus, pool.AttrSubmitted, pool.AttrCompletion, pool.AttrWallClock,
	pool.AttrRequestCpus, pool.AttrRequestMemory,
}

// Ads returns a pool of which only its history is known, at the time of its last event.
func Ads(jobs []*classad.Ad) *pool.Ads {
	ads := &pool.Ads{History: jobs, Time: time.Unix(0, 0)}
	for _, ad := range jobs {
		ended := pool.ViewOf(pool.AsFinished(ad, ads.Time), ads.Time).Moment(pool.AttrCompletion, pool.AttrEnteredStatus)
		if ended.After(ads.Time) {
			ads.Time = ended
		}
	}
	return ads
}

// Beginning returns when some jobs' period begins. It passes over a few that came before a gap that is longer than all
// the rest, and than a day.
func Beginning(spans []pool.RunSpan) time.Time {
	if len(spans) == 0 {
		return time.Time{}
	}
	spans = slices.SortedFunc(slices.Values(spans), func(a, b pool.RunSpan) int { return a.From.Compare(b.From) })
	end := slices.MaxFunc(spans, func(a, b pool.RunSpan) int { return a.To.Compare(b.To) }).To
	const fewestJobs, oneIn = 5, 50
	for few := (len(spans) + oneIn - 1) / oneIn; few > 0 && len(spans) >= fewestJobs; few-- {
		if rest := spans[few].From; rest.Sub(spans[few-1].From) > max(end.Sub(rest), 24*time.Hour) {
			return rest
		}
	}
	return spans[0].From
}

// IsOne reports whether a path seems to be a history, and not a snapshot.
func IsOne(path string) bool {
	files, err := filesAt(path)
	if slots, _ := filepath.Glob(filepath.Join(path, "slots.ads*")); err != nil || len(slots) > 0 {
		return false
	}
	errOther := errors.New("its first ad is not a job's")
	return ReadText(files[0], func(input *bufio.Reader) error {
		if IsTable(input) {
			return nil
		}
		ad, err := classad.NewReader(input, files[0]).Next()
		if err == nil && !isJob(ad) {
			return errOther
		}
		return err
	}) == nil
}

func isJob(ad *classad.Ad) bool {
	return slices.ContainsFunc(jobsHaveOneOf, func(name classad.Name) bool { return ad.Lookup(name) != nil })
}
