package action

import (
	"time"

	"condor-balancer/internal/pool/reason"
)

// Stage is how far a move has got. It is recorded before the step that it names.
type Stage string

// The stages, in order.
const (
	Preparing Stage = "preparing" // the guards and the steering may be in place
	Vacating  Stage = "vacating"  // the job may have been told to leave
	Waiting   Stage = "waiting"   // it has left
	Clearing  Stage = "clearing"  // the outcome is known, and the steering may still be on the job
	Done      Stage = "done"
)

// Outcome is how a move ended.
type Outcome string

// The outcomes.
const (
	Landed    Outcome = "landed"    // it runs on the planned host
	Evicted   Outcome = "evicted"   // it has left, and had no destination
	Ended     Outcome = "ended"     // it finished, or its owner removed or held it
	Withdrawn Outcome = "withdrawn" // it was not vacated, since the pool had changed or we were told to stop
	Aborted   Outcome = "aborted"   // it was not vacated, since a tool failed
	Stayed    Outcome = "stayed"    // it did not leave
	Returned  Outcome = "returned"  // it started again on the source
	Elsewhere Outcome = "elsewhere" // it started on a third host
	Stuck     Outcome = "stuck"     // it had not started by the deadline
	Unknown   Outcome = "unknown"   // its schedd did not answer before the deadline

	// These are alarms. They may take the place of another outcome for as long as the job is watched.
	Removed   Outcome = "removed" // by a policy, and not by a person
	Held      Outcome = "held"    // likewise
	JobFailed Outcome = "failed"  // it exited badly
)

// Outcomes lists them all.
var Outcomes = []Outcome{
	Landed, Evicted, Ended, Withdrawn, Aborted, Stayed, Returned, Elsewhere, Stuck, Unknown, Removed, Held, JobFailed,
}

// Alarm returns the alarm that the outcome raises, or "".
func (o Outcome) Alarm() reason.Code {
	return map[Outcome]reason.Code{
		Removed:   reason.MovedJobRemoved,
		Held:      reason.MovedJobHeld,
		JobFailed: reason.MovedJobFailed,
	}[o]
}

// Succeeded reports whether the move did what it was for.
func (o Outcome) Succeeded() bool { return o == Landed || o == Evicted }

// Failed reports whether the outcome counts toward the breaker.
func (o Outcome) Failed() bool { return o != "" && !o.Succeeded() && o != Ended && o != Withdrawn }

// Record is a move that was begun.
type Record struct {
	Move
	Number uint64 `json:"number"`
	Token  string `json:"token"`

	Stage   Stage   `json:"stage"`
	Outcome Outcome `json:"outcome,omitempty"`
	Detail  string  `json:"detail,omitempty"`
	Tool    string  `json:"tool,omitempty"`
	// Earlier is the outcome that an alarm took the place of, and Alarmed is when.
	Earlier Outcome   `json:"earlier,omitempty"`
	Alarmed time.Time `json:"alarmed,omitzero"`

	Began   time.Time `json:"began"`
	Until   time.Time `json:"until"` // when all that it put on the pool expires
	Vacated time.Time `json:"vacated,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
}

// InFlight reports whether the outcome is still open.
func (r *Record) InFlight() bool { return r.Outcome == "" }

// Charged reports whether the move counts against budgets: it has cost work, or may yet.
func (r *Record) Charged() bool { return r.InFlight() || !r.Vacated.IsZero() }

// Controls is what the journal keeps besides moves: the administrator's orders, and what stands on the pool.
type Controls struct {
	Paused      bool      `json:"paused"`
	PauseReason string    `json:"pauseReason,omitempty"`
	Resumed     time.Time `json:"resumed,omitzero"` // failures before this do not count toward the breaker

	// Alarms has the first of each kind since then.
	Alarms []reason.Reason `json:"alarms,omitempty"`

	// Spent is a moment at which every budget is taken to have been used up, since what happened before is unknown.
	Spent       time.Time `json:"spent,omitzero"`
	SpentReason string    `json:"spentReason,omitempty"`
	// Rival is when another balancer was last known to hold the lease.
	Rival time.Time `json:"rival,omitzero"`

	// Undone is true from an undo until the jobs have been made steerable again, after a resume.
	Undone bool `json:"undone,omitempty"`

	Drains []Drain `json:"drains,omitempty"`
	Fences []Fence `json:"fences,omitempty"`
	Reserved
}

// SpentUntil returns until when the budgets count as used up.
func (c *Controls) SpentUntil() time.Time { return c.Spent.Add(24 * time.Hour) }
