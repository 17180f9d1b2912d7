// Package action holds the things that a plan is made of, and what became of them. The journal stores their JSON.
package action

import (
	"slices"
	"time"

	"condor-balancer/internal/pool"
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

// Pair is one group in one item of a rule's scope.
type Pair struct {
	Rule  string `json:"rule"`
	Item  string `json:"item"`
	Group string `json:"group"`
}

// Purpose is why a job is moved.
type Purpose string

// The purposes. For the last two, a move's Pair has the purpose, the host and whom it is cleared for.
const (
	ForRule  Purpose = "rule"
	ForQuota Purpose = "quota"
	ForWide  Purpose = "wide"
)

// Move restarts one job on another host. Only one for a quota may have nowhere to go.
type Move struct {
	Job   pool.Run `json:"job"`
	Owner string   `json:"owner"`
	From  SlotRef  `json:"from"`
	To    SlotRef  `json:"to"`

	Purpose         Purpose `json:"purpose"`
	For             Pair    `json:"for"`
	Reason          string  `json:"reason"`
	LostCoreSeconds float64 `json:"lostCoreSeconds"`

	// Fences keep the job's groups from taking the room that it leaves, or the room that it needs.
	Fences []Fence `json:"fences,omitempty"`

	// Preparation matters only until the job is vacated, and a move that a crash interrupts before then is withdrawn.
	Preparation `json:"-"`
}

// Preparation is what it takes to begin a move.
type Preparation struct {
	// Bundle is shared by moves that only pay together.
	Bundle          int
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

// WaitsFor reports whether an earlier move makes room for this one.
func (m *Move) WaitsFor(earlier *Move) bool {
	return slices.ContainsFunc(m.Enters, func(p Pair) bool { return slices.Contains(earlier.Leaves, p) })
}

// Fence keeps one group from starting more jobs in one item.
type Fence struct {
	Pair
	Member  string        `json:"member"` // a ClassAd expression in old syntax, as a slot writes it
	Startds []pool.Startd `json:"startds"`
	// Lasting is true if it should outlive the move.
	Lasting bool      `json:"lasting,omitempty"`
	Until   time.Time `json:"until,omitzero"` // of a lasting one, once it stands by itself
}
