// Package clearing makes room on a node, for the stages that need it. A node is cleared by keeping new jobs out until
// enough have ended or been moved. It is never drained: a drain neither expires nor asks who opted in.
package clearing

import (
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
)

// Nodes is the pool's root slots, as room to be had.
type Nodes struct {
	// Queue has the idle jobs, and the root slots that are capacity.
	Queue *match.Queue

	ix         *index.Index
	draft      *draft.Draft
	occupancy  []*occupancy // by the index of a root slot, once asked for
	fillers    func() []*filler
	idleClaims func() map[*pool.Slot]pool.Resources
	released   map[*pool.Slot]bool
	added      int // reservations that are new in this cycle
}

// NewNodes marks the standing reservations in the draft. It must come after the moves that repair the rules.
func NewNodes(ix *index.Index, d *draft.Draft) *Nodes {
	n := &Nodes{Queue: match.EmptyQueue(ix.State), ix: ix, draft: d, occupancy: make([]*occupancy, len(ix.Roots))}
	if ix.PlansForIdleJobs() {
		n.Queue = ix.Queue()
	}
	n.released = map[*pool.Slot]bool{}
	n.idleClaims = sync.OnceValue(n.sumIdleClaims)
	n.fillers = sync.OnceValue(n.findFillers)
	for i := range ix.Controls.Reservations {
		if root := n.ReservedSlot(&ix.Controls.Reservations[i]); root != nil {
			d.Reserve(root)
		}
	}
	return n
}

// ReservedSlot returns that of an earlier reservation. It is nil if that has expired, or its node is gone or draining.
func (n *Nodes) ReservedSlot(r *action.Reservation) *pool.Slot {
	root := n.ix.State.Slot(r.Slot.Name)
	if root == nil || n.Queue.Size(root).IsZero() || !r.Until.After(n.ix.Now) {
		return nil
	}
	if n.ix.InMaintenance(root) || !n.ix.Policy.Rollout.HasNode(root.Ad, n.ix.Now) {
		return nil
	}
	return root
}

// HasMovedJobs reports whether work has been given up for a reservation. That would be for nothing if it went to
// another node, or if others used its room.
func (n *Nodes) HasMovedJobs(r *action.Reservation) bool {
	records := n.ix.History.All()
	for i := len(records) - 1; i >= 0 && !records[i].Began.Before(r.Since); i-- {
		if m := &records[i]; m.Purpose == r.Purpose && m.From.Name == r.Slot.Name && m.Charged() {
			return true
		}
	}
	return false
}

// MayAdd reports whether this cycle's budget has another new reservation in it.
func (n *Nodes) MayAdd() bool { return n.added < n.ix.Policy.Quotas.NewPerCycle }

// FreeCores returns what is free on the slots that are not reserved, which bounds how much can be moved.
func (n *Nodes) FreeCores() (cores pool.Cores) {
	for _, root := range n.Queue.Roots {
		cores += n.usableCores(root)
	}
	return cores
}

func (n *Nodes) usableCores(root *pool.Slot) pool.Cores {
	if free := root.Free(); free.Cpus > 0 && free.Memory > 0 && n.draft.Reservable(root) {
		return free.Cpus
	}
	return 0
}

// Cheapest returns the option of least cost among those that suit, on the slots that are available.
// It never waits for a node with a coordinator.
func (n *Nodes) Cheapest(need Need, suits func(*Option) bool) (best Option, found bool) {
	roots := slices.DeleteFunc(slices.Clone(n.Queue.Roots), func(root *pool.Slot) bool {
		return !n.Queue.Size(root).Covers(need.Size) || !n.Available(root)
	})
	n.survey(roots)
	var option Option
	for _, root := range roots {
		var possible bool
		option, possible = n.Assess(root, need)
		if !possible || n.occupancyOf(root).hasCoordinator && option.Waiting > 0 {
			continue
		}
		if (!found || need.Prefers(&option, &best)) && n.comesInTime(&option) && suits(&option) {
			best = option
			found = true
		}
	}
	return best, found
}

// comesInTime is false for room on a glidein that will take no more jobs by then.
func (n *Nodes) comesInTime(o *Option) bool {
	if o.waits() {
		return !o.Root.RetiresBy(n.ix.Now.Add(o.Wait))
	}
	return !o.Root.RetiresBy(n.ix.Now)
}

// Release puts the slot of a standing reservation up for choice again.
func (n *Nodes) Release(root *pool.Slot) {
	if n.ix.Reservable(root) {
		n.released[root] = true
	}
}

// AnyReleased reports whether the slot of any standing reservation is still up for choice.
func (n *Nodes) AnyReleased() bool { return len(n.released) > 0 }

// Available reports whether a reservation may be put on a root slot.
func (n *Nodes) Available(root *pool.Slot) bool { return n.draft.Reservable(root) || n.released[root] }

// Withhold takes a root slot out of later choices, without reserving it.
func (n *Nodes) Withhold(root *pool.Slot) {
	n.draft.Reserve(root)
	delete(n.released, root)
}

// Without returns a root slot once some jobs, and those that the draft moves, have left. They may hold what Assess does
// not count: a GPU of the right kind, or a resource of the site's own.
func (n *Nodes) Without(root *pool.Slot, leavers []*pool.Job) *match.Vacancy {
	return n.Queue.Vacancy(root, slices.Concat(leavers, n.draft.Leavers(root))...)
}

// Reserve puts a new or a standing reservation in the draft. It returns that, and the moves of the option's leavers.
// There are no moves unless all of them can go.
func (n *Nodes) Reserve(r action.Reservation, o Option, evict bool) (action.Reservation, []action.Move) {
	now := n.ix.Now
	if r.Since.IsZero() {
		r.Since = now
		if !n.released[o.Root] {
			n.added++
		}
	}
	r.IdleCoreSeconds += r.IdleSince(n.ix.Controls.Charged, now)
	r.Until = n.Renewed(r.Until)
	r.Slot = action.RefOf(o.Root)
	r.Unused = o.Unused
	r.Idle = o.Idle
	n.Withhold(o.Root)
	if len(o.Leavers) == 0 {
		return r, nil
	}
	return r, n.draft.Clear(&r, o.Leavers, evict)
}

// Renewed returns the deadline that replaces another. One that stays put for a while saves sending the guard again.
func (n *Nodes) Renewed(until time.Time) time.Time {
	if lasts := n.ix.Policy.Quotas.ReservationTime; until.Sub(n.ix.Now) < lasts/2 {
		return n.ix.Now.Add(lasts)
	}
	return until
}
