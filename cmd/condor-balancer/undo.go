package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/advise/doctor"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/view/admin"
)

func (a *app) undoCommand() *cobra.Command {
	var check bool
	command := &cobra.Command{
		Use: "undo", Short: "Pause, and remove all that the balancer has put on the pool", Args: cobra.NoArgs,
		Annotations: tidiesUp,
		RunE: does(func(ctx context.Context, _ []string) error {
			if check {
				return a.checkRemoval(ctx)
			}
			return a.undo(ctx)
		}),
	}
	command.Flags().BoolVar(&check, "check", false, "change nothing, but list what is left, and fail if anything is")
	return command
}

func (a *app) checkRemoval(ctx context.Context) error {
	traces, err := a.traces(ctx)
	if err != nil {
		return err
	}
	if err := a.print(&admin.Traces{Remaining: traces}); err != nil || len(traces) == 0 {
		return err
	}
	return errReported
}

func (a *app) traces(ctx context.Context) ([]doctor.Trace, error) {
	settings, err := a.loadToStop()
	if err != nil {
		return nil, err
	}
	return doctor.Traces(ctx, connectAsService(settings))
}

func (a *app) undoPool(ctx context.Context) (undone *admin.Undo, err error) {
	err = a.command(ctx, func(c control.Client) (err error) {
		// The pause is confirmed within a time limit, which the rest of an undo has not.
		if err := c.Pause(ctx, daemon.UndoNote); err != nil {
			return err
		}
		undone, err = c.Undo(ctx)
		return err
	}, func(d *daemon.Daemon) (err error) {
		undone, err = d.Undo(ctx)
		return errors.Join(err, d.Stop(ctx))
	})
	return undone, err
}

func (a *app) undo(ctx context.Context) error {
	undone, err := a.undoPool(ctx)
	if err != nil {
		return err
	}
	undone.Remaining, err = a.settledTraces(ctx)
	if err != nil {
		undone.Remaining = append(undone.Remaining, doctor.Trace{
			Code: "unknown", Text: "the pool could not be checked", Where: []string{err.Error()},
		})
	}
	if err := a.print(undone); err != nil || len(undone.Failures) == 0 {
		return err
	}
	return errReported
}

// A startd tells the collector of a change within a few seconds.
const (
	settleLooks = 6
	settleEvery = 2 * time.Second
)

func (a *app) settledTraces(ctx context.Context) (traces []doctor.Trace, err error) {
	for range settleLooks {
		traces, err = a.traces(ctx)
		if err != nil || !slices.ContainsFunc(traces, func(t doctor.Trace) bool { return t.Code == doctor.GuardTrace }) {
			break
		}
		err = daemon.SystemClock{}.Sleep(ctx, settleEvery)
	}
	return traces, err
}
