package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

// The traces of docs/simulator.md. One of no nodes has a file of ads beside it.
var traces = []struct {
	name  string
	nodes int
}{{"lcgmix", 32}, {"cerit", 0}, {"kth32", 22}}

// askEvery is the share of the idle jobs that why is asked about, each in the first cycle that sees it.
const askEvery = 5

// startsTable compares the range that why gives with when the job then starts.
func startsTable(ctx context.Context, s settings) error {
	fmt.Println(
		"| Trace | Clearing | Jobs asked | In range | Sooner | Later, or no answer | Median width | Latest ÷ expected |",
	)
	fmt.Println("|---|---|---|---|---|---|---|---|")
	for _, t := range traces {
		for _, clears := range []bool{false, true} {
			text := fmt.Sprint("BALANCER_INTERVAL = 5m\nBALANCER_CLEAR_FOR_WIDE_JOBS = ", clears)
			config, err := load.Source{Text: text, Simulated: true}.Load()
			if err != nil {
				return err
			}
			scenario, err := replayOf(s.traces, t.name, t.nodes, config, s.seeds)
			if err != nil {
				return err
			}
			answers, err := askAboutStarts(ctx, scenario, config)
			if err != nil {
				return err
			}
			fmt.Printf("| `%s` | %v | %s |\n", t.name, clears, judgeStarts(answers))
		}
	}
	return nil
}

func replayOf(folder, name string, nodes int, config *load.Settings, seed uint64) (*workload.Scenario, error) {
	trace, err := workload.ReadTrace(filepath.Join(folder, name+".swf.gz"))
	if err != nil {
		return nil, err
	}
	scenario := workload.NewPool(nodes, false)
	if nodes == 0 {
		ads, err := snapshot.Read(filepath.Join(folder, name+"-pool.ads"))
		if err != nil {
			return nil, err
		}
		scenario = workload.LikePool(pool.NewState(ads))
	}
	scenario.Replay(trace, config.Policy.SubmittedRunTime, seed)
	return scenario, nil
}

type answer struct {
	*report.Why
	asked, started time.Time
}

func askAboutStarts(ctx context.Context, scenario *workload.Scenario, config *load.Settings) ([]*answer, error) {
	contender := sim.Balanced("", config)
	d := sim.NewDriver(scenario, contender, hclog.NewNullLogger())
	var answers []*answer
	seen := map[string]*answer{}
	d.OnStart = func(id string) {
		if a := seen[id]; a != nil && a.started.IsZero() {
			a.started = d.Now()
		}
	}
	for at := time.Second; at < scenario.Length; at += config.Policy.Service.Interval {
		if err := d.RunUntil(ctx, at); err != nil {
			return nil, err
		}
		state := d.Daemon.Status().State
		for _, j := range state.Jobs {
			if _, known := seen[j.ID]; known || j.Status != pool.Idle {
				continue
			}
			seen[j.ID] = nil
			if len(seen)%askEvery != 0 {
				continue
			}
			said, err := d.Daemon.Ask(explain.Question{Job: j.ID})
			if err != nil {
				return nil, err
			}
			seen[j.ID] = &answer{Why: said.Job, asked: state.Now}
			answers = append(answers, seen[j.ID])
		}
	}
	return answers, nil
}

// judgeStarts leaves out the jobs that never started.
func judgeStarts(answers []*answer) string {
	answers = slices.DeleteFunc(answers, func(a *answer) bool { return a.started.IsZero() })
	var sooner, later float64
	var widths, factors []float64
	for _, a := range answers {
		switch {
		case a.StartRange == nil || a.started.After(a.StartRange.Latest):
			later++
		case a.started.Before(a.StartRange.Earliest):
			sooner++
		}
		if r := a.StartRange; r != nil {
			widths = append(widths, r.Latest.Sub(r.Earliest).Seconds())
			factors = append(factors, float64(r.Latest.Sub(a.asked))/float64(a.ExpectedStart.Sub(a.asked)))
		}
	}
	percent := 100 / float64(len(answers))
	return fmt.Sprintf("%d | %.0f%% | %.0f%% | %.0f%% | %s | %.1f", len(answers), 100-(sooner+later)*percent,
		sooner*percent, later*percent, words.Span(time.Duration(median(widths))*time.Second), median(factors))
}
