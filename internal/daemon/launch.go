package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// pending is what only the process that began a move knows of it. Without it, a move is never vacated.
type pending struct {
	bundle   uint64 // the number of the first move that it stands or falls with
	waitsFor []uint64
	arrival  *classad.Ad // the job's ad, once it has been vacated
}

// begin records the intent, holds the destinations and steers the jobs.
func (d *Daemon) begin(ctx context.Context, moves []action.Move) error {
	if len(moves) == 0 {
		return nil
	}
	now := d.clock.Now()
	timeout := d.current.Policy.MoveTimeout
	records := make([]action.Record, len(moves))
	waits := make([][]int, len(moves))
	for i := range moves {
		start := now
		for earlier := range i {
			if moves[i].WaitsFor(&moves[earlier]) {
				waits[i] = append(waits[i], earlier)
				if gone := records[earlier].Until.Add(-timeout / 2); gone.After(start) {
					start = gone
				}
			}
		}
		records[i] = action.Record{Move: moves[i], Stage: action.Preparing, Began: now, Until: start.Add(moves[i].VacateTime + timeout)}
	}
	if err := d.journal.Append(records); err != nil {
		return err
	}
	for i := range records {
		first := slices.IndexFunc(moves, func(m action.Move) bool { return m.Bundle == moves[i].Bundle })
		p := &pending{bundle: records[first].Number}
		for _, earlier := range waits[i] {
			p.waitsFor = append(p.waitsFor, records[earlier].Number)
		}
		d.pending[records[i].Number] = p
	}
	d.reconcile(ctx)
	for i := range records {
		if err := d.steer(ctx, records[i].Number); err != nil {
			return err
		}
	}
	return nil
}

func (d *Daemon) steer(ctx context.Context, number uint64) error {
	r := d.journal.Record(number)
	if !r.InFlight() {
		return nil
	}
	d.moveLog(&r).Info("move begun", "why", r.Reason, "lostCoreSeconds", r.LostCoreSeconds)
	steering := steer.Steering{Token: r.Token, Target: r.To.Machine, Until: r.Until}
	if r.Evicts() {
		// It may start anywhere at once. The token only marks it as ours to vacate.
		steering.Until = time.Time{}
	}
	err := d.pool.Steer(ctx, r.Job, steering)
	if err == nil {
		return nil
	}
	// The tool fails alike for a job that has just ended and for a lack of rights.
	if _, changed := d.checkRun(ctx, &r); errors.As(changed, new(objection)) {
		return d.callOff(&r, changed)
	}
	return d.callOff(&r, fmt.Errorf("the job cannot be steered: %w", err))
}

// callOff ends a move before its vacate, and with it the rest of its bundle.
func (d *Daemon) callOff(r *action.Record, cause error) error {
	outcome := action.Aborted
	p := d.pending[r.Number]
	if errors.As(cause, new(objection)) || errors.Is(cause, context.Canceled) {
		outcome = action.Withdrawn
	}
	err := d.conclude(r, outcome, cause.Error())
	for _, other := range d.journal.Unfinished() {
		if q := d.pending[other.Number]; p != nil && q != nil && q.bundle == p.bundle && other.Stage == action.Preparing && other.Number != r.Number {
			err = errors.Join(err, d.conclude(&other, action.Withdrawn, fmt.Sprintf("it only pays together with move %d", r.Number)))
		}
	}
	return err
}

// ready reports whether a move's turn has come. An error means that it never will.
func (d *Daemon) ready(r *action.Record) (bool, error) {
	p := d.pending[r.Number]
	switch {
	case p == nil:
		return false, objection("the balancer was interrupted before the vacate")
	case d.shut() != "":
		return false, objection(d.shut())
	case r.Purpose != action.ForRule && !d.reserved(r):
		return false, objection("the node is no longer being cleared")
	case r.Until.Sub(d.clock.Now()) < r.VacateTime+d.current.Policy.MoveTimeout/4:
		return false, objection("too little time was left before its deadline")
	}
	for _, number := range p.waitsFor {
		switch earlier := d.journal.Record(number); {
		case earlier.Stage == action.Preparing || earlier.Stage == action.Vacating:
			return false, nil
		case earlier.Vacated.IsZero() || earlier.Outcome.Failed():
			return false, objection(fmt.Sprintf("move %d did not make room for it", number))
		}
	}
	return true, nil
}

