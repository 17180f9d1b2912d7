package daemon

import (
	"context"
	"errors"
	"fmt"

	"condor-balancer/internal/act/admission"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/report"
)

// Pause stops all further actions. When it returns, no vacate is under way.
func (d *Daemon) Pause(note string) error {
	err := d.Journal.SetControls(func(c *action.Controls) {
		c.Paused = true
		c.PauseReason = note
	})
	d.mover.AwaitVacate()
	if err == nil {
		d.Log.Info("paused", "reason", note)
	}
	return err
}

// Resume ends a pause and closes the breaker. With freshBudgets it also stops assuming that the budgets are spent.
func (d *Daemon) Resume(ctx context.Context, freshBudgets bool) error {
	if freshBudgets {
		if err := d.lease.FreshenBudgets(ctx); err != nil {
			return err
		}
	}
	err := d.Journal.SetControls(func(c *action.Controls) {
		c.Paused = false
		c.PauseReason = ""
		c.Resumed = d.Now()
		c.Alarms = nil
	})
	if err == nil {
		d.Log.Info("resumed")
	}
	return err
}

// Why explains a job as of the last cycle.
func (d *Daemon) Why(id string) (*report.Why, error) {
	last := d.last.Load()
	if last.Plan == nil {
		return nil, errors.New("the daemon has not read the pool yet")
	}
	e, err := explain.Job(id, last.index(), last.Plan, d.Journal.History())
	if err != nil {
		return nil, err
	}
	return report.NewWhy(e, last.Decision.Refused), nil
}

// Undo pauses, and removes what any balancer has put on the pool's jobs and nodes.
func (d *Daemon) Undo(ctx context.Context) (*report.Undo, error) {
	if err := d.Pause("by `condor-balancer undo`"); err != nil {
		return nil, err
	}
	d.work.Lock()
	defer d.work.Unlock()
	state, err := d.reader.read(ctx, d.Settings())
	if err != nil {
		return nil, err
	}
	err = d.Journal.SetControls(func(c *action.Controls) {
		c.Fences = nil
		c.Reservations = nil
	})
	if err != nil {
		return nil, err
	}
	u := undoing{&report.Undo{Failures: []string{}}}
	u.Moves, err = d.mover.WithdrawAll("undone")
	if err != nil {
		return nil, err
	}
	d.freeJobs(ctx, state, u)
	d.guards.RemoveAll(ctx, state, func(startd string, err error) {
		if u.succeeded("startd "+startd, err) {
			u.Nodes++
		}
	})
	u.succeeded("the negotiator's config", d.setNegotiatorConfig(ctx, ""))
	d.Log.Info("undone", "moves", u.Moves, "jobs", u.Jobs, "nodes", u.Nodes, "failures", len(u.Failures))
	return u.Undo, d.mover.Tidy(ctx)
}

// undoing goes on after a failure, and lists it.
type undoing struct{ *report.Undo }

func (u undoing) succeeded(what string, err error) bool {
	if err != nil {
		u.Failures = append(u.Failures, fmt.Sprintf("%s: %v", what, err))
	}
	return err == nil
}

func (d *Daemon) freeJobs(ctx context.Context, state *pool.State, u undoing) {
	for _, s := range state.Ads.Silent {
		u.succeeded("schedd "+s.Schedd, errors.New(s.Cause))
	}
	for _, j := range state.Jobs {
		token := steer.Token(j.Ad)
		if token != "" && !j.StandIn && u.succeeded("job "+j.ID, d.pool.Release(ctx, j.Run, token)) {
			u.Jobs++
		}
	}
	for _, edit := range admission.Everyone(state) {
		if u.succeeded("schedd "+edit.Schedd, d.pool.Edit(ctx, edit)) {
			u.Jobs += len(edit.Jobs)
		}
	}
}
