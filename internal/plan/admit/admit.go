// Package admit bounds the backlog in matchmaking: work enters when it fits in total × factor − used − admitted.
package admit

import (
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
	"condor-balancer/internal/pool/steer"
)

// Input is all that admission depends on.
type Input struct {
	Policy *policy.Policy
	State  *pool.State
	Queue  *match.Queue
	// Enter counts a job toward the limits that are kept at match time. If one could never let it start as things
	// stand, it names that rule instead.
	Enter func(*pool.Job) (rule string)
}

// Wait is an idle job that stays out.
type Wait struct {
	Job    *pool.Job
	Reason string
}

// Result divides the idle jobs.
type Result struct {
	Admitted []*pool.Job // those that were in already, and then the new ones
	Already  int
	Waiting  []Wait
	// Assumed is true if no job has our config, so that all were taken to be waiting.
	Assumed bool

	Limit, Used, Backlog pool.Resources
}

var (
	waitAttr, admittedAttr = classad.NameOf(steer.WaitAttr), classad.NameOf(steer.AdmittedAttr)
	reasonAttr             = classad.NameOf(steer.ReasonAttr)
)

// Gated reports whether a job is being kept out of matchmaking.
func Gated(j *pool.Job, now time.Time) bool { return steer.Moment(j.Ad, waitAttr).After(now) }

type admission struct {
	Input
	Result
	now     time.Time
	tenants map[string]*tenant
	groups  func(name string) int
	order   []*tenant
	room    pool.Resources
}

// Decide admits what fits, fairly between tenants.
func Decide(in Input) *Result {
	a := &admission{Input: in, now: in.State.Now, tenants: map[string]*tenant{}, groups: in.Policy.Quotas.Finder()}
	a.Assumed = true
	var limit [len(pool.ResourceNames)]float64
	for i, total := range in.Queue.Total.List() {
		// Or else 10 × 1.1 would fall a hair short of 11.
		limit[i] = total * in.Policy.Admission.Factors[i] * (1 + 1e-12)
	}
	a.Limit = pool.FromList(limit)
	var free pool.Resources
	for _, root := range in.Queue.Roots {
		free = free.Plus(root.Free())
	}
	a.Used = a.countRunning(in.Queue.Total.Minus(free))
	stalled := a.countBacklog()
	// Work that was admitted long ago and leaves resources free cannot use them, and must not keep others from them.
	a.room = a.Limit.Plus(stalled.Min(in.Queue.Total.Minus(a.Used))).Minus(a.Used.Plus(a.Backlog))
	a.admitInTurn()
	return &a.Result
}

// countRunning goes by the jobs, which know of a start before the collector does, and by the slots for any that are unknown.
func (a *admission) countRunning(bySlots pool.Resources) pool.Resources {
	var byJobs pool.Resources
	for _, j := range a.State.Jobs {
		a.Assumed = a.Assumed && j.Ad.Lookup(waitAttr) == nil
		if j.Root != nil && !a.Queue.Size(j.Root).IsZero() || j.Starting(a.now) {
			size := j.Size(a.now)
			t := a.tenantOf(j)
			byJobs = byJobs.Plus(size)
			t.held = t.held.Plus(size)
		}
	}
	if a.State.Ads.HasJobs && len(a.State.Ads.Silent) == 0 {
		return byJobs
	}
	return byJobs.Max(bySlots)
}

func (a *admission) countBacklog() (stalled pool.Resources) {
	units := map[unitKey]*unit{}
	a.Waiting = make([]Wait, 0, len(a.Queue.Jobs))
	for i, j := range a.Queue.Jobs {
		class := a.Queue.Classes[i]
		size := class.Request.Times(float64(j.Hosts(a.now)))
		if a.Assumed || Gated(j, a.now) {
			a.enqueue(j, class, size, units)
			continue
		}
		a.Admitted = append(a.Admitted, j)
		if !class.Runnable || a.Enter(j) != "" {
			continue
		}
		t := a.tenantOf(j)
		a.Backlog = a.Backlog.Plus(size)
		t.held = t.held.Plus(size)
		if since := steer.Moment(j.Ad, admittedAttr); a.now.Sub(since) > a.Policy.Admission.Ageing {
			stalled = stalled.Plus(size)
		}
	}
	a.Already = len(a.Admitted)
	return stalled
}

func (a *admission) admitInTurn() {
	for _, t := range a.order {
		t.sortUnits()
		t.share = a.shareOf(t)
	}
	slices.SortFunc(a.order, inTurn)
	// The oldest work that does not fit has first call on the room as it grows, or smaller work would take it for ever.
	var aged *unit
	old := a.now.Add(-a.Policy.Admission.Ageing)
	for _, t := range a.order {
		for _, u := range t.units {
			if u.since.Before(old) && a.possible(u) == "" && u.wider(aged, a.Queue.Total) {
				aged = u
			}
		}
	}
	var kept pool.Resources
	if aged != nil {
		a.consider(aged, kept)
		if !aged.admitted && aged.short {
			kept = aged.size
		}
	}
	for len(a.order) > 0 {
		t := a.order[0]
		if len(t.units) == 0 {
			a.order = a.order[1:]
			continue
		}
		u := t.units[0]
		t.units = t.units[1:]
		if u != aged {
			// A group below its minimum does not wait for another's old work.
			if t.share < 0 {
				a.consider(u, pool.Resources{})
			} else {
				a.consider(u, kept)
			}
		}
		if u.admitted {
			t.share = a.shareOf(t)
			requeue(a.order)
		}
	}
}

func (a *admission) possible(u *unit) string {
	if !u.runnable && u.jobs[0].SetAside() {
		return "it is " + pool.TooCostly
	}
	if !u.runnable {
		return "no node of this pool could run it"
	}
	if lacking := a.Limit.Lacking(u.size); lacking != "" {
		return "its unit of work needs more " + lacking + " than the backlog can ever hold"
	}
	return ""
}

// noRoom words each shortage once, since most waiting jobs have the same reason.
var noRoom = func() map[string]string {
	reasons := map[string]string{}
	for _, resource := range pool.ResourceNames {
		reasons[resource] = "the backlog has no room for more " + resource
	}
	return reasons
}()

func (a *admission) consider(u *unit, kept pool.Resources) {
	why := a.possible(u)
	room := a.room
	if u.tenant.share < 0 {
		// A minimum is room of its own, or a full backlog would keep a group from what it was promised.
		room = room.Max(u.tenant.owed(u.size))
	}
	newly := len(a.Admitted) - a.Already
	switch lacking := room.Lacking(u.size); {
	case why != "":
	case lacking != "":
		why = noRoom[lacking]
		u.short = true
	case !room.Minus(kept).Covers(u.size):
		why = "the backlog's room is kept for larger work that has waited longer"
	case newly > 0 && newly+len(u.jobs) > a.Policy.Admission.PerCycle:
		why = "this cycle has admitted BALANCER_MAX_ADMISSIONS_PER_CYCLE jobs"
	default:
		if rule := a.Enter(u.jobs[0]); rule != "" {
			why = fmt.Sprintf("its group is at the limit of rule %s everywhere", rule)
		}
	}
	u.admitted = why == ""
	if u.admitted {
		a.Admitted = append(a.Admitted, u.jobs...)
		a.room = a.room.Minus(u.size)
		a.Backlog = a.Backlog.Plus(u.size)
		u.tenant.held = u.tenant.held.Plus(u.size)
		return
	}
	for _, j := range u.jobs {
		a.Waiting = append(a.Waiting, Wait{j, why})
	}
}
