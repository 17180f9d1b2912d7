package groupcount

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// lowerBound holds what the start alone proves about every valid assignment.
type lowerBound struct {
	stuck   float64    // violation in pairs that too few objects can leave
	floor   Score      // violation and goal that no move can remove
	demand  [][]demand // by term, for constraints that are ceilings
	cover   []int      // objects whose leaving would settle all those demands, cheaply
	nested  []*nestCover
	gaps    []gap
	objects []Object
	costs   []float64 // of the objects that can move, ascending; made when first needed
}

// demand is an amount that must leave a pair, and who can take it away, at the best price first.
type demand struct {
	term    *term
	amount  float64
	leavers []int
}

// nestCover is the cheapest cover of terms that count objects in nested items. The greedy choice is exact there.
type nestCover struct {
	costs     []float64 // ascending
	lastSteps []float64 // ascending: the violation left by the last object that each pair needs, if it stays
}

// gap is a constraint's violation at the start, and the most that one move can take from it.
type gap struct{ violation, step float64 }

func newLowerBound(s *state) *lowerBound {
	b := &lowerBound{}
	var ceilings []*ledger
	for _, l := range s.ledgers {
		switch {
		case l.ceiling():
			ceilings = append(ceilings, l)
		case !l.Goal && l.use == nil && l.Bound != Multiple && !l.ZeroAllowed && l.largest > 0:
			g := gap{step: l.largest}
			if l.Bound == Exact {
				g.step *= 2
			}
			l.eachViolated(func(_ Pair, violation float64) { g.violation += violation })
			b.gaps = append(b.gaps, g)
		}
	}
	slices.SortStableFunc(ceilings, func(a, b *ledger) int { return b.ItemCount - a.ItemCount })
	for _, l := range ceilings {
		if demands := b.demandsOf(s, l); len(demands) > 0 {
			b.demand = append(b.demand, demands)
		}
	}
	b.objects = s.Objects
	b.cover = greedyCover(len(s.Objects), b.demand)
	b.findNests()
	return b
}

func (b *lowerBound) demandsOf(s *state, l *ledger) (demands []demand) {
	stuckByGroup := map[int]float64{}
	l.eachViolated(func(p Pair, violation float64) {
		d := demand{term: l.term}
		for _, object := range s.occupants(l, p) {
			if amount := l.amount(object, true); !s.Objects[object].Pinned && amount > 0 && l.Definition != During {
				d.leavers = append(d.leavers, object)
				d.amount += amount
			}
		}
		stuck := l.penalty(above(violation, d.amount))
		b.floor.Goal += stuck.Goal
		b.stuck += stuck.Violation
		stuckByGroup[p.Group] += stuck.Violation
		d.amount = min(d.amount, violation)
		if d.amount > 0 && !l.Goal {
			slices.SortFunc(
				d.leavers,
				func(x, y int) int { return cmp.Or(cmp.Compare(d.price(s.Objects, x), d.price(s.Objects, y)), x-y) },
			)
			demands = append(demands, d)
		}
	})
	for _, group := range slices.Sorted(maps.Keys(stuckByGroup)) {
		b.floor.Violation += max(stuckByGroup[group], overflow(l.term, group))
	}
	return demands
}

// overflow is the amount by which a group is larger than its limits in all items together.
func overflow(t *term, group int) float64 {
	if t.Goal || t.Definition != After || t.startAmounts != nil || !t.covering {
		return 0
	}
	var room float64
	for item := 0; item < t.ItemCount && room < t.sizes[group]; item++ {
		if len(t.containers[item]) > 0 {
			room += t.limit(Pair{item, group})
		}
	}
	return above(t.sizes[group], room)
}

func (d *demand) price(objects []Object, object int) float64 {
	return objects[object].Cost / d.term.amount(object, true)
}

func greedyCover(objects int, byTerm [][]demand) (cover []int) {
	taken := make([]bool, objects)
	for _, demands := range byTerm {
		for _, d := range demands {
			var gone float64
			for _, object := range d.leavers {
				if taken[object] {
					gone += d.term.amount(object, true)
				}
			}
			for _, object := range d.leavers {
				if !taken[object] && exceeds(d.amount, gone) {
					cover = append(cover, object)
					taken[object] = true
					gone += d.term.amount(object, true)
				}
			}
		}
	}
	return cover
}

