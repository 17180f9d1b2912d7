package groupcount

import (
	"math"
	"slices"
)

// term is a rule with one definition, or a capacity, which is a rule with one group and an item for each container.
type term struct {
	Rule
	source       int // index in Problem.Rules, or None for a capacity
	startAmounts []float64
	capacities   []float64 // by item, of a capacity
	sizes        []float64 // by group
	containers   [][]int   // by item
	members      [][]int   // by group
	unit         bool      // every amount is 1
	covering     bool      // every container is in an item
	largest      float64   // amount
}

func termsOf(p *Problem) []*term {
	var terms []*term
	var oneGroup []int
	var everyone [][]int
	for _, c := range p.Capacities {
		if everyone == nil {
			oneGroup = make([]int, len(p.Objects))
			everyone = invert(oneGroup, 1)
		}
		rule := Rule{
			Items:      make([]int, p.Containers),
			ItemCount:  p.Containers,
			Groups:     oneGroup,
			GroupCount: 1,
			Amounts:    c.Amounts,
			Bound:      c.Bound,
		}
		for container, limit := range c.Limits {
			rule.Items[container] = None
			if limit != NoLimit {
				rule.Items[container] = container
			}
		}
		t := &term{Rule: rule, source: None, startAmounts: c.StartAmounts, capacities: c.Limits, members: everyone}
		terms = append(terms, t.measured())
	}
	for i, rule := range p.Rules {
		t := term{Rule: rule, source: i, members: invert(rule.Groups, rule.GroupCount)}
		if rule.Definition == DuringAndAfter {
			during := t
			during.Definition = During
			t.Definition = After
			terms = append(terms, during.measured())
		}
		terms = append(terms, t.measured())
	}
	return terms
}

// measured fills in what follows from the rule.
func (t *term) measured() *term {
	t.ZeroAllowed = t.ZeroAllowed && t.Bound == Min
	t.sizes = make([]float64, t.GroupCount)
	t.unit = true
	t.covering = !slices.Contains(t.Items, None)
	t.containers = invert(t.Items, t.ItemCount)
	for object, group := range t.Groups {
		if group != None {
			moved := t.amount(object, false)
			atStart := t.amount(object, true)
			t.sizes[group] += moved
			t.unit = t.unit && moved == 1 && atStart == 1
			if moved > t.largest || atStart > t.largest {
				t.largest = max(moved, atStart)
			}
		}
	}
	return t
}

// invert lists, for each owner, the indexes that have it.
func invert(owners []int, count int) [][]int {
	sizes := make([]int, count)
	for _, owner := range owners {
		if owner != None {
			sizes[owner]++
		}
	}
	lists := make([][]int, count)
	storage := make([]int, len(owners))
	for owner, size := range sizes {
		lists[owner] = storage[:0:size]
		storage = storage[size:]
	}
	for i, owner := range owners {
		if owner != None {
			lists[owner] = append(lists[owner], i)
		}
	}
	return lists
}

func (t *term) amount(object int, atStart bool) float64 {
	switch {
	case atStart && t.startAmounts != nil:
		return t.startAmounts[object]
	case t.Amounts != nil:
		return t.Amounts[object]
	}
	return 1
}

func (t *term) most(object int) float64 { return max(t.amount(object, false), t.amount(object, true)) }

// entry is the item that an object adds to by being in a container. DURING has counted its start already.
func (t *term) entry(start, container int) int {
	item := t.Items[container]
	if t.Definition == Stayed && container != start || t.Definition == During && item == t.Items[start] {
		return None
	}
	return item
}

// limit is a pair's limit, which for ItemUse is still to be multiplied by that use.
func (t *term) limit(p Pair) float64 {
	if t.source == None {
		return t.capacities[p.Item]
	}
	if t.Limit.Base == GroupSize {
		return t.Limit.number(p) * t.sizes[p.Group]
	}
	return t.Limit.number(p)
}

func (t *term) violation(count, limit float64) float64 {
	switch t.Bound {
	case Max:
		return above(count, limit)
	case Min:
		if !t.ZeroAllowed {
			return above(limit, count)
		}
		if exceeds(count, 0) && exceeds(limit, count) {
			return 1
		}
		return 0
	case Exact:
		return above(count, limit) + above(limit, count)
	default:
		if equal(limit, 0) {
			return above(count, 0)
		}
		if equal(count, math.Round(count/limit)*limit) {
			return 0
		}
		return math.Ceil(count/limit)*limit - count
	}
}

// penalty is what a violation adds to the score.
func (t *term) penalty(violation float64) Score {
	switch {
	case !t.Goal:
		return Score{Violation: violation}
	case t.Squares:
		return Score{Goal: t.Weight * violation * violation}
	}
	return Score{Goal: t.Weight * violation}
}

// scoresEmpty reports whether a pair with no objects can be violated.
func (t *term) scoresEmpty() bool { return t.Bound == Exact || t.Bound == Min && !t.ZeroAllowed }

// ceiling reports whether taking an object out never hurts this term, and putting one in never helps.
func (t *term) ceiling() bool { return t.Bound == Max && t.Limit.Base != ItemUse }

// eachPair visits every pair that is scored, until visit returns false.
func (t *term) eachPair(visit func(Pair) bool) {
	for item, containers := range t.containers {
		for group := 0; group < t.GroupCount && len(containers) > 0; group++ {
			if len(t.members[group]) > 0 && !visit(Pair{item, group}) {
				return
			}
		}
	}
}
