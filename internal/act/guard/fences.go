package guard

import (
	"slices"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
)

// RaiseFences lets a move's lasting fences stand by themselves.
func (k *Keeper) RaiseFences(r *action.Record) error {
	lasts := k.Policy().FenceTime
	lasting := slices.DeleteFunc(slices.Clone(r.Fences), func(f action.Fence) bool { return !f.Lasting })
	if lasts == 0 || len(lasting) == 0 {
		return nil
	}
	return k.Journal.SetControls(func(c *action.Controls) {
		for _, fence := range lasting {
			fence.Until = k.Now().Add(lasts)
			c.Fences = slices.DeleteFunc(c.Fences, func(old action.Fence) bool { return old.Pair == fence.Pair })
			c.Fences = append(c.Fences, fence)
		}
	})
}

// TendFences renews a fence while its group is at the limit. Where prevention keeps the limit, it lifts one as soon as
// there is room. Elsewhere a burst could overshoot again, so the fence runs its course. A pause or an alarm lifts all.
func (k *Keeper) TendFences(stillFull []action.Pair) error {
	p := k.Policy()
	now := k.Now()
	stopped := k.Shut().Applies() || k.Alarmed()
	var kept []action.Fence
	changed := false
	for _, fence := range k.Journal.Controls().Fences {
		rule := p.Rule(fence.Rule)
		full := slices.Contains(stillFull, fence.Pair)
		over := stopped || rule == nil || rule.Mode != policy.Act || !now.Before(fence.Until)
		if over || rule.Prevented() && !fence.Preemptable && !full {
			k.Log.Info("fence lifted", "rule", fence.Rule, "item", fence.Item, "group", fence.Group)
			changed = true
			continue
		}
		if full && fence.Until.Sub(now) < p.FenceTime/2 {
			fence.Until = now.Add(p.FenceTime)
			changed = true
		}
		kept = append(kept, fence)
	}
	if !changed {
		return nil
	}
	return k.Journal.SetControls(func(c *action.Controls) { c.Fences = kept })
}
