package usage

import (
	"cmp"
	"time"

	"condor-balancer/internal/plan/action"
)

// Comparison is the time before the balancer acted, beside the time since.
type Comparison struct {
	Since, Until time.Time
	// ActingSince is zero if it never has.
	ActingSince   time.Time
	Before, After Period
	// WaitSaved supposes that the jobs would have gone on waiting as they did before.
	WaitSaved []WaitSaved
}

// Compare goes from some time until now.
func (r *Record) Compare(moves []action.Record, since, now time.Time) Comparison {
	before, after := r.sum(since, moves)
	c := Comparison{
		Since: since, Until: now, ActingSince: r.ActingSince,
		Before: newPeriod(&before), After: newPeriod(&after),
	}
	for width, was := range c.Before.Waits {
		if is := c.After.Waits[width]; min(was.Jobs, is.Jobs) >= FewestToCompare {
			c.WaitSaved = append(c.WaitSaved, WaitSaved{was.Width, (was.Mean - is.Mean) * float64(is.Jobs) / hour})
		}
	}
	return c
}

// Period is what was measured before the balancer acted, or after. A figure that nobody saw is null.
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
}

// WidthWait is how long the jobs of one width waited for their first start, in seconds.
type WidthWait struct {
	Width string `json:"width"`
	Wait
	Mean float64 `json:"mean"`
}

// WaitSaved is negative where jobs now wait longer.
type WaitSaved struct {
	Width    string  `json:"width"`
	JobHours float64 `json:"jobHours"`
}

// FewestToCompare is how many jobs each period needs for an estimate.
const FewestToCompare = 20

const hour = float64(time.Hour / time.Second)

func newPeriod(sum *period) Period {
	p := Period{
		HoursSeen: sum.Seconds / hour, Outcomes: map[action.Outcome]int{},
		LostCoreHours: sum.LostCoreSeconds / hour, IdleCoreHours: sum.IdleCoreSeconds / hour,
	}
	for outcome, count := range sum.Outcomes {
		p.Outcomes[cmp.Or(outcome, UnderWay)] = count
		p.Moves += count
	}
	for width, name := range Widths {
		w := &sum.Waits[width]
		wait := Wait{Jobs: w.Jobs(), Median: w.Quantile(0.5), P95: w.Quantile(0.95)}
		p.Waits = append(p.Waits, WidthWait{name, wait, w.Seconds / float64(max(wait.Jobs, 1))})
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
