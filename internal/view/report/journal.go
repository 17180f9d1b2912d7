package report

import (
	"fmt"
	"strconv"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Entry is a move that was begun.
type Entry struct {
	Number uint64 `json:"number"`
	Job    string `json:"job"`
	Owner  string `json:"owner"`
	From   string `json:"from"`
	To     string `json:"to"`
	action.Pair
	Reason          string         `json:"reason"`
	Code            reason.Code    `json:"code"`
	LostCoreSeconds float64        `json:"lostCoreSeconds"` // 0 unless it was vacated
	Stage           action.Stage   `json:"stage"`
	Outcome         action.Outcome `json:"outcome"`
	Detail          string         `json:"detail"`
	Tool            string         `json:"tool"`
	Began           time.Time      `json:"began"`
	Ended           time.Time      `json:"ended,omitzero"`
}

func entries(records []action.Record) []Entry {
	all := make([]Entry, len(records))
	for i := range records {
		r := &records[i]
		all[i] = Entry{
			Number: r.Number, Job: r.Job.ID, Owner: r.Owner, From: r.From.Machine, To: r.To.Machine, Pair: r.For,
			Reason: words.Motive(r.Motive), Code: r.Motive.Code,
			Stage: r.Stage, Outcome: r.Outcome, Detail: r.Detail, Tool: r.Tool, Began: r.Began.UTC(), Ended: r.Ended.UTC(),
		}
		if !r.Vacated.IsZero() {
			all[i].LostCoreSeconds = r.LostCoreSeconds
		}
	}
	return all
}

func printEntries(p *terminal.Page, all []Entry) {
	p.Row("#", "BEGAN", "JOB", "FROM", "TO", "RULE", "LOST", "OUTCOME")
	for i := range all {
		e := &all[i]
		outcome := words.Outcome(e.Outcome)
		if e.Detail != "" {
			outcome += ": " + e.Detail
		}
		p.Row(
			strconv.FormatUint(e.Number, 10),
			words.Moment(e.Began),
			e.Job,
			e.From,
			e.To,
			e.Rule,
			words.Work(e.LostCoreSeconds),
			outcome,
		)
	}
}

// History is the output of history.
type History struct {
	Moves        []Entry        `json:"moves"`
	Events       []action.Event `json:"events"`
	Reservations []Reservation  `json:"reservations"`
	KeptRoom     []KeptRoom     `json:"keptRoom"`
	ClosedNodes  []ClosedNode   `json:"closedNodes"`
	Fences       []Fence        `json:"fences"`
	Paused       bool           `json:"paused"`
	// Stopped is why no move would be made now.
	Stopped     string      `json:"stopped"`
	StoppedCode reason.Code `json:"stoppedCode"`
}

// Fence is a group that is being kept out of an item.
type Fence struct {
	action.Pair
	Until time.Time `json:"until"`
}

// NewHistory reports some of a journal's moves, and its controls.
func NewHistory(
	records []action.Record,
	events []action.Event,
	controls action.Controls,
	stopped reason.Reason,
) *History {
	r := &History{
		Moves:        entries(records),
		Events:       terminal.NonNil(events),
		Reservations: reservations(controls.Reservations),
		KeptRoom:     keptRoom(controls.Kept),
		ClosedNodes:  closedNodes(controls.Closures),
		Fences:       []Fence{},
		Paused:       controls.Paused,
		Stopped:      words.Reason(stopped),
		StoppedCode:  stopped.Code,
	}
	for _, f := range controls.Fences {
		r.Fences = append(r.Fences, Fence{f.Pair, f.Until.UTC()})
	}
	return r
}

// Print writes it as text.
func (r *History) Print(p *terminal.Page) {
	p.Line(words.Count(len(r.Moves), "move"))
	if len(r.Moves) > 0 {
		printEntries(p, r.Moves)
	}
	if len(r.Events) > 0 {
		p.Heading(words.Count(len(r.Events), "other action"))
	}
	for _, e := range r.Events {
		p.Row(words.Moment(e.Time), words.EventKind(e.Kind), e.Subject, e.Detail)
	}
	printReservations(p, r.Reservations, true)
	printKeptRoom(p, r.KeptRoom, true)
	printClosedNodes(p, r.ClosedNodes, true)
	var fences []string
	for _, f := range r.Fences {
		fences = append(
			fences,
			fmt.Sprintf("%s: %s is kept out of %s until %s", f.Rule, f.Group, f.Item, words.Moment(f.Until)),
		)
	}
	p.List("Fences", fences)
	if r.Stopped != "" {
		p.Heading("No move would be made now: ", r.Stopped)
	}
}

// Run is the output of run --once.
type Run struct {
	*Plan
	Actions []Entry `json:"actions"`
}

// NewRun reports a plan with the moves that were begun for it.
func NewRun(plan *Plan, records []action.Record) *Run { return &Run{plan, entries(records)} }

// Print writes it as text.
func (r *Run) Print(p *terminal.Page) {
	r.Plan.Print(p)
	if len(r.Actions) == 0 {
		p.Heading("No job was moved.")
		return
	}
	p.Heading("What happened")
	printEntries(p, r.Actions)
}

// Switched is the output of pause and resume.
type Switched struct {
	Paused bool `json:"paused"`
}

// Print writes it as text.
func (r Switched) Print(p *terminal.Page) {
	if r.Paused {
		p.Line("Paused. No further job is vacated; those already vacated are still steered to their hosts.")
	} else {
		p.Line("Resumed.")
	}
}
