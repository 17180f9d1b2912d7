package explain

import (
	"math/rand/v2"
	"slices"
	"time"

	"condor-balancer/internal/forecast"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
)

// Start is when an idle job should start.
type Start struct{ Expected, Earliest, Latest time.Time }

// futures is how many ways the running and the idle jobs' times are drawn.
const futures = 9

// A future knows nothing of the jobs that have yet to be submitted, and errs as its forecasts do. These widen the
// range, so that it held four starts in five on real traces; docs/forecasts.md has the figures.
const (
	soonerBy  = 4
	laterBy   = 3
	allowance = 15 * time.Minute
)

// expectedStart is nil if the job does not start in every future, as far as those can be followed.
func (a *Asker) expectedStart(j *pool.Job, blockers []Blocker) *Start {
	if len(blockers) == 0 {
		return nil
	}
	if b := blockers[0]; b.Code == NextCycle {
		return a.startAfter([]time.Duration{time.Duration(max(b.Cycle-1, 0)) * negotiator.CycleTime}, 0)
	}
	class := a.model().Class(j)
	if class == nil || !class.SuitsSome() || a.SkipsStarts {
		return nil
	}
	var waits []time.Duration
	for number := range futures {
		start, starts := a.future(number).Await(j)
		if !starts {
			return nil
		}
		waits = append(waits, start.Time.Sub(a.ix.Now))
	}
	least := negotiator.CycleTime
	if class.Delay.Applies() {
		least = time.Unix(class.Delay.UnixTime, 0).Sub(a.ix.Now)
	}
	start := a.startAfter(waits, least)
	if !class.Delay.Applies() {
		a.allowForClearing(j, start)
	}
	return start
}

// startAfter takes the waits until the cycle that matches a job. None can be shorter than least.
func (a *Asker) startAfter(waits []time.Duration, least time.Duration) *Start {
	slices.Sort(waits)
	at := func(d time.Duration) time.Time { return a.ix.Now.Add(d).Truncate(time.Second) }
	return &Start{
		Expected: at(waits[len(waits)/2] + negotiator.CycleTime),
		Earliest: at(max(waits[0]/soonerBy, least)),
		Latest:   at(least + (waits[len(waits)-1]-least)*laterBy + allowance),
	}
}

// future returns one of them. In the first most jobs are short, and in the last most are long.
func (a *Asker) future(number int) *negotiator.Future {
	if number == len(a.futures) {
		random := rand.New(rand.NewPCG(uint64(number), 0))
		a.futures = append(a.futures, a.model().Future(func(j *pool.Job) time.Duration {
			if wait, isMoved := a.leaving()[j.ID]; isMoved {
				return wait
			}
			if a.isLeaving(j) {
				return 0
			}
			share := (float64(number)+0.5)/futures/2 + random.Float64()/2
			return a.timeLeft(j).Quantile(share)
		}))
	}
	return a.futures[number]
}

func (a *Asker) timeLeft(j *pool.Job) forecast.Remaining {
	remaining, known := a.remaining[j]
	switch {
	case known:
		return remaining
	case j.Status == pool.Idle:
		remaining = a.ix.Forecast.Whole(a.ix.Forecast.Kind(j))
	default:
		remaining = a.ix.Forecast.Remaining(j)
	}
	a.remaining[j] = remaining
	return remaining
}
