package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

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

// KeptRoom is the room of a node's wide jobs, which goes to others like them when they end.
type KeptRoom struct {
	Machine string `json:"machine"`
	For     string `json:"for"`
	// Size is that of one of the Jobs.
	Size   pool.Resources `json:"size"`
	Jobs   int            `json:"jobs"`
	Reason string         `json:"reason"`
}

func keptRoom(kept []action.KeptRoom) []KeptRoom {
	all := make([]KeptRoom, len(kept))
	for i := range kept {
		k := &kept[i]
		all[i] = KeptRoom{k.Slot.Machine, k.For, k.Size, k.Jobs, words.KeptRoom(k)}
	}
	return all
}

func printKeptRoom(p *terminal.Page, kept []KeptRoom, all bool) {
	if len(kept) > 0 {
		p.Heading("Kept wide (", strconv.Itoa(len(kept)), ")")
	}
	terminal.Rows(p, all, kept, func(_ int, k KeptRoom) { p.Row(k.Machine, k.Reason) })
}
