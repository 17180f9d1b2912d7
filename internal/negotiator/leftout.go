package negotiator

import (
	"slices"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

// LeftOut names what a pool uses that bears on which jobs start, and that the model does not follow.
func LeftOut(state *pool.State, policy *site.Policy) (all []reason.Reason) {
	n := policy.Negotiator
	knobs := n.Knobs()
	add := func(isUsed bool, what string) {
		if why := reason.Named(reason.NotModelled, what); isUsed && !slices.Contains(all, why) {
			all = append(all, why)
		}
	}
	hasRank := func(root *pool.Slot) bool { return root.Preference() != nil }
	add(n.PreemptsByPriority, "PREEMPTION_REQUIREMENTS")
	add(n.Preempts && slices.ContainsFunc(state.Roots, hasRank), "preemption by a node's RANK")
	add(n.Preempts && knobs.Bool("ALLOW_PSLOT_PREEMPTION", false), "ALLOW_PSLOT_PREEMPTION")
	add(knobs.Get("NEGOTIATOR_SUBMITTER_CONSTRAINT").Value != "", "NEGOTIATOR_SUBMITTER_CONSTRAINT")
	add(knobs.Bool("USE_GLOBAL_JOB_PRIOS", false), "USE_GLOBAL_JOB_PRIOS")
	hasGroups := len(knobs.List("GROUP_NAMES")) > 0
	add(hasGroups && !n.Weighs, "NEGOTIATOR_USE_SLOT_WEIGHTS = false")
	add(hasGroups && !knobs.Bool("NEGOTIATOR_USE_WEIGHTED_DEMAND", true), "NEGOTIATOR_USE_WEIGHTED_DEMAND = false")
	for _, name := range state.Schedds {
		schedd := policy.Schedd(name)
		add(schedd.Flocks, "flocking")
		const vanilla = "START_VANILLA_UNIVERSE"
		add(schedd.Knobs.Get(vanilla).Value != "" && !schedd.Knobs.Bool(vanilla, false), vanilla)
		add(hasGroups && schedd.Knobs.Get("SCHEDD_SLOT_WEIGHT").Value != "", "SCHEDD_SLOT_WEIGHT")
	}
	return all
}
