package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/report"
)

// ours is the name of the contender that runs the config of --config.
const ours = "balancer"

type simulation struct {
	*app
	workload, html string
	policies       []string
	nodes          int
	days           float64
	seeds, seed    uint64
}

func (a *app) simulateCommand() *cobra.Command {
	s := &simulation{app: a}
	command := &cobra.Command{
		Use:   "simulate [SNAPSHOT]",
		Short: "Replay a workload under several policies, and compare them",
		Args:  cobra.MaximumNArgs(1),
		Long: "Replay a workload under several policies, and compare them. Without a snapshot, " +
			"the pool is --nodes equal nodes.\n" +
			"A config is simulated as if its mode were act. No real pool is read or changed.",
		PreRunE: func(*cobra.Command, []string) error {
			if s.nodes < 1 || s.nodes > 1e6 || s.seeds < 1 || s.seeds > 1000 || !(s.days >= 0 && s.days <= 3650) ||
				len(s.policies) == 0 {
				return errors.New("use 1 to 1000000 --nodes, 1 to 1000 --seeds, up to 3650 --days, and at least one --policy")
			}
			return nil
		},
		RunE: does(s.run),
	}
	flags := command.Flags()
	flags.StringVar(
		&s.workload,
		"workload",
		"mixed",
		strings.Join(workload.Generators, ", ")+", none, or a `FILE` from condor_history or in the Standard Workload Format",
	)
	flags.StringSliceVar(&s.policies, "policy", []string{sim.Stock, sim.DepthFirst, sim.StockDefrag, sim.Atlas, ours},
		strings.Join(sim.Peers, ", ")+", "+ours+" (--config), or another config file")
	flags.IntVar(&s.nodes, "nodes", 100, "the size of the pool, without a snapshot")
	flags.Float64Var(&s.days, "days", 0, "how long to simulate (default 3, or as long as the trace)")
	flags.Uint64Var(&s.seeds, "seeds", 3, "how many seeds to run")
	flags.Uint64Var(&s.seed, "seed", 1, "the first seed")
	flags.StringVar(&s.html, "html", "", htmlUsage)
	return command
}

func (s *simulation) run(ctx context.Context, arguments []string) error {
	s.source.Simulated = true
	settings, err := s.load(false)
	if err != nil {
		return err
	}
	r := &report.Simulation{Workload: filepath.Base(s.workload), Seeds: int(s.seeds)}
	c := &sim.Comparison{Yardstick: settings.Policy}
	for seed := range s.seeds {
		c.Seeds = append(c.Seeds, s.seed+seed)
	}
	for _, name := range s.policies {
		contender := sim.Balanced(ours, settings)
		if slices.Contains(sim.Peers, name) {
			contender = sim.Peer(name)
		} else if name != ours {
			s.source.File = name
			other, err := s.load(false)
			if err != nil {
				return fmt.Errorf("--policy %s is none of %s and %s: %w", name, strings.Join(sim.Peers, ", "), ours, err)
			}
			contender = sim.Balanced(filepath.Base(name), other)
		}
		c.Contenders = append(c.Contenders, contender)
	}
	c.Scenario, err = s.scenarios(arguments, settings.Policy, r)
	if err != nil {
		return err
	}
	const steps = 1000
	bar := progressbar.NewOptions(
		steps*c.Runs(),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription("simulating"),
		progressbar.OptionThrottle(time.Second),
		progressbar.OptionClearOnFinish(),
	)
	c.Progress = func(runs float64) {
		_ = bar.Add(int(steps * runs))
	} // progress that cannot be shown is no reason to stop
	r.Policies, err = c.Run(ctx)
	if err != nil {
		return err
	}
	r.Summarize()
	return errors.Join(s.print(r), writePage(s.html, func(w io.Writer) error { return page.Simulation(w, r) }))
}

// scenarios returns what makes the scenario of each seed, and describes the first in r.
func (s *simulation) scenarios(
	arguments []string,
	p *policy.Policy,
	r *report.Simulation,
) (func(uint64) *workload.Scenario, error) {
	start := func(uint64) *workload.Scenario { return workload.NewPool(s.nodes, s.workload == "gpu") }
	if len(arguments) > 0 {
		ads, err := snapshot.Read(arguments[0])
		if err != nil {
			return nil, err
		}
		state := pool.NewState(ads)
		start = func(seed uint64) *workload.Scenario { return workload.FromSnapshot(state, p.RunTime, seed) }
		if len(start(0).Nodes) == 0 {
			return nil, fmt.Errorf("%s: there is no slot in it that takes jobs", arguments[0])
		}
	}
	length := time.Duration(s.days * 24 * float64(time.Hour))
	fill := func(scenario *workload.Scenario, seed uint64) {
		scenario.Length = cmp.Or(length, 72*time.Hour)
		scenario.Generate(s.workload, seed)
	}
	if !slices.Contains(workload.Generators, s.workload) && s.workload != "none" {
		trace, err := workload.ReadTrace(s.workload)
		if err != nil {
			return nil, err
		}
		if trace.Skipped > 0 {
			r.Notes = append(r.Notes, fmt.Sprintf("%d jobs of the trace never ran on a slot, and are left out", trace.Skipped))
		}
		fill = func(scenario *workload.Scenario, _ uint64) {
			scenario.Length = length
			scenario.Replay(trace)
		}
	}
	return func(seed uint64) *workload.Scenario {
		scenario := start(seed)
		fill(scenario, seed)
		if seed == s.seed {
			r.Nodes = len(scenario.Nodes)
			r.Cores = float64(scenario.Total().Cpus)
			r.Jobs = len(scenario.Tasks)
			r.Hours = scenario.Length.Hours()
		}
		return scenario
	}, nil
}
