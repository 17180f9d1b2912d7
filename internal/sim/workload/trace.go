package workload

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/history"
)

// Trace is recorded work: the output of condor_history, the Standard Workload Format, or Alibaba's list of pods.
type Trace struct {
	history []*classad.Ad
	logged  []loggedJob
	// Skipped counts the jobs that never ran, and so have no run time.
	Skipped int
	// Stragglers counts the few that were submitted long before all others, and are left out.
	Stragglers int
	// SharedGPUs counts the jobs that asked for part of a GPU, and get a whole one.
	SharedGPUs int
}

// loggedJob is a job of another scheduler's log.
type loggedJob struct {
	shape
	submit, runtime time.Duration
	// nodes is how many it ran on. If the log does not say, it is 0.
	nodes int
	line  int
}

type shape struct {
	owner    string
	request  pool.Resources
	declared time.Duration
}

var (
	looksLikeSWF  = regexp.MustCompile(`^\s*(;|\d+\s)`)
	looksLikePods = regexp.MustCompile(`^"?name"?,`)
)

// maxRows bounds a log of jobs.
const maxRows = 3_000_000

var errTooManyRows = fmt.Errorf("there are more than %d lines", maxRows)

// ReadTrace tells a file's format by its start. A history may be several files.
func ReadTrace(path string) (t *Trace, err error) {
	t = &Trace{}
	var jobs []*classad.Ad
	if history.IsOneFile(path) {
		err = history.ReadText(path, func(input *bufio.Reader) (err error) {
			switch head, _ := input.Peek(256); {
			case looksLikeSWF.Match(head):
				return t.readSWF(input, path)
			case !history.IsTable(input) && (looksLikePods.Match(head) || IsCSV(path)):
				return t.readPods(input, path)
			}
			jobs, err = history.ReadFrom(input, path)
			return err
		})
	} else {
		jobs, err = history.Read(path)
	}
	if t.addHistory(jobs); err == nil && t.Jobs() == 0 {
		err = fmt.Errorf("%s:1: there is no job in it that has run, with its times", path)
	}
	return t, err
}

// OfHistory returns the trace of a pool's finished jobs.
func OfHistory(jobs []*classad.Ad) *Trace {
	t := &Trace{}
	t.addHistory(jobs)
	return t
}

// Jobs counts those that can be replayed.
func (t *Trace) Jobs() int { return len(t.history) + len(t.logged) }

var (
	runtimeOf = classad.MustParse(
		`CompletionDate > 0 && JobCurrentStartDate =!= undefined ? CompletionDate - JobCurrentStartDate : ` +
			`RemoteWallClockTime`,
	)
	// What a job's last run left in its ad would tell the planner of a past that the replay does not have.
	forgotten = classad.NewAd(pool.SetInt("CommittedTime", 0), pool.SetInt("NumJobStarts", 0),
		pool.Set("LastRemoteHost", classad.Value{}), pool.Set("CompletionDate", classad.Value{}))
)

// addHistory takes a job that was recorded without its QDate to have started at once.
func (t *Trace) addHistory(ads []*classad.Ad) {
	var spans []pool.RunSpan // from the submission
	for _, ad := range pool.WithoutRepeats(ads) {
		j := pool.NewJob(pool.AsFinished(ad, Epoch), Epoch)
		submitted := cmp.Or(j.Submitted(Epoch), j.Started)
		runtime := pool.Seconds(j.Eval(runtimeOf, Epoch))
		if submitted.IsZero() || runtime == 0 || !j.WantsSlot(Epoch) {
			t.Skipped++
			continue
		}
		if j.Submitted(Epoch).IsZero() {
			j.Ad = j.Ad.With(pool.SetInt("QDate", submitted.Unix()))
		}
		t.history = append(t.history, j.Ad)
		spans = append(spans, pool.RunSpan{From: submitted, To: cmp.Or(j.Started, submitted).Add(runtime)})
	}
	begins := history.Beginning(spans)
	t.history = slices.DeleteFunc(t.history, func(ad *classad.Ad) bool {
		return pool.ViewOf(ad, Epoch).Moment(pool.AttrSubmitted).Before(begins)
	})
	t.Stragglers = len(spans) - len(t.history)
}

