package index

import (
	"math"
	"slices"
	"strings"
	"sync"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// negotiatorFacts is what the negotiator counts before it matches a job. Most plans ask for little of it.
type negotiatorFacts struct {
	limits   func() map[string]tally // by the name of a concurrency limit
	groups   func() map[string]tally // by the name of an accounting group that has a ceiling
	rivals   func() []*classad.Ad    // one of each kind of idle job
	bestRank []func() float64        // by container: its Rank of the best rival; nil if it has no preference
}

// tally is how much of something is in use.
type tally struct {
	used, most float64
	wanted     bool // by an idle job
}

// roundingSlack keeps a share such as 0.6 × 10 from falling a hair short of 6.
const roundingSlack = 1e-6

func (t tally) withinBound() bool { return t.used <= t.most+roundingSlack }

func (ix *Index) surveyNegotiator() {
	ix.limits = sync.OnceValue(ix.countLimits)
	ix.groups = sync.OnceValue(ix.countGroups)
	ix.rivals = sync.OnceValue(ix.findRivals)
	ix.bestRank = make([]func() float64, len(ix.Roots))
	for container, root := range ix.Roots {
		if ix.Site.Negotiator.Preempts && root.Preference() != nil {
			ix.bestRank[container] = sync.OnceValue(func() float64 { return ix.rankOfBestRival(root) })
		}
	}
}

// uses reports whether a job has, or is about to have, a slot of this pool.
func (ix *Index) uses(j *pool.Job) bool {
	return j.StandIn || j.OnSlot() && !j.Flocked || j.Starting(ix.Now)
}

// siteDraws leaves out the limits that keep our own rules.
func (ix *Index) siteDraws(j *pool.Job) []pool.Draw {
	isOurs := func(d pool.Draw) bool { return strings.HasPrefix(d.Limit, steer.LimitPrefix) }
	return slices.DeleteFunc(j.ConcurrencyLimits(ix.Now), isOurs)
}

func (ix *Index) countLimits() map[string]tally {
	limits := map[string]tally{}
	for _, j := range ix.State.Jobs {
		for _, draw := range ix.siteDraws(j) {
			t, known := limits[draw.Limit]
			if !known {
				t.most = ix.Site.Negotiator.Limit(draw.Limit)
			}
			if ix.uses(j) {
				t.used += draw.Amount
			}
			t.wanted = t.wanted || j.Status == pool.Idle
			limits[draw.Limit] = t
		}
	}
	return limits
}

func (ix *Index) countGroups() map[string]tally {
	groups := map[string]tally{}
	if len(ix.Site.Negotiator.Ceilings(0)) == 0 {
		return groups
	}
	poolWeight := 0.0
	for _, root := range ix.Roots {
		if ix.Offered(root) && !root.Backfill {
			poolWeight += pool.Weight(root.Total(), ix.Site)
		}
	}
	for group, ceiling := range ix.Site.Negotiator.Ceilings(poolWeight) {
		groups[group] = tally{most: ceiling}
	}
	for _, j := range ix.State.Jobs {
		for group := j.AccountingGroup(ix.Now); group != ""; group = site.ParentOf(group) {
			if t, capped := groups[group]; capped {
				if ix.uses(j) {
					t.used += pool.Weight(j.Size(ix.Now), ix.Site)
				}
				t.wanted = t.wanted || j.Status == pool.Idle
				groups[group] = t
			}
		}
	}
	return groups
}

// StartableCopies returns how many jobs like an idle one the negotiator would still match, and what sets that bound.
func (ix *Index) StartableCopies(j *pool.Job) (copies float64, why reason.Reason) {
	if !ix.negotiatesFor(j.Ad) {
		return 0, reason.Named(reason.NotNegotiated, "NEGOTIATOR_JOB_CONSTRAINT")
	}
	copies = math.Inf(1)
	bound := func(t tally, each float64, cause reason.Reason) {
		if left := max(math.Floor((t.most-t.used+roundingSlack)/each), 0); left < copies {
			copies = left
			why = cause
		}
	}
	for _, draw := range ix.siteDraws(j) {
		bound(ix.limits()[draw.Limit], draw.Amount, reason.Named(reason.OverLimit, draw.Limit))
	}
	for group := j.AccountingGroup(ix.Now); group != ""; group = site.ParentOf(group) {
		if t, capped := ix.groups()[group]; capped {
			bound(t, pool.Weight(j.Size(ix.Now), ix.Site), reason.Named(reason.OverQuota, group))
		}
	}
	return copies, why
}

// StandingOf returns how much is used of the limit or the quota that StartableCopies named, and how much may be.
func (ix *Index) StandingOf(why reason.Reason) (used, most float64) {
	t := ix.groups()[why.Name]
	if why.Code == reason.OverLimit {
		t = ix.limits()[why.Name]
	}
	return t.used, t.most
}

// whyNotRematched says why the negotiator might not match a running job again.
func (ix *Index) whyNotRematched(j *pool.Job) reason.Reason {
	if ix.Site.Negotiator.JobConstraint != nil && !ix.negotiatesFor(j.Evicted(ix.Now)) {
		return reason.Of(reason.NotNegotiated)
	}
	for _, draw := range ix.siteDraws(j) {
		switch t := ix.limits()[draw.Limit]; {
		case t.wanted:
			return reason.Of(reason.ContestedLimit)
		case !t.withinBound():
			return reason.Named(reason.OverLimit, draw.Limit)
		}
	}
	if len(ix.groups()) == 0 {
		return reason.None
	}
	for group := j.AccountingGroup(ix.Now); group != ""; group = site.ParentOf(group) {
		// Whatever is left under a ceiling, the group's idle jobs may take it first.
		if t, capped := ix.groups()[group]; capped && (t.wanted || !t.withinBound()) {
			return reason.Named(reason.OverQuota, group)
		}
	}
	return reason.None
}

func (ix *Index) negotiatesFor(job *classad.Ad) bool {
	constraint := ix.Site.Negotiator.JobConstraint
	return constraint == nil || classad.Context{My: job, Now: ix.Now}.Eval(constraint).IsTrue()
}

// Offered reports whether the negotiator sees a slot.
func (in *Input) Offered(root *pool.Slot) bool {
	constraint := in.Site.Negotiator.SlotConstraint
	return constraint == nil || classad.Context{My: root.Ad, Now: in.State.Now}.Eval(constraint).IsTrue()
}

// maxRivals bounds the work for each node that has a RANK.
const maxRivals = 256

// findRivals takes the first idle job of each owner and accounting group, which is what a RANK usually goes by, and
// then of each further cluster.
func (ix *Index) findRivals() []*classad.Ad {
	type submitter struct{ owner, group string }
	var firsts, others []*classad.Ad
	seen := map[submitter]bool{}
	var last *pool.Job
	for _, j := range ix.State.Jobs {
		sameCluster := last != nil && last.Cluster == j.Cluster && last.Schedd == j.Schedd
		if j.Status != pool.Idle || sameCluster || j.SetAside() || ix.InFlight(j) {
			continue
		}
		last = j
		if who := (submitter{j.Owner, j.AccountingGroup(ix.Now)}); seen[who] {
			others = append(others, steer.Unsteered.Over(j.Ad))
		} else {
			seen[who] = true
			firsts = append(firsts, steer.Unsteered.Over(j.Ad))
		}
	}
	all := slices.Concat(firsts, others)
	return all[:min(len(all), maxRivals)]
}

func (ix *Index) rankOfBestRival(root *pool.Slot) float64 {
	emptied := pool.NewVacancy(root, steer.Unguarded, ix.Now)
	emptied.Empty()
	best := math.Inf(-1)
	for _, rival := range ix.rivals() {
		if rank := root.RankOf(rival, ix.Now); rank > best && emptied.Takes(rival) {
			best = rank
		}
	}
	return best
}

// PreemptsByRank reports whether a job may lose its place on a root slot to one that the node prefers.
func (ix *Index) PreemptsByRank(root *pool.Slot) bool { return ix.bestRank[root.Index] != nil }

// Outranked reports whether an idle job could preempt a job that started on a root slot.
func (ix *Index) Outranked(job *classad.Ad, root *pool.Slot) bool {
	return ix.PreemptsByRank(root) && ix.bestRank[root.Index]() > root.RankOf(job, ix.Now)
}
