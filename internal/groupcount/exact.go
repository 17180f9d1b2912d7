package groupcount

import (
	"cmp"
	"slices"
)

// Branch and bound is tried on problems up to this size.
const (
	maxExactObjects = 96
	maxExactPairs   = 2000
)

// enumeration decides the movable objects one by one. Those not yet decided are lifted.
type enumeration struct {
	*search
	order     []int     // the dearest first, and alike objects together
	cheapest  []float64 // cheapest[k] is the cost of the k last objects of order
	choices   [][]int   // by position in order, the start first
	outlooks  []*outlook
	best      []int
	bestScore Score
}

// exhaust looks at every assignment that could beat the current one, and reports whether it got through.
func (s *search) exhaust() bool {
	e := &enumeration{search: s, best: s.assignment(), bestScore: s.tally.Score, cheapest: []float64{0}}
	pairs := 0
	for _, t := range s.terms {
		pairs += t.ItemCount * t.GroupCount
	}
	for object, o := range s.Objects {
		if !o.Pinned {
			e.order = append(e.order, object)
		}
	}
	if len(e.order) > maxExactObjects || pairs > maxExactPairs {
		return false
	}
	e.prepare()
	s.allow(exactWork)
	if s.options.Ordered {
		s.allow(orderedExactWork)
	}
	complete := e.decide(0, 0)
	s.adopt(e.best)
	return complete
}

func (e *enumeration) prepare() {
	slices.SortStableFunc(e.order, func(a, b int) int {
		x := &e.Objects[a]
		y := &e.Objects[b]
		return cmp.Or(cmp.Compare(y.Cost, x.Cost), e.classes.of(a)-e.classes.of(b), x.Start-y.Start)
	})
	for _, object := range slices.Backward(e.order) {
		e.cheapest = append(e.cheapest, e.cheapest[len(e.cheapest)-1]+e.Objects[object].Cost)
	}
	e.cursor = 0
	for _, l := range e.ledgers {
		e.outlooks = append(e.outlooks, newOutlook(l))
	}
	for _, object := range e.order {
		choices := slices.Collect(e.destinations(option{object: object}))
		e.choices = append(e.choices, slices.DeleteFunc(choices, func(c int) bool { return !e.allows(object, c) }))
		e.move(object, None)
		e.markOpen(object, 1)
	}
}

func (e *enumeration) markOpen(object int, sign float64) {
	for _, o := range e.outlooks {
		o.markOpen(object, e.Objects[object].Start, sign)
	}
}

// decide tries the choices for one object, from firstChoice on. It returns false if the budget ran out.
func (e *enumeration) decide(position, firstChoice int) bool {
	if position == len(e.order) {
		e.consider()
		return true
	}
	if !e.promising(len(e.order) - position) {
		return true
	}
	object := e.order[position]
	before := e.tally
	e.markOpen(object, -1)
	defer e.markOpen(object, 1)
	for choice := firstChoice; choice < len(e.choices[position]); choice++ {
		if e.spent() || position < 4 && e.ctx.Err() != nil {
			return false
		}
		// Alike objects choose in ascending order, so no set of choices is tried twice.
		next := 0
		if position+1 < len(e.order) && e.interchangeable(object, e.order[position+1]) {
			next = choice
		}
		e.move(object, e.choices[position][choice])
		complete := e.decide(position+1, next)
		e.move(object, None)
		e.tally = before
		if !complete {
			return false
		}
	}
	return true
}

func (e *enumeration) interchangeable(a, b int) bool {
	return e.classes.of(a) == e.classes.of(b) && e.Objects[a] == e.Objects[b]
}

func (e *enumeration) consider() {
	if e.improves(e.bestScore) {
		e.best = e.assignment()
		e.bestScore = e.tally.Score
	}
}

// improves reports whether the assignment in hand is valid, beats a score and, if need be, has an order.
func (s *search) improves(score Score) bool {
	return s.tally.worse == 0 && s.better(s.tally.Score, score) &&
		(s.sequence == nil || s.sequence.arrange(s.state, s.moves()))
}

// promising reports whether some way to decide the open objects could be valid and beat the best.
func (e *enumeration) promising(open int) bool {
	floor := Score{Cost: e.tally.Cost}
	var movesForConstraints, movesForGoals int
	for _, o := range e.outlooks {
		e.work += int64(o.ItemCount * o.GroupCount)
		least, moves, possible := o.least()
		if !possible {
			return false
		}
		floor.Violation += least.Violation
		floor.Goal += least.Goal
		if o.Goal {
			movesForGoals = max(movesForGoals, moves)
		} else {
			movesForConstraints = max(movesForConstraints, moves)
		}
	}
	// Cost only counts in a tie, and a tie needs each term to reach its floor.
	if e.goalPrice > 0 {
		movesForGoals = 0
	}
	floor.Cost += e.cheapest[min(max(movesForConstraints, movesForGoals), open)]
	return e.better(floor, e.bestScore)
}
