package admin

import (
	"condor-balancer/internal/advise/doctor"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Undo is the output of undo.
type Undo struct {
	Moves    int      `json:"moves"`
	Jobs     int      `json:"jobs"`
	Nodes    int      `json:"nodes"`
	Failures []string `json:"failures"`
	// Remaining is what a second look at the pool still found.
	Remaining []doctor.Trace `json:"remaining"`
}

// Print writes it as text.
func (r *Undo) Print(p *terminal.Page) {
	p.Line("Called off ", words.Count(r.Moves, "move"), ", restored ", words.Count(r.Jobs, "job"),
		" and took the guards off ", words.Count(r.Nodes, "node"), ".")
	p.Line("The balancer is paused; `condor-balancer resume` starts it again.")
	p.List("Could not be reached; what is on these expires by itself", r.Failures)
	(&Traces{r.Remaining}).Print(p)
}

// Traces is the output of undo --check.
type Traces struct {
	Remaining []doctor.Trace `json:"remaining"`
}

// Print writes it as text.
func (r *Traces) Print(p *terminal.Page) {
	if len(r.Remaining) == 0 {
		p.Line("Nothing of the balancer's is left in the pool.")
		return
	}
	p.Heading("Still in the pool")
	for _, t := range r.Remaining {
		p.Line("  - ", t.Text, ": ", words.Some(t.Where))
	}
}
