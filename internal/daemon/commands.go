package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Pause stops all further actions. When it returns, no vacate is under way.
func (d *Daemon) Pause(reason string) error {
	err := d.journal.SetControls(func(s *action.Controls) {
		s.Paused = true
		s.PauseReason = reason
	})
	d.firing.Lock()
	defer d.firing.Unlock()
	if err == nil {
		d.log.Info("paused", "reason", reason)
	}
	return err
}

// Resume ends a pause and closes the breaker. With freshBudgets it also stops assuming that the budgets are spent.
func (d *Daemon) Resume(freshBudgets bool) error {
	err := d.journal.SetControls(func(s *action.Controls) {
		s.Paused = false
		s.PauseReason = ""
		s.Resumed = d.clock.Now()
		if freshBudgets {
			s.Spent = time.Time{}
			s.SpentReason = ""
		}
	})
	if err == nil {
		d.log.Info("resumed")
	}
	return err
}

// Undone is what Undo took away.
type Undone struct {
	Moves    int      `json:"moves"`
	Jobs     int      `json:"jobs"`
	Nodes    int      `json:"nodes"`
	Failures []string `json:"failures"`
}

// Undo pauses, and removes what any balancer has put on the pool's jobs and nodes.
func (d *Daemon) Undo(ctx context.Context) (Undone, error) {
	undone := Undone{Failures: []string{}}
	if err := d.Pause("by `condor-balancer undo`"); err != nil {
		return undone, err
	}
	d.work.Lock()
	defer d.work.Unlock()
	ads, err := d.pool.Read(ctx, d.Settings().Needs(), false)
	if err != nil {
		return undone, err
	}
	err = d.journal.SetControls(func(s *action.Controls) {
		s.Fences = nil
		s.Reservations = nil
	})
	for _, r := range d.journal.Unfinished() {
		if r.InFlight() {
			undone.Moves++
			err = errors.Join(err, d.conclude(&r, action.Withdrawn, "undone"))
		}
	}
	if err != nil {
		return undone, err
	}
	count := func(counter *int, what string, err error) {
		if err != nil {
			undone.Failures = append(undone.Failures, fmt.Sprintf("%s: %v", what, err))
		} else if counter != nil {
			*counter++
		}
	}
	state := pool.NewState(ads)
	for _, s := range ads.Silent {
		count(nil, "schedd "+s.Schedd, errors.New(s.Cause))
	}
	for _, j := range state.Jobs {
		if token := steer.Token(j.Ad); token != "" && !j.StandIn {
			count(&undone.Jobs, "job "+j.ID, d.pool.Release(ctx, j.Run, token))
		}
	}
	for _, edit := range admit.Everyone(state) {
		err := d.pool.Edit(ctx, edit)
		count(nil, "schedd "+edit.Schedd, err)
		if err == nil {
			undone.Jobs += len(edit.Jobs)
		}
	}
	cleared := map[string]bool{}
	for _, root := range state.Roots {
		open := new(steer.Guard).Expr()
		name := root.Startd.Name
		if !cleared[name] && (d.guards.startds[name] != nil || !steer.Guarded(root.Ad, open)) {
			cleared[name] = true
			count(&undone.Nodes, "startd "+name, d.pool.Guard(ctx, root.Startd, open, d.name))
		}
	}
	d.guards = newGuards()
	count(nil, "the negotiator's config", d.setNegotiatorConfig(ctx, ""))
	d.log.Info("undone", "moves", undone.Moves, "jobs", undone.Jobs, "nodes", undone.Nodes, "failures", len(undone.Failures))
	return undone, d.tidy(ctx)
}
