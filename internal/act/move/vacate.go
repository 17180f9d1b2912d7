package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/words"
)

// The tools that evict a job.
const (
	slotTool = "condor_vacate"
	jobTool  = "condor_vacate_job"
)

// Advance vacates each prepared job whose turn has come, and tidies up after the moves that have ended.
func (m *Mover) Advance(ctx context.Context) error {
	due, err := m.dueMoves()
	for i := 0; err == nil && i < len(due); i++ {
		err = m.confirmAndVacate(ctx, due[i])
	}
	m.guards.Reopen()
	return errors.Join(err, m.Tidy(ctx))
}

// dueMoves also calls off the moves whose turn will never come.
func (m *Mover) dueMoves() (numbers []uint64, err error) {
	for _, listed := range m.Journal.Unfinished() {
		// Calling one off may have ended others.
		r := m.Journal.Record(listed.Number)
		if r.Stage != action.Preparing {
			continue
		}
		if ready, cause := m.ready(&r); cause != nil {
			err = errors.Join(err, m.callOff(&r, cause))
		} else if ready {
			numbers = append(numbers, r.Number)
		}
	}
	return numbers, err
}

// ready reports whether a move's turn has come. An error means that it never will.
func (m *Mover) ready(r *action.Record) (bool, error) {
	p := m.pending[r.Number]
	shut := m.Shut()
	switch {
	case p == nil:
		return false, objection("the balancer was interrupted before the vacate")
	case shut.Applies():
		return false, objection(words.Reason(shut))
	case m.Alarmed():
		return false, objection("an alarm has opened the breaker")
	case r.Purpose != action.ForRule && !m.guards.Reserved(&r.Move):
		return false, objection("the node is no longer being cleared")
	case r.Until.Sub(m.Now()) < r.VacateTime+m.Policy().MoveTimeout/4:
		return false, objection("too little time was left before its deadline")
	}
	for _, number := range p.waitsFor {
		earlier := m.Journal.Record(number)
		if earlier.Stage == action.Preparing || earlier.Stage == action.Vacating {
			return false, nil
		}
		if earlier.Vacated.IsZero() || earlier.Outcome.Failed() {
			return false, objection(fmt.Sprintf("move %d did not make room for it", number))
		}
	}
	return true, nil
}

// confirmAndVacate fails only if the journal does.
func (m *Mover) confirmAndVacate(ctx context.Context, number uint64) error {
	r := m.Journal.Record(number)
	if r.Stage != action.Preparing {
		return nil
	}
	tool, cause := m.toolFor(&r)
	if cause != nil {
		return m.callOff(&r, cause)
	}
	job, cause := m.confirm(ctx, &r, tool)
	if errors.Is(cause, errNotYet) {
		return nil
	}
	if cause != nil {
		return m.callOff(&r, cause)
	}

	m.vacating.Lock()
	defer m.vacating.Unlock()
	if _, cause := m.ready(&r); cause != nil {
		return m.callOff(&r, cause)
	}
	if tool == slotTool && m.guards.ClosedFor(r.From.Startd) < m.Policy().Service.ToolTimeout {
		return m.callOff(&r, objection("the checks took so long that the slot's name could be reused"))
	}
	return m.vacate(ctx, &r, job, tool)
}

// vacate is never repeated, even after a failure, since the job may have been told all the same.
func (m *Mover) vacate(ctx context.Context, r *action.Record, job *pool.Job, tool string) error {
	now := m.Now()
	r.Stage = action.Vacating
	r.Vacated = now
	r.Tool = tool
	r.LostCoreSeconds = job.LostWork(now)
	if err := m.guards.RaiseFences(r); err != nil {
		return err
	}
	if err := m.Journal.Update(*r); err != nil {
		return err
	}
	m.pending[r.Number].arrival = steer.Unsteered.Over(job.Evicted(now))
	m.logOf(r).Info("vacating", "tool", tool, "slot", job.Slot.Name)

	var err error
	if tool == slotTool {
		err = m.pool.VacateSlot(ctx, job.Slot.Name)
	} else {
		err = m.pool.VacateJob(ctx, r.Job, r.Token)
	}
	if err == nil {
		return nil
	}
	m.logOf(r).Error("the vacate failed, and is not tried again", "error", err)
	r.Detail = err.Error()
	return m.Journal.Update(*r)
}

func (m *Mover) toolFor(r *action.Record) (string, error) {
	choice := m.Policy().Vacate
	hasOwnName := r.From.Name != r.From.Startd.Name
	switch {
	case choice == policy.VacateSlot && r.InRetirement:
		return "", objection("BALANCER_VACATE is slot, and condor_vacate would wait for the retirement time")
	case choice == policy.VacateSlot:
		return slotTool, nil
	case choice == policy.VacateAuto && m.pending[r.Number].findsSlots && hasOwnName && !r.EndsSoon && !r.InRetirement:
		return slotTool, nil
	}
	return jobTool, nil
}

// closeSource keeps new jobs off a job's slot for as long as the last checks and the vacate can take.
func (m *Mover) closeSource(r *action.Record, job *pool.Job) {
	const slack = 30 * time.Second
	until := m.Now().Add(2*m.Policy().Service.ToolTimeout + slack)
	m.guards.Close(r.From.Startd, steer.Vacating{Slot: job.RemoteHost, Until: until})
}
