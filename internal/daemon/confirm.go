package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// objection is a reason not to go on that is nobody's failure.
type objection string

func (o objection) Error() string { return string(o) }

var errNotYet = errors.New("the destination is still making room")

// confirm asks the schedd and both startds, whose answers are fresh, whether a move is still safe and still needed.
// The source comes last, so that the least time passes between that look and the vacate.
func (d *Daemon) confirm(ctx context.Context, r *action.Record, bySlot bool) (*pool.Job, error) {
	if err := d.bid(ctx); err != nil {
		return nil, err
	} else if d.standby != "" {
		return nil, objection(d.standby)
	}
	if bySlot {
		d.closeSource(r)
	}
	d.reconcile(ctx)
	job, err := d.checkRun(ctx, r)
	if err != nil {
		return nil, err
	}
	if steer.Token(job.Ad) != r.Token || !steer.Steerable(job.Ad) {
		return nil, objection("the job has lost its steering")
	}
	if err := errors.Join(d.checkSkew("schedd "+r.Job.Schedd, job.Clock()), d.checkDestination(ctx, r, job)); err != nil {
		return nil, err
	}
	return job, d.checkSource(ctx, r, job)
}

func (d *Daemon) checkRun(ctx context.Context, r *action.Record) (*pool.Job, error) {
	jobs, err := d.jobsOf(ctx, r.Job.Schedd, []pool.Run{r.Job})
	if err != nil {
		return nil, err
	}
	switch job := jobs[r.Job.ID]; {
	case job == nil:
		return nil, objection("the job has left the queue")
	case job.Status != pool.Running:
		return nil, objection("the job is now " + job.Status.String())
	case job.Starts != r.Job.Starts || !job.On(r.From.Startd):
		return nil, objection("the job has restarted since the plan")
	case !job.Eval(d.Settings().Policy.Movable, d.clock.Now()).IsTrue():
		return nil, objection("the job is no longer opted in")
	default:
		return job, nil
	}
}

func (d *Daemon) jobsOf(ctx context.Context, schedd string, runs []pool.Run) (map[string]*pool.Job, error) {
	ads, err := d.pool.Jobs(ctx, schedd, runs)
	jobs := map[string]*pool.Job{}
	for _, ad := range ads {
		job := pool.NewJob(ad, d.clock.Now())
		jobs[job.ID] = job
	}
	return jobs, err
}

func (d *Daemon) slotsOf(ctx context.Context, startd pool.Startd) ([]*pool.Slot, error) {
	ads, err := d.pool.Slots(ctx, startd)
	slots := make([]*pool.Slot, len(ads))
	for i, ad := range ads {
		slots[i] = pool.NewSlot(ad, d.clock.Now())
		slots[i].Heard = time.Time{}
	}
	return slots, err
}

func slotOf(slots []*pool.Slot, job string) *pool.Slot {
	if i := slices.IndexFunc(slots, func(s *pool.Slot) bool { return s.JobID == job && s.Claimed() }); i >= 0 {
		return slots[i]
	}
	return nil
}

func (d *Daemon) checkSkew(whose string, theirs time.Time) error {
	if skew := theirs.Sub(d.clock.Now()); !theirs.IsZero() && skew.Abs() > maxSkew {
		return fmt.Errorf("the clock of %s differs from ours by %v, so a deadline would not hold", whose, skew.Round(time.Second))
	}
	return nil
}

// look returns the slots at one end of a move, and the one that the move names, if that has the guard that it should.
func (d *Daemon) look(ctx context.Context, end action.SlotRef) (*pool.Slot, []*pool.Slot, error) {
	slots, err := d.slotsOf(ctx, end.Startd)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(slots, func(s *pool.Slot) bool { return s.Name == end.Name })
	if i < 0 {
		return nil, nil, objection("slot " + end.Name + " is gone")
	}
	if !steer.Guardable(slots[i].Ad) {
		return nil, nil, objection("slot " + end.Name + " is draining, or has lost our START clause")
	}
	if !steer.Guarded(slots[i].Ad, d.wanted()[end.Startd.Name].Expr()) {
		d.guards.of(end.Startd).has = ""
		return nil, nil, fmt.Errorf("slot %s did not take its guard", end.Name)
	}
	return slots[i], slots, d.checkSkew(end.Machine, slots[i].Clock())
}

var guardPassed = classad.NewAd(pool.Set(steer.GuardAttr, classad.BoolValue(true)))

func (d *Daemon) checkDestination(ctx context.Context, r *action.Record, job *pool.Job) error {
	if r.Evicts() {
		return nil
	}
	root, slots, err := d.look(ctx, r.To)
	if err != nil {
		return err
	}
	now := d.clock.Now()
	changing := len(d.pending[r.Number].waitsFor) > 0
	vacancy := pool.NewVacancy(root, guardPassed, now)
	for _, other := range d.journal.Unfinished() {
		if p := d.pending[other.Number]; p != nil && p.arrival != nil && other.To.Name == r.To.Name && slotOf(slots, other.Job.ID) == nil {
			vacancy.Take(p.arrival)
			changing = true
		}
	}
	switch why := vacancy.Refusal(job.Evicted(now)); {
	case why == "":
		return nil
	case changing:
		return errNotYet
	default:
		return objection("the destination is now " + why)
	}
}

// checkSource also gives the job its slot.
func (d *Daemon) checkSource(ctx context.Context, r *action.Record, job *pool.Job) error {
	_, slots, err := d.look(ctx, r.From)
	if err != nil {
		return err
	}
	now := d.clock.Now()
	job.Slot = slotOf(slots, r.Job.ID)
	if job.Slot == nil || !job.Slot.Running() || job.Slot.Name != job.RemoteHost {
		return objection("the startd no longer has that run of the job")
	}
	if why := job.Fragile(now); why != "" {
		return objection("the job is now " + why)
	}
	if job.RetirementLeft(now) > 0 && !(r.InRetirement && d.Settings().Policy.WaiveRetirement) {
		return objection("the job is inside the retirement time that its slot promised")
	}
	for _, id := range r.Stayers {
		if slot := slotOf(slots, id); slot == nil || !slot.Running() {
			return objection("job " + id + " has left the source, so the move may no longer be needed")
		}
	}
	return nil
}
