package advice

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/sim/outcome"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Simulation is the output of simulate.
type Simulation struct {
	Workload string  `json:"workload"`
	Nodes    int     `json:"nodes"`
	Cores    float64 `json:"cores"`
	Jobs     int     `json:"jobs"` // with the first seed
	Hours    float64 `json:"hours"`
	Seeds    int     `json:"seeds"`
	// Verdict says which policy did best. It is empty if there is only one.
	Verdict  string           `json:"verdict"`
	Widths   []string         `json:"widths"`
	Figures  []Figure         `json:"figures"`
	Policies []outcome.Result `json:"policies"`
	Notes    []string         `json:"notes"`
	// Forecasts is how well the run times of a trace could be told in advance.
	Forecasts *forecast.Accuracy `json:"forecasts,omitempty"`
}

// Figure is one measure of every policy.
type Figure struct {
	Name   string   `json:"name"`
	Values []Spread `json:"values"` // by policy
}

// Spread is a figure over the seeds.
type Spread struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
	Text      string  `json:"-"`
}

// Summarize works the figures out from the policies' outcomes.
func (r *Simulation) Summarize() {
	r.Widths = usage.Widths[:]
	r.Notes = terminal.NonNil(r.Notes)
	add := func(name string, decimals int, figure func(*outcome.Outcome) float64) {
		f := Figure{Name: name}
		for i := range r.Policies {
			var s Spread
			s.Mean, s.Deviation = r.Policies[i].Mean(figure)
			s.Text = fmt.Sprintf("%.*f", decimals, s.Mean)
			if r.Seeds > 1 {
				s.Text += fmt.Sprintf(" ±%.*f", decimals, s.Deviation)
			}
			f.Values = append(f.Values, s)
		}
		r.Figures = append(r.Figures, f)
	}
	minutes := time.Minute.Seconds()
	add("Use of cores, %", 1, func(o *outcome.Outcome) float64 { return 100 * o.Use })
	add("Jobs started", 0, func(o *outcome.Outcome) float64 { return float64(o.Started()) })
	add("Jobs finished an hour", 1, func(o *outcome.Outcome) float64 { return float64(o.Finished) / r.Hours })
	for i, width := range usage.Widths {
		add("Median wait, "+width+", min", 0, func(o *outcome.Outcome) float64 { return o.Waits[i].Median / minutes })
		r.qualifyWait(0.5, i)
		add("95th-percentile wait, "+width+", min", 0, func(o *outcome.Outcome) float64 { return o.Waits[i].P95 / minutes })
		r.qualifyWait(0.95, i)
		add("Never started, "+width, 0, func(o *outcome.Outcome) float64 { return float64(o.NeverStarted[i]) })
	}
	add(
		"95th-percentile wait, all wide jobs, min",
		0,
		func(o *outcome.Outcome) float64 { return o.WideWait.P95 / minutes },
	)
	r.qualifyWait(0.95, 1, 2)
	r.Verdict = r.verdict()
	add("Empty nodes", 1, func(o *outcome.Outcome) float64 { return o.EmptyNodes })
	add("Stranded GPUs", 1, func(o *outcome.Outcome) float64 { return o.StrandedGPUs })
	add("Time in violation, %", 0, func(o *outcome.Outcome) float64 { return 100 * o.InViolation })
	add("Evictions", 0, func(o *outcome.Outcome) float64 { return float64(o.Evictions) })
	add("Core-hours lost", 0, func(o *outcome.Outcome) float64 { return o.LostCoreHours })
	add("Core-hours idle to make room", 0, func(o *outcome.Outcome) float64 { return o.IdleCoreHours })
	add("Total cost: core-hours lost or idle", 0, func(o *outcome.Outcome) float64 {
		return o.LostCoreHours + o.IdleCoreHours
	})
	if slices.ContainsFunc(r.Policies, func(p outcome.Result) bool { return p.Outcomes[0].Failed > 0 }) {
		add("Jobs failed on a black hole", 0, func(o *outcome.Outcome) float64 { return float64(o.Failed) })
	}
	for _, name := range groupsWithDues(r.Policies) {
		add("Group "+name+" got, % of its due", 0, func(o *outcome.Outcome) float64 { return 100 * o.ShareOfDue(name) })
	}
	for _, policy := range r.Policies {
		if policy.Detail != "" {
			r.Notes = append(r.Notes, policy.Name+": "+policy.Detail)
		}
	}
	if f := r.Forecasts; f != nil {
		r.Notes = append(r.Notes, fmt.Sprintf(
			"at its start, the median job's forecast was off by a factor of %.1f; %.0f%% of the jobs ended between its 10th "+
				"and 90th percentiles, and %.0f%% later", f.Factor, 100*f.InRange, 100*f.Late))
	}
	if unrunnable := r.Policies[0].Outcomes[0].Unrunnable; unrunnable > 0 {
		r.Notes = append(r.Notes, words.Count(unrunnable, "job")+" could run on no node, and are in no wait")
	}
}

