package index

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Clashes lists where the pool's own policy and ours get in each other's way.
func (ix *Index) Clashes() []reason.Reason {
	clashes := ix.Policy.Clashes(ix.Site, ix.State.Schedds)
	for _, rule := range ix.Rules {
		nodes := 0
		for _, root := range ix.Roots {
			if ix.escapesPrevention(rule, root) {
				nodes++
			}
		}
		if nodes > 0 {
			clashes = append(clashes, reason.Reason{Code: reason.RankBeatsRule, Name: rule.Name, Count: float64(nodes)})
		}
	}
	defrag := reason.Of(reason.DefragRuns)
	if ix.Policy.Clears() && !slices.Contains(clashes, defrag) &&
		slices.ContainsFunc(ix.Roots, (*pool.Slot).Defragmenting) {
		clashes = append(clashes, defrag)
	}
	return clashes
}

func (ix *Index) escapesPrevention(rule *Rule, root *pool.Slot) bool {
	if !ix.PreemptsByRank(root) || rule.Solver.Items[root.Index] == groupcount.None {
		return false
	}
	way, _ := rule.Prevention()
	return way == policy.PreventByStart
}

// Preemptable reports whether a group can get past the prevention of a rule in an item, by preempting.
func (ix *Index) Preemptable(rule *Rule, item int) bool {
	if way, _ := rule.Prevention(); way != policy.PreventByStart {
		return false
	}
	return ix.Site.Negotiator.PreemptsByPriority || slices.ContainsFunc(rule.startds[item], func(s pool.Startd) bool {
		return ix.rankingStartds[s.Name]
	})
}
