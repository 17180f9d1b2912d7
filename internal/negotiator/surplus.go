package negotiator

import (
	"iter"
	"slices"
)

// claimant is one of several between whom an amount is shared.
type claimant struct {
	weight float64
	// It has so much already, which counts toward its share, and takes no more than room beyond that.
	has, room float64
	gets      float64
}

// share raises all claimants to the same level for their weight, as far as they have room. Those without any weight
// share equally what the others leave.
func share(amount float64, claimants []claimant) {
	amount -= raise(amount, claimants, func(c *claimant) float64 { return c.weight })
	if amount > roundingSlack {
		raise(amount, claimants, func(c *claimant) float64 {
			if c.weight > 0 {
				return 0
			}
			return 1
		})
	}
}

// halvings finds a level as exactly as a float64 holds it.
const halvings = 64

// raise leaves alone the claimants of weight 0, and returns what the others get.
func raise(amount float64, claimants []claimant, weightOf func(*claimant) float64) (given float64) {
	raiseTo := func(level float64) (given float64) {
		for i := range claimants {
			if c := &claimants[i]; weightOf(c) > 0 {
				c.gets = min(max(level*weightOf(c)-c.has, 0), c.room)
				given += c.gets
			}
		}
		return given
	}
	var low, high float64
	for i := range claimants {
		if c := &claimants[i]; weightOf(c) > 0 {
			high = max(high, (c.has+c.room)/weightOf(c))
		}
	}
	if given = raiseTo(high); given <= amount {
		return given
	}
	for range halvings {
		if middle := (low + high) / 2; raiseTo(middle) > amount {
			high = middle
		} else {
			low = middle
		}
	}
	return raiseTo(low)
}

// division says, by the index of a group, on what terms the pool is divided.
type division struct {
	// own is the quota for a group's own jobs, and whole that with its subgroups, by which siblings share a surplus.
	own, whole []float64
	// asked is what its own jobs have and want.
	asked []float64
	// capped is true if a group that takes no surplus is held to its Quota, and not to the sum of own below it.
	capped bool
}

// rounds yields the quotas and the allocation of each round of a cycle. What a group then fails to use is divided
// again, and that group gets no more. It changes asked.
func (t *Groups) rounds(most int, asked []float64, used func(*Group) float64) iter.Seq2[[]float64, []float64] {
	return func(yield func(quotas, allocated []float64) bool) {
		d := division{own: slices.Clone(t.own), asked: asked}
		for _, g := range t.All {
			d.whole = append(d.whole, g.Quota)
		}
		for round, fellShort := 0, true; round < most && fellShort; round++ {
			allocated := t.divide(d)
			if root := t.All[0]; root.Regroups {
				d.own[0], allocated[0] = root.Quota, root.Quota
			}
			if !yield(d.own, allocated) {
				return
			}
			fellShort = false
			for i, g := range t.All {
				if used(g) < allocated[i]-roundingSlack {
					d.asked[i] = used(g)
					fellShort = true
				}
			}
		}
	}
}

// divide returns what each group gets for its own jobs: what it asks for up to its quota, and then its part of what
// others leave. A surplus stays as low in the tree as it is wanted.
func (t *Groups) divide(d division) (gets []float64) {
	// These are with subgroups.
	entitled := slices.Clone(d.own)
	wants := slices.Clone(d.asked)
	for i, g := range slices.Backward(t.All) {
		switch {
		case g.TakesSurplus:
		case d.capped:
			wants[i] = min(wants[i], g.Quota)
		default:
			wants[i] = min(wants[i], entitled[i])
		}
		if g.Parent != nil {
			entitled[g.Parent.index] += entitled[i]
			wants[g.Parent.index] += wants[i]
		}
	}
	gets = make([]float64, len(t.All))
	gets[0] = min(entitled[0], wants[0])
	for i, g := range t.All {
		if len(g.Children) == 0 {
			continue
		}
		// A group's own jobs compete with its subgroups, as if they were one more.
		surplus := gets[i]
		var claimants []claimant
		enter := func(index int, quota, wanted, weight float64) {
			gets[index] = min(quota, wanted)
			surplus -= gets[index]
			claimants = append(claimants, claimant{weight: weight, room: wanted - gets[index]})
		}
		for _, child := range g.Children {
			enter(child.index, entitled[child.index], wants[child.index], d.whole[child.index])
		}
		enter(i, d.own[i], d.asked[i], d.own[i])
		share(max(surplus, 0), claimants)
		for place, child := range g.Children {
			gets[child.index] += claimants[place].gets
		}
		gets[i] += claimants[len(g.Children)].gets
	}
	return gets
}
