package groupcount

import "math"

// Score is how good an assignment is. Lower is better, and a later field only breaks ties.
type Score struct{ Violation, Goal, Cost float64 }

func tolerance(a, b float64) float64 {
	scale := 1.0
	a = math.Abs(a)
	if a > scale {
		scale = a
	}
	b = math.Abs(b)
	if b > scale {
		scale = b
	}
	return 1e-10 * scale
}

// exceeds reports whether a is greater than b by more than rounding.
func exceeds(a, b float64) bool { return a > b && a-b > tolerance(a, b) }

func equal(a, b float64) bool { return !exceeds(a, b) && !exceeds(b, a) }

// above is how far a is over b, or 0.
func above(a, b float64) float64 {
	if exceeds(a, b) {
		return a - b
	}
	return 0
}

// ranking orders scores. A positive goalPrice puts goal and cost on one scale.
type ranking struct{ goalPrice float64 }

func (r ranking) better(a, b Score) bool {
	switch {
	case !equal(a.Violation, b.Violation):
		return a.Violation < b.Violation
	case equal(a.Goal, b.Goal):
		return exceeds(b.Cost, a.Cost)
	case r.goalPrice > 0:
		return exceeds(b.Goal*r.goalPrice+b.Cost, a.Goal*r.goalPrice+a.Cost)
	}
	return a.Goal < b.Goal
}

// tally is a score and the number of pairs that are worse than at the start, or a change in those.
type tally struct {
	Score
	worse int
}

func (t tally) plus(d tally) tally {
	return tally{Score{t.Violation + d.Violation, t.Goal + d.Goal, t.Cost + d.Cost}, t.worse + d.worse}
}
