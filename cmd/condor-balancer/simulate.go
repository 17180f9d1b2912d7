package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/forecast"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/words"
)

// ours is the name of the contender that runs the config of --config.
const ours = "balancer"

var usualPolicies = []string{sim.Stock, sim.DepthFirst, sim.StockDefrag, sim.Atlas, ours}

type simulation struct {
	*app
	workload, html string
	policies       []string
	nodes          int
	days           float64
	seeds, seed    uint64

	report    advice.Simulation
	recording site.Recording // of the snapshot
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
				s.policies != nil && len(s.policies) == 0 {
				return errors.New("use 1 to 1000000 --nodes, 1 to 1000 --seeds, up to 3650 --days, and at least one --policy")
			}
			return nil
		},
		RunE: does(s.run),
	}
	flags := command.Flags()
	flags.StringVar(&s.workload, "workload", "mixed",
		strings.Join(workload.Generators, ", ")+", none, or a `FILE`: the output of condor_history, or a public trace")
	flags.StringSliceVar(&s.policies, "policy", nil,
		strings.Join(sim.Peers, ", ")+", "+ours+" (--config), or another config file (default "+
			strings.Join(usualPolicies, ",")+", after "+sim.Site+" if that is not "+sim.Stock+")")
	flags.IntVar(&s.nodes, "nodes", 100, "the size of the pool, without a snapshot")
	flags.Float64Var(&s.days, "days", 0, "how long to simulate (default 3, or as long as the trace)")
	flags.Uint64Var(&s.seeds, "seeds", 3, "how many seeds to run")
	flags.Uint64Var(&s.seed, "seed", 1, "the first seed; 1 replays a trace as it is, and any other shakes it")
	flags.StringVar(&s.html, "html", "", htmlUsage)
	return command
}

func (s *simulation) run(ctx context.Context, arguments []string) error {
	s.source.Simulated = true
	settings, err := s.load(false)
	if err != nil {
		return err
	}
	c := &sim.Comparison{Yardstick: settings.Policy, Progress: showProgress("simulating")}
	for seed := range s.seeds {
		c.Seeds = append(c.Seeds, s.seed+seed)
	}
	c.Scenario, err = s.scenarios(arguments, settings.Policy.Declarations())
	if err != nil {
		return err
	}
	first := c.Scenario(s.seed)
	if err := s.describe(first, settings); err != nil {
		return err
	}
	c.Contenders, err = s.contenders(settings, first)
	if err != nil {
		return err
	}
	// A simulation makes much garbage, and keeps little.
	debug.SetGCPercent(400)
	r := &s.report
	r.Policies, err = c.Run(ctx)
	if err != nil {
		return err
	}
	r.Summarize()
	return errors.Join(s.print(r), writePage(s.html, func(w io.Writer) error { return page.Simulation(w, r) }))
}

func (s *simulation) note(text string) { s.report.Notes = append(s.report.Notes, text) }

// describe fails for a scenario in which every policy would do nothing.
func (s *simulation) describe(first *workload.Scenario, settings *load.Settings) error {
	if len(first.Tasks) == 0 {
		return errors.New("there is no job to simulate; give a --workload, more --days, or a snapshot with jobs")
	}
	if why := sim.New(first, sim.Peer(sim.Stock).Setup).WhyNothingRuns(); why.Applies() {
		return fmt.Errorf("no node matches any job of workload %s: for the first of each, %s. "+
			"A generated job has few attributes for START to test; give your own with --workload FILE",
			s.workload, words.Reason(why))
	}
	r := &s.report
	r.Workload = filepath.Base(s.workload)
	r.Seeds = int(s.seeds)
	r.Nodes = first.Hosts()
	r.Cores = float64(first.Total().Cpus)
	r.Jobs = len(first.Tasks)
	r.Hours = first.Length.Hours()
	if s.isTrace() {
		r.Forecasts = new(forecast.Backtest(first.Runs(settings.Policy.SubmittedRunTime)))
	}
	if first.Split > 0 {
		s.note(words.Count(first.Split, "job") + " on several nodes, or wider than any, became one job for each node")
	}
	return nil
}

