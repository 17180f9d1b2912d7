package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Capacity is the part of a plan that is about admission, quotas and wide jobs.
type Capacity struct {
	Admitted     []Admitted    `json:"admitted"`
	Waiting      []Waiting     `json:"waiting"`
	Backlog      *Backlog      `json:"backlog,omitempty"`
	Quotas       []Quota       `json:"quotas"`
	Reservations []Reservation `json:"reservations"`
	ClosedNodes  []ClosedNode  `json:"closedNodes"`
	Notes        []string      `json:"notes"`
	NoteCodes    []reason.Code `json:"noteCodes"`
}

// Quota is how one accounting group fares.
type Quota struct {
	Group string `json:"group"`
	// Minimum is as configured, and Effective what is left of it in a pool that cannot meet them all.
	Minimum   pool.Resources `json:"minimum"`
	Effective pool.Resources `json:"effective"`
	Used      pool.Resources `json:"used"`
	Demand    pool.Resources `json:"demand"`
	Reserved  pool.Resources `json:"reserved"`
	Nodes     int            `json:"nodes"`
	Note      string         `json:"note,omitempty"`
	NoteCode  reason.Code    `json:"noteCode,omitempty"`
}

// Admitted is an idle job that is in matchmaking after this cycle.
type Admitted struct {
	Job string `json:"job"`
	New bool   `json:"new"`
}

// Waiting is an idle job that is not.
type Waiting struct {
	Job    string      `json:"job"`
	Reason string      `json:"reason"`
	Code   reason.Code `json:"code"`
}

// Backlog is the sum that admission keeps: used and admitted stay within the limit.
type Backlog struct {
	Limit    pool.Resources `json:"limit"`
	Used     pool.Resources `json:"used"`
	Admitted pool.Resources `json:"admitted"`
}

// Reservation is part of a node that is kept for someone.
type Reservation struct {
	Machine string         `json:"machine"`
	Purpose action.Purpose `json:"purpose"`
	For     string         `json:"for"`
	Job     string         `json:"job,omitempty"`
	Profile string         `json:"profile,omitempty"`
	Size    pool.Resources `json:"size"`
	Unused  pool.Resources `json:"unused"`
	Idle    pool.Resources `json:"idle"`
	Reason  string         `json:"reason"`
	Code    reason.Code    `json:"code"`
	// FreeAt is when the room should be free, if jobs must end first, and Backfill who may use it until then.
	FreeAt   time.Time      `json:"freeAt,omitzero"`
	Backfill []steer.Filler `json:"backfill"`
}

// ClosedNode takes no new jobs, or only those that should end before a drain's deadline.
type ClosedNode struct {
	Machine string         `json:"machine"`
	Purpose action.Purpose `json:"purpose"`
	Until   time.Time      `json:"until"`
	Reason  string         `json:"reason"`
}

func closedNodes(closures []action.Closure) []ClosedNode {
	all := make([]ClosedNode, len(closures))
	for i, c := range closures {
		all[i] = ClosedNode{c.Machine, c.Purpose, c.Until.UTC(), words.Closure(c)}
	}
	return all
}

func printClosedNodes(p *terminal.Page, closed []ClosedNode, all bool) {
	if len(closed) > 0 {
		p.Heading("Closed to new jobs (", strconv.Itoa(len(closed)), ")")
	}
	terminal.Rows(p, all, closed, func(_ int, c ClosedNode) { p.Row(c.Machine, c.Reason) })
}

func reservations(state []action.Reservation) []Reservation {
	all := make([]Reservation, len(state))
	for i := range state {
		r := &state[i]
		all[i] = Reservation{
			Machine: r.Slot.Machine, Purpose: r.Purpose, For: r.For, Job: r.Job, Profile: r.Profile,
			Size: r.Size, Unused: r.Unused, Idle: r.Idle,
			Reason: words.Motive(r.Motive), Code: r.Motive.Code,
			FreeAt: r.FreeAt.UTC(), Backfill: terminal.NonNil(r.Backfill),
		}
	}
	return all
}

