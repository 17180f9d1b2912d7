package index

import (
	"slices"
	"sync"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// negotiatorFacts is what the model of the negotiator starts from. Each is worked out when it is first asked for.
type negotiatorFacts struct {
	// Queue has the idle jobs. What it returns is for one goroutine at a time.
	Queue    func() *match.Queue
	Accounts func() *negotiator.Accounts
	// Dues uses the Queue.
	Dues func() negotiator.Dues
}

func (ix *Index) surveyNegotiator() {
	ix.Queue = sync.OnceValue(func() *match.Queue { return match.NewQueue(ix.State, ix.Site, ix.whyNotCountedOn) })
	ix.Accounts = sync.OnceValue(func() *negotiator.Accounts { return negotiator.ReadAccounts(ix.State, ix.Site) })
	ix.Dues = sync.OnceValue(func() negotiator.Dues { return ix.Accounts().Dues(ix.Queue()) })
	if ix.PlansForIdleJobs() {
		// Neither depends on the rest of the index, so they are seen to on another core. Repairs need only the first.
		pool.InBackground(ix.State, func() *match.Queue {
			ix.Accounts()
			return ix.Queue()
		})
	}
}

// PlansForIdleJobs reports whether any feature that is on needs the Queue.
func (ix *Index) PlansForIdleJobs() bool {
	inForce := func(d action.Drain) bool { return d.InForce(ix.Now) }
	return ix.Policy.Admission.On || ix.Policy.Clears() || slices.ContainsFunc(ix.Controls.Drains, inForce)
}

func (ix *Index) whyNotCountedOn(root *pool.Slot) reason.Reason {
	switch {
	case !negotiator.Offered(ix.Site, root, ix.Now):
		return reason.Of(reason.NotOffered)
	case ix.stale(root):
		return reason.Of(reason.Stale)
	}
	return reason.None
}

// Negotiator returns the model of the pool, under the guards that it has and some that are planned. awaitsAdmission
// may be nil.
func (ix *Index) Negotiator(planned []negotiator.Hold, awaitsAdmission func(*pool.Job) bool) *negotiator.Model {
	var fences []negotiator.Fence
	for _, f := range ix.Controls.Fences {
		if f.Until.After(ix.Now) {
			fences = append(fences, negotiator.Fence(f.Pair))
		}
	}
	return negotiator.NewModel(negotiator.Input{
		Accounts:        ix.Accounts(),
		Queue:           ix.Queue(),
		Ranks:           ix.Ranks,
		Rules:           negotiator.NewRules(ix.Policy, fences),
		Holds:           planned,
		AwaitsAdmission: awaitsAdmission,
	})
}
