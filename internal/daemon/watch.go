package daemon

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

func (d *Daemon) moveLog(r *action.Record) hclog.Logger {
	return d.log.With("move", r.Number, "job", r.Job.ID, "from", r.From.Machine, "to", r.To.Machine)
}

// eachWithJob visits the open records at some stages, each with its job, which is nil if it has left the queue.
func (d *Daemon) eachWithJob(ctx context.Context, stages []action.Stage, visit func(r *action.Record, job *pool.Job, silence error) error) (err error) {
	records := map[string][]action.Record{}
	runs := map[string][]pool.Run{}
	for _, r := range d.journal.Unfinished() {
		if slices.Contains(stages, r.Stage) {
			records[r.Job.Schedd] = append(records[r.Job.Schedd], r)
			runs[r.Job.Schedd] = append(runs[r.Job.Schedd], r.Job)
		}
	}
	for _, schedd := range slices.Sorted(maps.Keys(records)) {
		jobs, silence := d.jobsOf(ctx, schedd, runs[schedd])
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if silence != nil {
			d.log.Warn("cannot follow moves, since their schedd is silent", "schedd", schedd, "error", silence)
		}
		for _, r := range records[schedd] {
			err = errors.Join(err, visit(&r, jobs[r.Job.ID], silence))
		}
	}
	return err
}

// watch sees where vacated jobs have got to.
func (d *Daemon) watch(ctx context.Context) error {
	return d.eachWithJob(ctx, []action.Stage{action.Vacating, action.Waiting}, func(r *action.Record, job *pool.Job, silence error) error {
		if silence != nil {
			if d.clock.Now().After(r.Until) {
				return d.conclude(r, action.Unknown, silence.Error())
			}
			return nil
		}
		if outcome, detail := d.judge(ctx, r, job); outcome != "" {
			return d.conclude(r, outcome, detail)
		}
		if r.Stage == action.Vacating && (job.Status == pool.Idle || job.Starts > r.Job.Starts) {
			r.Stage = action.Waiting
			return d.journal.Update(*r)
		}
		return nil
	})
}

// vacateShows is how soon a vacate shows on the slot, if the startd took it at all.
const vacateShows = 30 * time.Second

// judge returns a move's outcome, or "" while that is open.
func (d *Daemon) judge(ctx context.Context, r *action.Record, job *pool.Job) (action.Outcome, string) {
	if job == nil {
		return action.Ended, "the job has left the queue"
	}
	// The steering ends by the pool's clock, whatever ours says.
	now := cmp.Or(job.Clock(), d.clock.Now())
	late := now.After(r.Until)
	restarted := job.OnSlot() && job.Starts > r.Job.Starts
	switch {
	case !job.OnSlot() && job.Status != pool.Idle && job.Status != pool.Running:
		return action.Ended, "the job is " + job.Status.String()
	case r.Evicts() && (job.Status == pool.Idle || restarted && !job.OnHost(r.From.Machine, r.From.Startd)):
		return action.Evicted, ""
	case restarted && job.OnHost(r.To.Machine, r.To.Startd):
		// A schedd calls a job running before the startd has agreed to start it.
		if late || !job.On(r.To.Startd) || d.busyWith(ctx, r.To.Startd, r.Job.ID) {
			return action.Landed, ""
		}
	case restarted && job.OnHost(r.From.Machine, r.From.Startd):
		return action.Returned, "it started again in " + job.RemoteHost
	case restarted:
		return action.Elsewhere, "it started in " + job.RemoteHost
	case late && job.Status == pool.Idle:
		return action.Stuck, "it had not started by the deadline, and may now run anywhere"
	case late:
		return action.Stayed, cmp.Or(r.Detail, "it had not left by the deadline")
	case job.OnSlot() && (r.Detail != "" || r.Tool == slotTool) && now.Sub(r.Vacated) > vacateShows && d.busyWith(ctx, r.From.Startd, r.Job.ID):
		return action.Stayed, cmp.Or(r.Detail, "the startd did not act on the vacate; it needs ADMINISTRATOR authorization")
	}
	return "", ""
}

func (d *Daemon) busyWith(ctx context.Context, startd pool.Startd, job string) bool {
	slots, err := d.slotsOf(ctx, startd)
	slot := slotOf(slots, job)
	return err == nil && slot != nil && slot.Running() && slot.In("Busy")
}

func (d *Daemon) conclude(r *action.Record, outcome action.Outcome, detail string) error {
	r.Stage = action.Clearing
	r.Outcome = outcome
	r.Detail = detail
	r.Ended = d.clock.Now()
	if err := d.journal.Update(*r); err != nil {
		return err
	}
	delete(d.pending, r.Number)
	level := hclog.Info
	if outcome.Failed() {
		level = hclog.Warn
	}
	d.moveLog(r).Log(level, "move ended", "outcome", outcome, "detail", detail)
	return nil
}

// tidy takes the guards and the steering of ended moves away.
func (d *Daemon) tidy(ctx context.Context) error {
	d.reconcile(ctx)
	return d.eachWithJob(ctx, []action.Stage{action.Clearing}, func(r *action.Record, job *pool.Job, err error) error {
		if err == nil && job != nil && steer.Token(job.Ad) == r.Token {
			err = d.pool.Release(ctx, r.Job, r.Token)
			if err != nil {
				d.moveLog(r).Warn("cannot take the steering off; it expires by itself", "until", r.Until, "error", err)
			}
		}
		if err != nil && !d.clock.Now().After(r.Until) {
			return nil
		}
		r.Stage = action.Done
		return d.journal.Update(*r)
	})
}
