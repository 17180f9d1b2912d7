package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/control"
	"condor-balancer/internal/daemon/service"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/terminal"
)

// balancer is a daemon on the live pool, with the journal that it holds.
type balancer struct {
	*daemon.Daemon
	journal *journal.Journal
	client  *tools.Client
	log     hclog.Logger
}

func openBalancer(settings *load.Settings, client *tools.Client) (*balancer, error) {
	j, err := journal.Open(settings.Policy.Service.StateDir)
	if err != nil {
		return nil, err
	}
	b := &balancer{journal: j, client: client, log: newLogger(settings.Policy.Service)}
	client.Warn = func(message string) { b.log.Warn(message) }
	client.SpareSchedds(settings.Policy.Service.ScheddLoad)
	b.Daemon = daemon.New(b.client, j, settings, daemon.SystemClock{}, b.log, hostName())
	return b, nil
}

func (b *balancer) apply(settings *load.Settings) {
	b.client.SetTimeout(settings.Policy.Service.ToolTimeout)
	b.client.SpareSchedds(settings.Policy.Service.ScheddLoad)
	b.log.SetLevel(hclog.LevelFromString(settings.Policy.Service.LogLevel))
	b.Configure(settings)
}

func (a *app) runCommand() *cobra.Command {
	var once bool
	command := &cobra.Command{
		Use: "run", Short: "Balance the pool, cycle after cycle", Args: cobra.NoArgs,
		Annotations: tidiesUp,
		RunE: does(func(ctx context.Context, _ []string) error {
			settings, err := a.load(true)
			if err != nil {
				return err
			}
			b, err := openBalancer(settings, connect(settings))
			if err != nil {
				return err
			}
			defer b.journal.Close()
			socket, err := control.Serve(b.Settings().Policy.Service.StateDir, b.Daemon)
			if err != nil {
				return err
			}
			defer socket.Close()
			if once {
				return a.runOnce(ctx, b)
			}
			process := &service.Service{
				Daemon:    b.Daemon,
				Source:    a.source,
				Log:       b.log,
				Progress:  b.client.LastReturn,
				Reachable: socket.Reachable,
				Apply:     b.apply,
			}
			return process.Run(ctx)
		}),
	}
	command.Flags().BoolVar(&once, "once", false, "run one cycle, and wait for its moves to end")
	return command
}

func (a *app) runOnce(ctx context.Context, b *balancer) error {
	var newest uint64
	if earlier := b.journal.History().Records; len(earlier) > 0 {
		newest = earlier[len(earlier)-1].Number
	}
	err := b.Once(ctx)
	status := b.Status()
	if status.Plan == nil {
		return err
	}
	begun := slices.DeleteFunc(b.journal.History().Records, func(r action.Record) bool { return r.Number <= newest })
	err = errors.Join(
		err,
		a.print(report.NewRun(report.NewPlan(status.Plan, b.Settings().Policy, status.Decision.Refused), begun)),
	)
	for i := range begun {
		if r := &begun[i]; r.Outcome.Failed() {
			err = errors.Join(err, fmt.Errorf("move %d of %s: %s: %s", r.Number, terminal.Plain(r.Job.ID), r.Outcome, r.Detail))
		}
	}
	return err
}
