package action

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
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

	Size   pool.Resources `json:"size"`
	Member string         `json:"member"` // a ClassAd expression in old syntax, as a slot writes it
	// Unused is the part of Size that no member has, and Idle the part of that which is free already.
	Unused pool.Resources `json:"unused"`
	Idle   pool.Resources `json:"idle"`

	// Beside is the room of the node's wide jobs that is kept for their successors. It does not count toward Size.
	Beside pool.Resources `json:"beside,omitzero"`
	// IdleCoreSeconds is what it has cost so far.
	IdleCoreSeconds float64 `json:"idleCoreSeconds,omitempty"`

	Since time.Time `json:"since"`
	Until time.Time `json:"until"`
	// Surplus is since when it has been larger than needed.
	Surplus time.Time `json:"surplus,omitzero"`
	// Ready is since when there has been room for a job that has not come.
	Ready time.Time `json:"ready,omitzero"`

	// FreeAt is when the room should be free. It is zero once it is, and while jobs are moved to make it.
	FreeAt time.Time `json:"freeAt,omitzero"`
	// Backfill lists the kinds of job that may use the room until then.
	Backfill []steer.Filler `json:"backfill,omitempty"`
	// Latest is the time by which any job that backfills should have ended, however often FreeAt is put off.
	Latest time.Time `json:"latest,omitzero"`
}

// Term returns the reservation as a guard has it. member is Member, parsed.
func (r *Reservation) Term(member *classad.Expr) steer.Reservation {
	term := steer.Reservation{
		SlotID: r.Slot.SlotID, Member: member, Amount: r.Unused, Short: r.Idle != r.Unused,
		Until: r.Until, Backfill: r.Backfill,
	}
	if term.Short {
		term.Beside = r.Beside
	}
	return term
}

// IdleSince returns the core-seconds that it has kept idle between two moments.
func (r *Reservation) IdleSince(then, now time.Time) float64 {
	return float64(r.Idle.Cpus) * max(min(now.Sub(then), r.Until.Sub(then)), 0).Seconds()
}

// KeptRoom passes the room of some wide jobs on a node to others as wide, when they end.
type KeptRoom struct {
	Slot SlotRef `json:"site"`
	For  string  `json:"for"` // the owner of the job that would be next
	// Size is that of one job, and Jobs how many run there.
	Size   pool.Resources `json:"size"`
	Jobs   int            `json:"jobs"`
	Member string         `json:"member"`
	Until  time.Time      `json:"until"`
}

// Term returns the room as a guard has it. member is Member, parsed.
func (k *KeptRoom) Term(member *classad.Expr) steer.KeptRoom {
	return steer.KeptRoom{
		SlotID: k.Slot.SlotID,
		Member: member,
		Size:   k.Size,
		Jobs:   k.Jobs,
		Until:  k.Until.Truncate(0).UTC(),
	}
}

// Charge is what one owner's wide jobs have kept idle in one hour.
type Charge struct {
	Owner       string    `json:"owner"`
	Hour        time.Time `json:"hour"`
	CoreSeconds float64   `json:"coreSeconds"`
}

// Delay is by how much wide jobs have put off the narrow ones that wait, the first of them since Oldest.
type Delay struct {
	Seconds float64   `json:"seconds"`
	Oldest  time.Time `json:"oldest"`
}

// Reserved is what reservations carry from one cycle to the next.
type Reserved struct {
	Reservations []Reservation `json:"reservations,omitempty"`
	Kept         []KeptRoom    `json:"kept,omitempty"`
	Closures     []Closure     `json:"closures,omitempty"`
	Charges      []Charge      `json:"charges,omitempty"`
	Charged      time.Time     `json:"charged,omitzero"` // up to when
	// Declined are the wide jobs that did not take the room made for them, and when.
	Declined map[string]time.Time `json:"declined,omitempty"`
	// Latest keeps Reservation.Latest for each wide job that has had a reservation, and still waits.
	Latest map[string]time.Time `json:"latest,omitempty"`
	// Promises is by job.
	Promises map[string]Promise `json:"promises,omitempty"`
	// Delays is by accounting group.
	Delays map[string]Delay `json:"delays,omitempty"`
}

// Count returns how many terms of guards it calls for.
func (r *Reserved) Count() int { return len(r.Reservations) + len(r.Kept) + len(r.Closures) }

// Edit puts one verdict on some jobs of one schedd.
type Edit struct {
	Schedd  string
	Jobs    []pool.Run
	Verdict steer.Verdict
	// SameReason is true if the jobs show the verdict's reason already.
	SameReason bool
	// CanWait is true if a later cycle will do, should the schedd be busy.
	CanWait bool
}

// Attributes returns what the edit must write, which for a waiting job is little. All of it goes into the queue's log.
func (e *Edit) Attributes() []classad.Attribute {
	return slices.DeleteFunc(e.Verdict.Attributes(), func(a classad.Attribute) bool {
		return a.Name == steer.AdmittedAttr && e.Verdict.Admitted.IsZero() || a.Name == steer.ReasonAttr && e.SameReason
	})
}

// Event is an action that is not a move.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail"`
}
