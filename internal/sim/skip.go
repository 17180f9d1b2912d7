package sim

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
)

// longestGap is how long reservations stand without a cycle, while nothing happens to their nodes or to the jobs that
// wait. Forecasts drift meanwhile, and jobs end on other nodes.
const longestGap = 10 * time.Minute

// needsCycle is true for any policy that does more than clear nodes for wide jobs. For one that does not, most cycles
// repeat the last one, and they are nearly all of a simulation's work.
func (d *Driver) needsCycle() bool {
	p := d.Daemon.Settings().Policy
	if len(p.Rules) > 0 || p.Admission.On || len(p.Quotas.Groups) > 0 || p.BlackHoles.Fence ||
		len(d.Journal.Unfinished())+len(d.drains) > 0 {
		return true
	}
	reserved := len(d.meter.held)+len(d.meter.kept) > 0
	if !p.Wide.On || !reserved && !d.anyHasWaited(p.Wide.After) {
		return false
	}
	gap := min(longestGap, p.Quotas.ReservationTime*2/3-p.Service.Interval)
	if d.reservationIsStale || d.now-d.lastCycle >= seconds(gap) {
		return true
	}
	for j := range d.firstWaiting() {
		if d.hasNews(j) {
			return true
		}
	}
	return false
}

func (d *Driver) anyHasWaited(long time.Duration) bool {
	for j := range d.firstWaiting() {
		if d.now-j.entered >= seconds(long) {
			return true
		}
	}
	return false
}

// hasNews reports whether a queue has begun since the last cycle, and could backfill, or has become due for a node.
func (d *Driver) hasNews(first *job) bool {
	q, entered := first.queue, first.entered
	due := entered + seconds(d.Daemon.Settings().Policy.Wide.After)
	if due > d.lastCycle && due <= d.now && d.mayGetANode(q) {
		return true
	}
	return entered > d.lastCycle && slices.ContainsFunc(d.nodes, func(n *node) bool {
		return n.guard != nil && n.offer.Free.Covers(q.class.Request)
	})
}

// mayGetANode is false behind a job that is no wider, and for which the last cycle cleared none.
func (d *Driver) mayGetANode(q *queue) bool {
	wide := &d.Daemon.Settings().Policy.Wide
	isWide := func(q *queue) bool { return classad.Context{My: q.ad, Now: d.Now()}.Eval(wide.Jobs).IsTrue() }
	for j := range d.firstWaiting() {
		wasPassedOver := j.entered+seconds(wide.After) <= d.lastCycle && !d.meter.heldFor[j.id]
		if wasPassedOver && q.class.Request.Covers(j.Class.Request) && isWide(j.queue) {
			return false
		}
	}
	return true
}

// noteStart calls for a cycle if a reservation's job has started, or any has taken its room.
func (p *Pool) noteStart(j *job, n *node) {
	held, reserved := p.meter.held[n.slot.Name]
	p.reservationIsStale = p.reservationIsStale || p.meter.heldFor[j.id] || reserved && j.Class.Request.Cpus >= held
}
