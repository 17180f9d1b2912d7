// Package action holds the things that a plan is made of, and what became of them. The journal stores their JSON.
package action

import (
	"iter"
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// SlotRef names the slot at one end of a move.
type SlotRef struct {
	Machine string      `json:"machine"`
	Name    string      `json:"slot"`
	SlotID  int         `json:"slotId"`
	Startd  pool.Startd `json:"startd"`
}

// RefOf returns the reference to a slot.
func RefOf(slot *pool.Slot) SlotRef { return SlotRef{slot.Machine, slot.Name, slot.ID, slot.Startd} }

// Move restarts one job on another host. Only one for a quota or a hard deadline may have nowhere to go.
type Move struct {
	Job   pool.Run `json:"job"`
	Owner string   `json:"owner"`
	From  SlotRef  `json:"from"`
	To    SlotRef  `json:"to"`

	Purpose         Purpose `json:"purpose"`
	For             Pair    `json:"for"`
	Motive          Motive  `json:"motive,omitzero"`
	LostCoreSeconds float64 `json:"lostCoreSeconds"`

	// Fences keep the job's groups from taking the room that it leaves, or the room that it needs.
	Fences []Fence `json:"fences,omitempty"`

	// Preparation matters only until the job is vacated, and a move that a crash interrupts before then is withdrawn.
	Preparation `json:"-"`
}

// Preparation is what it takes to begin a move.
type Preparation struct {
	// Bundle is shared by moves that only pay together.
	Bundle int
	// Needs are earlier bundles without which this move may not fit, or not pay.
	Needs []int
	// OnlyForObserved is true if the bundle would not pay without a rule that is only observed.
	OnlyForObserved bool
	// Yields is true if it would take budget or a host that a drain has promised.
	Yields          bool
	Age, VacateTime time.Duration
	// EndsSoon and InRetirement each rule out condor_vacate.
	EndsSoon, InRetirement bool
	// Stayers are the jobs of the group that remain on the source. If one has gone, the move may no longer be needed.
	Stayers []string
	// Leaves and Enters are the pairs whose counts the move lowers and raises. One with only an Item is a whole host.
	Leaves, Enters []Pair
}

// Evicts reports whether the job goes back to the queue, with no destination.
func (m *Move) Evicts() bool { return m.To.Name == "" }

// Serve makes it a move that clears a node.
func (m *Move) Serve(r *Reservation) {
	m.Purpose = r.Purpose
	m.For = Pair{Rule: string(r.Purpose), Item: r.Slot.Machine, Group: r.For}
	m.Motive = r.Motive
}

// IsForced reports whether the administrator has ordered the eviction, whatever comes of it.
func (m *Move) IsForced() bool { return m.Motive.Code == reason.HardDeadline }

// WaitsFor reports whether an earlier move makes room for this one.
func (m *Move) WaitsFor(earlier *Move) bool {
	return slices.ContainsFunc(m.Enters, func(p Pair) bool { return slices.Contains(earlier.Leaves, p) })
}

// Fence keeps one group from starting more jobs in one item.
type Fence struct {
	Pair
	Member  string        `json:"member"` // a ClassAd expression in old syntax, as a slot writes it
	Startds []pool.Startd `json:"startds"`
	// Preemptable is true if the group could get past the rule's prevention there, so that only the fence keeps it out.
	Preemptable bool `json:"preemptable,omitempty"`
	// Lasting is true if it should outlive the move.
	Lasting bool      `json:"lasting,omitempty"`
	Until   time.Time `json:"until,omitzero"` // of a lasting one, once it stands by itself
}

// Bundles yields each run of moves that only pay together.
func Bundles(moves []Move) iter.Seq[[]Move] {
	return func(yield func([]Move) bool) {
		for first, end := 0, 0; first < len(moves); first = end {
			for end < len(moves) && moves[end].Bundle == moves[first].Bundle {
				end++
			}
			if !yield(moves[first:end]) {
				return
			}
		}
	}
}
