package clearing

import "condor-balancer/internal/pool"

// Need is room that someone wants on one node.
type Need struct {
	Size pool.Resources
	// For names those whom Ours is true for.
	For string
	// Ours is true for the Index of a job that counts toward Size where it is. It may be nil.
	Ours func(job int) bool
	// Expendable is true for a job that may be evicted with nowhere to go. It is nil where none may.
	Expendable func(*pool.Job) bool
	// FreeElsewhere is the most cores that could be moved away.
	FreeElsewhere pool.Cores
}

func (need *Need) counts(r *resident) bool { return need.Ours != nil && need.Ours(r.index) }

func (need *Need) mayEvict() bool { return need.Expendable != nil }

// prefers goes by cost.
// But where eviction is allowed, a minimum does not wait for a node if another can be had at once.
func (need *Need) prefers(option, other *Option) bool {
	if need.mayEvict() && option.waits() != other.waits() {
		return other.waits()
	}
	return option.cost() < other.cost()
}

// Option is what it takes to make room on one root slot. Its costs are in core-seconds.
type Option struct {
	Root *pool.Slot
	// Unused is the part of the need that our jobs do not have there, and Idle the part of that which is free.
	Unused, Idle pool.Resources
	// Waiting is how much of the need goes unmet until enough jobs end, and Waste how much stands idle meanwhile.
	Waiting, Waste float64
	// Leavers, if there are any, make the room at once, and their work is Lost.
	Leavers []*pool.Job
	Lost    float64
}

func (o *Option) waits() bool { return o.Leavers == nil && o.Waiting > 0 }

func (o *Option) cost() float64 {
	if o.Leavers != nil {
		return o.Lost
	}
	return o.Waiting + o.Waste
}

// Assess works out what a need would take on a root slot. It is not possible if the known jobs cannot make the room.
func (n *Nodes) Assess(root *pool.Slot, need Need) (option Option, possible bool) {
	o := n.occupancyOf(root)
	dependsOnPool := need.mayEvict() || need.FreeElsewhere < o.size.Cpus
	if dependsOnPool || need.Size.IsZero() {
		return n.assess(root, o, &need)
	}
	if q := (question{need.For, need.Size}); q != o.asked {
		o.option, o.possible = n.assess(root, o, &need)
		o.asked = q
	}
	return o.option, o.possible
}

func (n *Nodes) assess(root *pool.Slot, o *occupancy, need *Need) (option Option, possible bool) {
	option = Option{Root: root, Unused: need.Size}
	for i := range o.byEnd {
		if r := &o.byEnd[i]; need.counts(r) {
			option.Unused = option.Unused.Minus(r.size)
		}
	}
	// The jobs know of a start, and of an end, before the collector does.
	unoccupied := n.Queue.Size(root).Minus(o.size)
	free := root.Free().Min(unoccupied)
	option.Idle = option.Unused.Min(free)

	short := option.Unused.Minus(free)
	seconds := 0.0
	for i := 0; i < len(o.byEnd) && !short.IsZero(); i++ {
		if r := &o.byEnd[i]; !need.counts(r) {
			option.Waste += float64(option.Unused.Cpus-short.Cpus) * (r.secondsLeft - seconds)
			short = short.Minus(r.size)
			seconds = r.secondsLeft
		}
	}
	option.Waiting = float64(option.Unused.Cpus) * seconds
	if seconds > 0 && !o.hasCoordinator && (need.FreeElsewhere > 0 || need.mayEvict()) {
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
		if helps := short.Minus(r.size) != short; !helps || need.counts(&r) {
			continue
		}
		if cores+r.size.Cpus <= need.FreeElsewhere || need.mayEvict() && need.Expendable(r.job) {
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
