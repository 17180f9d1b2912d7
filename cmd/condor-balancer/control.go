package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/view/report"
)

// command gives an order to the running daemon.
// If there is none, it opens the journal and carries the order out itself.
func (a *app) command(remote func(control.Client) error, local func(*daemon.Daemon) error) error {
	folder, err := a.source.StateDir()
	if err != nil {
		return err
	}
	if err := remote(control.Client{Folder: folder}); !errors.Is(err, control.ErrNoDaemon) {
		return err
	}
	b, err := a.openBalancer()
	if err != nil {
		return err
	}
	return errors.Join(local(b.Daemon), b.journal.Close())
}

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: "pause", Short: "Stop acting at once, until resume", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			err := a.command(
				func(c control.Client) error { return c.Pause(ctx, reason) },
				func(d *daemon.Daemon) error { return d.Pause(reason) },
			)
			if err != nil {
				return err
			}
			return a.print(report.Switched{Paused: true})
		}),
	}
	command.Flags().StringVar(&reason, "reason", "", "a note for whoever finds the balancer paused")
	return command
}

func (a *app) resumeCommand() *cobra.Command {
	var fresh bool
	command := &cobra.Command{
		Use: "resume", Short: "Act again after a pause, an undo or an open breaker", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			err := a.command(
				func(c control.Client) error { return c.Resume(ctx, fresh) },
				func(d *daemon.Daemon) error { return d.Resume(ctx, fresh) },
			)
			if err != nil {
				return err
			}
			return a.print(report.Switched{})
		}),
	}
	command.Flags().BoolVar(
		&fresh,
		"fresh-budgets",
		false,
		"stop assuming that the budgets are spent, as after a takeover",
	)
	return command
}

func (a *app) undoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "undo", Short: "Pause, and remove all that the balancer has put on the pool", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			var undone *report.Undo
			err := a.command(func(c control.Client) (err error) {
				undone, err = c.Undo(ctx)
				return err
			}, func(d *daemon.Daemon) (err error) {
				undone, err = d.Undo(ctx)
				return err
			})
			if err != nil {
				return err
			}
			if err := a.print(undone); err != nil || len(undone.Failures) == 0 {
				return err
			}
			return errReported
		}),
	}
}

func (a *app) historyCommand() *cobra.Command {
	var job string
	var limit uint
	command := &cobra.Command{
		Use: "history", Short: "List what was done, with its outcomes", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			settings, err := a.load(false)
			if err != nil {
				return err
			}
			g, err := readGate(ctx, settings.Policy)
			if err != nil {
				return err
			}
			records := slices.DeleteFunc(
				slices.Clone(g.History.Records),
				func(r action.Record) bool { return job != "" && !r.Job.Named(job) },
			)
			events := g.History.Events
			if job != "" {
				events = nil
			}
			return a.print(report.NewHistory(last(records, limit), last(events, limit), g.Controls, g.Stopped()))
		}),
	}
	command.Flags().StringVar(&job, "job", "", "only the moves of the job with this `ID`")
	command.Flags().UintVar(&limit, "limit", 0, "only the last `N` moves, and as many other actions")
	return command
}

func last[T any](items []T, limit uint) []T {
	if count := uint(len(items)); limit > 0 && count > limit {
		return items[count-limit:]
	}
	return items
}

func (a *app) whyCommand() *cobra.Command {
	return &cobra.Command{
		Use: "why JOB [SNAPSHOT]", Short: "Say why a job was moved, spared or kept waiting", Args: cobra.RangeArgs(1, 2),
		RunE: does(func(ctx context.Context, arguments []string) error {
			e, err := a.explain(ctx, arguments[0], arguments[1:])
			if err != nil {
				return err
			}
			return a.print(e)
		}),
	}
}

func (a *app) explain(ctx context.Context, job string, snapshot []string) (*report.Why, error) {
	if len(snapshot) == 0 {
		folder, err := a.source.StateDir()
		if err != nil {
			return nil, err
		}
		if e, err := (control.Client{Folder: folder}).Why(ctx, job); !errors.Is(err, control.ErrNoDaemon) {
			return e, err
		}
	}
	v, err := a.look(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	made, g, err := v.plan(ctx)
	if err != nil {
		return nil, err
	}
	e, err := explain.Job(job, index.New(daemon.PlanInput(v.Settings, v.state, g)), made, g.History)
	if err != nil {
		return nil, err
	}
	return report.NewWhy(e, g.Decide(made).Refused), nil
}
