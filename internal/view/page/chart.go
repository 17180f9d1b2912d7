package page

import (
	"fmt"
	"math"
	"strings"

	"condor-balancer/internal/view/status"
)

type measure struct {
	title string
	value func(status.Point) float64
}

var measures = []measure{
	{"Cores in use, %", func(p status.Point) float64 { return 100 * p.Use }},
	{"Violations", func(p status.Point) float64 { return float64(p.Violations) }},
	{"Idle wide jobs", func(p status.Point) float64 { return float64(p.WideIdle) }},
	{"Empty nodes", func(p status.Point) float64 { return float64(p.EmptyNodes) }},
}

type line struct {
	Name, Points string
	hours, y     []float64
}

func (m measure) line(name string, points []status.Point) line {
	l := line{Name: name}
	for _, p := range points {
		l.hours = append(l.hours, p.Hours-points[0].Hours)
		l.y = append(l.y, m.value(p))
	}
	return l
}

// chart is drawn on a grid of 100 by 100, which the page stretches.
type chart struct {
	Title, Span string
	Top         float64
	Lines       []line
}

func newChart(title string, lines []line) chart {
	c := chart{Title: title, Top: 1, Lines: lines}
	hours := 1e-9
	for _, l := range lines {
		for i := range l.y {
			c.Top = max(c.Top, l.y[i])
			hours = max(hours, l.hours[i])
		}
	}
	step := math.Pow(10, math.Floor(math.Log10(c.Top)))
	c.Top = math.Ceil(c.Top/step) * step
	c.Span = fmt.Sprintf("%.0f h", hours)
	if hours < 3 {
		c.Span = fmt.Sprintf("%.0f min", 60*hours)
	}
	for i, l := range lines {
		var points strings.Builder
		for k := range l.y {
			fmt.Fprintf(&points, "%.1f,%.1f ", 100*l.hours[k]/hours, 99-98*l.y[k]/c.Top)
		}
		lines[i].Points = points.String()
	}
	return c
}
