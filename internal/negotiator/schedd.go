package negotiator

import "slices"

// fillLeftovers lets each schedd go on starting a submitter's jobs on the slots that it was given, whatever the
// submitter's share, ceiling or quota. Claims are made side by side, so each slot gets one more job in turn.
func (c *cycle) fillLeftovers() {
	for len(c.matches) > 0 && !c.NoLeftovers {
		c.matches = slices.DeleteFunc(c.matches, func(h handover) bool { return !c.fill(h) })
	}
}

// fill reports whether it started a job. One with a concurrency limit needs a match of its own.
func (c *cycle) fill(h handover) bool {
	if h.slot.Free.Cpus == 0 || !h.to.schedd.FillsLeftovers {
		return false
	}
	for _, r := range h.to.requests {
		if r.mayFollow("") && r.Account.withinLimits() && c.takes(h.slot, r) {
			c.start(r, h.slot)
			c.started++
			return true
		}
	}
	return false
}

// mayFollow reports whether a schedd would put such a job on a slot that it has under some concurrency limits.
func (r *Request) mayFollow(concurrency string) bool {
	return r.Readiness == Ready && r.Hosts == 0 && r.Account.concurrency == concurrency
}

// Reuse hands a claim whose job has ended to its submitter's next job that fits, without the negotiator. It reports
// whether there was one. takes stands for Pool.Takes.
func (m *Matchmaker) Reuse(c *Claim, takes func(job int) bool) bool {
	if c.Slot == nil || c.Slot.Closed {
		return false
	}
	for _, r := range c.Account.queue.requests {
		m.Steps++
		j := r.jobs[0]
		if r.mayFollow(c.Account.concurrency) && c.Size.Covers(r.Size) && takes(j.Number) {
			m.Remove(r, j)
			c.Account.charge(c.weight, -1)
			c.Account = r.Account
			c.Account.charge(c.weight, 1)
			m.pool.Start(c, j.Number)
			return true
		}
	}
	return false
}

// matchParallel starts a parallel job if all its slots are to be had at once.
func (c *cycle) matchParallel(r *Request, b *budget) bool {
	j := r.jobs[0]
	var places []*Slot
	for _, s := range c.open {
		if len(places) == r.Hosts || !c.takes(s, r) {
			continue
		}
		if s.matchedIn == c.cycles && !slices.Contains(c.matches, handover{s, r.Account.queue}) {
			continue
		}
		size := c.carves(s, j.Number)
		for free := s.Free; len(places) < r.Hosts && free.Covers(r.Size); free = free.Minus(size) {
			places = append(places, s)
		}
	}
	if len(places) < r.Hosts {
		return false
	}
	c.Remove(r, j)
	for _, s := range places {
		claim := c.Claim(r.Account, s, j.Number)
		b.spent += claim.weight
		c.pool.Start(claim, j.Number)
		c.handOver(s, r.Account.queue)
	}
	c.started++
	return true
}
