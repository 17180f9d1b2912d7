package maintain

import (
	"slices"
	"time"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// closureTime is how long a roll's nodes stay closed if the balancer dies.
const closureTime = 24 * time.Hour

// advance takes each node as far as it can go. A pause leaves them all as they are.
func (d *drain) advance() {
	now := d.ix.Now
	if !d.Rolls() {
		d.next.ClosedUntil = d.Until
	} else if d.ClosedUntil.Sub(now) < closureTime/2 {
		d.next.ClosedUntil = earliest(now.Add(closureTime), d.Until)
	}
	if d.ix.Controls.Paused {
		return
	}
	for _, h := range d.hosts {
		switch turn := d.next.Turns[h.name]; {
		case turn.State() == action.NodeClosed && d.isEmpty(h):
			turn.Empty = now
			turn.DaemonStart = h.lastDaemonStart()
			d.note(h, turn)
		case turn.State() != action.NodeEmpty:
		case d.Reopens() && !d.whyStaysClosed(h).Applies():
			turn.Reopened = now
			d.note(h, turn)
		case h.isClaimed():
			d.note(h, action.Turn{Closed: turn.Closed, Revision: turn.Revision})
		}
	}
	for _, h := range d.toClose() {
		d.note(h, action.Turn{Closed: now})
		for _, root := range h.roots {
			d.draft.Reserve(root)
		}
	}
}

func (d *drain) note(h *host, turn action.Turn) {
	turn.Revision++
	d.next.Turns[h.name] = turn
}

// isEmpty goes by ads that show both that nothing runs and that nothing may start, since a reboot follows.
func (d *drain) isEmpty(h *host) bool {
	isOpen := func(root *pool.Slot) bool {
		return !steer.IsShut(root.Ad, d.ix.Now) || root.Stale(d.ix.Now, d.ix.Policy.StaleAfter)
	}
	return len(h.roots) > 0 && len(h.jobs) == 0 && !h.isClaimed() && !slices.ContainsFunc(h.roots, isOpen) &&
		d.standing[closed{d.ID, h.name}].Shut && d.mustShut(h)
}

func (h *host) isClaimed() bool {
	return slices.ContainsFunc(h.roots, func(root *pool.Slot) bool {
		return root.Claimed() || root.Size.Cpus < root.Total().Cpus
	})
}

func (h *host) lastDaemonStart() (last time.Time) {
	for _, root := range h.roots {
		last = latest(last, root.DaemonStart())
	}
	return last
}

// whyStaysClosed is for a node that has been empty.
func (d *drain) whyStaysClosed(h *host) reason.Reason {
	if len(h.roots) == 0 {
		return reason.Of(reason.Offline)
	}
	now := d.ix.Now
	condition := d.Condition()
	for _, root := range h.roots {
		switch {
		case root.Stale(now, d.ix.Policy.StaleAfter):
			return reason.Of(reason.Stale)
		case !root.DaemonStart().After(d.next.Turns[h.name].DaemonStart):
			return reason.Of(reason.NotRebooted)
		case root.Closed().Applies() && !root.Backfill:
			return root.Closed()
		case match.RefusesAll(root, now):
			return reason.Of(reason.RefusesAll)
		case !pool.ViewOf(root.Ad, now).Eval(condition).IsTrue():
			return reason.Of(reason.ConditionFails)
		}
	}
	return reason.None
}

// toClose returns the nodes whose turn has come.
func (d *drain) toClose() (chosen []*host) {
	if !d.Rolls() {
		return slices.DeleteFunc(slices.Clone(d.hosts), func(h *host) bool {
			return d.next.Turns[h.name].State() != action.NodeWaiting
		})
	}
	places := d.places()
	for _, h := range d.waiting() {
		if places.take(h) {
			chosen = append(chosen, h)
		}
	}
	return chosen
}

// waiting returns the nodes that a roll has yet to close, and can, the soonest empty first.
func (d *drain) waiting() []*host {
	waiting := slices.DeleteFunc(slices.Clone(d.hosts), func(h *host) bool {
		isWaiting := d.next.Turns[h.name].State() == action.NodeWaiting
		return !isWaiting || h.unguardable.Applies() || slices.ContainsFunc(h.roots, d.draft.Receives)
	})
	slices.SortStableFunc(waiting, func(a, b *host) int { return a.empties.Compare(b.empties) })
	return waiting
}

// places counts how many more of a roll's nodes may be down.
type places struct {
	left   int
	inRack map[string]*int // by node
}

func (d *drain) places() *places {
	p := &places{left: d.MaxDown, inRack: map[string]*int{}}
	for _, rack := range d.Racks {
		left := new(rack.MaxDown)
		for _, node := range rack.Nodes {
			p.inRack[node] = left
		}
	}
	for _, h := range d.hosts {
		if d.isDown(h) {
			p.add(h, -1)
		}
	}
	return p
}

func (p *places) add(h *host, count int) {
	p.left += count
	if left := p.inRack[h.name]; left != nil {
		*left += count
	}
}

// take reports whether a node may go down, and if so counts it.
func (p *places) take(h *host) bool {
	if left := p.inRack[h.name]; p.left <= 0 || left != nil && *left <= 0 {
		return false
	}
	p.add(h, -1)
	return true
}
