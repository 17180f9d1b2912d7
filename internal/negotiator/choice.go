package negotiator

import (
	"cmp"
	"slices"

	"condor-balancer/internal/rank"
)

// cost returns what a match counts for within the cycle. The negotiator does not know what the startd will carve, so
// that is all that the slot has free.
func (c *cycle) cost(s *Slot, r *Request) float64 {
	if s.HasConsumptionPolicy {
		return c.weigh(c.carves(s, r.jobs[0].Number))
	}
	return s.weight
}

func (c *cycle) offers(s *Slot, r *Request) bool { return s.matchedIn != c.cycles && c.takes(s, r) }

// candidates returns the slots that may take a request. One that has refused it and is unchanged would do so again.
func (c *cycle) candidates(r *Request) []*Slot {
	if r.Only != nil {
		return r.Only
	}
	if r.failedAt < c.doubtedAt {
		return c.open
	}
	changed, _ := slices.BinarySearchFunc(c.changedAt, r.failedAt, func(at, failed int) int { return failed - at })
	return c.open[:changed]
}

// fewSlots is up to how many are ranked for one request alone. More are ranked once, for all that rank alike.
const fewSlots = 8

// bestSlot returns the slot that a request gets. If there is none, overBudget says whether a larger budget would have
// found one. A negotiator that caches matches puts a slot that it has carved behind the others, whatever its rank.
func (c *cycle) bestSlot(r *Request, b *budget) (best *Slot, overBudget bool) {
	if b.carvedFor != r {
		b.carvedFor = r
		b.carved = b.carved[:0]
	}
	isPermitted := func(s *Slot) bool { return b.permits(c.cost(s, r)) }
	best, anyTakes := c.highestRanked(r, func(s *Slot) bool { return isPermitted(s) && !slices.Contains(b.carved, s) })
	for i := 0; best == nil && i < len(b.carved); i++ {
		if s := b.carved[i]; c.offers(s, r) && isPermitted(s) {
			best = s
		}
	}
	return best, best == nil && anyTakes
}

// highestRanked chooses among the slots that take a request and are eligible, and says whether any takes it.
func (c *cycle) highestRanked(r *Request, isEligible func(*Slot) bool) (best *Slot, anyTakes bool) {
	var found []*Slot
	for _, s := range c.candidates(r) {
		if !c.offers(s, r) {
			continue
		}
		anyTakes = true
		if isEligible(s) {
			found = append(found, s)
		}
		if len(found) > fewSlots {
			ranked := c.rankedFor(r)
			first := slices.IndexFunc(ranked, func(s scoredSlot) bool { return c.offers(s.Slot, r) && isEligible(s.Slot) })
			return ranked[first].Slot, true
		}
	}
	if !anyTakes {
		r.failedAt = c.began
	}
	if len(found) == 0 {
		return nil, anyTakes
	}
	return slices.MinFunc(c.scored(found, r), scoredSlot.compare).Slot, true
}

func (c *cycle) rankedFor(r *Request) []scoredSlot {
	if c.ranked == nil {
		c.ranked = map[int][]scoredSlot{}
	}
	ranked, known := c.ranked[r.Ranking]
	if !known {
		c.Steps += stepsInAMatch * len(c.open)
		ranked = c.scored(c.open, r)
		slices.SortFunc(ranked, scoredSlot.compare)
	}
	for ranked[0].matchedIn == c.cycles {
		ranked = ranked[1:]
	}
	c.ranked[r.Ranking] = ranked
	return ranked
}

// score is worked out again once the slot has changed, and in each cycle if the rank depends on the time.
func (c *cycle) score(s *Slot, r *Request) rank.Score {
	known, isKnown := s.scores[r.Ranking]
	if !isKnown || r.RankAges && known.cycle != c.cycles {
		known = score{c.pool.Score(s, r.jobs[0].Number), c.cycles}
		if s.scores == nil {
			s.scores = map[int]score{}
		}
		s.scores[r.Ranking] = known
	}
	return known.Score
}

// scoredSlot spares a sort from looking up each score many times.
type scoredSlot struct {
	*Slot
	score rank.Score
}

func (a scoredSlot) compare(b scoredSlot) int {
	return cmp.Or(a.score.Compare(b.score), a.Index-b.Index)
}

func (c *cycle) scored(slots []*Slot, r *Request) []scoredSlot {
	all := make([]scoredSlot, len(slots))
	for i, s := range slots {
		all[i] = scoredSlot{s, c.score(s, r)}
	}
	return all
}

// match starts a request's first job. The rest of the slot goes to its schedd, unless the negotiator carves it further.
func (c *cycle) match(r *Request, s *Slot) {
	cost := c.cost(s, r)
	claim := c.start(r, s)
	c.started++
	c.overcharge(r.Account.Submitter, cost-claim.weight)
	if s.HasConsumptionPolicy && s.Free.Cpus > 0 {
		clear(c.ranked)
		// The schedds still fill what is left after the cycle, and most often the last to be matched comes first.
		if h := (handover{s, r.Account.queue}); !slices.Contains(c.matches, h) {
			c.matches = slices.Insert(c.matches, 0, h)
		}
		return
	}
	c.handOver(s, r.Account.queue)
	// Depth-first only has the negotiator pass over the jobs that it expects the schedd to put on the rest.
	if c.DepthFirst && !s.Static {
		r.skipped += int(min(float64(s.Free.Cpus/r.Size.Cpus), float64(s.Free.Memory/max(r.Size.Memory, 1))))
	}
}

// overcharge lasts until the cycle ends. In the next, the slots' ads say what was really taken.
func (c *cycle) overcharge(who *Submitter, weight float64) {
	if weight > 0 {
		who.use(weight)
		c.overcharges = append(c.overcharges, overcharge{who, weight})
	}
}

func (c *cycle) handOver(s *Slot, to *queue) {
	if s.matchedIn != c.cycles {
		s.matchedIn = c.cycles
		c.offered--
		c.matches = append(c.matches, handover{s, to})
	}
}