// Replay adds a trace, with its first submission at the start. Any seed but 1 shakes it. A scenario without a length
// lasts until the trace's last job could have ended. declared gives the run time of a job from condor_history.
func (s *Scenario) Replay(t *Trace, declared *classad.Expr, seed uint64) {
	tasks := append(s.tasksOfLog(t.logged), s.tasksOfHistory(t.history, declared)...)
	bySubmission := func(a, b Task) int { return cmp.Compare(a.Submit, b.Submit) }
	first := slices.MinFunc(tasks, bySubmission).Submit
	if seed != 1 {
		shake(tasks, slices.MaxFunc(tasks, bySubmission).Submit-first, seed)
	}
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

// A shake delays each owner by up to 12 hours, and by no more than a twentieth of the trace.
const (
	longestShake = 12 * time.Hour
	shakesInSpan = 20
)

// shake moves all of an owner's submissions alike. One replay is much a matter of who happened to come first.
func shake(tasks []Task, span time.Duration, seed uint64) {
	random := Random(seed)
	most := min(longestShake, span/shakesInSpan)
	delays := map[string]time.Duration{}
	for i := range tasks {
		owner := tasks[i].Class.Owner
		if _, known := delays[owner]; !known {
			delays[owner] = time.Duration(random.Float64() * float64(most)).Round(time.Second)
		}
		tasks[i].Submit += delays[owner]
	}
}

func (s *Scenario) tasksOfHistory(jobs []*classad.Ad, declared *classad.Expr) (tasks []Task) {
	classes := s.newClasses(declared)
	for _, ad := range jobs {
		j := pool.NewJob(forgotten.Over(ad), s.Start)
		class := classes.of(j)
		// Generated nodes have none of the attributes that a site's jobs ask for.
		class.Plain = true
		task := Task{
			Class:   class,
			Ad:      j.Ad,
			Cluster: j.Cluster,
			Submit:  j.Submitted(s.Start).Sub(s.Start),
			Runtime: pool.NewJob(ad, s.Start).WholeRun(pool.Seconds(classad.Context{My: ad}.Eval(runtimeOf)), s.Start),
		}
		tasks = s.appendParts(tasks, task, j.Hosts(s.Start))
	}
	return tasks
}

// tasksOfLog cuts a job that is wider than any node into as few equal parts as fit, unless the log has done so.
func (s *Scenario) tasksOfLog(logged []loggedJob) (tasks []Task) {
	widest := s.Largest().Cpus
	classes := map[shape]*Class{}
	for _, j := range logged {
		parts := cmp.Or(j.nodes, int(math.Ceil(float64(j.request.Cpus/widest))))
		j.request.Cpus = pool.Cores(math.Ceil(float64(j.request.Cpus) / float64(parts)))
		j.request.Memory = max(pool.MiB(math.Ceil(float64(j.request.Memory)/float64(parts))), 1)
		if classes[j.shape] == nil {
			classes[j.shape] = NewClass(j.owner, j.request, Declaring(j.declared)...)
		}
		tasks = s.appendParts(tasks, Task{
			Class:   classes[j.shape],
			Cluster: j.line,
			Submit:  j.submit,
			Runtime: j.runtime,
		}, parts)
	}
	return tasks
}

// appendParts lets the parts of a job on several nodes start one by one. More parts than cores could never run.
func (s *Scenario) appendParts(tasks []Task, task Task, parts int) []Task {
	if parts == 1 {
		return append(tasks, task)
	}
	s.Split++
	return append(tasks, slices.Repeat([]Task{task}, min(parts, max(int(s.Total().Cpus), 1)))...)
}

// lineError names the place of an error that a reader met.
func lineError(path string, line int, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // a reader returns it bare
		return nil
	}
	return fmt.Errorf("%s:%d: %w", path, line, err)
}
