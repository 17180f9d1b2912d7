package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/status"
)

func (a *app) adviseCommand() *cobra.Command {
	var all, simulate bool
	var trace string
	command := &cobra.Command{
		Use:   "advise [SNAPSHOT]",
		Short: "List what costs the pool most, and what to set; it needs no config, and changes nothing",
		Args:  cobra.MaximumNArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			v, err := a.look(ctx, arguments, advise.Attributes)
			if err != nil {
				return err
			}
			r := adviceOn(v)
			r.All = all
			if simulate || trace != "" {
				trial, err := trySettings(ctx, v, trace)
				if err != nil {
					return err
				}
				r.Simulation = report.NewTrial(trial)
			}
			return a.print(r)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&simulate, "simulate", false, "also replay the pool's history under a few settings, and recommend one")
	flags.StringVar(&trace, "workload", "", "replay this `FILE` instead: a longer output of condor_history, or a trace")
	flags.BoolVar(&all, "all", false, allUsage)
	return command
}

func adviceOn(v view) *report.Advice {
	r, _ := pool.Bounded(v.state, func() (*report.Advice, error) { // which cannot fail
		return report.NewAdvice(index.New(index.Input{Policy: v.Policy, Ranks: v.Ranks, State: v.state, Site: v.Site})), nil
	})
	return r
}

// trialSeeds are the history itself, and some shakes of it.
var trialSeeds = []uint64{1, 2, 3, 4}

// trySettings replays on nodes of the pool's sizes that take any job, since a history lacks most of a job's attributes.
func trySettings(ctx context.Context, v view, file string) (*status.Trial, error) {
	trace, err := workload.OfHistory(v.state.Ads.History)
	if file != "" {
		trace, err = workload.ReadTrace(file)
	}
	if err != nil {
		return nil, err
	}
	if trace.Jobs() == 0 {
		return &status.Trial{Settings: []status.Setting{}}, nil
	}
	c := &sim.Comparison{Yardstick: v.Policy, Seeds: trialSeeds, Scenario: func(seed uint64) *workload.Scenario {
		scenario := workload.LikePool(v.state)
		scenario.Replay(trace, v.Policy.SubmittedRunTime, seed)
		return scenario
	}}
	first := c.Scenario(1)
	if len(first.Nodes) == 0 {
		return nil, errors.New("there is no slot that takes jobs, so nothing can be replayed")
	}
	today, _ := sim.OfSite(v.Settings)
	c.Contenders = []sim.Contender{today}
	offers := sim.Offers(first.Total().GPUs > 0)
	for _, offer := range offers {
		settings, err := v.WithOnly(offer.Config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", offer.Name, err)
		}
		c.Contenders = append(c.Contenders, sim.Balanced(offer.Name, settings.ForJobs(first.Requests)))
	}
	results, err := compare(ctx, c)
	if err != nil {
		return nil, err
	}
	return sim.Judge(offers, results, trace.Jobs()), nil
}
