package sim

import (
	"cmp"
	"slices"

	"condor-balancer/internal/pool"
)

// promise is the node and the time that EASY backfill has given to the first job that must wait.
type promise struct {
	node  *node
	at    moment
	spare pool.Resources // what that job will leave there
}

// backfillExactly is a yardstick that no pool can reach, since it knows every run time. It starts jobs in the order of
// their submission, and lets any pass the first one that must wait, unless that would delay it.
func (p *Pool) backfillExactly() {
	var waiting []*job
	for r := range p.matchmaker.Waiting() {
		for _, j := range r.Jobs() {
			waiting = append(waiting, p.byNumber[j.Number])
		}
	}
	slices.SortFunc(waiting, func(a, b *job) int { return a.turn.Number - b.turn.Number })
	var first promise
	full := map[*queue]bool{}
	for _, j := range waiting {
		if full[j.queue] {
			continue
		}
		n, fitsAny := p.tightest(j, &first)
		if n == nil {
			full[j.queue] = !fitsAny
			if first.node == nil {
				first = p.promiseTo(j)
			}
			continue
		}
		p.place(j, n, p.now)
		if n == first.node && j.end() > first.at {
			first.spare = first.spare.Minus(j.claim.Size)
		}
	}
}

// tightest returns the node with the fewest free cores on which a job would not delay the first.
func (p *Pool) tightest(j *job, first *promise) (best *node, fitsAny bool) {
	for _, n := range p.nodes {
		if !n.offer.Free.Covers(j.Class.Request) || !p.takes(n, nil, j) {
			continue
		}
		fitsAny = true
		delays := n == first.node && p.now+seconds(j.Runtime) > first.at && !first.spare.Covers(j.Class.Request)
		if !delays && (best == nil || n.offer.Free.Cpus < best.offer.Free.Cpus) {
			best = n
		}
	}
	return best, fitsAny
}

func (p *Pool) promiseTo(j *job) (soonest promise) {
	request := j.Class.Request
	for _, n := range p.nodes {
		if !n.Size.Covers(request) || !p.suits(j.queue, n) {
			continue
		}
		byEnd := slices.SortedStableFunc(slices.Values(n.claims), func(a, b *claim) int {
			return cmp.Compare(a.job.end(), b.job.end())
		})
		free := n.offer.Free
		at := p.now
		for ; len(byEnd) > 0 && !free.Covers(request); byEnd = byEnd[1:] {
			free = free.Plus(byEnd[0].Size)
			at = byEnd[0].job.end()
		}
		if soonest.node == nil || at < soonest.at {
			soonest = promise{n, at, free.Minus(request)}
		}
	}
	return soonest
}
