package admin

import (
	"strings"

	"condor-balancer/internal/htcondor/setup"
	"condor-balancer/internal/view/terminal"
)

// Setup is the output of setup.
type Setup struct {
	*setup.Plan
	Applied bool `json:"applied"`
}

// Print writes it as text.
func (r Setup) Print(p *terminal.Page) {
	var roles []string
	for _, role := range r.Roles {
		roles = append(roles, string(role))
	}
	p.Line("This host is: ", strings.Join(roles, ", "))
	if len(r.Steps) == 0 {
		p.Line("There is nothing to do.")
	}
	for _, step := range r.Steps {
		switch {
		case step.Done:
			p.Line("Done: ", step.Does)
		case r.Applied:
			p.Line("Not done: ", step.Does)
		default:
			p.Line("To do: ", step.Does)
			for line := range strings.Lines(step.Text) {
				p.Line(strings.TrimRight("    "+line, " \n"))
			}
		}
	}
	p.List("Notes", r.Notes)
	if !r.Applied && len(r.Steps) > 0 {
		p.Line("Nothing was changed. Add --apply to do this.")
	}
}
