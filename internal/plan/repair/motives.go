package repair

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
)

// giveMotives says which violation each move is for. moves are those of the trial's steps.
func giveMotives(ix *index.Index, trial *draft.Trial, moves []action.Move) {
	moving := map[int]bool{}
	helpedByBundle := map[int]*groupcount.Breach{}
	for _, step := range trial.Steps {
		moving[step.Object] = true
		if step.Helps != nil {
			helpedByBundle[step.Bundle] = step.Helps
		}
	}
	for i, step := range trial.Steps {
		m := &moves[i]
		switch {
		case step.Helps != nil:
			m.Motive = action.Motive{Code: reason.EndsViolation, Violation: ix.Violation(*step.Helps)}
			m.Stayers = stayers(ix, trial.Choices, step, moving)
		case helpedByBundle[step.Bundle] != nil:
			m.Motive = action.Motive{Code: reason.MakesWay, Violation: ix.Violation(*helpedByBundle[step.Bundle])}
		default:
			// The bundle pays through a pair that it broke and mended on the way. Any violation names a rule.
			m.Motive = action.Motive{Code: reason.MakesWay, Violation: ix.Violation(ix.Breaches[0])}
		}
		m.Purpose = action.ForRule
		m.For = m.Motive.Violation.Pair
	}
}

// stayers returns the jobs on a step's source without which the step might not be needed.
func stayers(ix *index.Index, choices *draft.Choices, step draft.Step, moving map[int]bool) (ids []string) {
	rule := ix.Rules[step.Helps.Rule]
	for _, object := range ix.Residents[step.From] {
		pair, _ := rule.PairAt(object, step.From)
		if pair != step.Helps.Pair || moving[object] || choices.WhyStays(object).Code == reason.AboutToEnd {
			continue
		}
		if slot := ix.Jobs[object].Slot; slot != nil && slot.JobID != "" {
			ids = append(ids, slot.JobID)
		}
	}
	return ids
}

// markOnlyForObserved makes the moves again with only the rules that act, and marks the bundles that then do not pay.
func markOnlyForObserved(ix *index.Index, trial *draft.Trial, moves []action.Move) {
	observed := func(r *index.Rule) bool { return r.Mode == policy.Observe }
	if ix.Policy.Mode == policy.Observe || !slices.ContainsFunc(ix.Rules, observed) {
		return
	}
	problem := *trial.Choices.Problem
	problem.Rules = slices.Clone(problem.Rules)
	for i, rule := range ix.Rules {
		if observed(rule) {
			problem.Rules[i].Items = slices.Repeat([]int{groupcount.None}, problem.Containers)
		}
	}
	acting := trial.Choices.NewTrial(&problem)
	steps := trial.Steps
	for bundle := range action.Bundles(moves) {
		pays := paysAlone(acting, steps[:len(bundle)])
		steps = steps[len(bundle):]
		for i := range bundle {
			bundle[i].OnlyForObserved = !pays
		}
	}
}

func paysAlone(trial *draft.Trial, bundle []draft.Step) bool {
	defer trial.Revert()
	for _, step := range bundle {
		if _, fits := trial.Try(step.Move); !fits {
			return false
		}
	}
	return trial.KeepIfItPays()
}
