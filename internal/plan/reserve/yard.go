// Package reserve finds the cheapest node to clear, and keeps a node for a wide job. A node is cleared by keeping new
// jobs out until enough have ended or been moved. It is never drained: a drain neither expires nor asks who opted in.
package reserve

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// Planner is what the rest of a plan knows.
type Planner interface {
	// Reservable reports whether a root slot can be guarded, and is not about to receive a moved job.
	Reservable(root *pool.Slot) bool
	// Reserved keeps the plan's later moves away from a root slot.
	Reserved(root *pool.Slot)
	// Residents returns the jobs on a root slot that the plan does not move away.
	Residents(root *pool.Slot) []*pool.Job
	Movable(j *pool.Job) bool
	// Permits reports whether the rules would let one more job like this start on a root slot.
	Permits(j *pool.Job, root *pool.Slot) bool
	// Clear plans to take all of some jobs off a reserved node, or none of them. Those with nowhere to go are evicted
	// if evict is true.
	Clear(r *action.Reservation, jobs []*pool.Job, evict bool)
}

// Yard is a pool's nodes, as places to make room in.
type Yard struct {
	Planner
	Policy *policy.Policy
	State  *pool.State
	Queue  *match.Queue
	// Gated is true for an idle job that admission keeps out.
	Gated func(*pool.Job) bool

	Reservations []action.Reservation
	Notes        []string

	taken []bool // by the index of a root slot
	lots  []*lot
	fresh int
}

// NewYard starts with nothing reserved.
func NewYard(planner Planner, p *policy.Policy, state *pool.State, queue *match.Queue, gated func(*pool.Job) bool) *Yard {
	return &Yard{Planner: planner, Policy: p, State: state, Queue: queue, Gated: gated, taken: make([]bool, len(state.Roots)), lots: make([]*lot, len(state.Roots))}
}

// lot is a root slot with its jobs.
type lot struct {
	coordinator bool
	cores       pool.Cores
	byEnd       []resident
	byLoss      []resident // only those that may be moved; nil until it is needed

	// The last option that did not depend on the rest of the pool.
	asked    question
	option   Option
	possible bool
}

type question struct {
	who  string
	size pool.Resources
}

type resident struct {
	job   *pool.Job
	index int // the job's
	size  pool.Resources
	left  float64 // seconds
	lost  float64 // core-seconds
}

// shortestGuess keeps a job that has only just begun from seeming about to end.
const shortestGuess = 20 * time.Minute

func (y *Yard) lot(root *pool.Slot) *lot {
	if l := y.lots[root.Index]; l != nil {
		return l
	}
	jobs := y.Residents(root)
	now := y.State.Now
	l := &lot{byEnd: make([]resident, 0, len(jobs))}
	for _, j := range jobs {
		// With nothing better to go by, a job has about as long to run as it has run.
		left := y.State.ExpectedEnd(j, y.Policy.RunTime).Sub(now)
		if left < -y.Policy.WaitTime {
			left = now.Sub(cmp.Or(j.Started, now)) + shortestGuess
		}
		l.byEnd = append(l.byEnd, resident{job: j, index: j.Index, size: j.Size(now), left: max(left, time.Minute).Seconds()})
		l.cores += j.Size(now).Cpus
		l.coordinator = l.coordinator || j.Eval(y.Policy.Quotas.Coordinator, now).IsTrue()
	}
	slices.SortStableFunc(l.byEnd, func(a, b resident) int { return cmp.Compare(a.left, b.left) })
	y.lots[root.Index] = l
	return l
}

func (y *Yard) movable(l *lot) []resident {
	if l.byLoss == nil {
		l.byLoss = []resident{}
		for _, r := range l.byEnd {
			if y.Movable(r.job) {
				r.lost = r.job.LostWork(y.State.Now)
				l.byLoss = append(l.byLoss, r)
			}
		}
		slices.SortStableFunc(l.byLoss, func(a, b resident) int { return cmp.Compare(a.lost/float64(a.size.Cpus), b.lost/float64(b.size.Cpus)) })
	}
	return l.byLoss
}

// Need is room that someone wants on one node.
type Need struct {
	Size pool.Resources
	// For names those whom Ours is true for.
	For string
	// Ours is true for the Index of a job that counts toward Size where it is. It may be nil.
	Ours func(job int) bool
	// Expendable is true for a job that may be evicted with nowhere to go. It is nil where none may.
	Expendable func(*pool.Job) bool
	// Leavers is the most cores that could be moved, going by what is free elsewhere.
	Leavers pool.Cores
}

// Option is what it takes to make room on one root slot.
type Option struct {
	Root *pool.Slot
	// Unused is the part of the need that our jobs do not have there, and Idle the part of that which is free.
	Unused, Idle pool.Resources
	// Waiting is the core-seconds of the need that would go unmet until enough jobs end, and Waste those left idle meanwhile.
	Waiting, Waste float64
	// Leavers, if there are any, make the room at once, for the Lost core-seconds.
	Leavers []*pool.Job
	Lost    float64
}

// Cost is what the option takes, by the cheaper way.
func (o *Option) Cost() float64 {
	if o.Leavers != nil {
		return o.Lost
	}
	return o.Waiting + o.Waste
}

