package explain

import (
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// Start is when an idle job should start.
type Start struct{ Expected, Earliest, Latest time.Time }

// futures is how many ways the running and the idle jobs' times are drawn.
const futures = 9

// A rehearsal knows nothing of the jobs that have yet to be submitted, and errs as its forecasts do. These widen its
// range, so that it held four starts in five on real traces; docs/forecasts.md has the figures.
const (
	soonerBy = 4
	laterBy  = 3
	// A job is matched within a few of the negotiator's cycles.
	matchTime = time.Minute
	slack     = 15 * time.Minute
)

// expectedStart is nil if the job waits for something other than room and its turn, or for longer than can be told.
func (a *Asker) expectedStart(j *pool.Job, blockers []Blocker) *Start {
	untold := []BlockerCode{Held, NoMatch, NotNegotiated, ConcurrencyLimit, GroupQuota}
	if len(blockers) == 0 || slices.ContainsFunc(blockers, func(b Blocker) bool {
		return slices.Contains(untold, b.Code)
	}) {
		return nil
	}
	r := a.newRehearsal(j)
	var waits []time.Duration
	for future := range futures {
		wait, starts := r.run(future)
		if !starts {
			return nil
		}
		waits = append(waits, wait)
	}
	slices.Sort(waits)
	at := func(d time.Duration) time.Time { return a.ix.Now.Add(d).Truncate(time.Second) }
	return &Start{
		Expected: at(waits[futures/2] + matchTime),
		Earliest: at(waits[0] / soonerBy),
		Latest:   at(waits[futures-1]*laterBy + slack),
	}
}

// losesTheRoom reports whether others would take the room that is free now.
func (a *Asker) losesTheRoom(j *pool.Job) bool {
	wait, starts := a.newRehearsal(j).run(futures / 2)
	return !starts || wait > 0
}
