package maintain

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/reason"
)

// Schedule is when a drain's nodes should close and be empty.
type Schedule struct {
	// Entries are in the order of closing. They leave out the nodes that a roll cannot close.
	Entries []Entry
	// Ends is when the last node should be empty. IsGuess is true if that rests on a job whose end is unknown.
	Ends    time.Time
	IsGuess bool
	// Downtime is how long a node of a roll is taken to stay empty.
	Downtime time.Duration
	// IdleCoreSeconds is what a roll will leave idle from now on, if no job backfills.
	IdleCoreSeconds float64
}

// Entry is one node's turn. Its times are forecasts until they have come.
type Entry struct {
	Node          string
	State         action.NodeState
	Closes, Empty time.Time
	// StaysClosed says why an empty node is not opened again.
	StaysClosed reason.Reason
}

// usualDowntime stands in until a roll has seen a node come back.
const usualDowntime = 10 * time.Minute

// absence is a node that is down in a forecast.
type absence struct {
	*host
	back time.Time
}

func (d *drain) schedule() Schedule {
	s := Schedule{Downtime: d.downtime()}
	now := d.ix.Now
	for _, name := range d.Nodes {
		if turn := d.Turns[name]; turn.State() == action.NodeReopened {
			s.Entries = append(s.Entries, Entry{Node: name, State: turn.State(), Closes: turn.Closed, Empty: turn.Empty})
		}
	}
	var down []absence
	for _, h := range d.hosts {
		turn := d.next.Turns[h.name]
		if turn.State() == action.NodeWaiting && d.Rolls() {
			continue
		}
		// The state is the stored one, since this plan may never be acted on.
		entry := Entry{Node: h.name, State: d.Turns[h.name].State(), Closes: cmp.Or(turn.Closed, now)}
		entry.Empty = cmp.Or(turn.Empty, d.cutShort(h.empties, now))
		if entry.State == action.NodeEmpty && d.Reopens() {
			entry.StaysClosed = d.whyStaysClosed(h)
		}
		back := latest(entry.Empty.Add(s.Downtime), now)
		s.add(entry, h, h.idle(now, back))
		if turn.IsDown() {
			down = append(down, absence{h, back})
		}
	}
	if d.Rolls() {
		d.scheduleTheRest(&s, down)
	}
	slices.SortStableFunc(
		s.Entries,
		func(a, b Entry) int { return cmp.Or(a.Closes.Compare(b.Closes), a.Empty.Compare(b.Empty)) },
	)
	return s
}

func (s *Schedule) add(entry Entry, h *host, idleCoreSeconds float64) {
	s.Entries = append(s.Entries, entry)
	s.Ends = latest(s.Ends, entry.Empty)
	s.IdleCoreSeconds += idleCoreSeconds
	s.IsGuess = s.IsGuess ||
		slices.ContainsFunc(h.jobs, func(r *resident) bool { return r.End.IsZero() && r.MoveAt.IsZero() })
}

// cutShort returns when a node is empty, given a hard deadline.
func (d *drain) cutShort(empties, closes time.Time) time.Time {
	if d.Evict {
		return earliest(empties, latest(d.By, closes))
	}
	return empties
}

// scheduleTheRest gives each place that comes free to the next node. While jobs wait, that will have new ones by then.
// The soonest empty of the nodes that are left is taken to be like the soonest of as many of today's.
func (d *drain) scheduleTheRest(s *Schedule, down []absence) {
	now := d.ix.Now
	waiting := d.waiting()
	all := slices.DeleteFunc(slices.Clone(d.hosts), func(h *host) bool { return len(h.roots) == 0 })
	slices.SortStableFunc(all, func(a, b *host) int { return a.empties.Compare(b.empties) })
	refills := slices.ContainsFunc(d.nodes.Queue.Classes, func(c *match.Class) bool { return c.Runnable })
	places := d.places()
	for at := now; len(waiting) > 0; {
		next := slices.IndexFunc(waiting, places.take)
		if next < 0 && len(down) == 0 {
			return
		}
		if next < 0 {
			first := slices.MinFunc(down, func(a, b absence) int { return a.back.Compare(b.back) })
			down = slices.DeleteFunc(down, func(a absence) bool { return a == first })
			places.add(first.host, 1)
			at = first.back
			continue
		}
		h := waiting[next]
		empty := latest(h.empties, at)
		idle := h.idle(at, empty.Add(s.Downtime))
		if like := all[len(all)/(len(waiting)+1)]; refills && at.After(now) && like.empties.Sub(now) > empty.Sub(at) {
			empty = at.Add(like.empties.Sub(now))
			idle = like.idle(now, like.empties.Add(s.Downtime))
		}
		empty = d.cutShort(empty, at)
		s.add(Entry{Node: h.name, State: action.NodeWaiting, Closes: at, Empty: empty}, h, idle)
		down = append(down, absence{h, empty.Add(s.Downtime)})
		waiting = slices.Delete(waiting, next, next+1)
	}
}

// idle returns the core-seconds between two times that the node's present jobs do not use.
func (h *host) idle(from, to time.Time) (coreSeconds float64) {
	for _, root := range h.roots {
		if !root.Backfill {
			coreSeconds += float64(root.Total().Cpus) * to.Sub(from).Seconds()
		}
	}
	for _, r := range h.jobs {
		coreSeconds -= float64(r.cores) * max(earliest(r.leaves(), to).Sub(from), 0).Seconds()
	}
	return max(coreSeconds, 0)
}

// downtime is the median of the nodes that have come back.
func (d *drain) downtime() time.Duration {
	var times []time.Duration
	for _, turn := range d.Turns {
		if !turn.Empty.IsZero() && turn.Reopened.After(turn.Empty) {
			times = append(times, turn.Reopened.Sub(turn.Empty))
		}
	}
	if len(times) == 0 {
		return usualDowntime
	}
	slices.Sort(times)
	return times[len(times)/2]
}
