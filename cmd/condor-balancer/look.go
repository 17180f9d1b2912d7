package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/advise"
	"condor-balancer/internal/advise/doctor"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/node"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/status"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use: "status [SNAPSHOT]", Short: "Show how full and how fragmented the pool is", Args: cobra.MaximumNArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			status, err := a.status(ctx, arguments)
			if err != nil {
				return err
			}
			return a.print(status)
		}),
	}
}

func (a *app) status(ctx context.Context, arguments []string) (*report.Status, error) {
	settings, err := a.load(len(arguments) == 0)
	if err != nil {
		return nil, err
	}
	if len(arguments) > 0 {
		if usage, now, err := snapshot.Count(arguments[0]); !errors.Is(err, snapshot.ErrNeedsRead) {
			return report.NewSlotStatus(usage, now), err
		}
	}
	v, err := readPool(ctx, settings, arguments)
	if err != nil {
		return nil, err
	}
	account := explain.AccountFor(daemon.PlanInput(v.Settings, v.state, &gate.Gate{}))
	return report.NewStatus(v.state.Ads, census.Of(v.state), account), nil
}

const allUsage = "list every row, however many"

func (a *app) planCommand() *cobra.Command {
	var all bool
	var html string
	command := &cobra.Command{
		Use:   "plan [SNAPSHOT]",
		Short: "Show what is wrong, what would be done and why; change nothing",
		Args:  cobra.MaximumNArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			v, err := a.look(ctx, arguments, advise.Attributes)
			if err != nil {
				return err
			}
			made, ix, g, err := v.plan(ctx)
			if err != nil {
				return err
			}
			seen := &status.Status{State: v.state, Plan: made, Decision: g.Decide(made)}
			r := report.NewPlan(made, v.Policy, seen.Decision.Refused)
			r.All = all
			return errors.Join(a.print(r), writePage(html, func(w io.Writer) error {
				seen.SawAccount(explain.AccountOf(ix))
				return page.Saved(w, page.Source{Status: seen, Index: ix, Gate: g})
			}))
		}),
	}
	command.Flags().StringVar(&html, "html", "", htmlUsage)
	command.Flags().BoolVar(&all, "all", false, allUsage)
	return command
}

func (a *app) rankCommand() *cobra.Command {
	var id string
	var all bool
	command := &cobra.Command{
		Use:   "rank [SNAPSHOT]",
		Short: "List slots in the order in which the negotiator would fill them",
		Args:  cobra.MaximumNArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			v, err := a.look(ctx, arguments)
			if err != nil {
				return err
			}
			var ad *classad.Ad
			if id != "" {
				job, err := v.state.Find(id)
				if err != nil {
					return err
				}
				ad = job.Ad
				id = job.ID
				if job.Status == pool.Running {
					ad = job.Evicted(v.state.Now)
				}
			}
			r := report.NewRank(v.Ranks, v.Ranks.Order(v.state, ad), id)
			r.All = all
			return a.print(r)
		}),
	}
	command.Flags().StringVar(&id, "job", "", "rank for the job with this `ID`: CLUSTER.PROC or a GlobalJobId")
	command.Flags().BoolVar(&all, "all", false, allUsage)
	return command
}

func (a *app) doctorCommand() *cobra.Command {
	var onNode bool
	command := &cobra.Command{
		Use: "doctor", Short: "Check that the pool is set up for the policy, and say how to fix it", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			settings, err := a.load(true)
			if err != nil {
				return err
			}
			findings := examine(ctx, settings, onNode)
			if err := a.print(admin.NewDoctor(findings)); err != nil || !findings.Failed() {
				return err
			}
			return errReported
		}),
	}
	command.Flags().BoolVar(
		&onNode,
		"node",
		false,
		"check this execute node instead: swap, cgroups, memory rules and GPUs",
	)
	return command
}

func examine(ctx context.Context, settings *load.Settings, onNode bool) doctor.Findings {
	client := connect(settings)
	var findings doctor.Findings
	if onNode {
		host := doctor.Host{Root: "/", Policy: settings.Policy, Startd: client, GPUs: node.Inventory(&settings.Policy.Node)}
		findings = doctor.Node(ctx, host)
	} else {
		g, err := readGate(ctx, settings.Policy)
		findings = doctor.Pool(ctx, connectAsService(settings), settings, g)
		if err != nil {
			findings.Fail("journal", err.Error(), "Run doctor as root or as the daemon's user.")
		}
	}
	// This needs no pool, and may be why there is none.
	if _, err := command.Find("condor_config_val"); err == nil {
		findings = append(findings, doctor.SideEffects(ctx, client, settings)...)
	}
	return findings
}
