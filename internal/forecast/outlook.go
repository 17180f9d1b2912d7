package forecast

import (
	"cmp"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// Declarations say where a job's declared run time is.
type Declarations struct {
	// Current is what the job declares now, and Submitted what it declared at first. Only the first can be edited.
	Current, Submitted *classad.Expr
}

// Outlook is the forecasts for the jobs of a pool at one moment. It may be used from several goroutines.
type Outlook struct {
	site     *site.Policy // has the rules that end jobs; may be nil
	state    *pool.State
	declared Declarations
	model    func() *Model
	// Typical is how long the median running job should take in all.
	Typical func() time.Duration
	running func() map[string]func() []unfinished // by the owner of an idle job
}

// NewOutlook uses a daemon's model, or with nil what the pool's ads tell.
func NewOutlook(m *Model, state *pool.State, rules *site.Policy, declared Declarations) *Outlook {
	o := &Outlook{site: rules, state: state, declared: declared, model: func() *Model { return m }}
	if m == nil {
		o.model = sync.OnceValue(func() *Model { return Of(state, declared.Submitted) })
	}
	o.Typical = sync.OnceValue(o.findTypical)
	o.running = sync.OnceValue(o.sampleRunning)
	return o
}

// Kind returns what a job's forecast goes by.
func (o *Outlook) Kind(j *pool.Job) pool.JobKind { return j.Kind(o.declared.Submitted, o.state.Now) }

// age is how much of its work a job has done.
func (o *Outlook) age(j *pool.Job) time.Duration {
	return max(o.state.Now.Sub(cmp.Or(j.Started, o.state.Now)), 0) + j.SavedBefore(o.state.Now)
}

// Remaining returns the forecast for a running job.
func (o *Outlook) Remaining(j *pool.Job) Remaining {
	r := o.model().Remaining(o.Kind(j), o.age(j))
	r.isEnded = o.limitsOf(j)
	return r
}

// Turnover returns how many jobs should end on a running job's slot within some time, if its like follow it there.
// It errs on the high side: until a similar job has run for longer, a young one may be short, whatever it declares.
func (o *Outlook) Turnover(j *pool.Job, within time.Duration) float64 {
	remaining := o.Remaining(j)
	byAge := float64(within) / float64(within+o.age(j))
	if remaining.Blind() {
		return byAge
	}
	whole := max(o.age(j)+remaining.Median(), time.Second)
	ends := max(remaining.within(within), float64(within)/float64(whole))
	if remaining.longer[0].fromHere < ofSameKind {
		return max(ends, byAge)
	}
	return ends
}

// jobsForTypical bounds how many are looked at. With none, a job is taken to last an hour.
const jobsForTypical = 100

func (o *Outlook) findTypical() time.Duration {
	var running []*pool.Job
	for _, j := range o.state.Jobs {
		if j.Root != nil {
			running = append(running, j)
		}
	}
	var times []float64
	for i := 0; i < len(running); i += 1 + len(running)/jobsForTypical {
		times = append(times, float64(o.age(running[i])+o.Remaining(running[i]).Median()))
	}
	return cmp.Or(time.Duration(median(times)), time.Hour)
}

// runningPerOwner bounds the work for a job that has yet to start.
const runningPerOwner = 16

// unfinished is a running job, and how long it should take in all.
type unfinished struct {
	kind    pool.JobKind
	seconds float64
}

func (o *Outlook) sampleRunning() map[string]func() []unfinished {
	jobs := map[string][]*pool.Job{}
	for _, j := range o.state.Jobs {
		if j.Status == pool.Idle {
			jobs[j.Owner] = nil
		}
	}
	for _, j := range o.state.Jobs {
		if some, waits := jobs[j.Owner]; waits && j.Root != nil && !j.StandIn && len(some) < runningPerOwner {
			jobs[j.Owner] = append(some, j)
		}
	}
	running := make(map[string]func() []unfinished, len(jobs))
	for owner, some := range jobs {
		running[owner] = sync.OnceValue(func() []unfinished { return o.forecastAll(some) })
	}
	return running
}

func (o *Outlook) forecastAll(jobs []*pool.Job) []unfinished {
	all := make([]unfinished, len(jobs))
	for i, j := range jobs {
		kind := o.Kind(j)
		all[i] = unfinished{kind, (o.age(j) + o.model().Remaining(kind, o.age(j)).Median()).Seconds()}
	}
	return all
}

// Whole returns the forecast for a job that has yet to start. Short jobs finish first, so history alone would make a
// new batch seem short: the owner's running jobs count too, each with its own forecast.
func (o *Outlook) Whole(kind pool.JobKind) Remaining {
	c := o.model().curveOf(kind)
	running := o.running()[kind.Owner]
	if len(c) == 0 || running == nil {
		return o.model().widened(c.after(0), kind)
	}
	var samples []sample
	for _, other := range running() {
		samples = append(samples, sampleOf(&kind, &other.kind, other.seconds))
	}
	return o.model().widened(c.with(samples).after(0), kind)
}

// Longest returns the time within which a share of the jobs of each of some kinds end. It is 0 if any is unknown.
func (o *Outlook) Longest(kinds []pool.JobKind, share float64) (longest time.Duration) {
	for _, kind := range kinds {
		whole := o.Whole(kind)
		if whole.Blind() {
			return 0
		}
		longest = max(longest, whole.Quantile(share))
	}
	return longest
}

// DeclaredEnd returns when the run time that a running job declares now is over. It is zero if it declares none.
func (o *Outlook) DeclaredEnd(j *pool.Job) time.Time {
	if declared := pool.Seconds(j.Eval(o.declared.Current, o.state.Now)); declared > 0 && !j.Started.IsZero() {
		return j.Started.Add(declared)
	}
	return time.Time{}
}

// ExpectedEnd returns when a running job's declared run time, or else the typical one of its batch, is over.
// It is zero if there is neither. Unlike Remaining, it is never a guess.
func (o *Outlook) ExpectedEnd(j *pool.Job) time.Time {
	if j.StandIn || j.Started.IsZero() {
		return time.Time{}
	}
	kind := j.Kind(o.declared.Current, o.state.Now)
	if kind.DeclaredSeconds > 0 {
		return j.Started.Add(time.Duration(kind.DeclaredSeconds) * time.Second)
	}
	if typical := o.model().typical(kind); typical > 0 {
		return j.Started.Add(typical - j.SavedBefore(o.state.Now))
	}
	return time.Time{}
}

// EndsWithin reports whether a job's ExpectedEnd is within horizon. One that it has outlived by more is wrong.
func (o *Outlook) EndsWithin(j *pool.Job, horizon time.Duration) bool {
	if horizon == 0 {
		return false
	}
	end := o.ExpectedEnd(j)
	return !end.IsZero() && end.Sub(o.state.Now).Abs() <= horizon
}
