// Package admission writes a plan's admissions onto the jobs.
package admission

import (
	"context"
	"fmt"

	"condor-balancer/internal/act"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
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
	failed := map[string]bool{} // one that hangs is waited for only once
	for _, edit := range edits {
		if failed[edit.Schedd] || b.Shut().Applies() {
			continue
		}
		if err := schedds.Edit(ctx, edit); err != nil {
			failed[edit.Schedd] = true
			b.Log.Warn("cannot edit waiting jobs; they are let in by their deadline at the latest",
				"schedd", edit.Schedd, "error", err)
		}
	}
	return ctx.Err()
}

// Edits returns the batches that put a result on the jobs. A nil result admits every job.
func Edits(state *pool.State, result *admit.Result, p *policy.Policy) []action.Edit {
	if result == nil {
		return Everyone(state)
	}
	b := newBatches()
	for _, id := range result.New {
		b.add(state.Job(id), action.Edit{Verdict: steer.Verdict{Admitted: state.Now}})
	}
	r := newRenewals(state.Now, p)
	for _, w := range result.Waiting {
		r.consider(state.Job(w.Job), w.Reason)
	}
	// Or an owner could collect admissions by holding jobs, and release them all at once.
	for _, j := range state.Jobs {
		if j.Status == pool.Held && steer.UnderAdmission(j.Ad) && j.WantsSlot(state.Now) && p.Governs(j.Schedd) &&
			p.Rollout.HasJob(j.Ad, state.Now) {
			r.consider(j, reason.Of(reason.Held))
		}
	}
	r.addTo(b)
	return b.edits
}

// Everyone returns the batches that admit every waiting job, for when admission is turned off or undone.
func Everyone(state *pool.State) []action.Edit {
	b := newBatches()
	for _, j := range state.Jobs {
		if !j.StandIn && steer.AwaitsAdmission(j.Ad, state.Now) {
			b.add(j, action.Edit{Verdict: steer.Verdict{Admitted: state.Now}})
		}
	}
	return b.edits
}

type batchKey struct {
	schedd, reason      string
	sameReason, canWait bool
}

type batches struct {
	edits []action.Edit
	index map[batchKey]int
}

func newBatches() *batches { return &batches{index: map[batchKey]int{}} }

// add puts a job into the batch of its schedd that is like edit.
func (b *batches) add(j *pool.Job, edit action.Edit) {
	key := batchKey{j.Schedd, edit.Verdict.Reason, edit.SameReason, edit.CanWait}
	i, known := b.index[key]
	if !known {
		i = len(b.edits)
		b.index[key] = i
		edit.Schedd = j.Schedd
		b.edits = append(b.edits, edit)
	}
	b.edits[i].Jobs = append(b.edits[i].Jobs, j.Run)
}
