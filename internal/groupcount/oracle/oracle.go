// Package oracle is for tests of the solver: random problems, and their optimum by brute force.
// It follows docs/solver.md word for word and shares no code with the solver.
package oracle

import (
	"math"
	"slices"

	gc "condor-balancer/internal/groupcount"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-10*max(1, math.Abs(a), math.Abs(b)) }

func violation(bound gc.Bound, zeroAllowed bool, count, limit float64) float64 {
	switch {
	case near(count, limit):
		return 0
	case bound == gc.Max:
		return max(count-limit, 0)
	case bound == gc.Min && zeroAllowed:
		if !near(count, 0) && count < limit {
			return 1
		}
		return 0
	case bound == gc.Min:
		return max(limit-count, 0)
	case bound == gc.Exact:
		return math.Abs(count - limit)
	case near(limit, 0):
		return count
	}
	for next := 0.0; ; next += limit {
		if near(next, count) {
			return 0
		}
		if next > count {
			return next - count
		}
	}
}

func amount(amounts []float64, object int) float64 {
	if amounts == nil {
		return 1
	}
	return amounts[object]
}

func limitOf(l gc.Limit, item, group int, groupSize, itemUse float64) float64 {
	n, ok := l.ByPair[gc.Pair{Item: item, Group: group}]
	if !ok {
		n, ok = l.ByItem[item]
	}
	if !ok {
		n, ok = l.ByGroup[group]
	}
	if !ok {
		n = l.Global
	}
	return n * [...]float64{gc.Absolute: 1, gc.GroupSize: groupSize, gc.ItemUse: itemUse}[l.Base]
}

func pairViolation(p *gc.Problem, r *gc.Rule, definition gc.Definition, at []int, item, group int) float64 {
	var count, size, use float64
	exists := false
	for object, o := range p.Objects {
		in := r.Items[at[object]] == item
		switch definition {
		case gc.During:
			in = in || r.Items[o.Start] == item
		case gc.Stayed:
			in = in && at[object] == o.Start
		default:
		}
		a := amount(r.Amounts, object)
		if in {
			use += a
		}
		if r.Groups[object] == group {
			exists = true
			size += a
			if in {
				count += a
			}
		}
	}
	if !exists {
		return 0
	}
	return violation(r.Bound, r.ZeroAllowed, count, limitOf(r.Limit, item, group, size, use))
}

// measure returns the score, and the violation of each constraint pair and capacity.
func measure(p *gc.Problem, at []int) (score gc.Score, parts []float64) {
	for _, c := range p.Capacities {
		loads := make([]float64, p.Containers)
		for object, container := range at {
			if c.StartAmounts != nil && container == p.Objects[object].Start {
				loads[container] += c.StartAmounts[object]
			} else {
				loads[container] += amount(c.Amounts, object)
			}
		}
		for container, limit := range c.Limits {
			if limit != gc.NoLimit {
				parts = append(parts, violation(c.Bound, false, loads[container], limit))
			}
		}
	}
	for i := range p.Rules {
		r := &p.Rules[i]
		eachViolation(p, r, at, func(v float64) {
			switch {
			case !r.Goal:
				parts = append(parts, v)
			case r.Squares:
				score.Goal += r.Weight * v * v
			default:
				score.Goal += r.Weight * v
			}
		})
	}
	for _, v := range parts {
		score.Violation += v
	}
	for object, o := range p.Objects {
		if at[object] != o.Start {
			score.Cost += o.Cost
		}
	}
	return score, parts
}

func eachViolation(p *gc.Problem, r *gc.Rule, at []int, visit func(float64)) {
	definitions := []gc.Definition{r.Definition}
	if r.Definition == gc.DuringAndAfter {
		definitions = []gc.Definition{gc.During, gc.After}
	}
	for item := range r.ItemCount {
		for group := 0; group < r.GroupCount && slices.Contains(r.Items, item); group++ {
			for _, definition := range definitions {
				visit(pairViolation(p, r, definition, at, item, group))
			}
		}
	}
}

// Judge scores assignments of one problem.
type Judge struct {
	problem *gc.Problem
	start   []int
	allowed []float64
}

// NewJudge notes the violations at the start.
func NewJudge(p *gc.Problem) *Judge {
	j := &Judge{problem: p}
	for _, o := range p.Objects {
		j.start = append(j.start, o.Start)
	}
	_, j.allowed = measure(p, j.start)
	return j
}

func (j *Judge) permits(object, container int) bool {
	p := j.problem
	return container == j.start[object] ||
		!p.Objects[object].Pinned && (p.Placement == nil || p.Placement.Allows(object, container))
}

// Score returns an assignment's score and whether it is valid.
func (j *Judge) Score(at []int) (score gc.Score, valid bool) {
	score, parts := measure(j.problem, at)
	for i, v := range parts {
		if v > j.allowed[i] && !near(v, j.allowed[i]) {
			return score, false
		}
	}
	for object, container := range at {
		if !j.permits(object, container) {
			return score, false
		}
	}
	return score, true
}

// Each visits the score of every valid assignment.
func (j *Judge) Each(visit func(gc.Score)) {
	at := slices.Clone(j.start)
	var place func(object int)
	place = func(object int) {
		if object == len(at) {
			if score, valid := j.Score(at); valid {
				visit(score)
			}
			return
		}
		for container := range j.problem.Containers {
			at[object] = container
			if j.permits(object, container) {
				place(object + 1)
			}
		}
	}
	place(0)
}

// Compare orders two scores, level by level.
func Compare(a, b gc.Score) int {
	for _, difference := range []float64{a.Violation - b.Violation, a.Goal - b.Goal, a.Cost - b.Cost} {
		if math.Abs(difference) > 1e-7 {
			return int(math.Copysign(1, difference))
		}
	}
	return 0
}
