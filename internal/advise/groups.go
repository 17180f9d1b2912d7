package advise

import (
	"math"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
)

// Shortfall is a group that is passed over while it has less than its due.
type Shortfall struct {
	Group     string
	Used, Due float64
	Waited    time.Duration
	// Cores is what its narrowest waiting job asks for, and Overtaken what other groups have started meanwhile.
	Cores     pool.Cores
	Overtaken float64
}

// shortBelow is the share of its due below which a group is short.
const shortBelow = 0.9

// groupsBelowDue leaves out a group that is only waiting for others' jobs to end, since that mends itself.
func (e *examination) groupsBelowDue() (f Finding) {
	accounts := e.Accounts()
	if !accounts.Groups().AreConfigured() {
		return f
	}
	for _, g := range accounts.Groups().InOrder() {
		s := Shortfall{Group: g.Name, Used: g.Used, Due: e.Dues().Groups[g], Cores: pool.Cores(math.Inf(1))}
		if s.Used >= shortBelow*s.Due {
			continue
		}
		isWide := true
		for _, class := range e.waiting {
			if accounts.Submitter(class.jobs[0]).Group == g {
				s.Waited = max(s.Waited, class.longestWait(e.Now))
				s.Cores = min(s.Cores, class.Request.Cpus)
				isWide = isWide && class.jobs[0].Eval(e.Policy.Wide.Jobs, e.Now).IsTrue()
			}
		}
		// A group that is being served starts jobs of its own.
		since := e.Now.Add(-min(s.Waited, e.timeSinceStartIn(g)))
		s.Overtaken = e.startedBeyondDue(since)
		if e.Now.Sub(since) < patience || s.Used+float64(s.Cores) > s.Due || s.Overtaken < float64(s.Cores) {
			continue
		}
		f.Code = GroupBelowDue
		f.CoreHours += inADay(pool.Cores(s.Due - s.Used))
		f.Shortfalls = append(f.Shortfalls, s)
		if isWide {
			f.Config, f.Covered = e.unlessSet(e.Policy.Wide.On, clearsForWideJobs)
		}
	}
	return f
}

// timeSinceStartIn returns for how long a group has started no job.
func (e *examination) timeSinceStartIn(g *negotiator.Group) time.Duration {
	var last time.Time
	for _, j := range e.Jobs {
		if j.Started.After(last) && e.Accounts().Submitter(j).Group == g {
			last = j.Started
		}
	}
	return e.Now.Sub(last)
}

// startedBeyondDue adds up the cores of the jobs that have started since some time, in groups that have more than
// their due.
func (e *examination) startedBeyondDue(since time.Time) (cores float64) {
	for _, j := range e.Jobs {
		if g := e.Accounts().Submitter(j).Group; j.Started.After(since) && g.Used > e.Dues().Groups[g] {
			cores += float64(j.Size(e.Now).Cpus)
		}
	}
	return cores
}

func (e *examination) excessQuotas() (f Finding) {
	f.Excesses = e.Accounts().Groups().Excesses()
	for _, excess := range f.Excesses {
		f.Code = QuotasExceedPool
		f.CoreHours = max(f.CoreHours, inADay(pool.Cores(excess.Promised-excess.Group.Quota)))
	}
	return f
}
