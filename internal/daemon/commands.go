package daemon

import (
	"context"
	"errors"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/status"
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

// Consult lets read look at the last plan, if there is one, and at the index that it was made from. Any user may ask,
// so only one does at a time.
func (d *Daemon) Consult(read func(*status.Status, *index.Index)) {
	d.asking.Lock()
	defer d.asking.Unlock()
	if last := d.last.Load(); last.Plan != nil {
		read(&last.Status, last.index)
	}
}

// Ask answers a question as of the last cycle.
func (d *Daemon) Ask(q explain.Question) (answer *report.Answer, err error) {
	err = errors.New("the daemon has not read the pool yet")
	d.Consult(func(seen *status.Status, ix *index.Index) {
		var found explain.Answer
		found, err = explain.NewAsker(ix, seen.Plan, d.Journal.History()).Ask(q)
		answer = report.NewAnswer(found, seen.Decision.Refused)
	})
	return answer, err
}
