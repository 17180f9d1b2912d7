package advice

import (
	"encoding/csv"
	"io"
	"regexp"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

var csvColumns = []string{
	"since", "until", "kind", "name", "core_hours", "gpu_hours", "due_hours", "of_due", "jobs_started", "jobs_waiting",
	"median_wait_seconds", "p95_wait_seconds", "core_efficiency", "memory_efficiency", "gpu_efficiency", "lost_core_hours",
}

// WriteCSV writes a line for each cause, group and user, of the period and then of the one before.
func (r *Gains) WriteCSV(w io.Writer) error {
	rows := [][]string{csvColumns}
	for _, s := range []*usage.Span{&r.Period, &r.Previous} {
		add := func(kind, name string, figures ...*float64) {
			row := make([]string, len(csvColumns))
			named := copy(row, []string{s.Since.Format(time.RFC3339), s.Until.Format(time.RFC3339), kind, asText(name)})
			for i, figure := range figures {
				if figure != nil {
					row[named+i] = words.Number(*figure)
				}
			}
			rows = append(rows, row)
		}
		for _, use := range s.CoreUse {
			add("cause", string(use.Cause), &use.Hours)
		}
		for _, use := range s.GPUUse {
			add("gpu-cause", string(use.Cause), nil, &use.Hours)
		}
		addParties := func(kind string, parties ...usage.Party) {
			for _, p := range parties {
				add(
					kind,
					p.Name,
					&p.CoreHours,
					&p.GPUHours,
					p.DueHours,
					p.OfDue,
					new(float64(p.Waits.Jobs)),
					new(float64(p.Waits.Waiting)),
					&p.Waits.Median,
					&p.Waits.P95,
					p.CoreEfficiency,
					p.MemoryEfficiency,
					p.GPUEfficiency,
					&p.LostCoreHours,
				)
			}
		}
		addParties("pool", s.All)
		addParties("group", s.Groups...)
		addParties("user", s.Users...)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// formulaStart finds what a spreadsheet would take for a formula, also where it splits cells at semicolons.
var formulaStart = regexp.MustCompile(`(^|;)(\s*[=+\-@])`)

func asText(name string) string { return formulaStart.ReplaceAllString(terminal.Plain(name), "$1'$2") }
