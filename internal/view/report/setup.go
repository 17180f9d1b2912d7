package report

import (
	"strings"

	"condor-balancer/internal/htcondor/setup"
)

// Setup is the output of setup.
type Setup struct {
	*setup.Plan
	Applied bool `json:"applied"`
}

func (r Setup) text(p *page) {
	var roles []string
	for _, role := range r.Roles {
		roles = append(roles, string(role))
	}
	p.line("This host is: ", strings.Join(roles, ", "))
	if len(r.Steps) == 0 {
		p.line("There is nothing to do.")
	}
	for _, step := range r.Steps {
		switch {
		case step.Done:
			p.line("Done: ", step.Does)
		case r.Applied:
			p.line("Not done: ", step.Does)
		default:
			p.line("To do: ", step.Does)
			for line := range strings.Lines(step.Text) {
				p.line(strings.TrimRight("    "+line, " \n"))
			}
		}
	}
	p.list("Notes", r.Notes)
	if !r.Applied && len(r.Steps) > 0 {
		p.line("Nothing was changed. Add --apply to do this.")
	}
}
