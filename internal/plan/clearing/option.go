package clearing

import (
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
)

// Need is room that someone wants on one node.
type Need struct {
	Size pool.Resources
	// For names those whom Ours is true for.
	For string
	// Ours is true for the Index of a job that counts toward Size where it is. It may be nil.
	Ours func(job int) bool
	// Expendable is true for a job that may be evicted with nowhere to go. It is nil where none may.
	Expendable func(*pool.Job) bool
	// FreeCores is what Nodes.FreeCores gave, less what has been promised since. It bounds what can be moved away.
	FreeCores pool.Cores
	// Replaced is true for the Index of a job whose room will go to another like it, and so is no gain. It may be nil.
	Replaced func(job int) bool
	// Begun returns the reservation by which a slot is being cleared for such a need already, or nil. It may be nil.
	Begun func(*pool.Slot) *action.Reservation
}

// begunDiscount keeps a reservation from hopping with every change of a forecast. Its idle time would be for nothing.
const begunDiscount = 0.4

// weigh returns an option's cost as it counts in a choice between slots. What is begun is given up only for a gain
// that is more than it has cost so far, and never while its ads disagree.
func (need *Need) weigh(o *Option) float64 {
	if need.Begun == nil {
		return o.cost()
	}
	switch r := need.Begun(o.Root); {
	case r == nil:
		return o.cost()
	case o.lags:
		return -wasteWeight * r.IdleCoreSeconds
	default:
		return min(o.cost()*begunDiscount, o.cost()-wasteWeight*r.IdleCoreSeconds)
	}
}

func (need *Need) counts(r *resident) bool {
	return need.Ours != nil && r.job != nil && need.Ours(r.index)
}

// stays is true of a resident that makes no room by leaving.
func (need *Need) stays(r *resident) bool {
	isReplaced := need.Replaced != nil && r.job != nil && need.Replaced(r.index)
	return need.counts(r) || isReplaced && r.size.Cpus >= need.Size.Cpus
}

func (need *Need) mayEvict() bool { return need.Expendable != nil }

// Prefers goes by cost.
// But where eviction is allowed, a minimum does not wait for a node if another can be had at once.
func (need *Need) Prefers(option, other *Option) bool {
	if need.mayEvict() && option.waits() != other.waits() {
		return other.waits()
	}
	return need.weigh(option) < need.weigh(other)
}

// Option is what it takes to make room on one root slot. Its costs are in core-seconds.
type Option struct {
	Root *pool.Slot
	// Unused is the part of the need that our jobs do not have there, and Idle the part of that which is free.
	Unused, Idle pool.Resources
	// Waiting is how much of the need goes unmet until enough jobs end, and Waste how much stands idle meanwhile.
	Waiting, Waste float64
	// Wait is how long that should take.
	Wait time.Duration
	// Leavers, if there are any, make the room at once, and their work is Lost.
	Leavers []*pool.Job
	Lost    float64
	// lags is true if the collector still shows a job there that its schedd does not.
	lags bool
}

func (o *Option) waits() bool { return o.Leavers == nil && o.Waiting > 0 }

// wasteWeight says how much worse a core-second is that nobody gets than one that somebody else gets first.
const wasteWeight = 4

func (o *Option) cost() float64 {
	if o.Leavers != nil {
		return wasteWeight * o.Lost
	}
	return o.Waiting + wasteWeight*o.Waste
}

// Assess works out what a need would take on a root slot. It is not possible if the known jobs cannot make the room.
func (n *Nodes) Assess(root *pool.Slot, need Need) (option Option, possible bool) {
	o := n.occupancyOf(root)
	// Its own free cores are no place to move to. Counted, they would make it look cheaper until it is reserved.
	need.FreeCores -= n.usableCores(root)
	dependsOnPool := need.mayEvict() || need.FreeCores < o.size.Cpus
	if dependsOnPool || need.Size.IsZero() {
		return n.assess(root, o, &need)
	}
	if q := (question{need.For, need.Size}); q != o.asked {
		o.option, o.possible = n.assess(root, o, &need)
		o.asked = q
	}
	return o.option, o.possible
}

// Free returns what a root slot has free. Its jobs know of a start before the collector does.
func (n *Nodes) Free(root *pool.Slot) pool.Resources {
	return root.Free().Min(n.Queue.Size(root).Minus(n.occupancyOf(root).size))
}

func (n *Nodes) assess(root *pool.Slot, o *occupancy, need *Need) (option Option, possible bool) {
	option = Option{Root: root, Unused: need.Size, lags: o.lags}
	for i := range o.byEnd {
		if r := &o.byEnd[i]; need.counts(r) {
			option.Unused = option.Unused.Minus(r.size)
		}
	}
	unoccupied := n.Queue.Size(root).Minus(o.size)
	free := n.Free(root)
	option.Idle = option.Unused.Min(free)

	short := option.Unused.Minus(free)
	seconds := 0.0
	for i := 0; i < len(o.byEnd) && !short.IsZero(); i++ {
		if r := &o.byEnd[i]; !need.stays(r) {
			option.Waste += float64(option.Unused.Cpus-short.Cpus) * (r.secondsLeft - seconds)
			short = short.Minus(r.size)
			seconds = r.secondsLeft
		}
	}
	option.Waiting = float64(option.Unused.Cpus) * seconds
	option.Wait = time.Duration(seconds) * time.Second
	if seconds > 0 && !o.hasCoordinator && !o.lags && (need.FreeCores > 0 || need.mayEvict()) {
		n.chooseLeavers(&option, o, need, option.Unused.Minus(unoccupied))
	}
	return option, short.IsZero()
}

// chooseLeavers picks all the jobs that are in the way, or none. Moving only some would lose their work, and still
// leave the wait for the rest.
func (n *Nodes) chooseLeavers(option *Option, o *occupancy, need *Need, short pool.Resources) {
	var leavers []*pool.Job
	var lost float64
	var cores pool.Cores
	for _, r := range n.movable(o) {
		if helps := short.Minus(r.size) != short; !helps || need.stays(&r) {
			continue
		}
		if cores+r.size.Cpus <= need.FreeCores || need.mayEvict() && need.Expendable(r.job) {
			leavers = append(leavers, r.job)
			lost += r.lostCoreSeconds
			cores += r.size.Cpus
			short = short.Minus(r.size)
		}
	}
	if short.IsZero() && (need.mayEvict() || lost < option.Waste+option.Waiting) {
		option.Leavers = leavers
		option.Lost = lost
	}
}
