package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/restart"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/words"
)

var errNotYet = errors.New("the destination is still making room")

// confirm asks the schedd and both startds, whose answers are fresh, whether a move is still safe and still needed.
// The source comes last, so that the least time passes between that look and the vacate.
func (m *Mover) confirm(ctx context.Context, r *action.Record, tool string) (*pool.Job, error) {
	if err := m.lease.Renew(ctx); err != nil {
		return nil, err
	}
	if standby := m.lease.WhyNotEvict(); standby.Applies() {
		return nil, objection(words.Reason(standby))
	}
	job, err := m.checkRun(ctx, r)
	if err != nil {
		return nil, err
	}
	if tool == slotTool {
		m.closeSource(r, job)
	}
	m.guards.Reconcile(ctx)
	if steer.Token(job.Ad) != r.Token || !steer.Steerable(job.Ad) {
		return nil, objection("the job has lost its steering")
	}
	if err := m.checkSkew("schedd "+r.Job.Schedd, job.Clock()); err != nil {
		return nil, err
	}
	if err := m.checkRestart(ctx, job); err != nil {
		return nil, err
	}
	if err := m.checkDestination(ctx, r, job); err != nil {
		return nil, err
	}
	return job, m.checkSource(ctx, r, job)
}

func (m *Mover) checkRun(ctx context.Context, r *action.Record) (*pool.Job, error) {
	jobs, err := m.jobsOf(ctx, r.Job.Schedd, []pool.Run{r.Job})
	if err != nil {
		return nil, err
	}
	job := jobs[r.Job.ID]
	switch {
	case job == nil:
		return nil, objection("the job has left the queue")
	case job.Status != pool.Running:
		return nil, objection("the job is now " + job.Status.String())
	case job.Starts != r.Job.Starts || !job.On(r.From.Startd):
		return nil, objection("the job has restarted since the plan")
	case !job.Eval(m.Policy().Movable, m.Now()).IsTrue():
		return nil, objection("the job is no longer opted in")
	}
	return job, nil
}

// checkRestart asks for the schedd's rules again, since they may have changed since the plan.
func (m *Mover) checkRestart(ctx context.Context, job *pool.Job) error {
	knobs, err := m.pool.ScheddKnobs(ctx, job.Schedd)
	if err != nil {
		return err
	}
	schedd, err := site.NewSchedd(knobs)
	if err != nil {
		return err
	}
	next := restart.Restart{Job: job, Schedd: schedd, Now: m.Now(), Wait: m.Policy().MoveTimeout}
	if why := next.Harm(); why.Applies() {
		return objection("the job is now " + words.State(why))
	}
	return nil
}

func (m *Mover) checkSkew(whose string, theirs time.Time) error {
	skew := theirs.Sub(m.Now())
	if theirs.IsZero() || skew.Abs() <= act.MaxSkew {
		return nil
	}
	return fmt.Errorf(
		"the clock of %s differs from ours by %v, so a deadline would not hold",
		whose,
		skew.Round(time.Second),
	)
}

// checkEnd returns the slots at one end of a move, and the one that the move names, if that has the right guard.
func (m *Mover) checkEnd(ctx context.Context, end action.SlotRef) (root *pool.Slot, slots []*pool.Slot, err error) {
	slots, err = m.slotsOf(ctx, end.Startd)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(slots, func(s *pool.Slot) bool { return s.Name == end.Name })
	switch {
	case i < 0:
		return nil, nil, objection("slot " + end.Name + " is gone")
	case !steer.Guardable(slots[i].Ad):
		return nil, nil, objection("slot " + end.Name + " is draining, or has lost our START clause")
	case !m.guards.Verify(slots[i], end.Startd):
		return nil, nil, fmt.Errorf("slot %s did not take its guard", end.Name)
	}
	return slots[i], slots, m.checkSkew(end.Machine, slots[i].Clock())
}

var guardPassed = classad.NewAd(pool.Set(steer.GuardAttr, classad.BoolValue(true)))

func (m *Mover) checkDestination(ctx context.Context, r *action.Record, job *pool.Job) error {
	if r.Evicts() {
		return nil
	}
	root, slots, err := m.checkEnd(ctx, r.To)
	if err != nil {
		return err
	}
	now := m.Now()
	vacancy := match.NewVacancy(root, guardPassed, now)
	changing := len(m.pending[r.Number].waitsFor) > 0
	for _, other := range m.Journal.Unfinished() {
		p := m.pending[other.Number]
		onItsWay := p != nil && p.arrival != nil && slotOf(slots, other.Job.ID) == nil
		if onItsWay && other.To.Name == r.To.Name {
			vacancy.Take(p.arrival)
			changing = true
		}
	}
	why := vacancy.Refusal(job.Evicted(now))
	switch {
	case !why.Applies():
		return nil
	case changing:
		return errNotYet
	}
	return objection("the destination is now " + words.State(why))
}

// checkSource also gives the job its slot.
func (m *Mover) checkSource(ctx context.Context, r *action.Record, job *pool.Job) error {
	_, slots, err := m.checkEnd(ctx, r.From)
	if err != nil {
		return err
	}
	now := m.Now()
	job.Slot = slotOf(slots, r.Job.ID)
	if job.Slot == nil || !job.Slot.Running() || job.Slot.Name != job.RemoteHost {
		return objection("the startd no longer has that run of the job")
	}
	if why := restart.Fragile(job, now); why.Applies() {
		return objection("the job is now " + words.State(why))
	}
	waived := r.InRetirement && m.Policy().WaiveRetirement
	if job.RetirementLeft(now) > 0 && !waived {
		return objection("the job is inside the retirement time that its slot promised")
	}
	for _, id := range r.Stayers {
		if slot := slotOf(slots, id); slot == nil || !slot.Running() {
			return objection("job " + id + " has left the source, so the move may no longer be needed")
		}
	}
	return nil
}