func (s *simulation) contenders(settings *load.Settings, first *workload.Scenario) (all []sim.Contender, err error) {
	settings, err = settings.At(&s.recording)
	if err != nil {
		return nil, err
	}
	today, differs := sim.OfSite(settings)
	switch {
	case s.policies == nil && differs:
		s.policies = append([]string{sim.Site}, usualPolicies...)
	case s.policies == nil:
		s.policies = usualPolicies
	case differs && !slices.Contains(s.policies, sim.Site):
		s.note("the baselines leave out " + today.Detail + "; add --policy " + sim.Site + " for that")
	}
	for _, name := range s.policies {
		switch {
		case name == sim.Site:
			all = append(all, today)
		case name == ours:
			all = append(all, sim.Balanced(ours, settings.ForJobs(first.Requests)))
		case slices.Contains(sim.Peers, name):
			peer := sim.Peer(name)
			peer.Setup.Site = settings.Site
			all = append(all, peer)
		default:
			other, err := s.loadOther(name)
			if err != nil {
				return nil, fmt.Errorf("--policy %s is none of %s and %s: %w", name, strings.Join(sim.Peers, ", "), ours, err)
			}
			all = append(all, sim.Balanced(filepath.Base(name), other.ForJobs(first.Requests)))
		}
	}
	return all, nil
}

func (s *simulation) loadOther(file string) (*load.Settings, error) {
	s.source.File = file
	other, err := s.load(false)
	if err != nil {
		return nil, err
	}
	return other.At(&s.recording)
}

func (s *simulation) isTrace() bool {
	return !slices.Contains(workload.Generators, s.workload) && s.workload != "none"
}

// scenarioOf makes the scenario of a seed.
type scenarioOf = func(seed uint64) *workload.Scenario

func (s *simulation) scenarios(arguments []string, declared forecast.Declarations) (scenarioOf, error) {
	start, err := s.pools(arguments, declared)
	if err != nil {
		return nil, err
	}
	if len(start(0).Nodes) == 0 {
		return nil, fmt.Errorf("%s: there is no slot in it that takes jobs", arguments[0])
	}
	length := time.Duration(s.days * 24 * float64(time.Hour))
	if !s.isTrace() {
		return func(seed uint64) *workload.Scenario {
			scenario := start(seed)
			scenario.Length = cmp.Or(length, 72*time.Hour)
			scenario.Generate(s.workload, seed)
			return scenario
		}, nil
	}
	trace, err := workload.ReadTrace(s.workload)
	if err != nil {
		return nil, err
	}
	if trace.Skipped > 0 {
		s.note(fmt.Sprintf("%d jobs of the trace never ran on a slot, and are left out", trace.Skipped))
	}
	if trace.Stragglers > 0 {
		s.note("left out, as submitted long before all others: " + words.Count(trace.Stragglers, "job"))
	}
	if trace.SharedGPUs > 0 {
		s.note(words.Count(trace.SharedGPUs, "job") + " that asked for part of a GPU got a whole one")
	}
	return func(seed uint64) *workload.Scenario {
		scenario := start(seed)
		scenario.Length = length
		scenario.Replay(trace, declared.Submitted, seed)
		return scenario
	}, nil
}

// pools returns what makes a scenario's nodes, and the jobs that they start with.
func (s *simulation) pools(arguments []string, declared forecast.Declarations) (scenarioOf, error) {
	if len(arguments) == 0 {
		return func(uint64) *workload.Scenario { return workload.NewPool(s.nodes, s.workload == "gpu") }, nil
	}
	if workload.IsCSV(arguments[0]) {
		nodes, err := workload.ReadNodeList(arguments[0])
		return func(uint64) *workload.Scenario { return &workload.Scenario{Start: workload.Epoch, Nodes: nodes} }, err
	}
	ads, err := snapshot.Read(arguments[0])
	if err != nil {
		return nil, err
	}
	s.recording = ads.Site
	state := pool.NewState(ads)
	return func(seed uint64) *workload.Scenario { return workload.FromSnapshot(state, declared, seed) }, nil
}
