package advice

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Gains is the output of report.
type Gains struct {
	Since       time.Time  `json:"since"`
	Until       time.Time  `json:"until"`
	ActingSince *time.Time `json:"actingSince"`
	Measured    struct {
		Before usage.Period `json:"before"`
		After  usage.Period `json:"after"`
	} `json:"measured"`
	Estimated Estimates `json:"estimated"`
	Notes     []string  `json:"notes"`
}

// Estimates suppose that the jobs would have gone on waiting as they did before.
type Estimates struct {
	WaitSaved []usage.WaitSaved `json:"waitSaved"`
}

// NewGains words a comparison.
func NewGains(c usage.Comparison) *Gains {
	r := &Gains{Since: c.Since.UTC(), Until: c.Until.UTC(), Notes: []string{}}
	r.Estimated = Estimates{terminal.NonNil(c.WaitSaved)}
	r.Measured.Before = c.Before
	r.Measured.After = c.After
	if c.ActingSince.IsZero() {
		r.Notes = append(r.Notes, "The balancer has not acted, so there is nothing to compare with yet.")
		return r
	}
	r.ActingSince = new(c.ActingSince.UTC())
	if c.ActingSince.Before(c.Since) {
		r.Notes = append(r.Notes, "The balancer began to act before this period. Give a longer --since to compare.")
	}
	return r
}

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
	add := func(name string, figure func(*usage.Period) string) {
		rows = append(rows, Row{name, figure(&r.Measured.Before), figure(&r.Measured.After)})
	}
	share := func(f *float64, scale float64) string {
		if f == nil {
			return unseen
		}
		return fmt.Sprintf("%.1f", scale**f)
	}
	add("Hours watched", func(p *usage.Period) string { return fmt.Sprintf("%.1f", p.HoursSeen) })
	add("Use of cores, %", func(p *usage.Period) string { return share(p.Use, 100) })
	for width, name := range usage.Widths {
		wait := func(p *usage.Period, seconds float64) string {
			if p.Waits[width].Jobs == 0 {
				return unseen
			}
			return words.Span(time.Duration(seconds) * time.Second)
		}
		add("Jobs started, "+name, func(p *usage.Period) string { return strconv.Itoa(p.Waits[width].Jobs) })
		add("  half waited at most", func(p *usage.Period) string { return wait(p, p.Waits[width].Median) })
		add("  95% waited at most", func(p *usage.Period) string { return wait(p, p.Waits[width].P95) })
	}
	add("Violations, on average", func(p *usage.Period) string { return share(p.Violations, 1) })
	add("Time with a violation, %", func(p *usage.Period) string { return share(p.InViolation, 100) })
	add("Moves", func(p *usage.Period) string { return strconv.Itoa(p.Moves) })
	for _, outcome := range slices.Sorted(maps.Keys(r.Measured.After.Outcomes)) {
		name := words.Outcome(outcome)
		if outcome == usage.UnderWay {
			name = words.Outcome("")
		}
		add("  "+name, func(p *usage.Period) string { return strconv.Itoa(p.Outcomes[outcome]) })
	}
	add("Core-hours lost to moves", func(p *usage.Period) string { return fmt.Sprintf("%.1f", p.LostCoreHours) })
	add("Core-hours idle to make room", func(p *usage.Period) string { return fmt.Sprintf("%.1f", p.IdleCoreHours) })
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
		return []string{fmt.Sprintf("None: no width has %d jobs in both periods.", usage.FewestToCompare)}
	}
	return append(
		sentences,
		"The work that users submitted changed too, and these figures cannot tell that from our doing.",
	)
}

// Print writes it as text.
func (r *Gains) Print(p *terminal.Page) {
	p.Line(r.Title())
	p.Heading("Measured")
	p.Row("", "BEFORE ACTING", "SINCE")
	for _, row := range r.Rows() {
		p.Row(row.Name, row.Before, row.After)
	}
	p.List("Estimated", r.Guesses())
	p.List("Notes", r.Notes)
}
