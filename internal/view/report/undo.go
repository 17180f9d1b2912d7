package report

import (
	"condor-balancer/internal/advise/doctor"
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

func (r *Undo) text(p *page) {
	p.line("Called off ", words.Count(r.Moves, "move"), ", restored ", words.Count(r.Jobs, "job"),
		" and took the guards off ", words.Count(r.Nodes, "node"), ".")
	p.line("The balancer is paused; `condor-balancer resume` starts it again.")
	p.list("Could not be reached; what is on these expires by itself", r.Failures)
	(&Traces{r.Remaining}).text(p)
}

// Traces is the output of undo --check.
type Traces struct {
	Remaining []doctor.Trace `json:"remaining"`
}

func (r *Traces) text(p *page) {
	if len(r.Remaining) == 0 {
		p.line("Nothing of the balancer's is left in the pool.")
		return
	}
	p.heading("Still in the pool")
	for _, t := range r.Remaining {
		p.line("  - ", t.Text, ": ", words.Some(t.Where))
	}
}