// Assess works out what a need would take on a root slot. ok is false if the jobs that are known there cannot make the room.
func (y *Yard) Assess(root *pool.Slot, need Need) (o Option, ok bool) {
	l := y.lot(root)
	if need.Expendable != nil || need.Leavers < l.cores || need.Size.IsZero() {
		return y.assess(root, l, need)
	}
	if q := (question{need.For, need.Size}); q != l.asked {
		l.option, l.possible = y.assess(root, l, need)
		l.asked = q
	}
	return l.option, l.possible
}

func (y *Yard) assess(root *pool.Slot, l *lot, need Need) (o Option, ok bool) {
	free := root.Free()
	o = Option{Root: root, Unused: need.Size}
	var held pool.Resources
	for _, r := range l.byEnd {
		held = held.Plus(r.size)
		if need.Ours != nil && need.Ours(r.index) {
			o.Unused = o.Unused.Minus(r.size)
		}
	}
	// The jobs know of a start, and of an end, before the collector does.
	unheld := y.Queue.Size(root).Minus(held)
	free = free.Min(unheld)
	o.Idle = o.Unused.Min(free)
	short := o.Unused.Minus(free)
	elapsed := 0.0
	for i := 0; i < len(l.byEnd) && !short.IsZero(); i++ {
		if r := l.byEnd[i]; need.Ours == nil || !need.Ours(r.index) {
			o.Waste += float64(o.Unused.Cpus-short.Cpus) * (r.left - elapsed)
			short = short.Minus(r.size)
			elapsed = r.left
		}
	}
	o.Waiting = float64(o.Unused.Cpus) * elapsed
	if elapsed > 0 && !l.coordinator && (need.Leavers > 0 || need.Expendable != nil) {
		y.chooseLeavers(&o, l, need, o.Unused.Minus(unheld))
	}
	return o, short.IsZero()
}

func (y *Yard) chooseLeavers(o *Option, l *lot, need Need, short pool.Resources) {
	var leavers []*pool.Job
	var lost float64
	var cores pool.Cores
	for _, r := range y.movable(l) {
		helps := short.Minus(r.size) != short && (need.Ours == nil || !need.Ours(r.index))
		if helps && (cores+r.size.Cpus <= need.Leavers || need.Expendable != nil && need.Expendable(r.job)) {
			leavers = append(leavers, r.job)
			lost += r.lost
			cores += r.size.Cpus
			short = short.Minus(r.size)
		}
	}
	// Moving only some would lose their work, and still leave the wait for the rest.
	if short.IsZero() && (need.Expendable != nil || lost < o.Waste+o.Waiting) {
		o.Leavers = leavers
		o.Lost = lost
	}
}

// Open reports whether a new reservation may be put on a root slot.
func (y *Yard) Open(root *pool.Slot) bool { return !y.taken[root.Index] && y.Reservable(root) }

// Cheapest returns the option of least cost among the open root slots that suit. It skips any that runs a coordinator.
func (y *Yard) Cheapest(need Need, suits func(*pool.Slot) bool) (best Option, found bool) {
	for _, root := range y.Queue.Roots {
		if !y.Queue.Size(root).Covers(need.Size) || !y.Open(root) {
			continue
		}
		o, ok := y.Assess(root, need)
		if !ok || y.lot(root).coordinator && o.Waiting > 0 {
			continue
		}
		// Where eviction is allowed, a minimum does not wait for a node if another can be had at once.
		later := func(o *Option) bool { return need.Expendable != nil && o.Leavers == nil && o.Waiting > 0 }
		if (!found || later(&best) && !later(&o) || later(&best) == later(&o) && o.Cost() < best.Cost()) && suits(root) {
			best = o
			found = true
		}
	}
	return best, found
}

// MayAdd reports whether this cycle's budget has another new reservation in it.
func (y *Yard) MayAdd() bool { return y.fresh < y.Policy.Quotas.NewPerCycle }

// Take marks a root slot as reserved already.
func (y *Yard) Take(root *pool.Slot) {
	y.taken[root.Index] = true
	y.Reserved(root)
}

// Keep puts a new or a standing reservation in the plan, with the moves that clear it.
func (y *Yard) Keep(r action.Reservation, o Option, evict bool) {
	now := y.State.Now
	lasts := y.Policy.Quotas.ReservationTime
	if r.Since.IsZero() {
		r.Since = now
		y.fresh++
	}
	if r.Until.Sub(now) < lasts/2 {
		r.Until = now.Add(lasts)
	}
	r.Slot = action.RefOf(o.Root)
	r.Unused = o.Unused
	r.Idle = o.Idle
	y.Take(o.Root)
	if o.Leavers != nil {
		y.Clear(&r, o.Leavers, evict)
	}
	y.Reservations = append(y.Reservations, r)
}

// Standing returns the place of an earlier reservation, or nil if that has expired, or its node is gone or draining.
func (y *Yard) Standing(r *action.Reservation) *pool.Slot {
	if root := y.State.Slot(r.Slot.Name); root != nil && !y.Queue.Size(root).IsZero() && r.Until.After(y.State.Now) {
		return root
	}
	return nil
}

// FreeElsewhere returns the free cores of the open root slots.
func (y *Yard) FreeElsewhere() (cores pool.Cores) {
	for _, root := range y.Queue.Roots {
		if free := root.Free(); free.Cpus > 0 && free.Memory > 0 && y.Open(root) {
			cores += free.Cpus
		}
	}
	return cores
}
