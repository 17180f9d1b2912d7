package sim

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// startNegotiator sets up the model of the negotiator for the pool's nodes.
func (p *Pool) startNegotiator() {
	slots := make([]*negotiator.Slot, len(p.nodes))
	for i, n := range p.nodes {
		slots[i] = n.offer
	}
	accountant := negotiator.NewAccountant(p.setup.Site, 0)
	accountant.Read(p.scenario.Records)
	p.matchmaker = negotiator.NewMatchmaker(accountant, slots, matching{p})
	p.matchmaker.DepthFirst = p.setup.DepthFirst
	p.matchmaker.NoLeftovers = p.setup.Yardstick == OneNode
	// Our config turns both off for a rule that is kept by concurrency limits.
	if p.rules.NeedNegotiator() {
		p.matchmaker.NoLeftovers = true
		p.matchmaker.DepthFirst = false
	}
}

func (p *Pool) negotiate() {
	p.matchmaker.Age(p.setup.Cycle)
	p.materialize()
	p.gated = slices.DeleteFunc(p.gated, func(j *job) bool {
		over := j.verdict.Until.Unix() <= p.now
		if over {
			p.requeue(j)
		}
		return over
	})
	p.moving = slices.DeleteFunc(p.moving, func(j *job) bool {
		p.requeue(j)
		return !p.steered(j)
	})
	for _, n := range p.nodes {
		// What a guard admits changes with the time.
		if n.guard != nil && n.offer.Free.Cpus > 0 {
			p.matchmaker.Changed(n.offer)
		}
	}
	switch {
	case p.waiting == 0:
	case p.setup.Yardstick == Easy:
		p.backfillExactly()
	case p.setup.Yardstick == OneNode:
		for started := 1; started > 0; {
			started = p.matchmaker.Cycle()
		}
	default:
		p.matchmaker.Cycle()
	}
}

// matching is the simulated pool as the negotiator sees it.
type matching struct{ *Pool }

func (p matching) Takes(slot *negotiator.Slot, number int) bool {
	return p.takes(p.nodes[slot.Index], nil, p.byNumber[number])
}

func (p matching) Score(slot *negotiator.Slot, number int) rank.Score {
	return p.setup.Ranks.Score(p.slotAd(p.nodes[slot.Index]), p.byNumber[number].queue.ad, p.Now())
}

func (p matching) Carves(_ *negotiator.Slot, number int) pool.Resources {
	return p.byNumber[number].Class.Request.Rounded()
}

func (p matching) Start(granted *negotiator.Claim, number int) {
	j := p.byNumber[number]
	p.dequeued(j)
	p.start(j, p.claimOf(granted), p.now)
}

// takes reports whether a job that fits may start in a claim, or with nil on what a node has left. Beyond whether the
// two match, that is what our generated config adds.
func (p *Pool) takes(n *node, c *claim, j *job) bool {
	steeredElsewhere := p.steered(j) && j.steering.Target != n.slot.Machine
	if steeredElsewhere || !p.suits(j.queue, n) || p.rules.Refusal(j.member, n.items).Applies() {
		return false
	}
	if n.guard == nil {
		return true
	}
	slot := p.slotAd(n)
	if c != nil {
		slot = p.claimAd(c)
	}
	return !steer.Refuses(classad.Context{My: slot, Target: p.jobAd(j), Now: p.Now()}, n.guard)
}

// suits is decided once, on the empty node.
func (p *Pool) suits(q *queue, n *node) bool {
	if q.class.Plain && n.Plain || p.setup.Yardstick == OneNode {
		return true
	}
	suits, known := q.suits[n]
	if !known {
		suits = p.emptied(n).Takes(q.class.Ad)
		q.suits[n] = suits
	}
	return suits
}

func (p *Pool) emptied(n *node) *match.Vacancy {
	if n.emptied == nil {
		n.emptied = match.NewVacancy(pool.NewSlot(rootAd(n, n.Size, nil, nil), p.Now()), nil, p.Now())
	}
	return n.emptied
}

var ownRank = classad.MustParse("TARGET.Rank")

// rankingOf numbers the jobs that rank slots alike.
func (p *Pool) rankingOf(job *classad.Ad) int {
	key := ""
	for _, e := range p.rankings {
		job.Follow(e, func(r classad.Reference, own *classad.Expr) {
			if own != nil {
				key += r.Spelling + "=" + own.String() + ";"
			}
		})
	}
	if _, known := p.rankKeys[key]; !known {
		p.rankKeys[key] = len(p.rankKeys)
	}
	return p.rankKeys[key]
}
