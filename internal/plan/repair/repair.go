// Package repair is the stage that ends violations of the rules, with the least lost work.
package repair

import (
	"context"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
)

// Result is what the stage adds to a plan.
type Result struct {
	Violations []Violation
	Moves      []action.Move
	Unfixed    []Unfixed
	Unlisted   []Unlisted
}

// Violation is a violation as it stands before the moves.
type Violation struct {
	action.Violation
	Hosts []string // where its jobs run
}

// Plan fails only if ctx ends or an outside solver fails.
func Plan(ctx context.Context, ix *index.Index, d *draft.Draft) (Result, error) {
	if len(ix.Breaches) == 0 {
		return Result{}, nil
	}
	listed, unlisted := abridge(ix, ix.Breaches)
	violations, violators := listViolations(ix, listed)
	trial, err := findMoves(ctx, ix, violators)
	if err != nil {
		return Result{}, err
	}
	moves := d.Adopt(trial)
	giveMotives(ix, trial, moves)
	markOnlyForObserved(ix, trial, moves)
	left, unlistedLeft := abridge(ix, trial.Breaches())
	return Result{violations, moves, explain(ix, trial, left), summarize(ix, unlisted, unlistedLeft)}, nil
}

// listViolations also returns the objects that are part of any, in order.
func listViolations(ix *index.Index, breaches []groupcount.Breach) (violations []Violation, violators []int) {
	for _, b := range breaches {
		v := Violation{Violation: ix.Violation(b)}
		for _, object := range ix.Violators(b) {
			violators = append(violators, object)
			v.Hosts = append(v.Hosts, ix.Roots[ix.Home(object)].Machine)
		}
		slices.SortFunc(v.Hosts, classad.CompareVersions)
		v.Hosts = slices.Compact(v.Hosts)
		violations = append(violations, v)
	}
	slices.Sort(violators)
	return violations, slices.Compact(violators)
}

// findMoves first tries to move only the jobs that break a rule. That is nearly always best, and much less to look at.
func findMoves(ctx context.Context, ix *index.Index, violators []int) (*draft.Trial, error) {
	// Under other rules, a job that is part of no violation can end one by itself.
	needsOthers := func(r *index.Rule) bool { return r.Bound != groupcount.Max || r.Base() == groupcount.ItemUse }
	if !slices.ContainsFunc(ix.Rules, needsOthers) {
		quick := newSearch(ix, draft.NewChoices(ix, violators))
		quick.options.Quick = true
		if trial, found, err := quick.run(ctx); found || err != nil {
			return trial, err
		}
	}
	everyone := make([]int, len(ix.Jobs))
	for object := range everyone {
		everyone[object] = object
	}
	trial, _, err := newSearch(ix, draft.NewChoices(ix, everyone)).run(ctx)
	return trial, err
}
