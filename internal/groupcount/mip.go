package groupcount

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// ErrNotLinear is the reason that a problem has no MIP.
var ErrNotLinear = errors.New("squares, and MULTIPLE of an item's use, are not linear")

// Objective is what a MIP minimises, a weighted sum of the three levels, and what it may not exceed.
type Objective struct {
	Weights Score
	AtMost  Score // +Inf leaves a level free
}

// Unbounded leaves every level of an Objective free.
var Unbounded = Score{math.Inf(1), math.Inf(1), math.Inf(1)}

// MIP is a problem as a mixed-integer program. Objects that are alike share a variable for each container.
type MIP struct {
	problem *Problem
	start   *state
	classes [][]int // objects
}

// NewMIP fails with ErrNotLinear if a rule cannot be written.
func NewMIP(p *Problem) (*MIP, error) {
	terms := termsOf(p)
	byStart := false
	for _, t := range terms {
		if t.Goal && t.Squares || t.Bound == Multiple && t.Limit.Base == ItemUse {
			return nil, ErrNotLinear
		}
		byStart = byStart || t.Definition != After || t.startAmounts != nil
	}
	type key struct {
		class int
		Object
	}
	m := &MIP{problem: p, start: newState(p, terms)}
	classes := newClasses(p, terms)
	numbers := map[key]int{}
	for object, o := range p.Objects {
		if !byStart {
			o.Start = 0
		}
		k := key{classes.of(object), o}
		if _, known := numbers[k]; !known {
			numbers[k] = len(m.classes)
			m.classes = append(m.classes, nil)
		}
		m.classes[numbers[k]] = append(m.classes[numbers[k]], object)
	}
	return m, nil
}

// Lexicographic returns one objective that puts violation before goal before cost, as long as two
// different values of a level are at least resolution apart.
func (m *MIP) Lexicographic(resolution float64) Objective {
	var cost float64
	for _, o := range m.problem.Objects {
		cost += o.Cost
	}
	goal := (cost + 1) / resolution
	return Objective{Weights: Score{goal * (m.worstGoal()/resolution + 1), goal, 1}, AtMost: Unbounded}
}

func (m *MIP) worstGoal() (worst float64) {
	for _, l := range m.start.ledgers {
		if l.Goal {
			l.eachPair(func(p Pair) bool {
				worst += l.Weight * (l.sizes[p.Group] + m.highestLimit(l, p) + 1)
				return true
			})
		}
	}
	return worst
}

func (m *MIP) highestLimit(l *ledger, p Pair) float64 {
	if l.use == nil {
		return l.limit(p)
	}
	return l.limit(p) * l.largestUse(len(m.problem.Objects))
}

func (t *term) largestUse(objects int) (use float64) {
	for object := range objects {
		use += t.most(object)
	}
	return use
}

func placed(class, container int) string { return fmt.Sprintf("x%d_%d", class, container) }

// Write prints the program in the LP format that HiGHS and CBC read. The variable xK_C is the number of
// objects of class K that end in container C.
func (m *MIP) Write(w io.Writer, objective Objective) error {
	f := &lpFile{}
	f.variable("zero", 0, false)
	m.writePlacement(f)
	for i, l := range m.start.ledgers {
		m.writeTerm(f, i, l, !l.Goal && objective.AtMost.Violation == 0)
	}
	var total linear
	for _, level := range []struct {
		sum            linear
		weight, atMost float64
	}{
		{f.violation, objective.Weights.Violation, objective.AtMost.Violation},
		{f.goal, objective.Weights.Goal, objective.AtMost.Goal},
		{f.cost, objective.Weights.Cost, objective.AtMost.Cost},
	} {
		for i, name := range level.sum.names {
			total.add(level.weight*level.sum.factors[i], name)
		}
		if !math.IsInf(level.atMost, 1) {
			f.row(level.sum, "<=", level.atMost+1e-7)
		}
	}
	f.row(linear{}, "=", 0)
	out := bufio.NewWriter(w)
	fmt.Fprintf(
		out,
		"\\ objective = %g violation + %g goal + %g cost\n",
		objective.Weights.Violation,
		objective.Weights.Goal,
		objective.Weights.Cost,
	)
	fmt.Fprintf(
		out,
		"Minimize\n objective:%s\nSubject To\n%sBounds\n%sGeneral\n%sEnd\n",
		total,
		&f.rows,
		&f.bounds,
		&f.integers,
	)
	return out.Flush()
}

