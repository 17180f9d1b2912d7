package policy

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// Prevention is a way to keep a rule at match time. docs/prevention.md weighs them.
type Prevention string

// The ways.
const (
	PreventAuto     Prevention = "auto"
	PreventByStart  Prevention = "start"  // a partitionable slot counts its children's owners
	PreventByLimits Prevention = "limits" // the negotiator counts a concurrency limit for each pair
	PreventNone     Prevention = "none"
)

// Prevention returns the way in which the rule is prevented. If that is PreventNone, it says why.
func (r *Rule) Prevention() (way Prevention, why string) {
	why = r.cannotPrevent(PreventByLimits)
	switch {
	case why != "":
		return PreventNone, why
	case r.Prevent == PreventNone:
		return PreventNone, "its PREVENT knob is none"
	case r.Mode == Observe:
		return PreventNone, "it is only observed"
	case r.Prevent == PreventByStart, r.startIsEnough():
		return PreventByStart, ""
	}
	return PreventByLimits, ""
}

func (r *Rule) startIsEnough() bool {
	return r.Prevent == PreventAuto && r.cannotPrevent(PreventByStart) == "" && r.EscapesStart == ""
}

// DependsOnNodes reports whether the way in which some rule is kept depends on the pool's nodes.
func (p *Policy) DependsOnNodes() bool {
	return slices.ContainsFunc(p.Rules, func(r Rule) bool { return r.startIsEnough() })
}

// For returns the policy with each rule kept in a way that holds on a pool's nodes. START counts only within one
// partitionable slot, and never sees a job that preempts.
func (p *Policy) For(state *pool.State, negotiator *site.Negotiator) *Policy {
	if !p.DependsOnNodes() {
		return p
	}
	var escapes []string
	isCarved := map[string]bool{} // whether a host has a partitionable slot, or jobs that preempt
	roots := map[string]int{}
	for _, root := range state.Roots {
		if root.Offline || root.Backfill || root.Kind == pool.Dynamic {
			continue
		}
		roots[root.Machine]++
		prefers := root.Preference() != nil || p.Node.Preemptible != nil
		preempts := negotiator.PreemptsByPriority || negotiator.Preempts && prefers
		isCarved[root.Machine] = isCarved[root.Machine] || root.Kind != pool.Static || preempts
		if (roots[root.Machine] > 1 || preempts) && p.Rollout.HasNode(root.Ad, state.Now) {
			escapes = append(escapes, root.Machine)
		}
	}
	if len(escapes) == 0 {
		return p
	}
	fitted := *p
	fitted.Rules = slices.Clone(p.Rules)
	for i := range fitted.Rules {
		rule := &fitted.Rules[i]
		if at := slices.IndexFunc(escapes, rule.Scores); at >= 0 && rule.startIsEnough() {
			rule.EscapesStart = escapes[at]
			rule.OnlyOnStatic = !slices.ContainsFunc(
				escapes,
				func(host string) bool { return isCarved[host] && rule.Scores(host) },
			)
		}
	}
	return &fitted
}

// LimitsEveryMatch reports whether the negotiator itself must match each of the rule's jobs to a partitionable slot.
func (r *Rule) LimitsEveryMatch() bool {
	way, _ := r.Prevention()
	return way == PreventByLimits && !r.OnlyOnStatic
}

// Prevented reports whether the generated config keeps the rule at match time.
func (r *Rule) Prevented() bool {
	way, _ := r.Prevention()
	return way != PreventNone
}

// ByOwner reports whether the rule's groups are owners, whatever their domain.
func (r *Rule) ByOwner() bool { return isAttribute(r.Partition, "Owner") }

func (r *Rule) cannotPrevent(way Prevention) string {
	switch {
	case way == PreventNone:
		return ""
	case r.Kind == Goal:
		return "a goal is never a reason to keep a job waiting"
	case r.Bound != groupcount.Max:
		return "only a MAX can be kept by refusing a match"
	case r.Limit.Relative:
		return "a share changes as jobs start, so no match can be judged by it"
	case way == PreventByStart && (!r.PerHost() || r.Dimension != nil || !r.ByOwner() &&
		!isAttribute(r.Partition, "User")):
		return "START can only count jobs by Machine, and by Owner or User"
	}
	return ""
}

// Enforcement says in words whether the rule is prevented, or only repaired.
func (r *Rule) Enforcement() string {
	acting := *r
	acting.Mode = Act
	way, why := acting.Prevention()
	text := "only repaired: " + why
	if way != PreventNone {
		text = "prevented by " + map[Prevention]string{PreventByStart: "START", PreventByLimits: "concurrency limits"}[way] +
			", and repaired"
	}
	if way == PreventByLimits && r.EscapesStart != "" {
		text += "; START cannot keep it on " + r.EscapesStart
	}
	if way == PreventByLimits && r.OnlyOnStatic {
		text += ", but does on the partitionable slots"
	}
	if r.Mode == Observe {
		return "observed; in act mode it would be " + text
	}
	return text
}
