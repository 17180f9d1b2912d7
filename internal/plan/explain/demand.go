package explain

import (
	"slices"
	"sort"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// demand is the jobs that still wait once the negotiator has given out what it can.
type demand struct {
	ix      *index.Index
	settled *negotiator.Projection
	kinds   []waitingKind // the largest first
	// isKnown is false if there may be others.
	isKnown bool
}

// waitingKind is some of those that fare alike.
type waitingKind struct {
	class *match.Class
	first *pool.Job
	jobs  int
	// limit is what keeps them from room that they fit in. With isAtLimit, it would keep them from any.
	limit     reason.Reason
	isAtLimit bool
}

// maxKindsCounted bounds the work for each slot that has anything free.
const maxKindsCounted = 200

func findDemand(ix *index.Index, model *negotiator.Model, settled *negotiator.Projection) *demand {
	ads := ix.State.Ads
	d := &demand{ix: ix, settled: settled, isKnown: ads.HasJobs && len(ads.Silent) == 0 && !settled.GaveUp()}
	for class, jobs := range model.Kinds() {
		// Jobs start in their order.
		started := sort.Search(len(jobs), func(i int) bool {
			_, starts := settled.StartOf(ix.State.Jobs[jobs[i].Number])
			return !starts
		})
		if started < len(jobs) && class.Ad != nil {
			d.kinds = append(
				d.kinds,
				waitingKind{class: class, first: ix.State.Jobs[jobs[started].Number], jobs: len(jobs) - started},
			)
		}
	}
	slices.SortStableFunc(d.kinds, func(a, b waitingKind) int { return b.jobs - a.jobs })
	if len(d.kinds) > maxKindsCounted {
		d.kinds, d.isKnown = d.kinds[:maxKindsCounted], false
	}
	for i := range d.kinds {
		k := &d.kinds[i]
		k.limit, k.isAtLimit = d.limitOf(k)
	}
	return d
}

func (d *demand) hasGroups() bool { return d.ix.Accounts().Groups().AreConfigured() }

func (d *demand) limitOf(k *waitingKind) (limit reason.Reason, isAtLimit bool) {
	j := k.first
	switch headroom := d.settled.Headroom(j); {
	case k.class.Delay.Applies():
		return reason.Of(k.class.Delay.Code), true
	case headroom.Jobs == 0:
		return headroom.Why, true
	case steer.AwaitsAdmission(j.Ad, d.ix.Now):
		return reason.Of(reason.AwaitsAdmission), false
	case d.settled.Offers(j).Why.Applies():
		return d.settled.Offers(j).Why, true
	case j.Parallel(d.ix.Now):
		return reason.Of(reason.Parallel), false
	case d.hasGroups() && !d.settled.GaveUp():
		return reason.Named(reason.OverQuota, d.settled.Submitter(j).Group.Name), false
	}
	return reason.None, false
}

// AccountOfSlots gives the causes that a dump of slots alone can tell, and names no node.
func AccountOfSlots(u census.Usage) *Account {
	uses := func(amountOf func(pool.Resources) float64) []Use {
		c := &count{uses: map[Cause]*tally{}}
		idle := c.add(
			CauseClaimedIdle,
			"",
			amountOf(u.Idle.Claimed),
			nil,
		) + c.add(
			CauseDraining,
			"",
			amountOf(u.Idle.Draining),
			nil,
		) +
			c.add(
				CauseNodeRefuses,
				"",
				amountOf(u.Idle.Refusing),
				nil,
			) + c.add(
			CauseUnknown,
			"",
			amountOf(u.Idle.Open),
			nil,
		)
		c.add(CauseRunning, "", amountOf(pool.Resources{Cpus: u.TotalCpus, GPUs: u.TotalGPUs})-idle, nil)
		for _, t := range c.uses {
			t.nodes = nil
		}
		return c.list()
	}
	return &Account{Cores: uses(coresOf), GPUs: uses(gpusOf)}
}

func coresOf(r pool.Resources) float64 { return float64(r.Cpus) }
func gpusOf(r pool.Resources) float64  { return float64(r.GPUs) }
