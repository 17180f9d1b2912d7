package wide

import (
	"cmp"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

func (s *stage) couldStart(w job, root *pool.Slot) bool {
	return w.class.Suits(root) && s.draft.Permits(w.Job, root)
}

func (s *stage) need(w job) clearing.Need {
	return clearing.Need{
		Size: w.class.Request, FreeCores: s.freeElsewhere,
		Replaced: func(job int) bool { return s.replaced[job] },
		Begun:    func(root *pool.Slot) *action.Reservation { return s.begun(w, root) },
	}
}

// begun returns the reservation by which a root slot is being cleared for a job of the same width, or nil.
func (s *stage) begun(w job, root *pool.Slot) *action.Reservation {
	r := s.standing[root]
	if r == nil || r.Size.Cpus != w.class.Request.Cpus || root.Free().Cpus == 0 && s.wasTaken(r, root) {
		return nil
	}
	return r
}

// Behind the first job, a node is cleared only if that leaves no more idle than this share of what the job has gone
// without so far, with a head start. So a node that is about to come free is kept at once, and a costly one later.
const idleShare = 0.25

// worth returns the core-seconds that may stand idle for a job.
func (s *stage) worth(w job) float64 {
	return idleShare * float64(w.class.Request.Cpus) * (s.ix.Now.Sub(w.since) + s.shortWhile()).Seconds()
}

// shortWhile is half of a typical job's run, and at most an hour.
func (s *stage) shortWhile() time.Duration { return min(s.ix.Forecast.Typical()/2, time.Hour) }

func (s *stage) reserve(w job) bool {
	if s.budget.left(w.Owner) <= 0 {
		s.note(reason.Named(reason.WideBudgetSpent, w.Owner))
		return false
	}
	worth := s.worth(w)
	var whyNot reason.Reason
	option, found := s.nodes.Cheapest(s.need(w), func(o *clearing.Option) bool {
		if !s.mayReserve(w, o) {
			return false
		}
		why := s.whyLeftToNarrowJobs(w, o.Root)
		if s.clearing > 0 && o.Leavers == nil && o.Waste > worth && s.begun(w, o.Root) == nil {
			why = cmp.Or(why, reason.Named(reason.WideJobTooCostly, w.Owner))
		}
		whyNot = cmp.Or(whyNot, why)
		return !why.Applies()
	})
	switch {
	case !found:
		s.note(whyNot)
	case s.begun(w, option.Root) == nil && cmp.Or(option.Lost, option.Waste) >= s.budget.left(w.Owner):
		s.note(reason.Named(reason.WideBudgetSpent, w.Owner))
	default:
		return s.keep(w, option)
	}
	return false
}

// mayReserve does not count room that is free already against the limits on clearing.
func (s *stage) mayReserve(w job, o *clearing.Option) bool {
	isStanding := s.standing[o.Root] != nil
	mayClear := s.hasWaited(w) && s.mayClearMore() && (isStanding || s.nodes.MayAdd())
	return (isStanding && o.Waiting == 0 || mayClear) && !s.spokenFor[o.Root] && s.couldStart(w, o.Root)
}

// mayClearMore goes by BALANCER_WIDE_MAX_NODES.
func (s *stage) mayClearMore() bool {
	return s.clearing < s.ix.Policy.Wide.Nodes.Of(s.nodes.Queue.Hosts)
}

// reservationOn returns a job's reservation on a root slot, with what it inherits from the one that stood there.
func (s *stage) reservationOn(root *pool.Slot, w job) action.Reservation {
	request := w.class.Request
	r := action.Reservation{Purpose: action.ForWide, For: w.Owner, Job: w.ID, Size: request, Latest: s.Latest[w.ID]}
	r.Motive = action.Motive{Code: reason.WideJob, For: w.Owner, Job: w.ID, Cores: request.Cpus}
	r.Motive.Minimum = s.largeIn(request)
	if g := s.groupOf(w.Job); s.ledger.HasGroups() {
		r.Motive.Share = action.Share{Group: g.Name, Used: g.Used, Due: s.ledger.Groups[g]}
	}
	if k := s.keptOn(root); k != nil {
		r.Beside = k.Size.Times(float64(k.Jobs))
	}
	old := s.standing[root]
	if old == nil {
		return r
	}
	r.Until = old.Until
	r.Backfill = old.Backfill
	// The job may change as those before it start elsewhere, but not once work has been lost for it.
	if old.Size == request && !s.wasTaken(old, root) && (old.Job == w.ID || !s.nodes.HasMovedJobs(old)) {
		r.Since = old.Since
		r.Ready = old.Ready
		r.Idle = old.Idle
		r.IdleCoreSeconds = old.IdleCoreSeconds
	}
	return r
}

// keep reserves, and charges the owner for what then happens: the lost work of the moves, or else the idle cores.
// It gives up a job that does not take the room made for it.
func (s *stage) keep(w job, option clearing.Option) (kept bool) {
	r := s.reservationOn(option.Root, w)
	if option.Waiting > 0 {
		r.Ready = time.Time{}
	} else if r.Ready.IsZero() {
		r.Ready = s.ix.Now
	} else if s.ix.Now.Sub(r.Ready) > s.ix.Policy.MoveTimeout {
		s.Declined[w.ID] = s.ix.Now
		return false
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
	s.admitToKeptRoom(option.Root, r.Member)

	s.nodes.Backfill(&r, option, s.allowedDelayOn(r.Size))
	if !r.Latest.IsZero() {
		s.Latest[w.ID] = r.Latest
	}
	s.Reservations = append(s.Reservations, r)
	s.ledger.Promise(w.Job)
	if option.Waiting > 0 {
		s.clearing++
	}
	return true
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
