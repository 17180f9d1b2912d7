package draft

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// order works out which earlier bundles a move relies on, so that the gate can leave any others out. It errs toward
// relying: a move may then wait for a cycle, but it never loses work for nothing.
type order struct {
	ix      *index.Index
	left    map[int][]Step // by container
	traffic map[rulePair]*traffic
}

type rulePair struct {
	rule int
	groupcount.Pair
}

// traffic is what the moves so far do to one count.
type traffic struct {
	in, out           float64
	entering, leaving []Step
}

func newOrder(ix *index.Index) order {
	return order{ix: ix, left: map[int][]Step{}, traffic: map[rulePair]*traffic{}}
}

// add notes a step, and returns the other bundles that it relies on. fits is told what the first jobs to leave the
// destination free, and reports whether that is enough.
func (o *order) add(step Step, fits func(freed pool.Resources) bool) (needs []int) {
	var freed pool.Resources
	for _, earlier := range o.left[step.To] {
		if fits(freed) {
			break
		}
		needs = append(needs, earlier.Bundle)
		freed = freed.Plus(o.ix.Jobs[earlier.Object].Size(o.ix.Now))
	}
	o.left[step.From] = append(o.left[step.From], step)
	for i, rule := range o.ix.Rules {
		from, _ := rule.PairAt(step.Object, step.From)
		to, _ := rule.PairAt(step.Object, step.To)
		if rule.Mode != policy.Act || from == to {
			continue
		}
		if t := o.trafficOf(i, from); t != nil {
			t.out += rule.Amount(step.Object)
			needs = append(needs, o.reliance(i, from, t, false)...)
			t.leaving = append(t.leaving, step)
		}
		if t := o.trafficOf(i, to); t != nil {
			t.in += rule.Amount(step.Object)
			needs = append(needs, o.reliance(i, to, t, true)...)
			t.entering = append(t.entering, step)
		}
	}
	slices.Sort(needs)
	return slices.DeleteFunc(slices.Compact(needs), func(bundle int) bool { return bundle == step.Bundle })
}

// trafficOf is nil for a pair that no limit depends on.
// A share of an item's use ties all of the item's groups together.
func (o *order) trafficOf(rule int, pair groupcount.Pair) *traffic {
	if o.ix.Rules[rule].Base() == groupcount.ItemUse {
		pair.Group = 0
	}
	if pair.Item == groupcount.None || pair.Group == groupcount.None {
		return nil
	}
	key := rulePair{rule, pair}
	if o.traffic[key] == nil {
		o.traffic[key] = &traffic{}
	}
	return o.traffic[key]
}

// reliance returns the bundles that the latest change to a count relies on.
func (o *order) reliance(ruleNumber int, pair groupcount.Pair, t *traffic, enters bool) (bundles []int) {
	rule := o.ix.Rules[ruleNumber]
	// Under these, a step toward the bound can also be a step away from it.
	if rule.Bound == groupcount.Multiple || rule.ZeroAllowed || rule.Base() == groupcount.ItemUse {
		for _, step := range slices.Concat(t.entering, t.leaving) {
			bundles = append(bundles, step.Bundle)
		}
		return bundles
	}
	count, limit, _ := o.ix.CountAt(ruleNumber, pair)
	above := count + t.in - limit    // if nothing left
	below := limit - (count - t.out) // if nothing entered
	if rule.Bound == groupcount.Max && above <= 0 || rule.Bound == groupcount.Min && below <= 0 {
		return nil
	}
	// The change relies on as many of the opposite ones as keep it from carrying the count past the limit.
	overshoot := below
	opposite := t.entering
	if enters {
		overshoot = above
		opposite = t.leaving
	}
	for i := 0; i < len(opposite) && overshoot > 0; i++ {
		bundles = append(bundles, opposite[i].Bundle)
		overshoot -= rule.Amount(opposite[i].Object)
	}
	return bundles
}
