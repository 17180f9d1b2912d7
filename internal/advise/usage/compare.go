package usage

import (
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
)

// Comparison is a period beside the one before it, and the part of it in which the balancer acted beside the rest.
type Comparison struct {
	Period, Previous Span
	// ActingSince is zero if it never has.
	ActingSince   time.Time
	Before, After Period
	// WaitSaved supposes that the jobs would have gone on waiting as they did before.
	WaitSaved []WaitSaved
	Timeline  Timeline
	Headlines []Headline
	// ByTheDay is true if some of the accounts are.
	ByTheDay bool
}

// PreviousSince returns when the period before another begins.
func PreviousSince(since, until time.Time) time.Time {
	return since.Truncate(time.Hour).Add(-until.Sub(since).Round(time.Hour))
}

// Compare takes each hour that begins before until, from that of since on.
func (r *Record) Compare(moves []action.Record, since, until time.Time) Comparison {
	previousSince := PreviousSince(since, until)
	hours := r.between(since, until.Add(time.Nanosecond))
	if until.Equal(until.Truncate(time.Hour)) && until.Before(r.Seen) {
		hours = r.between(since, until)
	}
	c := Comparison{
		ActingSince: r.ActingSince,
		Timeline:    newTimeline(hours),
		ByTheDay:    !r.isOfJobsAlone && r.Seen.Sub(previousSince) > ByTheHour+day,
	}
	c.Period = newSpan(hours, since, until)
	c.Previous = newSpan(r.between(previousSince, since.Truncate(time.Hour)), previousSince, since)
	c.Before = newPeriod(slices.DeleteFunc(slices.Clone(hours), func(h *Hour) bool { return h.Acting }))
	c.After = newPeriod(slices.DeleteFunc(slices.Clone(hours), func(h *Hour) bool { return !h.Acting }))
	moves = slices.DeleteFunc(slices.Clone(moves), func(m action.Record) bool { return !m.Began.After(r.MovesUntil) })
	c.After.addMoves(moves, since, until)
	c.Period.addMoves(moves, since, until)
	c.Previous.addMoves(moves, previousSince, since)
	for width, was := range c.Before.Waits {
		if is := c.After.Waits[width]; min(was.Jobs, is.Jobs) >= FewestToCompare {
			c.WaitSaved = append(c.WaitSaved, WaitSaved{was.Width, (was.Mean - is.Mean) * float64(is.Jobs) / hour})
		}
	}
	c.Headlines = headlinesOf(&c.Period)
	return c
}

func (r *Record) between(since, before time.Time) (hours []*Hour) {
	for i := range r.Hours {
		if h := &r.Hours[i]; !h.Start.Before(since.Truncate(time.Hour)) && h.Start.Before(before) {
			hours = append(hours, h)
		}
	}
	return hours
}

// Period is what was measured of the whole pool in some hours. A figure that nobody saw is null.
type Period struct {
	HoursSeen     float64                `json:"hoursSeen"`
	Waits         []WidthWait            `json:"waits"`
	Use           *float64               `json:"use"`
	Violations    *float64               `json:"violations"` // on average
	InViolation   *float64               `json:"inViolation"`
	Moves         int                    `json:"moves"`
	Outcomes      map[action.Outcome]int `json:"outcomes"`
	LostCoreHours float64                `json:"lostCoreHours"`
	IdleCoreHours float64                `json:"idleCoreHours"`

	// startsSeen leaves out those of the hours that nobody watched.
	startsSeen [len(Widths)]int
}

// StartsAnHour is nil if no time was watched.
func (p *Period) StartsAnHour(width int) *float64 {
	if p.HoursSeen == 0 {
		return nil
	}
	return new(float64(p.startsSeen[width]) / p.HoursSeen)
}

// WidthWait is for the jobs of one width.
type WidthWait struct {
	Width string `json:"width"`
	Waited
}

// WaitSaved is negative where jobs now wait longer.
type WaitSaved struct {
	Width    string  `json:"width"`
	JobHours float64 `json:"jobHours"`
}

// FewestToCompare is how many jobs each period needs for an estimate.
const FewestToCompare = 20

const hour = float64(time.Hour / time.Second)

// lastLooked returns the hour with the last look. It is an empty one if there is none.
func lastLooked(hours []*Hour) *Hour {
	last := &Hour{}
	for _, h := range hours {
		if h.Looked.After(last.Looked) {
			last = h
		}
	}
	return last
}

func newPeriod(hours []*Hour) Period {
	var sum Hour
	for _, h := range hours {
		sum.Seconds += h.Seconds
		sum.CoreSeconds += h.CoreSeconds
		sum.UsedCoreSeconds += h.UsedCoreSeconds
		sum.IdleCoreSeconds += h.IdleCoreSeconds
		sum.ViolationSeconds += h.ViolationSeconds
		sum.BrokenSeconds += h.BrokenSeconds
		for width := range Widths {
			sum.Waits[width].merge(h.Waits[width])
		}
	}
	p := Period{
		HoursSeen:     sum.Seconds / hour,
		Outcomes:      map[action.Outcome]int{},
		IdleCoreHours: sum.IdleCoreSeconds / hour,
	}
	for _, h := range hours {
		p.addMovesOf(h)
		for width := 0; width < len(Widths) && h.Seconds > 0; width++ {
			p.startsSeen[width] += h.Waits[width].Jobs()
		}
	}
	waiting := lastLooked(hours).Waiting
	for width, name := range Widths {
		p.Waits = append(p.Waits, WidthWait{name, newWaited(sum.Waits[width], waiting[width])})
	}
	if sum.Seconds > 0 {
		p.Use = new(sum.UsedCoreSeconds / max(sum.CoreSeconds, 1))
		p.Violations = new(sum.ViolationSeconds / sum.Seconds)
		p.InViolation = new(sum.BrokenSeconds / sum.Seconds)
	}
	return p
}

// UnderWay is the outcome of a move that has none yet.
const UnderWay action.Outcome = "under-way"

func (p *Period) addMoves(moves []action.Record, since, until time.Time) {
	var recent Hour
	for i := range moves {
		if m := &moves[i]; !m.Began.Before(since) && !m.Began.After(until) {
			recent.addMove(m)
		}
	}
	p.addMovesOf(&recent)
}

func (p *Period) addMovesOf(h *Hour) {
	for outcome, count := range h.Outcomes {
		p.Moves += count
		p.Outcomes[outcome] += count
	}
	p.LostCoreHours += h.LostCoreSeconds / hour
}
