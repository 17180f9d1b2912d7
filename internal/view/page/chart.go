package page

import (
	"math"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/sim/outcome"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/terminal"
)

type measure struct {
	title string
	value func(usage.Point) float64
}

var measures = []measure{
	{"Cores in use, %", func(p usage.Point) float64 { return math.Round(1000*p.Use) / 10 }},
	{"Violations", func(p usage.Point) float64 { return float64(p.Violations) }},
	{"Idle jobs of 4 cores or more", func(p usage.Point) float64 { return float64(p.WideIdle) }},
	{"Empty nodes", func(p usage.Point) float64 { return float64(p.EmptyNodes) }},
}

type chart struct {
	Title string `json:"title"`
	// Times are Unix times for a pool, and hours since the start for a simulation.
	Times []float64 `json:"times"`
	Lines []line    `json:"lines"`
}

type line struct {
	Name   string    `json:"name"`
	Values []float64 `json:"values"`
}

func each(points []usage.Point, value func(usage.Point) float64) []float64 {
	values := make([]float64, len(points))
	for i, p := range points {
		values[i] = value(p)
	}
	return values
}

func poolCharts(points []usage.Point) []chart {
	charts := []chart{}
	if len(points) < 2 {
		return charts
	}
	times := each(points, func(p usage.Point) float64 { return math.Round(p.Hours * time.Hour.Seconds()) })
	for _, m := range measures {
		charts = append(charts, chart{m.title, times, []line{{m.title, each(points, m.value)}}})
	}
	return charts
}

// comparisonCharts shows the first seed.
func comparisonCharts(policies []outcome.Result) (charts []chart) {
	first := policies[0].Outcomes[0].Timeline
	times := each(first, func(p usage.Point) float64 { return p.Hours - first[0].Hours })
	for _, m := range measures {
		c := chart{Title: m.title, Times: times}
		for _, p := range policies {
			c.Lines = append(c.Lines, line{p.Name, each(p.Outcomes[0].Timeline, m.value)})
		}
		charts = append(charts, c)
	}
	return charts
}

type reportCharts struct {
	Causes []chart `json:"causes"`
	// Groups have what each got, and then any due.
	Groups []chart `json:"groups"`
}

// mostGroupCharts keeps a page short. The table has the rest.
const mostGroupCharts = 12

func chartOf(title string, t *usage.Timeline, lines ...[]float64) chart {
	c := chart{Title: terminal.Plain(title)}
	for _, start := range t.Starts {
		c.Times = append(c.Times, float64(start.Unix()))
	}
	for _, values := range lines {
		if values != nil {
			c.Lines = append(c.Lines, line{Values: values})
		}
	}
	return c
}

func causeCharts(r *advice.Gains) []chart {
	charts := []chart{}
	for _, use := range r.Period.CoreUse {
		charts = append(charts, chartOf(string(use.Cause), &r.Timeline, r.Timeline.Causes[use.Cause]))
	}
	return charts
}

func groupCharts(r *advice.Gains) []chart {
	charts := []chart{}
	for _, g := range r.Period.Groups[:min(len(r.Period.Groups), mostGroupCharts)] {
		charts = append(charts, chartOf(g.Name, &r.Timeline, r.Timeline.Groups[g.Name], r.Timeline.Dues[g.Name]))
	}
	return charts
}
