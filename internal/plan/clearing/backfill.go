package clearing

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// filler is the idle jobs that a guard cannot tell apart.
type filler struct {
	steer.Filler
	job     *pool.Job
	class   *match.Class
	batches []pool.JobKind
	// These are 0 until they are asked for.
	takes, takesAtMost time.Duration
}

// The bounds on the work of a cycle, and on the length of a guard.
const (
	maxFillers          = 256
	maxBatchesOfAFiller = 4
	maxFillersInAGuard  = 16
)

// certainty is the share of such jobs that should end in time.
const certainty = 0.85

// never is what a job takes of which nothing is known.
const never = 1000 * 24 * time.Hour

func (n *Nodes) findFillers() (fillers []*filler) {
	known := map[steer.Filler]*filler{}
	for i, j := range n.Queue.Jobs {
		class := n.Queue.Classes[i]
		likeTheLast := i > 0 && class == n.Queue.Classes[i-1] && j.Cluster == n.Queue.Jobs[i-1].Cluster
		if likeTheLast || !class.Runnable || !n.draft.Competes(j) {
			continue
		}
		kind := n.ix.Forecast.Kind(j)
		key := steer.Filler{Owner: kind.Owner, Cores: kind.Cores, DeclaredSeconds: kind.DeclaredSeconds}
		if known[key] == nil {
			if len(fillers) == maxFillers {
				break
			}
			known[key] = &filler{Filler: key, job: j, class: class}
			fillers = append(fillers, known[key])
		}
		if f := known[key]; len(f.batches) < maxBatchesOfAFiller && !slices.Contains(f.batches, kind) {
			f.batches = append(f.batches, kind)
		}
	}
	return fillers
}

// timeOf goes by the longest of a filler's batches.
func (n *Nodes) timeOf(f *filler) time.Duration {
	if f.takes == 0 {
		f.takes = never
		if whole := n.ix.Forecast.Longest(f.batches, certainty); whole > 0 {
			f.takes = whole
		}
	}
	return f.takes
}

// deadlineCertainty is higher, since a job that is late for a drain may be killed by whoever switches its node off.
const deadlineCertainty = 0.99

// maxFillersOfAClosure is larger than for a reservation, which lasts hours and not days.
const maxFillersOfAClosure = 64

func (n *Nodes) longestTimeOf(f *filler) time.Duration {
	if f.takesAtMost == 0 {
		for _, kind := range f.batches {
			f.takesAtMost = max(f.takesAtMost, n.ix.Forecast.Whole(kind).Quantile(deadlineCertainty))
		}
	}
	return f.takesAtMost
}

// Closure returns what admits, of the idle jobs, only those that are all but sure to end by a deadline. earlier is the
// last cycle's.
func (n *Nodes) Closure(by, until time.Time, earlier steer.Closure) steer.Closure {
	return n.closure(by, until, earlier, func(f *filler) time.Duration {
		return max(n.longestTimeOf(f), time.Duration(f.DeclaredSeconds)*time.Second)
	})
}

// LenientClosure is for a node that may as well be empty a little later, and so admits jobs that are likely to end.
func (n *Nodes) LenientClosure(by, until time.Time, earlier steer.Closure) steer.Closure {
	return n.closure(by, until, earlier, n.timeOf)
}

func (n *Nodes) closure(by, until time.Time, earlier steer.Closure, timeOf func(*filler) time.Duration) steer.Closure {
	c := steer.Closure{By: by, Until: until}
	// An owner is not trusted again just because their queue is empty for a moment.
	c.Overrunning = slices.Clone(earlier.Overrunning)
	for _, f := range n.fillers() {
		takes := timeOf(f)
		declared := time.Duration(f.DeclaredSeconds) * time.Second
		if declared > 0 && takes > declared+declared/10 && !slices.Contains(c.Overrunning, f.Owner) {
			c.Overrunning = append(c.Overrunning, f.Owner)
		}
		startBy := by.Add(-takes).Truncate(time.Second)
		needsListing := declared == 0 || takes < declared || slices.Contains(c.Overrunning, f.Owner)
		if needsListing && startBy.After(n.ix.Now) && len(c.Backfill) < maxFillersOfAClosure {
			c.Backfill = append(c.Backfill, n.steady(f.Filler, startBy, by, earlier.Backfill))
		}
	}
	return c
}

// AllowedDelay returns how much later than the room should be free a job may end. A member needs no backfill.
type AllowedDelay func(*pool.Job, *match.Class) (delay time.Duration, member bool)

// Backfill sets when a reservation's room should be free, and which idle jobs may use it until then.
func (n *Nodes) Backfill(r *action.Reservation, o Option, allowedDelay AllowedDelay) {
	earlier := r.Backfill
	r.Backfill = nil
	r.FreeAt = time.Time{}
	if !o.waits() || n.HasMovedJobs(r) {
		return
	}
	now := n.ix.Now
	limit := n.ix.Policy.Quotas.BackfillDelay
	r.FreeAt = now.Add(o.Wait)
	r.Latest = cmp.Or(r.Latest, r.FreeAt.Add(limit))
	if !n.ix.Policy.Quotas.Backfill || n.backfillOverruns(r, o.Root) {
		return
	}
	// A job need not fit yet. If it were listed only once it does, room would stand idle for a cycle after every end.
	size := n.Queue.Size(o.Root)
	for _, f := range n.fillers() {
		if !size.Covers(f.class.Request) || len(r.Backfill) == maxFillersInAGuard {
			continue
		}
		delay, member := allowedDelay(f.job, f.class)
		// Room that is due at any moment would stay a moment away, and jobs shorter than that would come without end.
		if member || delay == 0 && o.Wait <= n.soonest() {
			continue
		}
		endBy := slices.MinFunc([]time.Time{r.FreeAt.Add(delay), r.Latest}, time.Time.Compare)
		if startBy := endBy.Add(-n.timeOf(f)).Truncate(time.Second); startBy.After(now) {
			r.Backfill = append(r.Backfill, n.steady(f.Filler, startBy, r.Until, earlier))
		}
	}
}

// backfillOverruns reports whether a job that started during a reservation has outlived all its like. Its end is then
// a guess, and each such guess would let in the next job that overruns.
func (n *Nodes) backfillOverruns(r *action.Reservation, root *pool.Slot) bool {
	return slices.ContainsFunc(n.draft.Residents(root), func(j *pool.Job) bool {
		return j.Started.After(r.Since) && n.ix.Forecast.Remaining(j).Blind()
	})
}

// steady keeps the deadline that a guard has, while that is neither too late nor nearly over.
// It saves sending it again.
func (n *Nodes) steady(f steer.Filler, startBy, until time.Time, earlier []steer.Filler) steer.Filler {
	// The reservation is renewed or over by then.
	if !startBy.Before(until) {
		f.StartBy = until
		return f
	}
	for _, old := range earlier {
		f.StartBy = old.StartBy
		if f == old && !old.StartBy.After(startBy) && old.StartBy.Sub(n.ix.Now) > 2*n.ix.Policy.Service.Interval {
			return old
		}
	}
	f.StartBy = startBy
	return f
}
