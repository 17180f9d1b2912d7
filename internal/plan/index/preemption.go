package index

import (
	"math"
	"slices"
	"sync"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// preemptionFacts says where a node's RANK could preempt a job. Most plans ask for little of it.
type preemptionFacts struct {
	rivals   func() []*classad.Ad // one of each kind of idle job
	bestRank []func() float64     // by container: its Rank of the best rival; nil if it has no preference
}

func (ix *Index) surveyPreemption() {
	ix.rivals = sync.OnceValue(ix.findRivals)
	ix.bestRank = make([]func() float64, len(ix.Roots))
	for container, root := range ix.Roots {
		if ix.Site.Negotiator.Preempts && root.Preference() != nil {
			ix.bestRank[container] = sync.OnceValue(func() float64 { return ix.rankOfBestRival(root) })
		}
	}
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
	emptied := match.NewVacancy(root, steer.Unguarded, ix.Now)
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
