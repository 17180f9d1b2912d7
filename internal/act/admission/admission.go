// Package admission writes a plan's admissions onto the jobs.
package admission

import (
	"context"
	"fmt"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/words"
)

// Schedds edit jobs.
type Schedds interface {
	Edit(ctx context.Context, edit action.Edit) error
}

// Apply records edits and makes them. A schedd that fails gets the same edits in the next cycle.
func Apply(ctx context.Context, b *act.Balancer, schedds Schedds, edits []action.Edit) error {
	if len(edits) == 0 || b.Shut().Applies() {
		return nil
	}
	events := make([]action.Event, len(edits))
	for i, edit := range edits {
		events[i] = action.Event{
			Time:    b.Now(),
			Kind:    "admitted",
			Subject: edit.Schedd,
			Detail:  fmt.Sprintf("%d jobs, from %s", len(edit.Jobs), edit.Jobs[0].Number()),
		}
		if !edit.Verdict.Until.IsZero() {
			events[i].Kind = "kept waiting"
			events[i].Detail += ": " + edit.Verdict.Reason
		}
	}
	if err := b.Note(events, nil); err != nil {
		return err
	}
	for _, edit := range edits {
		if err := schedds.Edit(ctx, edit); err != nil {
			b.Log.Warn("cannot edit waiting jobs; they are let in by their deadline at the latest",
				"schedd", edit.Schedd, "error", err)
		}
	}
	return ctx.Err()
}

// Edits returns the batches that put a result on the jobs. A waiting job is edited only when its reason changes or
// half of its time has run, so a large backlog costs its schedd little. A nil result admits every job.
func Edits(state *pool.State, result *admit.Result, p *policy.Policy) []action.Edit {
	timeout := p.Admission.Timeout
	if result == nil {
		return Everyone(state)
	}
	b := newBatches(state.Now)
	for _, id := range result.New {
		b.add(state.Job(id), steer.Verdict{Admitted: state.Now})
	}
	for _, w := range result.Waiting {
		b.keepWaiting(state.Job(w.Job), w.Reason, timeout)
	}
	// Or an owner could collect admissions by holding jobs, and release them all at once.
	for _, j := range state.Jobs {
		if j.Status == pool.Held && steer.UnderAdmission(j.Ad) && j.WantsSlot(state.Now) && p.Governs(j.Schedd) {
			b.keepWaiting(j, reason.Of(reason.Held), timeout)
		}
	}
	return b.edits
}

// Everyone returns the batches that admit every waiting job, for when admission is turned off or undone.
func Everyone(state *pool.State) []action.Edit {
	b := newBatches(state.Now)
	for _, j := range state.Jobs {
		if !j.StandIn && steer.WaitsUntil(j.Ad).After(state.Now) {
			b.add(j, steer.Verdict{Admitted: state.Now})
		}
	}
	return b.edits
}

type batchKey struct{ schedd, reason string }

type batches struct {
	now       time.Time
	edits     []action.Edit
	index     map[batchKey]int
	sentences map[reason.Reason]string
}

func newBatches(now time.Time) *batches {
	return &batches{now: now, index: map[batchKey]int{}, sentences: map[reason.Reason]string{}}
}

var reasonAttr = classad.NameOf(steer.ReasonAttr)

func (b *batches) keepWaiting(j *pool.Job, why reason.Reason, timeout time.Duration) {
	if b.sentences[why] == "" {
		b.sentences[why] = words.Reason(why)
	}
	shown, _ := classad.Context{My: j.Ad}.Attr(reasonAttr).Text()
	if shown != b.sentences[why] || steer.WaitsUntil(j.Ad).Sub(b.now) < timeout/2 {
		b.add(j, steer.Verdict{Until: b.now.Add(timeout), Reason: b.sentences[why]})
	}
}

func (b *batches) add(j *pool.Job, v steer.Verdict) {
	key := batchKey{j.Schedd, v.Reason}
	i, known := b.index[key]
	if !known {
		i = len(b.edits)
		b.index[key] = i
		b.edits = append(b.edits, action.Edit{Schedd: j.Schedd, Verdict: v})
	}
	b.edits[i].Jobs = append(b.edits[i].Jobs, j.Run)
}
