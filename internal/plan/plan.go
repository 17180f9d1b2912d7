// Package plan decides what to do about a pool. It does no I/O and reads no clock: equal inputs give an equal plan.
package plan

import (
	"context"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/plan/maintain"
	"condor-balancer/internal/plan/quota"
	"condor-balancer/internal/plan/repair"
	"condor-balancer/internal/plan/wide"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Input is all that a plan depends on.
type Input = index.Input

// Plan is what is wrong with a pool, and the whole repair. It is plain data.
type Plan struct {
	Now        time.Time
	Violations []repair.Violation
	Moves      []action.Move // each fits once those before it are made
	Unfixed    []repair.Unfixed
	Unlisted   []repair.Unlisted

	Admission *admit.Result // nil while admission is off
	Drains    []maintain.Progress
	// Advanced has each drain that gets further, and Evictions the jobs that are vacated at a hard deadline.
	Advanced  []action.Drain
	Evictions []action.Move
	Quotas    []quota.GroupState
	Reserved  action.Reserved // as it should be after this cycle
	Notes     []reason.Reason

	// StillFull are the fenced pairs that are still at their limit.
	StillFull []action.Pair
	// Prerequisites must be installed before anything in the plan can be done.
	Prerequisites []reason.Reason
	// Gaps are the parts of the pool that are unknown.
	Gaps []reason.Reason
	// Assumptions stand in for the site's policy, and Clashes are where that and ours get in each other's way.
	Assumptions, Clashes []reason.Reason
	// Counted is how many running jobs the rules were tried on.
	Counted int
}

// Make plans. It fails only if ctx ends or an outside solver fails.
// If an owner's ads cost too much to evaluate, it sets their jobs aside in in.State and starts again.
func Make(ctx context.Context, in Input) (*Plan, error) {
	made, _, err := MakeWithIndex(ctx, in)
	return made, err
}

// MakeWithIndex also returns the index that the plan was made from, to answer questions from the same picture.
func MakeWithIndex(ctx context.Context, in Input) (made *Plan, ix *index.Index, err error) {
	in = in.WithSite()
	made, err = pool.Bounded(in.State, func() (*Plan, error) {
		ix = index.New(in)
		return runStages(ctx, ix)
	})
	return made, ix, err
}

func runStages(ctx context.Context, ix *index.Index) (*Plan, error) {
	d := draft.New(ix)
	admitting := pool.InBackground(ix.State, func() *admit.Result { return admit.Plan(ix, d) })
	repairs, err := repair.Plan(ctx, ix, d)
	admission := admitting()
	if err != nil {
		return nil, err
	}
	nodes := clearing.NewNodes(ix, d)
	maintenance := maintain.Plan(ix, d, nodes)
	quotas := quota.Plan(ix, d, nodes)
	wideJobs := wide.Plan(ix, d, nodes, quotas.Reservations)
	return assemble(ix, repairs, admission, maintenance, quotas, wideJobs), nil
}

// Counts returns how many violations there are, and how many the moves leave, whether they are listed or not.
func (p *Plan) Counts() (violations, unfixed int) {
	violations = len(p.Violations)
	unfixed = len(p.Unfixed)
	for _, u := range p.Unlisted {
		violations += u.Violations
		unfixed += u.Unfixed
	}
	return violations, unfixed
}

func assemble(
	ix *index.Index,
	repairs repair.Result,
	a *admit.Result,
	m maintain.Result,
	quotas quota.Result,
	w wide.Result,
) *Plan {
	p := &Plan{
		Now:        ix.Now,
		Violations: repairs.Violations,
		Moves:      m.Combine(slices.Concat(repairs.Moves, quotas.Moves, w.Moves)),
		Drains:     m.Drains,
		Advanced:   m.Advanced,
		Evictions:  m.Evictions,
		Unfixed:    repairs.Unfixed,
		Unlisted:   repairs.Unlisted,
		Admission:  a,
		Quotas:     quotas.Groups,
		Reserved: action.Reserved{
			Reservations: slices.Concat(quotas.Reservations, w.Reservations),
			Kept:         w.Kept,
			Closures:     m.Closures,
			Promises:     m.Promises,
			Charges:      w.Charges,
			Charged:      ix.Now,
			Declined:     w.Declined,
			Delays:       w.Delays,
			Latest:       w.Latest,
		},
		Notes:       slices.Concat(m.Notes, w.Notes),
		Gaps:        ix.Gaps(),
		Assumptions: ix.Assumptions(),
		Clashes:     ix.Clashes(),
		Counted:     len(ix.Jobs),
	}
	for _, fence := range ix.Controls.Fences {
		if ix.AtLimit(fence.Pair) {
			p.StillFull = append(p.StillFull, fence.Pair)
		}
	}
	p.Prerequisites = prerequisites(ix, p)
	return p
}

// prerequisites lists the config that the plan assumed, since the pool has none of it.
func prerequisites(ix *index.Index, p *Plan) (missing []reason.Reason) {
	if a := p.Admission; a != nil && a.Assumed && a.Admitted()+len(a.Waiting) > 0 {
		missing = append(missing, reason.Of(reason.NeedsAdmissionConfig))
	}
	if ix.NoSteering && len(p.Moves) > 0 {
		missing = append(missing, reason.Of(reason.NeedsScheddConfig))
	}
	if ix.NoGuards && len(p.Moves)+p.Reserved.Count() > 0 {
		missing = append(missing, reason.Of(reason.NeedsExecuteConfig))
	}
	return missing
}
