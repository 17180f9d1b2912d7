package daemon

import (
	"context"
	"errors"
	"fmt"

	"condor-balancer/internal/act/restore"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/admin"
)

// UndoNote is the reason for the pause that an undo begins with.
const UndoNote = "by `condor-balancer undo`"

// Undo pauses, cancels every drain, and removes what any balancer has put on the pool's jobs and nodes.
// The lease stays until Stop, so that no standby takes over meanwhile.
func (d *Daemon) Undo(ctx context.Context) (*admin.Undo, error) {
	if err := d.Pause(UndoNote); err != nil {
		return nil, err
	}
	d.work.Lock()
	defer d.work.Unlock()
	ads, err := d.pool.Read(ctx, restore.Needs(), nil)
	if err != nil {
		return nil, err
	}
	state := pool.NewState(ads)
	err = d.Journal.SetControls(func(c *action.Controls) {
		c.Fences = nil
		c.Reservations = nil
		c.Kept = nil
		c.Closures = nil
		c.Promises = nil
		c.Undone = true
	})
	if err != nil {
		return nil, err
	}
	u := undoing{&admin.Undo{Failures: []string{}}}
	u.Moves, err = d.mover.WithdrawAll("undone")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(d.cancelDrains(ctx), d.mover.Tidy(ctx)); err != nil {
		return nil, err
	}
	for _, s := range ads.Silent {
		u.succeeded("schedd "+s.Schedd, errors.New(s.Cause))
	}
	u.Jobs = restore.Jobs(ctx, d.pool, state, func(schedd string, err error) { u.succeeded("schedd "+schedd, err) })
	d.lease.Unmark(ctx)
	d.guards.RemoveAll(ctx, state, func(startd string, err error) {
		if u.succeeded("startd "+startd, err) {
			u.Nodes++
		}
	})
	d.Log.Info("undone", "moves", u.Moves, "jobs", u.Jobs, "nodes", u.Nodes, "failures", len(u.Failures))
	return u.Undo, nil
}

func (d *Daemon) cancelDrains(ctx context.Context) error {
	err := d.shareDrains(ctx)
	for _, drain := range d.Journal.Controls().Drains {
		if !drain.Cancelled {
			drain.Cancelled = true
			err = errors.Join(err, d.Order(ctx, drain))
		}
	}
	return err
}

// undoing goes on after a failure, and lists it.
type undoing struct{ *admin.Undo }

func (u undoing) succeeded(what string, err error) bool {
	if err != nil {
		u.Failures = append(u.Failures, fmt.Sprintf("%s: %v", what, err))
	}
	return err == nil
}

// redo makes the jobs that an undo restored steerable again, once the balancer is back at work.
func (d *Daemon) redo(ctx context.Context, state *pool.State) error {
	if !d.Journal.Controls().Undone || d.Shut().Applies() {
		return nil
	}
	if err := restore.Steering(ctx, d.pool, state); err != nil {
		d.Log.Warn("some jobs from before the undo cannot be made steerable again, and so will not be moved", "error", err)
	}
	return d.Journal.SetControls(func(c *action.Controls) { c.Undone = false })
}
