package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/maintain"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Drain is the output of drain.
type Drain struct {
	ID        string       `json:"id"`
	Applied   bool         `json:"applied"`
	Nodes     []string     `json:"nodes"`
	By        time.Time    `json:"by"`
	Until     time.Time    `json:"until"`
	Finishing []DrainedJob `json:"finishing"`
	Moves     []DrainedJob `json:"moves"`
	AtRisk    []DrainedJob `json:"atRisk"`
	Warnings  []string     `json:"warnings"`

	All bool `json:"-"`
}

// DrainedJob is a job on a node that is being drained.
type DrainedJob struct {
	Job         string    `json:"job"`
	Owner       string    `json:"owner"`
	Node        string    `json:"node"`
	ExpectedEnd time.Time `json:"expectedEnd,omitzero"`
	// LostCoreSeconds is what a restart would lose now.
	LostCoreSeconds float64 `json:"lostCoreSeconds"`
	// MoveBy is the latest that it is moved, and To is set if that is now.
	MoveBy time.Time   `json:"moveBy,omitzero"`
	To     string      `json:"to,omitempty"`
	Reason string      `json:"reason,omitempty"`
	Code   reason.Code `json:"code,omitempty"`
}

// NewDrain reports a drain's progress, with its times in a zone.
func NewDrain(p *maintain.Progress, refused []gate.Refusal, zone *time.Location) *Drain {
	jobs := func(jobs []maintain.Job) []DrainedJob {
		all := make([]DrainedJob, len(jobs))
		for i, j := range jobs {
			all[i] = DrainedJob{
				Job: j.ID, Owner: j.Owner, Node: j.Machine, ExpectedEnd: j.End.In(zone), LostCoreSeconds: j.LostCoreSeconds,
				MoveBy: j.MoveAt.In(zone), To: j.To, Reason: words.State(j.Stays), Code: j.Stays.Code,
			}
		}
		return all
	}
	r := &Drain{
		ID: p.ID, Nodes: p.Nodes, By: p.By.In(zone), Until: p.Until.In(zone),
		Finishing: jobs(p.Finishing), Moves: jobs(p.Moves), AtRisk: jobs(p.AtRisk), Warnings: []string{},
	}
	slices.SortStableFunc(r.AtRisk, func(a, b DrainedJob) int { return cmp.Compare(a.Owner, b.Owner) })
	for _, open := range p.Open {
		r.Warn(open.Machine + " may go on taking any job, since it is " + words.State(open.Why))
	}
	for _, refusal := range refused {
		if refusal.Move.For.Group == p.ID {
			r.Warn("some moves would have to wait: " + words.Reason(refusal.Reason))
		}
	}
	return r
}

// Warn adds a warning, once.
func (r *Drain) Warn(warning string) {
	if !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

const shortTime = "Mon 01-02 15:04"

// Print writes it as text.
func (r *Drain) Print(p *terminal.Page) {
	p.Line("Drain ", r.ID, " of ", words.Count(len(r.Nodes), "node"), ": ", strings.Join(r.Nodes, ", "))
	p.Row("Empty by", words.Zoned(r.By))
	p.Row("Open again", words.Zoned(r.Until))
	p.Heading(words.Count(len(r.Finishing), "job"), " should end in time.")
	if len(r.Moves) > 0 {
		p.Heading("To be moved, if they have not ended (", strconv.Itoa(len(r.Moves)), ")")
		p.Row("JOB", "OWNER", "FROM", "WHEN", "WOULD LOSE NOW")
	}
	terminal.Rows(p, r.All, r.Moves, func(_ int, j DrainedJob) {
		when := "by " + j.MoveBy.Format(shortTime)
		if j.To != "" {
			when = "now, to " + j.To
		}
		p.Row(j.Job, j.Owner, j.Node, when, words.Work(j.LostCoreSeconds))
	})
	if len(r.AtRisk) > 0 {
		p.Heading(
			"At risk (",
			strconv.Itoa(len(r.AtRisk)),
			"): these may still be running, and the balancer never kills them",
		)
		p.Row("OWNER", "JOB", "NODE", "LIKELY END", "IT IS")
	}
	terminal.Rows(p, r.All, r.AtRisk, func(_ int, j DrainedJob) {
		p.Row(j.Owner, j.Job, j.Node, j.ExpectedEnd.Format(shortTime), j.Reason)
	})
	p.List("Warnings", r.Warnings)
	if !r.Applied {
		p.Heading("This is a preview. Add --apply to order it.")
	}
}

// Drains is the output of drain --list and --cancel.
type Drains struct {
	Drains    []*Drain `json:"drains"`
	Cancelled []string `json:"cancelled,omitempty"`
}

// Print writes it as text.
func (r *Drains) Print(p *terminal.Page) {
	for _, id := range r.Cancelled {
		p.Line("Drain ", id, " is cancelled. Its nodes open in the daemon's next cycle.")
	}
	if len(r.Drains)+len(r.Cancelled) == 0 {
		p.Line("No drain is in force.")
	}
	for i, d := range r.Drains {
		if i > 0 {
			p.Line()
		}
		d.Print(p)
	}
}