func (m *MIP) writePlacement(f *lpFile) {
	p := m.problem
	for class, objects := range m.classes {
		started := make([]float64, p.Containers)
		sample := objects[0]
		for _, object := range objects {
			started[p.Objects[object].Start]++
		}
		var all linear
		for container, n := range started {
			most := float64(len(objects))
			if p.Objects[sample].Pinned || p.Placement != nil && !p.Placement.Allows(sample, container) {
				most = n
			}
			x := f.variable(placed(class, container), most, true)
			all.add(1, x)
			if n > 0 {
				left := f.variable(fmt.Sprintf("m%d_%d", class, container), n, false)
				f.row(linear{}.with(1, x).with(1, left), ">=", n)
				f.cost.add(p.Objects[sample].Cost, left)
			}
		}
		f.row(all, "=", float64(len(objects)))
	}
}

// load is a pair's count, less share times its item's use.
func (m *MIP) load(l *ledger, p Pair, share float64) (sum linear) {
	for class, objects := range m.classes {
		sample := objects[0]
		weight := -share
		if l.Groups[sample] == p.Group {
			weight++
		}
		if weight == 0 {
			continue
		}
		start := m.problem.Objects[sample].Start
		if l.Definition == During && l.Items[start] == p.Item {
			sum.constant += weight * l.amount(sample, true) * float64(len(objects))
		}
		for _, container := range l.containers[p.Item] {
			if l.entry(start, container) != None {
				sum.add(weight*l.amount(sample, container == start), placed(class, container))
			}
		}
	}
	return sum
}

func (m *MIP) writeTerm(f *lpFile, index int, l *ledger, hard bool) {
	l.eachPair(func(p Pair) bool {
		name := fmt.Sprintf("%d_%d_%d", index, p.Item, p.Group)
		most := l.cell(p).allowed
		sum := m.load(l, p, 0)
		limit := l.limit(p)
		if l.use != nil {
			sum = m.load(l, p, limit)
			limit = 0
		}
		if hard {
			most = 0
		} else if l.Goal {
			most = math.Inf(1)
		}
		violation := "zero"
		if most > 0 {
			violation = f.variable("v"+name, most, l.ZeroAllowed)
			f.violation.add(l.penalty(1).Violation, violation)
			f.goal.add(l.penalty(1).Goal, violation)
		}
		switch {
		case l.ZeroAllowed:
			used := f.variable("u"+name, 1, true)
			slack := m.highestLimit(l, p) + 1
			f.row(m.load(l, p, 0).with(-l.sizes[p.Group]-1, used), "<=", 0)
			f.row(sum.with(-slack, used).with(slack, violation), ">=", limit-slack)
		case l.Bound == Multiple && limit > 0:
			f.row(sum.with(1, violation).with(-limit, f.variable("k"+name, math.Ceil(l.sizes[p.Group]/limit), true)), "=", 0)
		default:
			if l.Bound != Min {
				f.row(sum.with(-1, violation), "<=", limit)
			}
			if l.Bound == Min || l.Bound == Exact {
				f.row(sum.with(1, violation), ">=", limit)
			}
		}
		return true
	})
}

// Assignment turns the values of a solution into an assignment with as few moves as they allow.
func (m *MIP) Assignment(value func(variable string) float64) ([]int, error) {
	assignment := m.problem.start()
	for class, objects := range m.classes {
		room := make([]int, m.problem.Containers)
		total := 0
		for container := range room {
			room[container] = max(int(math.Round(value(placed(class, container)))), 0)
			total += room[container]
		}
		if total != len(objects) {
			return nil, fmt.Errorf("the solution places %d of the %d objects of class %d", total, len(objects), class)
		}
		leavers := slices.DeleteFunc(slices.Clone(objects), func(object int) bool {
			room[assignment[object]]--
			return room[assignment[object]] >= 0
		})
		for container, n := range room {
			for range n {
				assignment[leavers[0]] = container
				leavers = leavers[1:]
			}
		}
	}
	return assignment, nil
}
