package negotiator

import (
	"cmp"
	"math"
	"slices"
)

// turn is a submitter's place in one cycle.
type turn struct {
	*queue
	hadIdleJobs bool // when the cycle began
}

// allowance is what a group's submitters share.
type allowance struct {
	most float64
	// binds is false where the group may pass it, since it is the whole pool.
	binds bool
}

// negotiate serves the submitters of a group, and first those that are below their floor.
func (c *cycle) negotiate(g *Group, a allowance) {
	var belowFloor []*turn
	for _, t := range c.turns[g.index] {
		if t.submitter.Used < t.submitter.Floor {
			belowFloor = append(belowFloor, t)
		}
	}
	if len(belowFloor) > 0 {
		floors := spin{cycle: c, group: g, allowance: a, isFirst: true, toFloors: true}
		floors.run(belowFloor)
	}
	for first, again := true, true; again && len(c.turns[g.index]) > 0 && !c.isOver(); first = false {
		s := spin{cycle: c, group: g, allowance: a, isFirst: first}
		c.turns[g.index], again = s.run(c.turns[g.index])
	}
}

// spin is one pass over a group's submitters, in which each may rise to its fair share among those that are left.
type spin struct {
	*cycle
	group *Group
	allowance
	isFirst, toFloors bool

	// inversePriorities is their sum, and groupRoom what the group could still take when the spin began.
	inversePriorities, groupRoom float64
	// left is what all of them together are still short of their shares.
	left float64
}

// run returns the submitters that may want more, and whether another spin could give them any.
func (s *spin) run(turns []*turn) (rest []*turn, again bool) {
	if s.groupIsFull() {
		return turns, false
	}
	if !s.knobs.considersPreempting {
		turns = slices.DeleteFunc(turns, func(t *turn) bool { return !t.hadIdleJobs })
	}
	s.Steps += len(turns)
	s.measure(turns)
	if !s.knobs.considersPreempting && s.left <= 0 {
		return turns, false
	}
	if s.isFirst {
		slices.SortStableFunc(turns, s.compare)
	}
	count, leftBefore := len(turns), s.left
	turns = slices.DeleteFunc(turns, func(t *turn) bool { return !s.groupIsFull() && !s.serve(t) })
	return turns, s.left < leftBefore || len(turns) < count
}

// groupIsFull is never true in the first spin of a negotiator that considers preemption.
func (s *spin) groupIsFull() bool {
	return s.binds && s.group.Used >= s.most && !(s.isFirst && s.knobs.considersPreempting)
}

func (s *spin) measure(turns []*turn) {
	s.groupRoom = math.Inf(1)
	if s.binds {
		s.groupRoom = max(s.most-s.group.Used, 0)
	}
	for _, t := range turns {
		// A submitter has one share, however many schedds it is at.
		if who := t.submitter; who.countedIn != s {
			who.countedIn = s
			s.inversePriorities += 1 / who.Priority()
		}
	}
	for _, t := range turns {
		s.left += s.mayAsk(t.submitter)
	}
}

// shortfall returns how far a submitter is below its fair share.
func (s *spin) shortfall(who *Submitter) float64 {
	if s.knobs.ignoresPriorities {
		return s.size
	}
	short := min(s.most, s.size)/who.Priority()/s.inversePriorities - who.Used
	if short < roundingSlack {
		return 0
	}
	return short
}

// mayAsk is not held to the group's room where a submitter might take the rest by preempting.
func (s *spin) mayAsk(who *Submitter) float64 {
	if s.knobs.considersPreempting {
		return s.shortfall(who)
	}
	return min(s.shortfall(who), s.groupRoom)
}

// compare goes by priority, and then by who has least of their share.
func (s *spin) compare(a, b *turn) int {
	served := func(who *Submitter) float64 { return who.Used / max(who.Used+s.mayAsk(who), roundingSlack) }
	if order := cmp.Compare(a.submitter.Priority(), b.submitter.Priority()); order != 0 {
		return order
	}
	return cmp.Compare(served(a.submitter), served(b.submitter))
}

// serve gives a submitter its turn, and reports whether it may want another.
func (s *spin) serve(t *turn) (wantsMore bool) {
	who := t.submitter
	asks := min(s.mayAsk(who), s.left)
	if s.toFloors {
		asks = min(asks, who.Floor)
	}
	belowCeiling := who.Ceiling - who.Used
	switch {
	case !t.hadIdleJobs:
		return false
	case !s.isFirst && asks < s.lightest-roundingSlack:
		return true
	case belowCeiling <= 0 || belowCeiling < s.lightest:
		return false
	}
	b := budget{most: min(s.shortfall(who), s.groupRoom)}
	wantsMore = s.matchRequests(t.queue, &b, min(asks, belowCeiling))
	s.left -= b.spent
	return wantsMore
}

// budget is what a submitter may take of the free slots in one turn.
type budget struct {
	spent, most float64
	// carved are the slots with a consumption policy that the request carvedFor has had in a row, the first first.
	carved    []*Slot
	carvedFor *Request
}

// permits lets the first match of a turn cost anything.
func (b *budget) permits(cost float64) bool {
	return b.spent+cost <= b.most+roundingSlack || b.spent == 0 && b.most > 0
}

// matchRequests matches a queue's jobs in their order, until enough is spent. It returns false if nothing was left
// that could be matched, of what the schedd offers.
func (c *cycle) matchRequests(q *queue, b *budget, enough float64) (wantsMore bool) {
	for i, matched := 0, 0; b.spent < enough-roundingSlack; {
		if i == len(q.requests) || matched >= q.schedd.MaxMatched || c.isOver() {
			return wantsMore
		}
		c.Steps++
		r := q.requests[i]
		next, isLeft := c.nextOf(r)
		if !isLeft {
			i++
			continue
		}
		if r.Hosts > 0 {
			if b.most <= 0 || !c.matchParallel(r, b) {
				return b.most <= 0 // the jobs behind it wait too
			}
			continue
		}
		slot, overBudget := c.bestSlot(r, b)
		if (slot != nil || overBudget) && q.schedd.MaxOffered < math.MaxInt && matched+q.ahead(next) >= q.schedd.MaxOffered {
			return wantsMore
		}
		if slot == nil {
			wantsMore = wantsMore || overBudget
			i++
			continue
		}
		b.spent += c.cost(slot, r)
		if slot.HasConsumptionPolicy && c.knobs.cachesMatches {
			b.carved = append(slices.DeleteFunc(b.carved, func(s *Slot) bool { return s == slot }), slot)
		}
		c.match(r, slot)
		matched++
	}
	return true
}

// nextOf returns the job of a request that the negotiator would try next, if there is one.
func (c *cycle) nextOf(r *Request) (next Job, isLeft bool) {
	if r.skippedIn != c.cycles {
		r.skippedIn = c.cycles
		r.skipped = 0
	}
	if r.Readiness != Ready || r.skipped >= len(r.jobs) || !r.Account.withinLimits() {
		return next, false
	}
	return r.jobs[r.skipped], true
}
