package page

import (
	"slices"

	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/status"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// division is where the cores are, and who has them. It is empty if the daemon keeps no record.
type division struct {
	Causes []cause        `json:"causes"`
	Groups []report.Group `json:"groups"`
	// These are over time. A group's has its due as the second line.
	CauseCharts []chart `json:"causeCharts"`
	GroupCharts []chart `json:"groupCharts"`
}

type cause struct {
	Cause  explain.Cause `json:"cause"`
	Cores  float64       `json:"cores"`
	Text   string        `json:"text"`
	IsLoss bool          `json:"isLoss"`
}

// mostPoints keeps what each cycle sends small.
const mostPoints = 240

func (s Source) division() division {
	d := division{[]cause{}, []report.Group{}, []chart{}, []chart{}}
	if s.Account == nil {
		return d
	}
	for _, use := range s.Account.Cores {
		d.Causes = append(d.Causes, cause{use.Cause, use.Amount, words.CauseInFull(&use), use.Cause.IsLoss()})
	}
	if s.Index.Accounts().Groups().AreConfigured() {
		d.Groups = report.NewGroups(s.Account.Groups)
	}
	if len(s.Divisions) < 2 {
		return d
	}
	var points []status.Division
	for some := range slices.Chunk(s.Divisions, len(s.Divisions)/mostPoints+1) {
		points = append(points, some[len(some)-1])
	}
	over := func(value func(*status.Division) float64) (values []float64) {
		for i := range points {
			values = append(values, value(&points[i]))
		}
		return values
	}
	times := over(func(p *status.Division) float64 { return float64(p.Time.Unix()) })
	for _, c := range explain.Causes {
		if cores := over(func(p *status.Division) float64 { return p.Causes[c] }); slices.Max(cores) > 0 {
			d.CauseCharts = append(d.CauseCharts, chart{string(c), times, []line{{Values: cores}}})
		}
	}
	for _, g := range d.Groups {
		used := over(func(p *status.Division) float64 { return p.Used[g.Name] })
		due := over(func(p *status.Division) float64 { return p.Due[g.Name] })
		if slices.Max(used)+slices.Max(due) > 0 && len(d.GroupCharts) < mostGroupCharts {
			d.GroupCharts = append(d.GroupCharts, chart{terminal.Plain(g.Name), times, []line{{Values: used}, {Values: due}}})
		}
	}
	return d
}
