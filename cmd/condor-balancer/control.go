package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/report"
)

// command gives an order to the running daemon.
// If there is none, it opens the journal and carries the order out itself.
func (a *app) command(ctx context.Context, remote func(control.Client) error, local func(*daemon.Daemon) error) error {
	settings, err := a.loadToStop()
	if err != nil {
		return err
	}
	folder := settings.Policy.Service.StateDir
	socket := control.Client{Folder: folder, ToolTimeout: settings.Policy.Service.ToolTimeout}
	if err := remote(socket); !errors.Is(err, control.ErrNoDaemon) {
		return err
	}
	if _, err := os.Stat(filepath.Join(folder, journal.FileName)); err != nil && settings.Salvaged {
		return fmt.Errorf("no daemon answers in %s, and the config may mean another folder; "+
			"name it with _CONDOR_BALANCER_STATE_DIR", folder)
	}
	b, err := openBalancer(settings, connectAsService(settings))
	if err != nil {
		return err
	}
	return errors.Join(local(b.Daemon), b.unreached(ctx), b.journal.Close())
}

// unreached fails if the lease shows a daemon at work on this host that the order has not reached.
func (b *balancer) unreached(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	claims, _ := b.client.Claims(ctx) // without a collector, no daemon can act
	for _, claim := range claims {
		switch {
		case !claim.Live(time.Now()) || claim.Name == b.Name:
		case strings.HasSuffix(claim.Name, "@"+hostName()):
			return fmt.Errorf("the order is in the journal, but %s holds the lease and has not confirmed it: "+
				"its state is not in %s. Stop that daemon", claim.Name, b.journal.Folder())
		default:
			warn("this does not reach " + claim.Name + ", which holds the lease on another host")
		}
	}
	return nil
}

func (a *app) pauseCommand() *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: "pause", Short: "Stop acting at once, until resume", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			err := a.command(
				ctx,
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
				ctx,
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
