// Package draft holds what the stages of a plan have decided so far. Each stage sees the earlier ones' moves and
// reservations through it, which is why none can undo another.
package draft

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// Draft is a plan in the making.
type Draft struct {
	ix    *index.Index
	trial *Trial // nil until a job has to move

	leaving   []bool // by object
	receiving []bool // by container
	reserved  []bool // by container
	waiting   []bool // by the index of a job: admission keeps it out

	arrived map[int]pool.Resources // by container
	order   order
}

// New returns a draft in which nothing is decided.
func New(ix *index.Index) *Draft {
	return &Draft{
		ix:        ix,
		leaving:   make([]bool, len(ix.Jobs)),
		receiving: make([]bool, len(ix.Roots)+1),
		reserved:  make([]bool, len(ix.Roots)),
		waiting:   make([]bool, len(ix.State.Jobs)),
		arrived:   map[int]pool.Resources{},
		order:     newOrder(ix),
	}
}

// KeepWaiting notes that a job is not admitted. It may be called while moves are being planned.
func (d *Draft) KeepWaiting(j *pool.Job) { d.waiting[j.Index] = true }

// Competes reports whether an idle job may be matched to any slot: it is admitted, and not on its way to one.
func (d *Draft) Competes(j *pool.Job) bool { return !d.waiting[j.Index] && !d.ix.InFlight(j) }

// Reserve keeps later moves and reservations away from a root slot.
func (d *Draft) Reserve(root *pool.Slot) { d.reserved[root.Index] = true }

// Reservable reports whether a new reservation may be put on a root slot.
func (d *Draft) Reservable(root *pool.Slot) bool {
	return !d.reserved[root.Index] && !d.receiving[root.Index] && d.ix.Reservable(root)
}

// Residents returns the jobs on a root slot that the draft does not move away.
func (d *Draft) Residents(root *pool.Slot) []*pool.Job {
	objects := d.ix.Residents[root.Index]
	jobs := make([]*pool.Job, 0, len(objects))
	for _, object := range objects {
		if !d.leaving[object] {
			jobs = append(jobs, d.ix.Jobs[object])
		}
	}
	return jobs
}

// Receives reports whether the draft moves a job to a root slot.
func (d *Draft) Receives(root *pool.Slot) bool { return d.receiving[root.Index] }

// Leavers returns the jobs that the draft moves off a root slot.
func (d *Draft) Leavers(root *pool.Slot) (jobs []*pool.Job) {
	for _, object := range d.ix.Residents[root.Index] {
		if d.leaving[object] {
			jobs = append(jobs, d.ix.Jobs[object])
		}
	}
	return jobs
}

// Movable reports whether a running job may be moved.
func (d *Draft) Movable(j *pool.Job) bool {
	object := d.ix.Object(j)
	if d.trial != nil && d.trial.Choices.verdicts[object] != nil {
		return d.trial.Choices.mayMove(object)
	}
	// Most jobs have not opted in, which is quicker to find out than the first reason why they stay.
	return j.Eval(d.ix.Policy.Movable, d.ix.Now).IsTrue() && !d.ix.WhyStays(object).Applies()
}

// Permits reports whether the rules and their fences would let one more job like this start on a root slot, and the
// node's RANK would let it stay.
func (d *Draft) Permits(j *pool.Job, root *pool.Slot) bool {
	if d.ix.Outranked(j.Ad, root) {
		return false
	}
	for i, rule := range d.ix.Rules {
		item := rule.Solver.Items[root.Index]
		group, governed := rule.GroupOf(j)
		if !governed || item == groupcount.None {
			continue
		}
		pair := action.Pair{Rule: rule.Name, Item: rule.Items.Names[item], Group: group}
		if d.fenced(pair) {
			return false
		}
		binding := rule.FixedCeiling() && rule.Kind == policy.Constraint
		if binding && d.count(i, item, group)+rule.AmountOf(j) > rule.LimitOf(pair.Item, group) {
			return false
		}
	}
	return true
}

func (d *Draft) fenced(pair action.Pair) bool {
	return slices.ContainsFunc(d.ix.Controls.Fences, func(f action.Fence) bool {
		return f.Pair == pair && f.Until.After(d.ix.Now)
	})
}

// count returns how much of a group is in an item once the draft's moves are made.
func (d *Draft) count(rule, item int, groupName string) float64 {
	group, known := d.ix.Rules[rule].Groups.Number(groupName)
	if !known {
		return 0
	}
	countAt := d.ix.CountAt
	if d.trial != nil {
		countAt = d.trial.counts.CountAt
	}
	count, _, _ := countAt(rule, groupcount.Pair{Item: item, Group: group})
	return count
}
