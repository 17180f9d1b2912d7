package advice

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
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
	// Headlines are what matters most in the Period. Previous is the one before it.
	Headlines []Headline `json:"headlines"`
	Period    usage.Span `json:"period"`
	Previous  usage.Span `json:"previous"`
	// Measured sets the time in which the balancer did not act beside that in which it did.
	Measured struct {
		Before usage.Period `json:"before"`
		After  usage.Period `json:"after"`
	} `json:"measured"`
	Estimated Estimates `json:"estimated"`
	Notes     []string  `json:"notes"`

	Timeline usage.Timeline `json:"-"`
	All      bool           `json:"-"`
}

// Estimates suppose that the jobs would have gone on waiting as they did before.
type Estimates struct {
	WaitSaved []usage.WaitSaved `json:"waitSaved"`
}

// NewGains words a comparison.
func NewGains(c usage.Comparison) *Gains {
	r := &Gains{
		Since: c.Period.Since, Until: c.Period.Until, Period: c.Period, Previous: c.Previous, Timeline: c.Timeline,
		Headlines: []Headline{}, Notes: []string{},
	}
	for i := range c.Headlines {
		r.Headlines = append(r.Headlines, newHeadline(&c.Headlines[i], &c.Period))
	}
	if c.ByTheDay {
		r.Notes = append(
			r.Notes,
			"Beyond "+words.Span(usage.ByTheHour)+" ago, the figures of groups and users go by whole days in UTC.",
		)
	}
	r.Estimated = Estimates{terminal.NonNil(c.WaitSaved)}
	r.Measured.Before = c.Before
	r.Measured.After = c.After
	if c.ActingSince.IsZero() {
		r.Notes = append(r.Notes, "The balancer has not acted.")
		return r
	}
	r.ActingSince = new(c.ActingSince.UTC())
	if c.ActingSince.Before(r.Since) && c.Before.HoursSeen == 0 {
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

const unseen = "-"

func percent(share *float64) string {
	if share == nil {
		return unseen
	}
	return fmt.Sprintf("%.0f%%", 100**share)
}

// poolRows gives the starts by the hour if the periods differ in length.
func poolRows(before, after *usage.Period, byTheHour bool) (rows [][]string) {
	add := func(name string, figure func(*usage.Period) string) {
		rows = append(rows, []string{name, figure(before), figure(after)})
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
		if byTheHour {
			add("Starts an hour, "+name, func(p *usage.Period) string { return share(p.StartsAnHour(width), 1) })
		} else {
			add("Jobs started, "+name, func(p *usage.Period) string { return strconv.Itoa(p.Waits[width].Jobs) })
		}
		add("  still waiting", func(p *usage.Period) string { return strconv.Itoa(p.Waits[width].Waiting) })
		add(
			"  half waited at most",
			func(p *usage.Period) string { return waitText(p.Waits[width].Waited, p.Waits[width].Median) },
		)
		add(
			"  95% waited at most",
			func(p *usage.Period) string { return waitText(p.Waits[width].Waited, p.Waits[width].P95) },
		)
	}
	add("Violations, on average", func(p *usage.Period) string { return share(p.Violations, 1) })
	add("Time with a violation, %", func(p *usage.Period) string { return share(p.InViolation, 100) })
	add("Moves", func(p *usage.Period) string { return strconv.Itoa(p.Moves) })
	outcomes := slices.AppendSeq(slices.Collect(maps.Keys(before.Outcomes)), maps.Keys(after.Outcomes))
	slices.Sort(outcomes)
	for _, outcome := range slices.Compact(outcomes) {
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

// waitText says so where the jobs that still wait may make a wait longer yet.
func waitText(w usage.Waited, seconds float64) string {
	switch text := span(seconds); {
	case w.Jobs+w.Waiting == 0:
		return unseen
	case w.Waiting > 0:
		return text + " so far"
	default:
		return text
	}
}

// Conclusion sets what acting has cost beside what has changed since. It is empty if the balancer has not acted.
func (r *Gains) Conclusion() string {
	before, after := &r.Measured.Before, &r.Measured.After
	if after.Use == nil {
		return ""
	}
	cost := fmt.Sprintf("In %s of acting, %s lost %s, and %s stood idle to make room.", span(3600*after.HoursSeen),
		words.Count(after.Moves, "move"), words.Work(3600*after.LostCoreHours), words.Work(3600*after.IdleCoreHours))
	if before.Use == nil {
		return cost + " The period has no time without the balancer to set that beside."
	}
	changes := []string{fmt.Sprintf("Use went from %s to %s.", percent(before.Use), percent(after.Use))}
	for width, name := range usage.Widths {
		if was, is := before.Waits[width].Waited, after.Waits[width].Waited; min(
			was.Jobs+was.Waiting,
			is.Jobs+is.Waiting,
		) > 0 {
			changes = append(changes, fmt.Sprintf("Starts of %s went from %.1f to %.1f an hour.",
				name, *before.StartsAnHour(width), *after.StartsAnHour(width)))
		}
	}
	return cost + " " + strings.Join(changes, " ")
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
	if conclusion := r.Conclusion(); conclusion != "" {
		p.Line(conclusion)
	}
	if len(r.Headlines) > 0 {
		p.Heading("What matters most")
	}
	for i, h := range r.Headlines {
		p.Line("  ", strconv.Itoa(i+1), ". ", h.Text)
	}
	for _, table := range r.Tables() {
		p.Heading(table.Title)
		p.Row(strings.Split(strings.ToUpper(strings.Join(table.Columns, "\n")), "\n")...)
		terminal.Rows(p, r.All, table.Rows, func(_ int, row []string) { p.Row(row...) })
	}
	if r.ActingSince != nil {
		p.List("Estimated", r.Guesses())
	}
	p.List("Notes", r.Notes)
}
