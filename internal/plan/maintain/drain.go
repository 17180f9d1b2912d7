package maintain

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// drain is the work on one order.
type drain struct {
	*stage
	Progress
	// next is the order as it is after this cycle.
	next action.Drain
	// hosts are the nodes that are not open again, and hasHost has their names in lower case.
	hosts   []*host
	hasHost map[string]bool
}

// host is one of a drain's nodes.
type host struct {
	name  string
	roots []*pool.Slot
	jobs  []*resident
	// startds are those that would obey a closure, and unguardable says why any would not.
	startds     []pool.Startd
	unguardable reason.Reason
	// empties is when its jobs should be gone, if it were closed now.
	empties time.Time
}

func (s *stage) newDrain(order action.Drain) *drain {
	d := &drain{stage: s, Progress: Progress{Drain: order}, next: order, hasHost: map[string]bool{}}
	d.next.Turns = map[string]action.Turn{}
	maps.Copy(d.next.Turns, order.Turns)
	for _, name := range order.Nodes {
		if order.Turns[name].State() != action.NodeReopened {
			d.hosts = append(d.hosts, s.newHost(name))
			d.hasHost[classad.Fold(name)] = true
		}
	}
	return d
}

func (s *stage) newHost(name string) *host {
	h := &host{name: name, roots: s.roots[classad.Fold(name)]}
	h.startds, h.unguardable = s.guardable(h.roots)
	for _, root := range h.roots {
		for _, object := range s.ix.Residents[root.Index] {
			h.jobs = append(h.jobs, s.newResident(s.ix.Jobs[object], h))
		}
	}
	h.forecast(s.ix.Now)
	return h
}

func (h *host) forecast(now time.Time) {
	h.empties = now
	for _, r := range h.jobs {
		h.empties = latest(h.empties, r.leaves())
	}
}

func (d *drain) plan() Progress {
	d.advance()
	d.confirmLeavers()
	d.settleJobs()
	d.closeHosts()
	d.evict()
	d.Schedule = d.schedule()
	d.Behind = d.whyBehind()
	if d.next.IsAheadOf(&d.Drain) {
		d.Advanced = append(d.Advanced, d.next)
	}
	return d.Progress
}

func (d *drain) isDown(h *host) bool { return d.next.Turns[h.name].IsDown() }

func (d *drain) closeHosts() {
	var shared *steer.Closure
	for _, h := range d.hosts {
		if h.unguardable.Applies() && d.next.Turns[h.name].Empty.IsZero() {
			d.Open = append(d.Open, OpenNode{h.name, h.unguardable})
		}
		forgets := func(root *pool.Slot) bool { return !steer.StaysClosed(root.Ad) }
		if len(h.startds) > 0 && !d.ix.NoGuards && slices.ContainsFunc(h.roots, forgets) {
			d.Forgetful = append(d.Forgetful, h.name)
		}
		if !d.isDown(h) {
			continue
		}
		c := action.Closure{Purpose: action.ForDrain, Drain: d.ID, Machine: h.name, Startds: h.startds}
		earlier := d.standing[closed{d.ID, h.name}]
		switch {
		case d.mustShut(h):
			c.Closure = steer.Closure{By: d.By, Until: d.next.ClosedUntil, Shut: true}
		case d.Rolls():
			c.Closure = d.nodes.LenientClosure(d.backfillEnd(h, earlier.By), d.next.ClosedUntil, earlier)
		default:
			if shared == nil {
				shared = new(d.nodes.Closure(d.By, d.Until, earlier))
			}
			c.Closure = *shared
		}
		c.Leaving = h.leavingAtCheckpoints()
		d.Closures = append(d.Closures, c)
	}
}

// mustShut is true a little before a deadline, so that the guard is seen to be in place by then.
func (d *drain) mustShut(h *host) bool {
	isDue := !d.By.IsZero() && !d.ix.Now.Add(2*d.ix.Policy.Service.Interval).Before(d.By)
	isAwaited := d.Awaited || d.Reopens()
	return isDue || isAwaited && len(h.jobs) == 0 || !d.next.Turns[h.name].Empty.IsZero()
}

// backfillEnd is when a node of a roll should be empty anyway. One that stays put saves sending the guard again.
func (d *drain) backfillEnd(h *host, earlier time.Time) time.Time {
	end := earliest(h.empties, cmp.Or(d.By, d.Until)).Truncate(time.Second)
	if earlier.After(d.ix.Now) && end.Sub(earlier).Abs() < end.Sub(d.ix.Now)/20 && !earlier.After(cmp.Or(d.By, d.Until)) {
		return earlier
	}
	return end
}

// slowestReboot is how long a node may be away before a person should look.
const slowestReboot = time.Hour

func (d *drain) whyBehind() (behind []reason.Reason) {
	if count := d.slipped(); count > 0 && !d.Rolls() && len(d.Turns) > 0 {
		behind = append(behind, reason.Counted(reason.JobsSlipped, count))
	}
	if d.Rolls() && !d.By.IsZero() && d.Ends.After(d.By) {
		behind = append(behind, reason.Reason{Code: reason.RollEndsLate, UnixTime: d.Ends.Unix()})
	}
	for _, h := range d.hosts {
		turn := d.next.Turns[h.name]
		since := turn.Empty
		if len(h.roots) == 0 {
			since = cmp.Or(since, turn.Closed)
		}
		if d.Rolls() && turn.IsDown() && !since.IsZero() && d.ix.Now.Sub(since) > max(slowestReboot, 2*d.Downtime) {
			behind = append(behind, reason.Reason{Code: reason.NodeNotBack, Name: h.name, UnixTime: since.Unix()})
		}
	}
	return behind
}