// launch vacates each prepared job whose turn has come, and tidies up after the moves that have ended.
func (d *Daemon) launch(ctx context.Context) (err error) {
	var due []action.Record
	for _, r := range d.journal.Unfinished() {
		r = d.journal.Record(r.Number)
		if r.Stage != action.Preparing {
			continue
		}
		if ready, cause := d.ready(&r); cause != nil {
			err = errors.Join(err, d.callOff(&r, cause))
		} else if ready {
			due = append(due, r)
		}
	}
	for i := 0; err == nil && i < len(due); i++ {
		err = d.fire(ctx, due[i].Number)
	}
	clear(d.guards.closed)
	return errors.Join(err, d.tidy(ctx))
}

// fire checks a move once more against the daemons themselves, and vacates its job. It fails only if the journal does.
func (d *Daemon) fire(ctx context.Context, number uint64) error {
	r := d.journal.Record(number)
	if r.Stage != action.Preparing {
		return nil
	}
	bySlot, cause := d.vacatesBySlot(&r)
	var job *pool.Job
	if cause == nil {
		job, cause = d.confirm(ctx, &r, bySlot)
	}
	if errors.Is(cause, errNotYet) {
		return nil
	}
	if cause != nil {
		return d.callOff(&r, cause)
	}
	d.firing.Lock()
	defer d.firing.Unlock()
	if _, cause := d.ready(&r); cause != nil {
		return d.callOff(&r, cause)
	}
	now := d.clock.Now()
	if bySlot && d.guards.closed[r.From.Startd].Sub(now) < d.current.Policy.Service.ToolTimeout {
		return d.callOff(&r, objection("the checks took so long that the slot's name could be reused"))
	}
	r.Stage = action.Vacating
	r.Vacated = now
	r.Tool = jobTool
	r.LostCoreSeconds = job.LostWork(now)
	if bySlot {
		r.Tool = slotTool
	}
	if err := d.raiseFences(&r); err != nil {
		return err
	}
	if err := d.journal.Update(r); err != nil {
		return err
	}
	d.pending[number].arrival = steer.Unsteered.Over(job.Evicted(now))
	d.moveLog(&r).Info("vacating", "tool", r.Tool, "slot", job.Slot.Name)
	return d.vacate(ctx, &r, job.Slot.Name)
}

// The tools that evict a job.
const (
	slotTool = "condor_vacate"
	jobTool  = "condor_vacate_job"
)

// vacate is never repeated, even after a failure, since the job may have been told all the same.
func (d *Daemon) vacate(ctx context.Context, r *action.Record, slot string) (err error) {
	if r.Tool == slotTool {
		err = d.pool.VacateSlot(ctx, slot)
	} else {
		err = d.pool.VacateJob(ctx, r.Job, r.Token)
	}
	if err == nil {
		return nil
	}
	d.moveLog(r).Error("the vacate failed, and is not tried again", "error", err)
	r.Detail = err.Error()
	return d.journal.Update(*r)
}

func (d *Daemon) vacatesBySlot(r *action.Record) (bool, error) {
	switch d.current.Policy.Vacate {
	case policy.VacateSlot:
		if r.InRetirement {
			return false, objection("BALANCER_VACATE is slot, and condor_vacate would wait for the retirement time")
		}
		return true, nil
	case policy.VacateAuto:
		return tools.FindsSlots(d.collector) && !r.EndsSoon && !r.InRetirement && r.From.Name != r.From.Startd.Name, nil
	case policy.VacateJob:
	}
	return false, nil
}

// closeSource keeps new jobs off a move's source for as long as the last check and the vacate can take.
func (d *Daemon) closeSource(r *action.Record) {
	now := d.clock.Now()
	timeout := d.current.Policy.Service.ToolTimeout
	if d.guards.closed[r.From.Startd].Sub(now) < 2*timeout {
		d.guards.closed[r.From.Startd] = now.Add(2*timeout + 30*time.Second)
	}
}
