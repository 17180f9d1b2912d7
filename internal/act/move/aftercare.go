package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// historyLooks is how often a schedd's history is searched for a job. It may lag, or be turned off.
const historyLooks = 3

// Aftercare raises an alarm for each job that has come to harm since its move ended.
func (m *Mover) Aftercare(ctx context.Context, state *pool.State, history *action.History) (err error) {
	since := m.Now().Add(-m.Policy().WatchTime)
	// Only a job's last move answers for it.
	seen := map[string]bool{}
	for i := len(history.All()) - 1; i >= 0; i-- {
		r := &history.Records[i]
		if r.Vacated.IsZero() || seen[r.Job.ID] {
			continue
		}
		seen[r.Job.ID] = true
		if r.Stage != action.Done || !r.Alarmed.IsZero() || r.Ended.Before(since) {
			delete(m.looks, r.Number)
		} else if outcome, detail := m.fateIn(ctx, state, r); outcome != "" {
			err = errors.Join(err, m.revise(*r, outcome, detail))
		}
	}
	return err
}

func (m *Mover) fateIn(ctx context.Context, state *pool.State, r *action.Record) (action.Outcome, string) {
	job := state.Job(r.Job.ID)
	switch {
	case job == nil && slices.Contains(state.Ads.Schedds, r.Job.Schedd):
		return m.fateOfGone(ctx, r)
	case job == nil || job.StandIn || job.Status == pool.Idle || job.OnSlot():
		return "", ""
	}
	// A reading of the pool leaves out why a job is held.
	jobs, err := m.jobsOf(ctx, r.Job.Schedd, []pool.Run{r.Job})
	if err != nil || jobs[r.Job.ID] == nil {
		return "", ""
	}
	return m.fateOf(jobs[r.Job.ID])
}

// fateOfGone is fateOf for a job that has left its queue.
func (m *Mover) fateOfGone(ctx context.Context, r *action.Record) (action.Outcome, string) {
	if m.looks[r.Number] >= historyLooks {
		return "", ""
	}
	m.looks[r.Number]++
	last, err := m.pool.Finished(ctx, r.Job)
	if last == nil {
		if m.looks[r.Number] == historyLooks {
			m.logOf(r).Warn("how a moved job ended is unknown, since its schedd's history does not say", "error", err)
		}
		return "", ""
	}
	m.looks[r.Number] = historyLooks
	return m.fateOf(pool.NewJob(last, m.Now()))
}

var holdCodeAttr = classad.NameOf("HoldReasonCode")

// heldByHand is the HoldReasonCode of condor_hold.
const heldByHand = 1

// fateOf returns the alarm that a job's state calls for, or "". What a person did to it calls for none.
func (m *Mover) fateOf(job *pool.Job) (action.Outcome, string) {
	ad := classad.Context{My: job.Ad, Now: m.Now()}
	holdCode, _ := ad.Attr(holdCodeAttr).Int()
	removal := steer.Text(job.Ad, "RemoveReason")
	switch {
	case job.Status == pool.Held && holdCode != heldByHand:
		return action.Held, cmp.Or(steer.Text(job.Ad, "HoldReason"), "no reason is given")
	case job.Status == pool.Removed && !removedByHand(removal):
		return action.Removed, cmp.Or(removal, "no reason is given")
	case job.Status == pool.Completed && job.Failed(m.Now()):
		if code, exited := ad.Attr(classad.NameOf("ExitCode")).Int(); exited {
			return action.JobFailed, fmt.Sprintf("exit code %d", code)
		}
		return action.JobFailed, "signal " + ad.Attr(classad.NameOf("ExitSignal")).String()
	}
	return "", ""
}

// removedByHand goes by the schedd's words, since it records no code. A DAG's nodes go when a person removes the DAG.
func removedByHand(why string) bool {
	return strings.Contains(why, "(by user ") || strings.Contains(why, "OtherJobRemoveRequirements")
}

// revise gives a move that had ended an alarm for its outcome.
func (m *Mover) revise(r action.Record, outcome action.Outcome, detail string) error {
	r.Earlier = r.Outcome
	r.Outcome = outcome
	r.Detail = detail
	if err := m.raiseAlarm(&r); err != nil {
		return err
	}
	return m.Journal.Update(r)
}

// raiseAlarm comes before the record is stored, so that a crash between the two cannot lose it.
func (m *Mover) raiseAlarm(r *action.Record) error {
	r.Alarmed = m.Now()
	if r.IsForced() {
		return nil // the preview has said what the site's rules would do
	}
	return m.Alarm(reason.Reason{Code: r.Outcome.Alarm(), Name: r.Job.ID, Detail: r.Detail})
}
