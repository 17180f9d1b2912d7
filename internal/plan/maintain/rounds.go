package maintain

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
)

// rounds cuts time into pieces that each have a cycle in them. They are numbered from the present one, and have the
// same edges in every cycle, so that what one cycle has booked still fits in the next.
type rounds struct {
	now, start time.Time // of round 0
	length     time.Duration
	policy     *policy.Policy
}

// maxRounds bounds the search. A move that could wait longer is put off as the time goes by.
const maxRounds = 10_000

func newRounds(ix *index.Index) rounds {
	length := max(3*ix.Policy.Service.Interval, 15*time.Second)
	return rounds{now: ix.Now, start: ix.Now.Truncate(length), length: length, policy: ix.Policy}
}

// at returns when a move of a round can begin.
func (r rounds) at(round int) time.Time {
	return latest(r.start.Add(time.Duration(round)*r.length), r.now)
}

func (r rounds) of(t time.Time) int { return int(t.Truncate(r.length).Sub(r.start) / r.length) }

// countIn returns how many it takes to cover some time.
func (r rounds) countIn(d time.Duration) int { return int((d + r.length - 1) / r.length) }

// firstFrom returns the first that has no moment before a time.
func (r rounds) firstFrom(t time.Time) int {
	if !t.After(r.now) {
		return 0
	}
	return r.countIn(t.Sub(r.start))
}

// lastBefore returns the last in which a job can be told to leave by a time. It is below 0 if there is none.
func (r rounds) lastBefore(t time.Time) int {
	if t.Sub(r.now) < r.policy.Service.Interval {
		return -1
	}
	return min(max(r.of(t)-1, 0), maxRounds)
}

// usualLanding is how long a job takes to start again: two of the negotiator's cycles.
const usualLanding = 2 * time.Minute

// spanOf returns in how many a move may be in flight.
func (r rounds) spanOf(vacate time.Duration) int {
	return 1 + r.countIn(vacate+min(usualLanding, r.policy.MoveTimeout))
}

// isOpen reports whether some windows let a move of a round begin.
func (r rounds) isOpen(round int, windows policy.Windows) bool {
	return windows.Contains(r.at(round)) && (round == 0 || windows.Contains(r.at(round+1).Add(-time.Second)))
}

// pastMoves returns those that count against a budget.
func (r rounds) pastMoves(history *action.History) (past []booking) {
	records := history.All()
	for i := range records {
		m := &records[i]
		if !m.Charged() || r.now.Sub(m.Began) >= day+r.length {
			continue
		}
		b := booking{
			round:   min(r.of(m.Began), 0),
			from:    classad.Fold(m.From.Machine),
			to:      classad.Fold(m.To.Machine),
			isBegun: true,
		}
		b.lostCoreHours = m.LostCoreSeconds / time.Hour.Seconds()
		if m.Purpose == action.ForDrain {
			b.drain = m.For.Group
		}
		if m.InFlight() {
			vacate := max(m.Until.Sub(m.Began)-r.policy.MoveTimeout, 0)
			b.span = max(r.spanOf(vacate), 1-b.round)
		}
		past = append(past, b)
	}
	return past
}