func newCapacity(made *plan.Plan) Capacity {
	c := Capacity{
		Admitted:     []Admitted{},
		Waiting:      []Waiting{},
		Quotas:       []Quota{},
		Reservations: reservations(made.Reserved.Reservations),
		ClosedNodes:  closedNodes(made.Reserved.Closures),
		Notes:        words.Reasons(made.Notes),
		NoteCodes:    codes(made.Notes),
	}
	for _, q := range made.Quotas {
		c.Quotas = append(c.Quotas, Quota{
			Group: q.Group, Minimum: q.Minimum, Effective: q.Effective, Used: q.Used, Demand: q.Demand,
			Reserved: q.Reserved, Nodes: q.Nodes, Note: words.Reason(q.Note), NoteCode: q.Note.Code,
		})
	}
	if made.Admission != nil {
		c.addAdmission(made.Admission)
	}
	return c
}

func (c *Capacity) addAdmission(a *admit.Result) {
	c.Backlog = &Backlog{a.Limit, a.Used, a.Backlog}
	for _, job := range a.Already {
		c.Admitted = append(c.Admitted, Admitted{Job: job})
	}
	for _, job := range a.New {
		c.Admitted = append(c.Admitted, Admitted{Job: job, New: true})
	}
	// Most of a large backlog waits for the same reason.
	sentences := map[reason.Reason]string{}
	for _, w := range a.Waiting {
		if sentences[w.Reason] == "" {
			sentences[w.Reason] = words.Reason(w.Reason)
		}
		c.Waiting = append(c.Waiting, Waiting{w.Job, sentences[w.Reason], w.Reason.Code})
	}
}

// tallied counts equal reasons, in the order in which they first appear.
func tallied[T any](items []T, noun string, reason func(T) string) []string {
	var reasons []string
	counts := map[string]int{}
	for _, item := range items {
		if why := reason(item); why != "" {
			counts[why]++
			if counts[why] == 1 {
				reasons = append(reasons, why)
			}
		}
	}
	for i, why := range reasons {
		reasons[i] = words.Count(counts[why], noun) + ": " + why
	}
	return reasons
}

// WaitingReasons counts the waiting jobs by their reason.
func (c *Capacity) WaitingReasons() []string {
	return tallied(c.Waiting, "job", func(w Waiting) string { return w.Reason })
}

func (c *Capacity) sections(p *terminal.Page, all bool) {
	if b := c.Backlog; b != nil {
		p.Heading(
			"Admission: ",
			words.Count(len(c.Admitted), "idle job"),
			" admitted, ",
			strconv.Itoa(len(c.Waiting)),
			" waiting",
		)
		p.Line(
			"  ",
			words.Number(b.Used.Cpus),
			" cores are used and ",
			words.Number(b.Admitted.Cpus),
			" admitted, of ",
			words.Number(b.Limit.Cpus),
		)
		for _, reason := range c.WaitingReasons() {
			p.Line("  - ", reason)
		}
	}
	if len(c.Quotas) > 0 {
		p.Heading("Quotas")
		p.Row("GROUP", "MINIMUM", "CORES USED", "ASKED FOR", "NODES RESERVED", "")
	}
	for _, q := range c.Quotas {
		p.Row(
			q.Group,
			q.Effective.String(),
			words.Number(q.Used.Cpus),
			words.Number(q.Demand.Cpus),
			strconv.Itoa(q.Nodes),
			q.Note,
		)
	}
	printReservations(p, c.Reservations, all)
	printClosedNodes(p, c.ClosedNodes, all)
	p.List("Notes", c.Notes)
}

func printReservations(p *terminal.Page, held []Reservation, all bool) {
	if len(held) > 0 {
		p.Heading("Reservations (", strconv.Itoa(len(held)), ")")
		p.Row("NODE", "FOR", "SIZE", "CORES TO CLEAR", "WHY")
	}
	terminal.Rows(p, all, held, func(_ int, r Reservation) {
		p.Row(r.Machine, r.For, cmp.Or(r.Profile, r.Size.String()), words.Number(r.Unused.Cpus-r.Idle.Cpus), r.Reason)
	})
	terminal.Rows(p, all, slices.DeleteFunc(slices.Clone(held), func(r Reservation) bool { return r.FreeAt.IsZero() }),
		func(_ int, r Reservation) {
			p.Line("  ", r.Machine, " should have the room at ", words.Moment(r.FreeAt), ".")
			for _, f := range r.Backfill {
				p.Line("    Until ", words.Moment(f.StartBy), " it may start ", words.Filler(f), ".")
			}
		})
}
