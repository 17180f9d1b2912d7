package report

import (
	"strconv"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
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
	KeptRoom     []KeptRoom    `json:"keptRoom"`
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

func newCapacity(made *plan.Plan) Capacity {
	c := Capacity{
		Admitted:     []Admitted{},
		Waiting:      []Waiting{},
		Quotas:       []Quota{},
		Reservations: reservations(made.Reserved.Reservations),
		KeptRoom:     keptRoom(made.Reserved.Kept),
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
	printKeptRoom(p, c.KeptRoom, all)
	printClosedNodes(p, c.ClosedNodes, all)
	p.List("Notes", c.Notes)
}
