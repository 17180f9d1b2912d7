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
	"condor-balancer/internal/plan/quota"
	"condor-balancer/internal/plan/repair"
	"condor-balancer/internal/plan/wide"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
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

	Admission *admit.Result // nil while admission is off
	Quotas    []quota.Standing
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
	in = in.WithSite()
	return pool.Bounded(in.State, func() (*Plan, error) {
		// The idle jobs do not depend on the moves, so they are seen to on another core.
		queue := inBackground(func() *match.Queue { return sortIdleJobs(in) })
		ix := index.New(in)
		d := draft.New(ix)

		admitting := inBackground(func() *admit.Result { return admit.Plan(ix, d, queue()) })
		repairs, err := repair.Plan(ctx, ix, d)
		admission := admitting()
		if err != nil {
			return nil, err
		}
		nodes := clearing.NewNodes(ix, d, queue())
		quotas := quota.Plan(ix, d, nodes)
		wideJobs := wide.Plan(ix, d, nodes)

		return assemble(ix, repairs, admission, quotas, wideJobs), nil
	})
}

func assemble(ix *index.Index, repairs repair.Result, a *admit.Result, quotas quota.Result, w wide.Result) *Plan {
	p := &Plan{
		Now:        ix.Now,
		Violations: repairs.Violations,
		Moves:      slices.Concat(repairs.Moves, quotas.Moves, w.Moves),
		Unfixed:    repairs.Unfixed,
		Admission:  a,
		Quotas:     quotas.Standings,
		Reserved: action.Reserved{
			Reservations: slices.Concat(quotas.Reservations, w.Reservations),
			Charges:      w.Charges,
			Charged:      ix.Now,
			Declined:     w.Declined,
		},
		Notes:       w.Notes,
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
	if ix.NoGuards && len(p.Moves)+len(p.Reserved.Reservations) > 0 {
		missing = append(missing, reason.Of(reason.NeedsExecuteConfig))
	}
	return missing
}

// sortIdleJobs saves the work if no feature needs it.
func sortIdleJobs(in Input) *match.Queue {
	p := in.Policy
	if !p.Admission.On && !p.Clears() {
		return match.EmptyQueue(in.State)
	}
	isCapacity := func(root *pool.Slot) bool { return !root.Stale(in.State.Now, p.StaleAfter) && in.Offered(root) }
	return match.NewQueue(in.State, isCapacity, in.Site.Negotiator.JobConstraint)
}

// inBackground starts work, and returns a function that waits for its result.
func inBackground[T any](work func() T) func() T {
	var result T
	done := make(chan struct{})
	go func() {
		defer close(done)
		result = work()
	}()
	return func() T {
		<-done
		return result
	}
}
