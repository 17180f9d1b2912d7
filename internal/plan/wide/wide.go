// Package wide is the stage that gets wide jobs what they are owed. It keeps the room of those that run for the next
// ones, and clears nodes for the rest. In each cycle the jobs choose again, the longest-waiting first.
package wide

import (
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Result is what the stage adds to a plan.
type Result struct {
	Reservations []action.Reservation
	Kept         []action.KeptRoom
	Moves        []action.Move
	Notes        []reason.Reason
	// These replace those of the last cycle.
	Charges          []action.Charge
	Declined, Latest map[string]time.Time
	Delays           map[string]action.Delay
}

type stage struct {
	Result
	ix            *index.Index
	draft         *draft.Draft
	nodes         *clearing.Nodes
	budget        budget
	freeElsewhere pool.Cores
	ledger        *negotiator.Ledger
	minimums      []action.Reservation // whose Unused is what no wide job counts on yet
	// delayed are the narrow jobs that may be delayed no more.
	delayed   []job
	standing  map[*pool.Slot]*action.Reservation // of the last cycle
	spokenFor map[*pool.Slot]bool                // a job fits in its free room
	replaced  map[int]bool                       // by the index of a running job
	clearing  int                                // the reservations whose room is not free yet
}

// Plan keeps and clears room for the wide jobs that are owed it, as far as that pays. minimums has the room that
// is reserved for groups already.
func Plan(ix *index.Index, d *draft.Draft, nodes *clearing.Nodes, minimums []action.Reservation) Result {
	if !ix.Policy.Wide.On {
		return Result{Charges: ix.Controls.Charges}
	}
	s := &stage{
		ix: ix, draft: d, nodes: nodes, freeElsewhere: nodes.FreeCores(), minimums: slices.Clone(minimums),
		spokenFor: map[*pool.Slot]bool{}, replaced: map[int]bool{},
	}
	s.Charges = chargeIdleCores(ix)
	s.budget = newBudget(ix, s.Charges)
	s.remember()
	waiting, narrow := s.idleJobs()
	if len(waiting)+len(ix.Controls.Delays) > 0 {
		s.delayed = s.measureDelays(narrow)
	}
	if len(waiting) == 0 {
		return s.Result
	}
	s.ledger = ix.Accounts().Ledger(ix.Dues())
	s.keepRoom(waiting)
	waiting = s.keepPinned(waiting)
	for root := range s.standing {
		nodes.Release(root)
	}
	s.reserveFor(waiting)
	return s.Result
}

// remember takes over what still holds of the last cycle.
func (s *stage) remember() {
	earlier := &s.ix.Controls.Reserved
	s.Declined = map[string]time.Time{}
	maps.Copy(s.Declined, earlier.Declined)
	maps.DeleteFunc(s.Declined, func(_ string, when time.Time) bool {
		return s.ix.Now.Sub(when) > s.ix.Policy.Budget.CoolDown
	})
	s.Latest = map[string]time.Time{}
	for id, latest := range earlier.Latest {
		if j := s.ix.State.Job(id); j != nil && j.Status == pool.Idle {
			s.Latest[id] = latest
		}
	}
	s.standing = map[*pool.Slot]*action.Reservation{}
	for i := range earlier.Reservations {
		r := &earlier.Reservations[i]
		if root := s.nodes.ReservedSlot(r); root != nil && r.Purpose == action.ForWide {
			s.standing[root] = r
		}
	}
	// Kept room that has come free is from then on like room that was cleared.
	for i := range earlier.Kept {
		k := &earlier.Kept[i]
		r := &action.Reservation{Slot: k.Slot, Size: k.Size, Since: s.ix.Now, Until: k.Until}
		if root := s.nodes.ReservedSlot(r); root != nil && s.draft.Reservable(root) && root.Free().Covers(k.Size) {
			s.standing[root] = r
		}
	}
}

// keepPinned renews the reservations that are not up for choice, and returns the other jobs.
func (s *stage) keepPinned(waiting []job) []job {
	for i := range s.ix.Controls.Reservations {
		r := &s.ix.Controls.Reservations[i]
		root := s.nodes.ReservedSlot(r)
		at := slices.IndexFunc(waiting, func(w job) bool { return w.ID == r.Job })
		if s.standing[root] != r || at < 0 || !s.stillServes(r, root, waiting[at]) {
			continue
		}
		// Room that is claimed without a job should soon be back, and is no reason to start again elsewhere.
		option, accountedFor := s.nodes.Assess(root, s.need(waiting[at]))
		if s.nodes.HasMovedJobs(r) || !accountedFor {
			s.keep(waiting[at], option)
			delete(s.standing, root)
			waiting = slices.Delete(waiting, at, at+1)
		}
	}
	return waiting
}

func (s *stage) stillServes(r *action.Reservation, root *pool.Slot, w job) bool {
	return r.Size == w.class.Request &&
		s.nodes.Queue.Size(root).Covers(r.Size) &&
		s.budget.left(r.For) > 0 &&
		(s.nodes.HasMovedJobs(r) || !s.ledger.WhyNotOwed(w.Job).Applies()) &&
		s.draft.Permits(w.Job, root) &&
		!s.wasTaken(r, root)
}

// wasTaken reports whether a job that the room was kept for has started there.
func (s *stage) wasTaken(r *action.Reservation, root *pool.Slot) bool {
	return slices.ContainsFunc(s.draft.Residents(root), func(j *pool.Job) bool {
		return j.Started.After(r.Since) && s.asWide(j.Size(s.ix.Now), r.Size)
	})
}

func (s *stage) reserveFor(waiting []job) {
	free := s.nodes.Queue.Room()
	// A class has the jobs of one owner, and the first has waited longest, so what fails for that one fails for all.
	hopeless := map[*match.Class]bool{}
	for _, w := range waiting {
		if hopeless[w.class] || !s.hasWaited(w) && !s.nodes.AnyReleased() {
			continue
		}
		if why := s.ledger.WhyNotOwed(w.Job); why.Applies() {
			s.note(why)
			hopeless[w.class] = true
			continue
		}
		mayReserve := s.nodes.MayAdd() && s.mayClearMore() || s.nodes.AnyReleased()
		hopeless[w.class] = !mayReserve || !s.takesRoomOfAMinimum(w) && !s.takesFreeRoom(w, free) && !s.reserve(w)
	}
}

// hasWaited goes by BALANCER_WIDE_WAIT. Until then a job is given only room that was kept, and is free.
func (s *stage) hasWaited(w job) bool { return s.ix.Now.Sub(w.since) >= s.ix.Policy.Wide.After }

// takesRoomOfAMinimum sets aside for a job some of what is reserved for its group, if that is enough.
func (s *stage) takesRoomOfAMinimum(w job) bool {
	quotas := &s.ix.Policy.Quotas
	for i := range s.minimums {
		r := &s.minimums[i]
		isItsGroups := quotas.Group(r.For) == quotas.Group(w.AccountingGroup(s.ix.Now))
		if isItsGroups && r.Unused.Cpus >= w.class.Request.Cpus && w.class.Suits(s.ix.State.Slot(r.Slot.Name)) {
			r.Unused = r.Unused.Minus(w.class.Request)
			s.ledger.Promise(w.Job)
			return true
		}
	}
	return false
}

// takesFreeRoom sets free room aside for a job, if there is some. The job then waits for something other than room.
// A slot that has been cleared does not count, since it stays reserved until a job has taken it.
func (s *stage) takesFreeRoom(w job, free *match.Room) bool {
	root := free.Take(w.class, func(root *pool.Slot) bool {
		return s.standing[root] == nil && s.draft.Reservable(root) && s.draft.Permits(w.Job, root)
	})
	if root != nil {
		s.spokenFor[root] = true
		s.ledger.Promise(w.Job)
	}
	return root != nil
}

func (s *stage) note(why reason.Reason) {
	if why.Applies() && !slices.Contains(s.Notes, why) {
		s.Notes = append(s.Notes, why)
	}
}
