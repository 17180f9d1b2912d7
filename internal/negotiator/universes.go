package negotiator

import (
	"cmp"
	"math"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// The defaults of the knobs that bound the jobs which a schedd runs itself.
var (
	stockStartScheduler = classad.MustParse("TotalSchedulerJobsRunning < 500")
	stockStartLocal     = classad.MustParse("TotalLocalJobsRunning < 200")
)

const (
	perOwnerKnob  = "MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER"
	stockPerOwner = 200
)

// RunsAtSchedd reports whether a job is of the scheduler or the local universe.
func RunsAtSchedd(j *pool.Job, now time.Time) bool {
	return j.Universe(now) == pool.SchedulerUniverse || j.Universe(now) == pool.LocalUniverse
}

// ownJobs counts what one schedd runs itself.
type ownJobs struct {
	schedd           *site.Schedd
	now              time.Time
	scheduler, local int
	schedulerOf      map[string]int // by owner
}

// WhyScheddWaits says what keeps a schedd from starting one of those, once it has started the idle ones before it.
func (m *Model) WhyScheddWaits(j *pool.Job) Limit {
	own := ownJobs{schedd: m.site.Schedd(j.Schedd), now: m.state.Now, schedulerOf: map[string]int{}}
	var earlier []*pool.Job
	for _, other := range m.state.Jobs {
		switch {
		case other.Schedd != j.Schedd || !RunsAtSchedd(other, own.now):
		case other.Status == pool.Running:
			own.add(other)
		case other.Status == pool.Idle && other.Index < j.Index:
			earlier = append(earlier, other)
		}
	}
	for _, other := range earlier {
		if !own.limitOn(other).Why.Applies() {
			own.add(other)
		}
	}
	return own.limitOn(j)
}

func (o *ownJobs) add(j *pool.Job) {
	if j.Universe(o.now) == pool.LocalUniverse {
		o.local++
		return
	}
	o.scheduler++
	o.schedulerOf[j.Owner]++
}

func (o *ownJobs) limitOn(j *pool.Job) Limit {
	if delay := j.Delay(o.now); delay.Applies() {
		return Limit{Why: delay}
	}
	knob, start, running := "START_LOCAL_UNIVERSE", cmp.Or(o.schedd.StartLocal, stockStartLocal), o.local
	if j.Universe(o.now) == pool.SchedulerUniverse {
		knob, start, running = "START_SCHEDULER_UNIVERSE", cmp.Or(o.schedd.StartScheduler, stockStartScheduler), o.scheduler
		owners := float64(o.schedulerOf[j.Owner])
		if most := o.schedd.Knobs.NumberOr(perOwnerKnob, stockPerOwner); most >= 0 && owners >= most {
			return Limit{reason.Reason{Code: reason.AtOwnerLimit, Name: j.Owner, Detail: perOwnerKnob}, owners, most}
		}
	}
	schedd := classad.NewAd(
		pool.SetInt("TotalSchedulerJobsRunning", o.scheduler),
		pool.SetInt("TotalLocalJobsRunning", o.local),
	)
	// We do not have the rest of the schedd's ad, so only a plain no counts.
	if steer.Refuses(classad.Context{My: schedd, Target: j.Ad, Now: o.now}, start) {
		text, _ := start.OldSyntax()
		why := reason.Reason{Code: reason.ScheddFull, Name: j.Schedd, Detail: knob + " = " + text}
		return Limit{Why: why, Used: float64(running), Most: math.Inf(1)}
	}
	return Limit{}
}
