package move

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// sighting is a move with what its schedd says of the job.
type sighting struct {
	record  action.Record
	job     *pool.Job // nil if it has left the queue
	silence error     // set if the schedd did not answer
}

// lookUp asks each schedd once for the jobs of the moves that are at some stages.
func (m *Mover) lookUp(ctx context.Context, stages ...action.Stage) (sightings []sighting, err error) {
	bySchedd := map[string][]action.Record{}
	for _, r := range m.Journal.Unfinished() {
		if slices.Contains(stages, r.Stage) {
			bySchedd[r.Job.Schedd] = append(bySchedd[r.Job.Schedd], r)
		}
	}
	for _, schedd := range slices.Sorted(maps.Keys(bySchedd)) {
		var runs []pool.Run
		for _, r := range bySchedd[schedd] {
			runs = append(runs, r.Job)
		}
		jobs, silence := m.jobsOf(ctx, schedd, runs)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if silence != nil {
			m.Log.Warn("cannot follow moves, since their schedd is silent", "schedd", schedd, "error", silence)
		}
		for _, r := range bySchedd[schedd] {
			sightings = append(sightings, sighting{r, jobs[r.Job.ID], silence})
		}
	}
	return sightings, nil
}

// Watch sees where vacated jobs have got to.
func (m *Mover) Watch(ctx context.Context) error {
	sightings, err := m.lookUp(ctx, action.Vacating, action.Waiting)
	for i := range sightings {
		err = errors.Join(err, m.follow(ctx, &sightings[i]))
	}
	return err
}

func (m *Mover) follow(ctx context.Context, s *sighting) error {
	r := &s.record
	switch {
	case s.silence != nil && m.Now().After(r.Until):
		return m.conclude(r, action.Unknown, s.silence.Error())
	case s.silence != nil:
		return nil
	case s.job == nil:
		if outcome, detail := m.fateOfGone(ctx, r); outcome != "" {
			return m.conclude(r, outcome, detail)
		}
		return m.conclude(r, action.Ended, "the job has left the queue")
	}
	if outcome, detail := m.judge(ctx, r, s.job); outcome != "" {
		return m.conclude(r, outcome, detail)
	}
	if r.Stage == action.Vacating && (s.job.Status == pool.Idle || s.job.Starts > r.Job.Starts) {
		r.Stage = action.Waiting
		return m.Journal.Update(*r)
	}
	return nil
}

// judge returns a move's outcome, or "" while that is open.
func (m *Mover) judge(ctx context.Context, r *action.Record, job *pool.Job) (action.Outcome, string) {
	// The steering ends by the pool's clock, whatever ours says.
	now := cmp.Or(job.Clock(), m.Now())
	late := now.After(r.Until)
	switch {
	case job.OnSlot() && job.Starts > r.Job.Starts:
		return m.judgeRestart(ctx, r, job, late)
	case !job.OnSlot() && job.Status != pool.Idle && job.Status != pool.Running:
		outcome, detail := m.fateOf(job)
		return cmp.Or(outcome, action.Ended), cmp.Or(detail, "the job is "+job.Status.String())
	case job.Status == pool.Idle && r.Evicts():
		return action.Evicted, ""
	case job.Status == pool.Idle && late:
		return action.Stuck, "it had not started by the deadline, and may now run anywhere"
	case late:
		return action.Stayed, cmp.Or(r.Detail, "it had not left by the deadline")
	case job.OnSlot() && m.vacateWasIgnored(ctx, r, now):
		return action.Stayed, cmp.Or(r.Detail, "the startd did not act on the vacate; it needs ADMINISTRATOR authorization")
	}
	return "", ""
}

func (m *Mover) judgeRestart(ctx context.Context, r *action.Record, job *pool.Job, late bool) (action.Outcome, string) {
	switch {
	case job.OnHost(r.From.Machine, r.From.Startd):
		return action.Returned, "it started again in " + job.RemoteHost
	case r.Evicts():
		return action.Evicted, ""
	case !job.OnHost(r.To.Machine, r.To.Startd):
		return action.Elsewhere, "it started in " + job.RemoteHost
	case late || !job.On(r.To.Startd) || m.busyWith(ctx, r.To.Startd, r.Job.ID):
		return action.Landed, ""
	}
	// A schedd calls a job running before the startd has agreed to start it.
	return "", ""
}

// vacateShows is how soon a vacate shows on the slot, if the startd took it at all.
const vacateShows = 30 * time.Second

// vacateWasIgnored only doubts a vacate that failed, or one that a startd does not answer.
func (m *Mover) vacateWasIgnored(ctx context.Context, r *action.Record, now time.Time) bool {
	doubtful := r.Detail != "" || r.Tool == slotTool
	return doubtful && now.Sub(r.Vacated) > vacateShows && m.busyWith(ctx, r.From.Startd, r.Job.ID)
}

// Tidy takes the guards and the steering of ended moves away.
func (m *Mover) Tidy(ctx context.Context) error {
	m.reconcileGuards(ctx)
	sightings, err := m.lookUp(ctx, action.Clearing)
	for i := range sightings {
		r := &sightings[i].record
		if m.release(ctx, &sightings[i]) || m.Now().After(r.Until) {
			r.Stage = action.Done
			err = errors.Join(err, m.Journal.Update(*r))
		}
	}
	return err
}

// release reports whether the job is known to be free of the move's steering.
func (m *Mover) release(ctx context.Context, s *sighting) bool {
	r := &s.record
	if s.silence != nil {
		return false
	}
	if s.job == nil || steer.Token(s.job.Ad) != r.Token {
		return true
	}
	err := m.pool.Release(ctx, r.Job, r.Token)
	if err != nil {
		m.logOf(r).Warn("cannot take the steering off; it expires by itself", "until", r.Until, "error", err)
	}
	return err == nil
}
