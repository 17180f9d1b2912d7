package action

import (
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Reservation keeps part of a node for an accounting group, or for one wide job.
type Reservation struct {
	Purpose Purpose `json:"purpose"`
	Slot    SlotRef `json:"site"`
	For     string  `json:"for"`           // the group, or the job's owner
	Job     string  `json:"job,omitempty"` // the wide job
	Profile string  `json:"profile,omitempty"`
	Motive  Motive  `json:"motive,omitzero"`
	// OldReason is read from journals of the first release. Use Why.
	OldReason string `json:"reason,omitempty"`

	Size   pool.Resources `json:"size"`
	Member string         `json:"member"` // a ClassAd expression in old syntax, as a slot writes it
	// Unused is the part of Size that no member has, and Idle the part of that which is free already.
	Unused pool.Resources `json:"unused"`
	Idle   pool.Resources `json:"idle"`

	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Surplus is since when it has been larger than needed.
	Surplus time.Time `json:"surplus,omitzero"`
	// Ready is since when there has been room for a job that has not come.
	Ready time.Time `json:"ready,omitzero"`
}

// Why returns the reservation's motive.
func (r *Reservation) Why() Motive { return r.Motive.stored(r.Purpose, r.OldReason) }

// Charge is what one owner's wide jobs have kept idle in one hour.
type Charge struct {
	Owner       string    `json:"owner"`
	Hour        time.Time `json:"hour"`
	CoreSeconds float64   `json:"coreSeconds"`
}

// Reserved is what reservations carry from one cycle to the next.
type Reserved struct {
	Reservations []Reservation `json:"reservations,omitempty"`
	Charges      []Charge      `json:"charges,omitempty"`
	Charged      time.Time     `json:"charged,omitzero"` // up to when
	// Declined are the wide jobs that did not take the room made for them, and when.
	Declined map[string]time.Time `json:"declined,omitempty"`
}

// Edit puts one verdict on some jobs of one schedd.
type Edit struct {
	Schedd  string
	Jobs    []pool.Run
	Verdict steer.Verdict
}

// Event is an action that is not a move.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail"`
}
