package main

import (
	"context"

	"github.com/spf13/cobra"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/advice"
)

func (a *app) adviseCommand() *cobra.Command {
	var all, simulate bool
	var trace, finished string
	command := &cobra.Command{
		Use:   "advise [SNAPSHOT | HISTORY]",
		Short: "List what costs the pool most, and what to set; it needs no config, and changes nothing",
		Args:  cobra.MaximumNArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			v, err := a.lookBack(ctx, arguments, finished)
			if err != nil {
				return err
			}
			r := advice.New(advise.Of(index.Input{Policy: v.Policy, Ranks: v.Ranks, State: v.state, Site: v.Site}))
			r.All = all
			if !simulate && trace == "" {
				return a.print(r)
			}
			return a.adviseAndSimulate(ctx, r, v, trace)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&simulate, "simulate", false, "also replay the pool's history under a few settings, and recommend one")
	flags.StringVar(&trace, "workload", "", "replay this `FILE` instead: a longer output of condor_history, or a trace")
	flags.StringVar(&finished, "history", "", historyUsage)
	flags.BoolVar(&all, "all", false, allUsage)
	return command
}

// adviseAndSimulate prints the findings before the long part, except in JSON, which is one value.
func (a *app) adviseAndSimulate(ctx context.Context, r *advice.Advice, v view, file string) error {
	trace := workload.OfHistory(v.state.Ads.History)
	var err error
	if file != "" {
		trace, err = workload.ReadTrace(file)
	}
	if err == nil && !a.json {
		err = a.print(r)
	}
	if err != nil {
		return err
	}
	trial, err := sim.Try(ctx, v.Settings, v.state, trace, showProgress("simulating"))
	if err != nil {
		return err
	}
	r.Simulation = advice.NewTrial(trial)
	if a.json {
		return a.print(r)
	}
	return a.print(r.Simulation)
}
