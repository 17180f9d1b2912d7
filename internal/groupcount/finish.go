package groupcount

import (
	"context"
	"errors"
	"io"
)

// Finisher is a general MIP solver.
type Finisher interface {
	// Solve solves the program that write prints.
	Solve(ctx context.Context, write func(io.Writer) error) (Solution, error)
}

// Solution is a MIP solver's answer.
type Solution struct {
	Values  map[string]float64 // by variable; empty if it found none
	Optimal bool
}

// finish minimises one level after another. It trusts the solver's proofs but checks its assignments.
func (s *search) finish(finisher Finisher) (optimal bool, err error) {
	mip, err := NewMIP(s.Problem)
	if errors.Is(err, ErrNotLinear) {
		return false, nil
	}
	levels := []Score{{Violation: 1}, {Goal: 1}, {Cost: 1}}
	if s.goalPrice > 0 {
		levels = []Score{{Violation: 1}, {Goal: s.goalPrice, Cost: 1}}
	}
	atMost := Unbounded
	for _, weights := range levels {
		if weights.dot(s.tally.Score) > 0 {
			if proven, err := s.finishLevel(finisher, mip, Objective{weights, atMost}); !proven {
				return false, err
			}
		}
		atMost.Violation = s.tally.Violation
		if weights.Goal > 0 {
			atMost.Goal = s.tally.Goal
		}
	}
	return true, nil
}

func (s *search) finishLevel(finisher Finisher, mip *MIP, objective Objective) (proven bool, err error) {
	solution, err := finisher.Solve(s.ctx, func(w io.Writer) error { return mip.Write(w, objective) })
	if err != nil || len(solution.Values) == 0 {
		return false, err
	}
	theirs, err := mip.Assignment(func(variable string) float64 { return solution.Values[variable] })
	if err != nil {
		return false, err
	}
	ours := s.assignment()
	ourScore := s.tally.Score
	s.adopt(theirs)
	least := objective.Weights.dot(s.tally.Score)
	if !s.improves(ourScore) {
		s.adopt(ours)
	}
	return solution.Optimal && !exceeds(objective.Weights.dot(s.tally.Score), least), nil
}

func (s Score) dot(t Score) float64 { return s.Violation*t.Violation + s.Goal*t.Goal + s.Cost*t.Cost }
