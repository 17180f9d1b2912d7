// Package wide is the stage that clears nodes for wide jobs that fit nowhere. In each cycle the jobs choose again, the
// longest-waiting first.
package wide

import (
	"cmp"
	"maps"
	"slices"
	"time"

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
	Moves        []action.Move
	Notes        []reason.Reason
	// These replace those of the last cycle.
	Charges          []action.Charge
	Declined, Latest map[string]time.Time
}

type stage struct {
	Result
	ix            *index.Index
	draft         *draft.Draft
	nodes         *clearing.Nodes
	budget        budget
	freeElsewhere pool.Cores
	standing      map[*pool.Slot]*action.Reservation // of the last cycle
	spokenFor     map[*pool.Slot]bool                // a job fits in its free room
}

// Plan reserves a node for each wide job that needs one, as far as that pays.
func Plan(ix *index.Index, d *draft.Draft, nodes *clearing.Nodes) Result {
	if !ix.Policy.Wide.On {
		return Result{Charges: ix.Controls.Charges}
	}
	s := &stage{ix: ix, draft: d, nodes: nodes, freeElsewhere: nodes.FreeCores(), spokenFor: map[*pool.Slot]bool{}}
	s.Charges = chargeIdleCores(ix)
	s.budget = newBudget(ix, s.Charges)
	s.remember()
	waiting := s.keepPinned(s.waitingJobs())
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
		// Room that is neither free nor any job's is on its way back, and no reason to start again elsewhere.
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
		if len(s.Reservations) >= s.ix.Policy.Wide.Nodes.Of(s.nodes.Queue.Hosts) {
			return
		}
		if _, declined := s.Declined[w.ID]; declined || hopeless[w.class] || s.takesFreeRoom(w, free) {
			continue
		}
		hopeless[w.class] = !s.reserve(w)
	}
}

// takesFreeRoom sets free room aside for a job, if there is some. The job then waits for something other than room.
// A slot that has been cleared does not count, since it stays reserved until a job has taken it.
func (s *stage) takesFreeRoom(w job, free *match.Room) bool {
	root := free.Take(w.class, func(root *pool.Slot) bool {
		return s.standing[root] == nil && s.draft.Reservable(root) && s.draft.Permits(w.Job, root)
	})
	if root != nil {
		s.spokenFor[root] = true
	}
	return root != nil
}

func (s *stage) couldStart(w job, root *pool.Slot) bool {
	return w.class.Suits(root) && s.draft.Permits(w.Job, root)
}

func (s *stage) need(w job) clearing.Need {
	begun := func(root *pool.Slot) bool {
		r := s.standing[root]
		return r != nil && r.Size.Cpus == w.class.Request.Cpus
	}
	return clearing.Need{Size: w.class.Request, FreeCores: s.freeElsewhere, Begun: begun}
}

// Behind the first job, a node is cleared only if that leaves no more idle than this share of what the job has gone
// without so far, with a head start. So a node that is about to come free is kept at once, and a costly one later.
const (
	idleShare = 0.25
	headStart = time.Hour
)

func (s *stage) reserve(w job) bool {
	if s.budget.left(w.Owner) <= 0 {
		s.note(reason.Named(reason.WideBudgetSpent, w.Owner))
		return false
	}
	need := s.need(w)
	worth := idleShare * float64(w.class.Request.Cpus) * (s.ix.Now.Sub(w.since) + headStart).Seconds()
	tooCostly := false
	option, found := s.nodes.Cheapest(need, func(o *clearing.Option) bool {
		if s.standing[o.Root] == nil && !s.nodes.MayAdd() || s.spokenFor[o.Root] || !s.couldStart(w, o.Root) {
			return false
		}
		pays := len(s.Reservations) == 0 || o.Leavers != nil || need.Weigh(o.Root, o.Waste) <= worth
		tooCostly = tooCostly || !pays
		return pays
	})
	switch {
	case !found && tooCostly:
		s.note(reason.Named(reason.WideJobTooCostly, w.Owner))
	case !found:
	case !need.Begun(option.Root) && cmp.Or(option.Lost, option.Waste) >= s.budget.left(w.Owner):
		s.note(reason.Named(reason.WideBudgetSpent, w.Owner))
	default:
		s.keep(w, option)
		return true
	}
	return false
}

func (s *stage) note(why reason.Reason) {
	if !slices.Contains(s.Notes, why) {
		s.Notes = append(s.Notes, why)
	}
}

// reservationOn returns a job's reservation on a root slot, with what it inherits from the one that stood there.
func (s *stage) reservationOn(root *pool.Slot, w job) action.Reservation {
	request := w.class.Request
	r := action.Reservation{Purpose: action.ForWide, For: w.Owner, Job: w.ID, Size: request, Latest: s.Latest[w.ID]}
	r.Motive = action.Motive{Code: reason.WideJob, For: w.Owner, Job: w.ID, Cores: request.Cpus}
	r.Motive.Minimum = s.largeIn(request)
	old := s.standing[root]
	if old == nil {
		return r
	}
	r.Until = old.Until
	r.Backfill = old.Backfill
	if old.Job == w.ID && old.Size == request && !s.wasTaken(old, root) {
		r.Since = old.Since
		r.Ready = old.Ready
	}
	return r
}

// keep reserves, and charges the owner for what then happens: the lost work of the moves, or else the idle cores.
// It gives up a job that does not take the room made for it.
func (s *stage) keep(w job, option clearing.Option) {
	r := s.reservationOn(option.Root, w)
	if option.Waiting > 0 {
		r.Ready = time.Time{}
	} else if r.Ready.IsZero() {
		r.Ready = s.ix.Now
	} else if s.ix.Now.Sub(r.Ready) > s.ix.Policy.MoveTimeout {
		s.Declined[w.ID] = s.ix.Now
		return
	}
	if option.Leavers != nil {
		if option.Lost >= s.budget.left(r.For) || !w.class.StartsOn(s.nodes.Without(option.Root, option.Leavers)) {
			option.Leavers = nil
		}
	}

	r, moves := s.nodes.Reserve(r, option, false)
	s.Moves = append(s.Moves, moves...)
	if len(moves) == 0 {
		option.Leavers = nil
	}
	s.charge(w.Owner, option)

	// The owner has paid for room that moves make, so it is for nobody else.
	exclusive := len(moves) > 0 || s.nodes.HasMovedJobs(&r)
	r.Member = s.member(w, exclusive)

	s.nodes.Backfill(&r, option, s.allowedDelayOn(r.Size))
	if !r.Latest.IsZero() {
		s.Latest[w.ID] = r.Latest
	}
	s.Reservations = append(s.Reservations, r)
}

func (s *stage) charge(owner string, option clearing.Option) {
	if option.Leavers == nil {
		s.budget.spend(owner, option.Waste)
		return
	}
	s.budget.spend(owner, option.Lost)
	for _, j := range option.Leavers {
		s.freeElsewhere -= j.Size(s.ix.Now).Cpus
	}
}
