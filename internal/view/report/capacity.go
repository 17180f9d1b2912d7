package report

import (
	"cmp"
	"strconv"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/quota"
	"condor-balancer/internal/pool"
)

// Capacity is the part of a plan that is about admission, quotas and wide jobs.
type Capacity struct {
	Admitted     []Admitted       `json:"admitted"`
	Waiting      []Waiting        `json:"waiting"`
	Backlog      *Backlog         `json:"backlog,omitempty"`
	Quotas       []quota.Standing `json:"quotas"`
	Reservations []Reservation    `json:"reservations"`
	Notes        []string         `json:"notes"`
}

// Admitted is an idle job that is in matchmaking after this cycle.
type Admitted struct {
	Job string `json:"job"`
	New bool   `json:"new"`
}

// Waiting is an idle job that is not.
type Waiting struct {
	Job    string `json:"job"`
	Reason string `json:"reason"`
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
}

func reservations(held []action.Reservation) []Reservation {
	all := make([]Reservation, len(held))
	for i := range held {
		r := &held[i]
		all[i] = Reservation{r.Slot.Machine, r.Purpose, r.For, r.Job, r.Profile, r.Size, r.Unused, r.Idle, r.Reason}
	}
	return all
}

func newCapacity(made *plan.Plan) Capacity {
	c := Capacity{
		Admitted: []Admitted{}, Waiting: []Waiting{}, Quotas: list(made.Quotas), Reservations: reservations(made.Reserved.Reservations), Notes: list(made.Notes),
	}
	if a := made.Admission; a != nil {
		c.Backlog = &Backlog{a.Limit, a.Used, a.Backlog}
		for i, j := range a.Admitted {
			c.Admitted = append(c.Admitted, Admitted{j.ID, i >= a.Already})
		}
		for _, w := range a.Waiting {
			c.Waiting = append(c.Waiting, Waiting{w.Job.ID, w.Reason})
		}
	}
	return c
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
		reasons[i] = count(counts[why], noun) + ": " + why
	}
	return reasons
}

// WaitingReasons counts the waiting jobs by their reason.
func (c *Capacity) WaitingReasons() []string {
	return tallied(c.Waiting, "job", func(w Waiting) string { return w.Reason })
}

func (c *Capacity) sections(p *page, all bool) {
	if b := c.Backlog; b != nil {
		p.heading("Admission: ", count(len(c.Admitted), "idle job"), " admitted, ", strconv.Itoa(len(c.Waiting)), " waiting")
		p.line("  ", Number(b.Used.Cpus), " cores are used and ", Number(b.Admitted.Cpus), " admitted, of ", Number(b.Limit.Cpus))
		for _, reason := range c.WaitingReasons() {
			p.line("  - ", reason)
		}
	}
	if len(c.Quotas) > 0 {
		p.heading("Quotas")
		p.row("GROUP", "MINIMUM", "CORES USED", "ASKED FOR", "NODES HELD", "")
	}
	for _, q := range c.Quotas {
		p.row(q.Group, q.Effective.String(), Number(q.Used.Cpus), Number(q.Demand.Cpus), strconv.Itoa(q.Nodes), q.Note)
	}
	p.reservations(c.Reservations, all)
	p.list("Notes", c.Notes)
}

func (p *page) reservations(held []Reservation, all bool) {
	if len(held) > 0 {
		p.heading("Reservations (", strconv.Itoa(len(held)), ")")
		p.row("NODE", "FOR", "SIZE", "CORES TO CLEAR", "WHY")
	}
	rows(p, all, held, func(_ int, r Reservation) {
		p.row(r.Machine, r.For, cmp.Or(r.Profile, r.Size.String()), Number(r.Unused.Cpus-r.Idle.Cpus), r.Reason)
	})
}
