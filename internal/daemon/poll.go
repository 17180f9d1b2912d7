package daemon

import (
	"context"
	"errors"
	"math"
	"time"

	"condor-balancer/internal/act"
)

// Poll takes each open move as far as it can go now.
func (d *Daemon) Poll(ctx context.Context) error {
	d.work.Lock()
	defer d.work.Unlock()
	return d.poll(ctx)
}

func (d *Daemon) poll(ctx context.Context) error {
	if len(d.Journal.Unfinished()) == 0 {
		return nil
	}
	if err := errors.Join(d.checkClock(), d.mover.Watch(ctx)); err != nil {
		return err
	}
	return d.mover.Advance(ctx)
}

// Settle polls until no move is open, or the uptime passes a deadline.
func (d *Daemon) Settle(ctx context.Context, deadline time.Duration) error {
	for len(d.Journal.Unfinished()) > 0 && d.Uptime() < deadline {
		if err := d.Sleep(ctx, act.PollEvery); err != nil {
			return err
		}
		if err := d.Poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Once finishes what an earlier run left open, runs one cycle, and sees its moves to their end.
func (d *Daemon) Once(ctx context.Context) error {
	const never = time.Duration(math.MaxInt64)
	err := d.Poll(ctx)
	if err == nil {
		err = d.Settle(ctx, never)
	}
	if err == nil {
		err = errors.Join(d.Cycle(ctx), d.Settle(ctx, never))
	}
	return errors.Join(err, d.Stop(ctx))
}

// StopTime bounds the tidying up at exit. What is left undone expires by itself.
const StopTime = 30 * time.Second

// Stop withdraws the moves that are not yet vacated, and gives up the lease.
// Vacated jobs stay steered, so that they land.
func (d *Daemon) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), StopTime)
	defer cancel()
	d.work.Lock()
	defer d.work.Unlock()
	if lost := d.Journal.Check(); lost != nil {
		return errors.Join(lost, d.lease.GiveUp(ctx))
	}
	d.learner.save()
	d.recorder.save()
	d.mover.Abandon()
	err := d.poll(ctx)
	giveUp := d.lease.GiveUp
	if controls := d.Journal.Controls(); controls.Undone && controls.Paused {
		giveUp = func(ctx context.Context) error { return d.pool.Withdraw(ctx, d.Name) }
	}
	if err := giveUp(ctx); err != nil {
		d.Log.Warn("cannot give up the lease; it expires by itself", "error", err)
	}
	return err
}
