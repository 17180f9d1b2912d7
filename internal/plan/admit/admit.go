// Package admit is the stage that bounds the backlog in matchmaking. Work enters when it fits in
// total × factor − used − admitted, or when the negotiator needs it to give a submitter its share.
package admit

import (
	"cmp"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Result divides the idle jobs. A job is its GlobalJobId.
type Result struct {
	Already []string // admitted in an earlier cycle
	New     []string
	Waiting []Wait
	// Assumed is true if no job has our config, so that all were taken to be waiting.
	Assumed bool

	Limit, Used, Backlog pool.Resources
}

// Wait is an idle job that stays out.
type Wait struct {
	Job    string
	Reason reason.Reason
}

// Admitted counts the idle jobs that are in matchmaking after this cycle.
func (r *Result) Admitted() int { return len(r.Already) + len(r.New) }

type admission struct {
	Result
	ix         *index.Index
	draft      *draft.Draft
	queue      *match.Queue
	submitters *submitters
	headroom   *headroom
	borders    *borders
	poolWeight float64
	room       pool.Resources // what may still be admitted
	// free is the room that no admitted job can use, once those of unplaced have taken theirs. The backlog counts in
	// totals, so jobs that fit on no node may fill it while cores stand idle.
	free     *match.Room
	unplaced []*match.Class
}

// maxMisses bounds the matches with free room that may fail in one cycle.
const maxMisses = 2_000

// Plan admits what fits, fairly between submitters. It returns nil while admission is off.
func Plan(ix *index.Index, d *draft.Draft) *Result {
	if !ix.Policy.Admission.On {
		return nil
	}
	queue := ix.Queue()
	a := &admission{
		ix:         ix,
		draft:      d,
		queue:      queue,
		submitters: newSubmitters(ix, queue.Total),
		headroom:   newHeadroom(ix),
		borders:    newBorders(ix),
	}
	a.Waiting = make([]Wait, 0, len(queue.Jobs))
	a.free = queue.Room()
	a.free.Misses = maxMisses
	a.Assumed = a.borders.assumed()
	a.Limit = a.limit()
	a.poolWeight = ix.Dues().Total
	a.countRunning()
	stalled := a.countIdle()
	// Work that was admitted long ago and leaves resources free cannot use them, and must not keep others from them.
	unusable := stalled.Min(queue.Total.Minus(a.Used))
	a.room = a.Limit.Plus(unusable).Minus(a.Used.Plus(a.Backlog))
	a.findNeeds()
	a.admitInTurn()
	result := a.Result
	return &result
}

// roundingSlack keeps 10 × 1.1 from falling a hair short of 11.
const roundingSlack = 1 + 1e-12

func (a *admission) limit() pool.Resources {
	limit := a.queue.Total.List()
	for i, factor := range a.ix.Policy.Admission.Factors {
		limit[i] = limit[i] * factor * roundingSlack
	}
	return pool.FromList(limit)
}

// countRunning goes by the jobs, which know of a start before the collector does, and by the slots for any that are
// unknown.
func (a *admission) countRunning() {
	state := a.ix.State

	for _, j := range state.Jobs {
		starting := j.Starting(state.Now)
		if starting {
			a.free.Withhold(j.Size(state.Now))
		}
		onCountedSlot := j.Root != nil && !a.queue.Size(j.Root).IsZero()
		if (onCountedSlot || starting) && !a.borders.isForeign(j) {
			size := j.Size(state.Now)
			a.Used = a.Used.Plus(size)
			s := a.submitters.of(j)
			s.running = append(s.running, j)
			s.minimum.has = s.minimum.has.Plus(size)
		}
	}
	if state.Ads.HasJobs && len(state.Ads.Silent) == 0 {
		return
	}
	var free pool.Resources
	for _, root := range a.queue.Roots {
		free = free.Plus(root.Free())
	}
	a.Used = a.Used.Max(a.queue.Total.Minus(free))
}

var admittedAttr = classad.NameOf(steer.AdmittedAttr)

// countIdle queues the jobs that wait, and adds the others to the backlog. It returns what was admitted long ago.
func (a *admission) countIdle() (stalled pool.Resources) {
	now := a.ix.Now
	a.Waiting = make([]Wait, 0, len(a.queue.Jobs))
	for i, j := range a.queue.Jobs {
		class := a.queue.Classes[i]
		size := class.Request.Times(float64(j.Hosts(now)))
		waits := a.Assumed || steer.AwaitsAdmission(j.Ad, now)
		outside := a.borders.isForeign(j) || a.borders.bringsItsOwnRoom(j, class)
		switch {
		case waits && !a.ix.Policy.Governs(j.Schedd):
			a.draft.KeepWaiting(j)
			continue
		case waits && outside:
			a.admit(j)
			continue
		case waits:
			a.submitters.enqueue(j, size, class)
			continue
		}
		a.Already = append(a.Already, j.ID)
		if outside || !class.Runnable || a.headroom.take(j).Applies() {
			continue
		}
		a.unplaced = append(a.unplaced, class)
		a.Backlog = a.Backlog.Plus(size)
		a.submitters.of(j).admit(size, a.weigh(class.Request), a.weigh(size))
		if now.Sub(steer.Moment(j.Ad, admittedAttr)) > a.ix.Policy.Admission.Ageing {
			stalled = stalled.Plus(size)
		}
	}
	return stalled
}

func (a *admission) admitInTurn() {
	turns := a.submitters.inTurn()
	// The oldest work that does not fit has first call on the room as it grows, or smaller work would take it for ever.
	var keptForAged pool.Resources
	aged := a.widestAged(turns)
	if aged != nil && a.consider(aged, pool.Resources{}).Code == reason.BacklogFull {
		keptForAged = aged.size
	}
	for u := range turns.units() {
		switch {
		case u == aged:
		case u.submitter.minimum.met() < 1:
			a.consider(u, pool.Resources{})
		default:
			a.consider(u, keptForAged)
		}
	}
}

// widestAged returns the largest unit that has waited long, or nil. The smaller ones get in by themselves.
func (a *admission) widestAged(turns *turns) (aged *unit) {
	longAgo := a.ix.Now.Add(-a.ix.Policy.Admission.Ageing)
	for _, s := range turns.order {
		for _, u := range s.units {
			if u.since.Before(longAgo) && !a.whyNever(u).Applies() && u.widerThan(aged, a.queue.Total) {
				aged = u
			}
		}
	}
	return aged
}

// consider admits a unit, or says why it waits. kept is room that it must leave.
func (a *admission) consider(u *unit, kept pool.Resources) reason.Reason {
	why := a.whyNotNow(u, kept)
	takesFreeRoom := why.Code == reason.BacklogFull && kept.IsZero() && a.couldStartAtOnce(u)
	if takesFreeRoom {
		why = reason.None
	}
	if !why.Applies() {
		why = a.headroom.take(u.jobs[0])
	}
	if why.Applies() {
		for _, j := range u.jobs {
			a.Waiting = append(a.Waiting, Wait{j.ID, why})
			a.draft.KeepWaiting(j)
		}
		return why
	}
	for _, j := range u.jobs {
		a.admit(j)
	}
	for i := 0; i < len(u.jobs) && !takesFreeRoom; i++ {
		a.unplaced = append(a.unplaced, u.class)
	}
	u.admitted = true
	u.submitter.admit(u.size, a.weigh(u.class.Request), a.weigh(u.size))
	a.room = a.room.Minus(u.size)
	a.Backlog = a.Backlog.Plus(u.size)
	return reason.None
}

func (a *admission) admit(j *pool.Job) {
	a.New = append(a.New, j.ID)
	// No room is made for a job until its ad has been read afresh, since its owner may have edited it.
	if slices.Contains(a.ix.State.Ads.Remembered, j.Schedd) {
		a.draft.KeepWaiting(j)
	}
}

// couldStartAtOnce sets free room aside for a unit of one job, if the admitted ones leave any.
func (a *admission) couldStartAtOnce(u *unit) bool {
	single := len(u.jobs) == 1 && u.size == u.class.Request
	if !single || len(a.New) >= a.ix.Policy.Admission.PerCycle || a.free.IsEmpty() {
		return false
	}
	for _, earlier := range a.unplaced {
		a.free.Take(earlier, nil)
	}
	a.unplaced = a.unplaced[:0]
	return a.free.Take(u.class, nil) != nil
}

func (a *admission) whyNever(u *unit) reason.Reason {
	if !u.runnable && u.jobs[0].SetAside() {
		return reason.Of(reason.OwnerSetAside)
	}
	if !u.runnable {
		return cmp.Or(u.class.Delay, reason.Of(reason.NoNodeCouldRun))
	}
	if lacking := a.Limit.Lacking(u.size); lacking != "" {
		return reason.Named(reason.UnitTooLarge, lacking)
	}
	return reason.None
}

func (a *admission) whyNotNow(u *unit, kept pool.Resources) reason.Reason {
	if why := a.whyNever(u); why.Applies() {
		return why
	}
	room := a.room
	// Or else a full backlog would keep someone from their share, or a group from what it was promised.
	if m := u.submitter.minimum; u.submitter.isOwed(a.weigh(u.class.Request)) {
		room = u.size.Plus(kept)
	} else if m.met() < 1 {
		room = room.Max(m.owed(u.size))
	}
	if lacking := room.Lacking(u.size); lacking != "" {
		return reason.Named(reason.BacklogFull, lacking)
	}
	if !room.Minus(kept).Covers(u.size) {
		return reason.Of(reason.KeptForOlderWork)
	}
	if len(a.New) > 0 && len(a.New)+len(u.jobs) > a.ix.Policy.Admission.PerCycle {
		return reason.Of(reason.AdmissionsPerCycle)
	}
	return reason.None
}
