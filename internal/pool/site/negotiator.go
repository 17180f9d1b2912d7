package site

import (
	"errors"
	"math"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
)

// Negotiator is what the negotiator asks before it matches a job.
type Negotiator struct {
	// It sees only the slots and the jobs for which these are true. Either may be nil.
	SlotConstraint, JobConstraint *classad.Expr
	// PoolSizeConstraint picks the slots that quotas are shares of, and GroupOrder is GROUP_SORT_EXPR. Either may be nil.
	PoolSizeConstraint, GroupOrder *classad.Expr
	// Preempts is true if it matches jobs to busy slots, whose Rank prefers them.
	Preempts bool
	// PreemptsByPriority is true if a user's priority can be reason enough.
	PreemptsByPriority bool
	// Weighs is true if quotas are in SLOT_WEIGHT, and not in slots.
	Weighs bool

	knobs *Knobs
	ranks []*classad.Expr
}

func newNegotiator(k *Knobs) (*Negotiator, error) {
	n := &Negotiator{
		Preempts: k.Bool("NEGOTIATOR_CONSIDER_PREEMPTION", true),
		Weighs:   k.Bool("NEGOTIATOR_USE_SLOT_WEIGHTS", true),
		knobs:    k,
	}
	for _, knob := range []string{"NEGOTIATOR_PRE_JOB_RANK", "NEGOTIATOR_POST_JOB_RANK"} {
		e, _ := k.Expr(knob) // package rank reports a bad one
		n.ranks = append(n.ranks, e)
	}
	if requirements, _ := k.Expr("PREEMPTION_REQUIREMENTS"); requirements != nil && n.Preempts {
		value, constant := requirements.Constant()
		n.PreemptsByPriority = !constant || value.IsTrue()
	}
	var ofSlots, ofJobs, ofSize, ofOrder error
	n.SlotConstraint, ofSlots = k.Expr("NEGOTIATOR_SLOT_CONSTRAINT")
	n.JobConstraint, ofJobs = k.Expr("NEGOTIATOR_JOB_CONSTRAINT")
	n.PoolSizeConstraint, ofSize = k.Expr("NEGOTIATOR_SLOT_POOLSIZE_CONSTRAINT")
	if n.PoolSizeConstraint == nil && ofSize == nil {
		n.PoolSizeConstraint, ofSize = k.Expr("GROUP_DYNAMIC_MACH_CONSTRAINT") // its older name
	}
	n.GroupOrder, ofOrder = k.Expr("GROUP_SORT_EXPR")
	return n, errors.Join(ofSlots, ofJobs, ofSize, ofOrder)
}

// Knobs returns the settings of the negotiator's host, which condor_defrag shares.
func (n *Negotiator) Knobs() *Knobs { return n.knobs }

// Limit returns the size of a concurrency limit.
func (n *Negotiator) Limit(name string) float64 {
	knobs := []string{name + "_LIMIT"}
	if family, _, inFamily := strings.Cut(name, "."); inFamily {
		knobs = append(knobs, "CONCURRENCY_LIMIT_DEFAULT_"+family)
	}
	for _, knob := range append(knobs, "CONCURRENCY_LIMIT_DEFAULT") {
		if limit, isSet := n.knobs.Number(knob); isSet && limit >= 0 {
			return limit
		}
	}
	return math.Inf(1)
}

// QuotaKnob names the site's knob that gives a group its quota, or returns "".
func (n *Negotiator) QuotaKnob(group string) string {
	for _, knob := range []string{"GROUP_QUOTA_" + group, "GROUP_QUOTA_DYNAMIC_" + group} {
		if n.knobs.Get(knob).Value != "" {
			return knob
		}
	}
	return ""
}

// RunsDefrag reports whether the negotiator's host also runs condor_defrag.
func (n *Negotiator) RunsDefrag() bool {
	isDefrag := func(daemon string) bool { return strings.EqualFold(daemon, "DEFRAG") }
	return slices.ContainsFunc(n.knobs.List("DAEMON_LIST"), isDefrag)
}

// CanAbort reports whether it caches matches while it has limits of ours, which depend on the slot. A match that it
// takes from its cache then says that a limit was reached, but not which, and the negotiator aborts on that.
func (n *Negotiator) CanAbort() bool {
	isOurs := func(k Knob) bool {
		return strings.HasPrefix(strings.ToUpper(k.Name), "CONCURRENCY_LIMIT_DEFAULT_BALANCER_")
	}
	return n.knobs.Bool("NEGOTIATOR_MATCHLIST_CACHING", true) && slices.ContainsFunc(n.knobs.All(), isOurs)
}