func (b *lowerBound) findNests() {
	var nests [][][]demand
	for _, demands := range b.demand {
		if !demands[0].term.unit {
			continue
		}
		i := slices.IndexFunc(nests, func(nest [][]demand) bool { return b.within(nest, demands) })
		if i < 0 {
			i = len(nests)
			nests = append(nests, nil)
		}
		nests[i] = append(nests[i], demands)
	}
	for _, nest := range nests {
		n := &nestCover{}
		cover := greedyCover(len(b.objects), nest)
		for _, object := range cover {
			n.costs = append(n.costs, b.objects[object].Cost)
		}
		for _, d := range slices.Concat(nest...) {
			n.lastSteps = append(n.lastSteps, d.amount-math.Ceil(d.amount-tolerance(d.amount, 0))+1)
		}
		slices.Sort(n.costs)
		slices.Sort(n.lastSteps)
		b.nested = append(b.nested, n)
	}
}

// within reports whether each demand of the nest lies inside one of outer, or apart from them all.
func (b *lowerBound) within(nest [][]demand, outer []demand) bool {
	owner := make([]int32, len(b.objects))
	for i, d := range outer {
		for _, object := range d.leavers {
			owner[object] = int32(i + 1)
		}
	}
	for _, d := range slices.Concat(nest...) {
		if slices.ContainsFunc(d.leavers, func(object int) bool { return owner[object] != owner[d.leavers[0]] }) {
			return false
		}
	}
	return true
}

// cost is a floor on the cost of any valid assignment with no more violation than score.
func (b *lowerBound) cost(score Score) (floor float64) {
	slack := above(score.Violation, b.stuck)
	for _, n := range b.nested {
		floor = max(floor, n.cost(slack))
	}
	for _, demands := range b.demand {
		if !demands[0].term.unit {
			floor = max(floor, b.fractionalCost(demands, slack))
		}
	}
	for _, g := range b.gaps {
		floor = max(floor, b.cheapest(wholeSteps(above(g.violation, score.Violation), g.step)))
	}
	return floor
}

// wholeSteps is the number of steps that it takes to go a distance.
func wholeSteps(distance, step float64) int { return int(math.Ceil(distance/step - 1e-9)) }

// cost leaves out the dearest objects, as many as slack could excuse.
func (n *nestCover) cost(slack float64) (total float64) {
	spared := 0
	for _, step := range n.lastSteps {
		if exceeds(step, slack) {
			break
		}
		spared++
		slack -= step
	}
	spared += int(min(slack+1e-9, float64(len(n.costs))))
	for _, cost := range n.costs[:max(len(n.costs)-spared, 0)] {
		total += cost
	}
	return total
}

// fractionalCost lets parts of objects leave, and spends slack on the dearest parts.
func (b *lowerBound) fractionalCost(demands []demand, slack float64) (total float64) {
	type part struct{ price, amount float64 }
	var parts []part
	for _, d := range demands {
		for _, object := range d.leavers {
			if amount := min(d.amount, d.term.amount(object, true)); amount > 0 {
				parts = append(parts, part{d.price(b.objects, object), amount})
				d.amount -= amount
			}
		}
	}
	slices.SortStableFunc(parts, func(x, y part) int { return cmp.Compare(y.price, x.price) })
	for _, p := range parts {
		excused := min(slack, p.amount)
		total += p.price * (p.amount - excused)
		slack -= excused
	}
	return total
}

func (b *lowerBound) cheapest(count int) (total float64) {
	if b.costs == nil {
		for _, o := range b.objects {
			if !o.Pinned {
				b.costs = append(b.costs, o.Cost)
			}
		}
		slices.Sort(b.costs)
	}
	for _, cost := range b.costs[:min(count, len(b.costs))] {
		total += cost
	}
	return total
}

// proves reports whether nothing can beat a score.
func (b *lowerBound) proves(score Score) bool {
	return !exceeds(score.Violation, b.floor.Violation) && !exceeds(score.Goal, b.floor.Goal) &&
		!exceeds(score.Cost, b.cost(score))
}
