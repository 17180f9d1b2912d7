package daemon

import (
	"context"
	"errors"

	"condor-balancer/internal/advise"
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

// Picture returns the last plan, and the index that it was made from. Both are nil before the first.
func (d *Daemon) Picture() (*status.Status, *index.Index) {
	last := d.last.Load()
	return &last.Status, last.index
}

// Advice examines the last cycle's pool, once. It keeps no question waiting, and no cycle.
func (d *Daemon) Advice() advise.Advice {
	d.advising.Lock()
	defer d.advising.Unlock()
	return d.last.Load().advice()
}

// Ask answers a question as of the last cycle. Any user may ask, so only one does at a time.
func (d *Daemon) Ask(q explain.Question) (*report.Answer, error) {
	d.asking.Lock()
	defer d.asking.Unlock()
	seen, ix := d.Picture()
	if ix == nil {
		return nil, errors.New("the daemon has not read the pool yet")
	}
	found, err := explain.NewAsker(ix, seen.Plan, d.Journal.History()).Ask(q)
	return report.NewAnswer(found, seen.Decision.Refused), err
}
