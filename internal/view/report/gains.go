package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/status"
	"condor-balancer/internal/view/words"
)

// Gains is the output of report.
type Gains struct {
	Since       time.Time  `json:"since"`
	Until       time.Time  `json:"until"`
	ActingSince *time.Time `json:"actingSince"`
	Measured    struct {
		Before Period `json:"before"`
		After  Period `json:"after"`
	} `json:"measured"`
	Estimated Estimates `json:"estimated"`
	Notes     []string  `json:"notes"`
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
	status.Wait
	Mean float64 `json:"mean"`
}

// Estimates suppose that the jobs would have gone on waiting as they did before.
type Estimates struct {
	WaitSaved []WaitSaved `json:"waitSaved"`
}

// WaitSaved is negative where jobs now wait longer.
type WaitSaved struct {
	Width    string  `json:"width"`
	JobHours float64 `json:"jobHours"`
}

// fewestToCompare is how many jobs each period needs for an estimate.
const fewestToCompare = 20

const hour = float64(time.Hour / time.Second)

// NewGains compares the periods of a record, from some time until now.
func NewGains(record *usage.Record, moves []action.Record, since, now time.Time) *Gains {
	before, after := record.Compare(since, moves)
	r := &Gains{Since: since.UTC(), Until: now.UTC(), Notes: []string{}, Estimated: Estimates{[]WaitSaved{}}}
	r.Measured.Before = newPeriod(&before)
	r.Measured.After = newPeriod(&after)
	for width, was := range r.Measured.Before.Waits {
		if is := r.Measured.After.Waits[width]; min(was.Jobs, is.Jobs) >= fewestToCompare {
			r.Estimated.WaitSaved = append(r.Estimated.WaitSaved, WaitSaved{
				was.Width,
				(was.Mean - is.Mean) * float64(is.Jobs) / hour,
			})
		}
	}
	if record.ActingSince.IsZero() {
		r.Notes = append(r.Notes, "The balancer has not acted, so there is nothing to compare with yet.")
		return r
	}
	r.ActingSince = new(record.ActingSince.UTC())
	if record.ActingSince.Before(since) {
		r.Notes = append(r.Notes, "The balancer began to act before this period. Give a longer --since to compare.")
	}
	return r
}

func newPeriod(sum *usage.Period) Period {
	p := Period{
		HoursSeen: sum.Seconds / hour, Outcomes: map[action.Outcome]int{},
		LostCoreHours: sum.LostCoreSeconds / hour, IdleCoreHours: sum.IdleCoreSeconds / hour,
	}
	for outcome, count := range sum.Outcomes {
		p.Outcomes[cmp.Or(outcome, underWay)] = count
		p.Moves += count
	}
	for width, name := range status.Widths {
		w := &sum.Waits[width]
		wait := status.Wait{Jobs: w.Jobs(), Median: w.Quantile(0.5), P95: w.Quantile(0.95)}
		p.Waits = append(p.Waits, WidthWait{name, wait, w.Seconds / float64(max(wait.Jobs, 1))})
	}
	if sum.Seconds > 0 {
		p.Use = new(sum.UsedCoreSeconds / max(sum.CoreSeconds, 1))
		p.Violations = new(sum.ViolationSeconds / sum.Seconds)
		p.InViolation = new(sum.BrokenSeconds / sum.Seconds)
	}
	return p
}

const underWay action.Outcome = "under-way"

// Title says what the report covers.
func (r *Gains) Title() string {
	title := "From " + words.Moment(r.Since) + " to " + words.Moment(r.Until)
	if r.ActingSince != nil {
		title += "; acting since " + words.Moment(*r.ActingSince)
	}
	return title
}

// Row is one measured figure, in words.
type Row struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

const unseen = "-"

// Rows words the measured figures.
func (r *Gains) Rows() (rows []Row) {
	add := func(name string, figure func(*Period) string) {
		rows = append(rows, Row{name, figure(&r.Measured.Before), figure(&r.Measured.After)})
	}
	share := func(f *float64, scale float64) string {
		if f == nil {
			return unseen
		}
		return fmt.Sprintf("%.1f", scale**f)
	}
	add("Hours watched", func(p *Period) string { return fmt.Sprintf("%.1f", p.HoursSeen) })
	add("Use of cores, %", func(p *Period) string { return share(p.Use, 100) })
	for width, name := range status.Widths {
		wait := func(p *Period, seconds float64) string {
			if p.Waits[width].Jobs == 0 {
				return unseen
			}
			return words.Span(time.Duration(seconds) * time.Second)
		}
		add("Jobs started, "+name, func(p *Period) string { return strconv.Itoa(p.Waits[width].Jobs) })
		add("  half waited at most", func(p *Period) string { return wait(p, p.Waits[width].Median) })
		add("  95% waited at most", func(p *Period) string { return wait(p, p.Waits[width].P95) })
	}
	add("Violations, on average", func(p *Period) string { return share(p.Violations, 1) })
	add("Time with a violation, %", func(p *Period) string { return share(p.InViolation, 100) })
	add("Moves", func(p *Period) string { return strconv.Itoa(p.Moves) })
	for _, outcome := range slices.Sorted(maps.Keys(r.Measured.After.Outcomes)) {
		name := words.Outcome(outcome)
		if outcome == underWay {
			name = words.Outcome("")
		}
		add("  "+name, func(p *Period) string { return strconv.Itoa(p.Outcomes[outcome]) })
	}
	add("Core-hours lost to moves", func(p *Period) string { return fmt.Sprintf("%.1f", p.LostCoreHours) })
	add("Core-hours idle to make room", func(p *Period) string { return fmt.Sprintf("%.1f", p.IdleCoreHours) })
	return rows
}

// Guesses words the estimates.
func (r *Gains) Guesses() (sentences []string) {
	for _, saved := range r.Estimated.WaitSaved {
		direction := "less"
		if saved.JobHours < 0 {
			direction = "more"
		}
		sentences = append(
			sentences,
			fmt.Sprintf("Jobs of %s waited %.0f hours %s in all than they would have at the earlier rate.",
				saved.Width, math.Abs(saved.JobHours), direction),
		)
	}
	if len(sentences) == 0 {
		return []string{fmt.Sprintf("None: no width has %d jobs in both periods.", fewestToCompare)}
	}
	return append(
		sentences,
		"The work that users submitted changed too, and these figures cannot tell that from our doing.",
	)
}

func (r *Gains) text(p *page) {
	p.line(r.Title())
	p.heading("Measured")
	p.row("", "BEFORE ACTING", "SINCE")
	for _, row := range r.Rows() {
		p.row(row.Name, row.Before, row.After)
	}
	p.list("Estimated", r.Guesses())
	p.list("Notes", r.Notes)
}