// qualifyWait marks the last figure, a quantile of some widths' waits, where there is no such job, or where so many
// never started that it would have grown.
func (r *Simulation) qualifyWait(quantile float64, widths ...int) {
	for i := range r.Policies {
		var jobs, never int
		for _, o := range r.Policies[i].Outcomes {
			for _, width := range widths {
				jobs += o.Waits[width].Jobs
				never += o.NeverStarted[width]
			}
		}
		if value := &r.Figures[len(r.Figures)-1].Values[i]; jobs == 0 {
			value.Text = unseen
		} else if float64(never) > (1-quantile)*float64(jobs) {
			value.Text = "over " + value.Text
		}
	}
}

// best names the policies that come within a hundredth of the lowest figure, or returns "" if all do.
func (r *Simulation) best(figure func(*outcome.Outcome) float64) string {
	means := make([]float64, len(r.Policies))
	for i := range r.Policies {
		means[i], _ = r.Policies[i].Mean(figure)
	}
	var names []string
	for i, mean := range means {
		if lowest := slices.Min(means); mean-lowest <= math.Abs(lowest)/100 {
			names = append(names, r.Policies[i].Name)
		}
	}
	if len(names) == len(means) {
		return ""
	}
	return strings.Join(names, ", ")
}

func (r *Simulation) verdict() string {
	if len(r.Policies) < 2 {
		return ""
	}
	var sentences []string
	judge := func(title string, figure func(*outcome.Outcome) float64) {
		sentences = append(sentences, title+": "+cmp.Or(r.best(figure), "all alike")+".")
	}
	judge("Shortest wait for wide jobs", func(o *outcome.Outcome) float64 { return o.WideWait.P95 })
	judge("For narrow ones", func(o *outcome.Outcome) float64 { return o.Waits[0].P95 })
	judge("Most work done", func(o *outcome.Outcome) float64 { return -o.Use })
	return strings.Join(sentences, " ")
}

// Title says what was simulated.
func (r *Simulation) Title() string {
	return fmt.Sprintf(
		"%s: %s on %s with %s cores, for %s hours, %s",
		r.Workload,
		words.Count(r.Jobs, "job"),
		words.Count(r.Nodes, "node"),
		words.Number(r.Cores),
		words.Number(r.Hours),
		words.Count(r.Seeds, "seed"),
	)
}

// Print writes it as text.
func (r *Simulation) Print(p *terminal.Page) {
	p.Line(r.Title())
	p.Line()
	names := []string{""}
	for _, policy := range r.Policies {
		names = append(names, policy.Name)
	}
	p.Row(names...)
	for _, f := range r.Figures {
		cells := []string{f.Name}
		for _, v := range f.Values {
			cells = append(cells, v.Text)
		}
		p.Row(cells...)
	}
	if r.Verdict != "" {
		p.Heading(r.Verdict)
	}
	p.List("Notes", r.Notes)
}

// groupsWithDues has none for a pool without groups.
func groupsWithDues(policies []outcome.Result) (names []string) {
	groups := policies[0].Outcomes[0].Groups
	for _, g := range groups {
		if g.Due > 0 && len(groups) > 1 {
			names = append(names, g.Name)
		}
	}
	return names
}
