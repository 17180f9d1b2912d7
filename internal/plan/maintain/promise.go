package maintain

import (
	"cmp"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// promise gives jobs room and a round for as long as there is any, and begins the moves that are due. Those that had a
// promise come first, so that none is broken for a new one.
func (d *drain) promise(movable []*resident) {
	if len(movable) == 0 {
		return
	}
	d.putInOrder(movable)
	var holders, others []*resident
	for _, r := range movable {
		if promise, has := d.ix.Controls.Promises[r.ID]; has && d.offerRoom(r, d.ix.State.Slot(promise.Slot)) {
			d.room().Keep()
			holders = append(holders, r)
		} else {
			others = append(others, r)
		}
	}
	table, rounds := d.rebook(holders)
	for _, r := range others {
		if !d.offerRoom(r, nil) {
			continue
		}
		if round, found := table.book(&r.wish); found {
			d.room().Keep()
			rounds[r] = round
		} else {
			d.room().Revert()
			r.to = nil
		}
	}
	unbooked := slices.DeleteFunc(slices.Clone(movable), func(r *resident) bool {
		_, isBooked := rounds[r]
		return isBooked
	})
	for _, r := range unbooked {
		if r.to == nil && d.offerRoom(r, nil) {
			d.room().Keep()
		}
	}
	d.explainShortage(movable, unbooked)
	for _, r := range movable {
		if round, isBooked := rounds[r]; isBooked {
			d.keep(r, round)
		}
	}
	for _, r := range unbooked {
		if d.isWorthMovingLate(r) && table.take(r.wish.in(0)) && d.begin(r) {
			d.booked = append(d.booked, r.wish.in(0))
		}
	}
}

// putInOrder has the jobs first that the administrator was not warned of, then those that are sure to need a move, and
// then those that lose least.
func (d *drain) putInOrder(jobs []*resident) {
	warned := d.warned()
	rank := func(r *resident) (rank int) {
		if warned[r.ID] {
			rank += 2
		}
		if !d.willOutlast(r) {
			rank++
		}
		return rank
	}
	ranks := map[*resident]int{}
	for _, r := range jobs {
		ranks[r] = rank(r)
	}
	slices.SortStableFunc(jobs, func(a, b *resident) int {
		return cmp.Or(ranks[a]-ranks[b], cmp.Compare(a.LostCoreSeconds, b.LostCoreSeconds))
	})
}

// offerRoom finds a job a destination, if it can the one that it had. Room that waiting jobs want is had now or never.
func (d *drain) offerRoom(r *resident, had *pool.Slot) bool {
	isSafe := func(root *pool.Slot) bool { return d.staysOpen(root) && !d.waitingJobsWant(root) }
	r.to = nil
	if had != nil && isSafe(had) {
		r.to = d.room().Offer(r.job, func(root *pool.Slot) bool { return root == had })
	}
	if r.to == nil {
		r.to = d.room().Offer(r.job, isSafe)
	}
	if r.to == nil {
		if r.to = d.room().Offer(r.job, d.staysOpen); r.to == nil {
			r.Stays = reason.Of(reason.NowhereToGo)
			return false
		}
		if r.wish.best > 0 {
			d.room().Revert()
			r.to, r.Stays = nil, reason.Of(reason.RoomIsWanted)
			return false
		}
		r.wish.last = min(r.wish.last, 0)
	}
	r.wish.to = classad.Fold(r.to.Machine)
	r.Stays = reason.None
	return true
}

// staysOpen is false for a node that the drain has yet to get to, from which a job would have to go again.
func (d *drain) staysOpen(root *pool.Slot) bool {
	return !d.hasHost[classad.Fold(root.Machine)]
}

// maxClassesAsked bounds the work for one slot. A queue with more is taken to want any.
const maxClassesAsked = 200

func (s *stage) waitingJobsWant(root *pool.Slot) bool {
	wanted, isKnown := s.isWanted[root]
	if !isKnown {
		classes := s.waitingClasses()
		wanted = len(classes) > maxClassesAsked ||
			slices.ContainsFunc(classes, func(c *match.Class) bool { return c.Suits(root) })
		s.isWanted[root] = wanted
	}
	return wanted
}

func (s *stage) findWaitingClasses() (classes []*match.Class) {
	queue := s.nodes.Queue
	for i := 0; i < len(queue.Jobs) && len(classes) <= maxClassesAsked; i++ {
		if c := queue.Classes[i]; c.SuitsSome() && !s.ix.InFlight(queue.Jobs[i]) && !slices.Contains(classes, c) {
			classes = append(classes, c)
		}
	}
	return classes
}

// rebook gives the jobs that have a promise their best rounds, or else, if that left any out, the ones that they had.
func (d *drain) rebook(holders []*resident) (*timetable, map[*resident]int) {
	table, rounds := d.newTimetable(d.ix.Policy.Budget), map[*resident]int{}
	bookTheRest := func() {
		for _, r := range holders {
			if _, isBooked := rounds[r]; isBooked {
				continue
			}
			if round, found := table.book(&r.wish); found {
				rounds[r] = round
			}
		}
	}
	if bookTheRest(); len(rounds) == len(holders) {
		return table, rounds
	}
	table, rounds = d.newTimetable(d.ix.Policy.Budget), map[*resident]int{}
	for _, r := range holders {
		round := max(d.clock.of(d.ix.Controls.Promises[r.ID].At), 0)
		if r.wish.first <= round && round <= r.wish.last && table.take(r.wish.in(round)) {
			rounds[r] = round
		}
	}
	bookTheRest()
	return table, rounds
}

// keep notes a promise, and begins its move if that is due.
func (d *drain) keep(r *resident, round int) {
	if round == 0 && !d.begin(r) {
		r.Stays = reason.Of(reason.NowhereToGo)
		return
	}
	r.MoveAt = d.clock.at(round)
	d.booked = append(d.booked, r.wish.in(round))
	if d.Promises == nil {
		d.Promises = map[string]action.Promise{}
	}
	d.draft.Reserve(r.to)
	d.Promises[r.ID] = action.Promise{Slot: r.to.Name, At: r.MoveAt}
}

// begin reports whether the plan moves a job now.
func (d *drain) begin(r *resident) bool {
	if d.roomNow().Offer(r.job, func(root *pool.Slot) bool { return root == r.to }) == nil {
		return false
	}
	d.Result.Moves = append(d.Result.Moves, d.roomNow().Move(&action.Reservation{
		Purpose: action.ForDrain, Slot: action.RefOf(r.job.Root), For: d.ID,
		Motive: action.Motive{Code: reason.Maintenance, For: d.ID, By: d.By},
	}))
	d.draft.Reserve(r.to)
	r.To = r.to.Machine
	r.MoveAt = d.ix.Now
	return true
}

// isWorthMovingLate is true for a job that will hold its node up, though it may not be gone by the deadline.
func (d *drain) isWorthMovingLate(r *resident) bool {
	isEvicted := d.Evict && !d.ix.Now.Before(d.By)
	return r.to != nil && r.wish.best <= 0 && r.likelyEnd.After(d.By) && !isEvicted
}
