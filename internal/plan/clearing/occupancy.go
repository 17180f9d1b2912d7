package clearing

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// occupancy is the jobs on one root slot.
type occupancy struct {
	hasCoordinator bool
	lags           bool           // the collector still shows a job that its schedd does not
	size           pool.Resources // of all of them
	byEnd          []resident
	byLoss         []resident // only those that may be moved; nil until it is needed

	// The last answer that did not depend on the rest of the pool.
	asked    question
	option   Option
	possible bool
}

type question struct {
	who  string
	size pool.Resources
}

type resident struct {
	job             *pool.Job // nil for room that is on its way back
	index           int       // the job's, which saves reading the job
	size            pool.Resources
	secondsLeft     float64
	lostCoreSeconds float64
}

func (n *Nodes) occupancyOf(root *pool.Slot) *occupancy {
	if known := n.occupancy[root.Index]; known != nil {
		return known
	}
	now := n.ix.Now
	jobs := n.draft.Residents(root)
	o := &occupancy{byEnd: make([]resident, 0, len(jobs))}
	for _, j := range jobs {
		r := resident{job: j, index: j.Index, size: j.Size(now), secondsLeft: n.timeLeft(j).Seconds()}
		o.byEnd = append(o.byEnd, r)
		o.size = o.size.Plus(r.size)
		o.hasCoordinator = o.hasCoordinator || j.Eval(n.ix.Policy.Quotas.Coordinator, now).IsTrue()
	}
	if returning := n.returning(root, o.size); returning.Cpus > 0 {
		o.lags = true
		o.byEnd = append(o.byEnd, resident{size: returning, secondsLeft: 1})
	}
	slices.SortStableFunc(o.byEnd, func(a, b resident) int { return cmp.Compare(a.secondsLeft, b.secondsLeft) })
	n.occupancy[root.Index] = o
	return o
}

// returning is the part of a root slot that is not free yet, though its job has left the queue.
func (n *Nodes) returning(root *pool.Slot, occupied pool.Resources) pool.Resources {
	for _, j := range n.draft.Leavers(root) {
		occupied = occupied.Plus(j.Size(n.ix.Now))
	}
	unexplained := n.Queue.Size(root).Minus(root.Free()).Minus(occupied)
	if unexplained.Cpus == 0 {
		return unexplained
	}
	return unexplained.Minus(n.idleClaims()[root])
}

// sumIdleClaims adds up, by root slot, what is claimed and runs no job. There is no telling when that comes back.
func (n *Nodes) sumIdleClaims() map[*pool.Slot]pool.Resources {
	idle := map[*pool.Slot]pool.Resources{}
	for _, slot := range n.ix.State.Slots {
		if slot.Data || slot.Claimed() && slot.In("Idle") {
			idle[slot.Root] = idle[slot.Root].Plus(slot.Size)
		}
	}
	return idle
}

// survey works out the occupancy of many root slots side by side.
func (n *Nodes) survey(roots []*pool.Slot) {
	pool.InParallel(len(roots), func(from, to int) {
		for _, root := range roots[from:to] {
			n.occupancyOf(root)
		}
	})
}

// soonest is the least time that a job is taken to have left.
func (n *Nodes) soonest() time.Duration {
	return max(min(n.ix.Forecast.Typical()/20, time.Minute), time.Second)
}

func (n *Nodes) timeLeft(j *pool.Job) time.Duration {
	remaining := n.ix.Forecast.Remaining(j)
	// A job that has only just passed its expected end is more likely late than unlike all others.
	if remaining.Blind() && n.ix.Forecast.EndsWithin(j, n.ix.Policy.WaitTime) {
		return n.soonest()
	}
	return max(remaining.Median(), n.soonest())
}

// movable returns the jobs that may be moved, those that lose the least for each core first.
func (n *Nodes) movable(o *occupancy) []resident {
	if o.byLoss != nil {
		return o.byLoss
	}
	o.byLoss = []resident{}
	for _, r := range o.byEnd {
		if r.job != nil && n.draft.Movable(r.job) {
			r.lostCoreSeconds = r.job.LostWork(n.ix.Now)
			o.byLoss = append(o.byLoss, r)
		}
	}
	lossPerCore := func(r resident) float64 { return r.lostCoreSeconds / float64(r.size.Cpus) }
	slices.SortStableFunc(o.byLoss, func(a, b resident) int { return cmp.Compare(lossPerCore(a), lossPerCore(b)) })
	return o.byLoss
}
