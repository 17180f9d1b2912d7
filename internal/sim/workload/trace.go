package workload

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
)

// Trace is recorded work, in either the output of condor_history or the Standard Workload Format.
type Trace struct {
	history []*classad.Ad
	tasks   []Task
	// Skipped counts the jobs that never ran, and so have no run time.
	Skipped int
}

var looksLikeSWF = regexp.MustCompile(`^\s*(;|\d+\s)`)

// ReadTrace reads a file, which may be compressed with gzip or zstd.
func ReadTrace(path string) (*Trace, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t := &Trace{}
	err = new(snapshot.Expander).Expand(bufio.NewReader(file), path, func(saved *bufio.Reader) error {
		input := bufio.NewReader(transform.NewReader(saved, unicode.BOMOverride(transform.Nop)))
		if head, _ := input.Peek(256); looksLikeSWF.Match(head) {
			return t.readSWF(input, path)
		}
		return t.readHistory(input, path)
	})
	if err == nil && len(t.history)+len(t.tasks) == 0 {
		err = fmt.Errorf("%s:1: there is no job in it that has run", path)
	}
	return t, err
}

var (
	runtimeOf = classad.MustParse(
		`CompletionDate > 0 && JobCurrentStartDate =!= undefined ? CompletionDate - JobCurrentStartDate : ` +
			`RemoteWallClockTime`,
	)
	// What a job's last run left in its ad would tell the planner of a past that the replay does not have.
	forgotten = classad.NewAd(pool.SetInt("CommittedTime", 0), pool.SetInt("NumJobStarts", 0),
		pool.Set("LastRemoteHost", classad.Value{}), pool.Set("CompletionDate", classad.Value{}))
)

func (t *Trace) readHistory(input io.Reader, path string) error {
	ads, err := classad.ReadAll(input, path)
	for _, ad := range ads {
		j := pool.NewJob(ad, Epoch)
		switch {
		case j.Submitted(Epoch).IsZero():
			return fmt.Errorf("%s:%d: this ad has no QDate; give the output of `condor_history -long`", path, ad.Line())
		case pool.Seconds(j.Eval(runtimeOf, Epoch)) == 0 || !j.WantsSlot(Epoch):
			t.Skipped++
		default:
			t.history = append(t.history, ad)
		}
	}
	return err
}

// The columns of the Standard Workload Format that are used. A value that is not known is -1.
const (
	swfSubmit, swfRuntime, swfCores, swfAskedCores, swfAskedMemory, swfUser = 1, 3, 4, 7, 9, 11
	swfColumns                                                              = 18
)

func (t *Trace) readSWF(input io.Reader, path string) error {
	type shape struct{ user, cores, memory float64 }
	classes := map[shape]*Class{}
	lines := bufio.NewScanner(input)
	line := 1
	for ; lines.Scan(); line++ {
		fields := strings.Fields(lines.Text())
		if len(fields) == 0 || fields[0][0] == ';' {
			continue
		}
		if len(fields) < swfColumns {
			return fmt.Errorf(
				"%s:%d: there are %d columns, and the Standard Workload Format has %d",
				path,
				line,
				len(fields),
				swfColumns,
			)
		}
		var row [swfColumns]float64
		for i := range row {
			var err error
			row[i], err = strconv.ParseFloat(fields[i], 64)
			if err != nil || !(math.Abs(row[i]) < 4e9) {
				return fmt.Errorf("%s:%d: column %d is %q; use a number, or -1", path, line, i+1, fields[i])
			}
		}
		s := shape{user: row[swfUser], cores: math.Ceil(cmp.Or(max(row[swfAskedCores], 0), row[swfCores]))}
		s.memory = math.Ceil(max(row[swfAskedMemory], 0) * s.cores / 1024)
		if row[swfRuntime] <= 0 || s.cores <= 0 || row[swfSubmit] < 0 {
			t.Skipped++
			continue
		}
		if classes[s] == nil {
			classes[s] = NewClass(
				fmt.Sprintf("user%g", s.user),
				pool.Resources{Cpus: pool.Cores(s.cores), Memory: pool.MiB(max(s.memory, 1))},
			)
		}
		seconds := func(column int) time.Duration { return time.Duration(math.Ceil(row[column])) * time.Second }
		t.tasks = append(
			t.tasks,
			Task{Class: classes[s], Cluster: line, Submit: seconds(swfSubmit), Runtime: seconds(swfRuntime)},
		)
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return nil
}

// Replay adds a trace, with its first submission at the start. A scenario without a length lasts until the trace's
// last job could have ended.
func (s *Scenario) Replay(t *Trace) {
	tasks := slices.Clone(t.tasks)
	classes := s.newClasses()
	for _, ad := range t.history {
		j := pool.NewJob(forgotten.Over(ad), s.Start)
		class := classes.of(j)
		// Generated nodes have none of the attributes that a site's jobs ask for.
		class.Plain = true
		tasks = append(tasks, Task{
			Class:   class,
			Ad:      j.Ad,
			Cluster: j.Cluster,
			Submit:  j.Submitted(s.Start).Sub(s.Start),
			Runtime: pool.Seconds(classad.Context{My: ad}.Eval(runtimeOf)),
		})
	}
	first := slices.MinFunc(tasks, func(a, b Task) int { return cmp.Compare(a.Submit, b.Submit) }).Submit
	end := time.Duration(0)
	offset := 0
	for _, task := range s.Tasks {
		offset = max(offset, task.Cluster)
	}
	for _, task := range tasks {
		task.Submit -= first
		task.Cluster += offset
		s.Tasks = append(s.Tasks, task)
		end = max(end, task.Submit+task.Runtime)
	}
	s.Length = cmp.Or(s.Length, end+time.Hour)
	s.sortTasks()
}
