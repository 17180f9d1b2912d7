package sim

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/sim/outcome"
	"condor-balancer/internal/sim/workload"
)

// The built-in contenders.
const (
	Stock       = "stock"
	DepthFirst  = "depth-first"
	StockDefrag = "defrag"
	TunedDefrag = "defrag-tuned"
	Atlas       = "atlas"
	Site        = "site"
	Easy        = "easy"
	OneNode     = "one-node"
)

// Peers lists them.
var Peers = []string{Stock, DepthFirst, StockDefrag, TunedDefrag, Atlas, Site, Easy, OneNode}

// Peer returns a built-in contender. TunedDefrag gets its settings from a comparison, and Site from OfSite.
func Peer(name string) Contender {
	c := Contender{Name: name, Setup: Setup{Ranks: rank.Stock, DepthFirst: name == DepthFirst}}
	switch name {
	case StockDefrag:
		// Its default rate is 0, at which it does nothing. All else is at its default.
		c.Setup.Defrag = &Defrag{PerHour: 1}
		c.Detail = c.Setup.Defrag.String()
	case Easy:
		c.Setup.Yardstick = name
		c.Detail = "a yardstick: EASY backfill in the order of submission, with every run time known"
	case OneNode:
		c.Setup.Yardstick = name
		c.Detail = "a yardstick: the whole pool as one node, so that no room is ever scattered"
	case Atlas:
		c.Setup.Ranks = rank.For(policy.Rank{Name: policy.RankAtlas}, rank.Site{})
	}
	return c
}

// Progress is told how much of all the work is done, from one goroutine at a time. The last it hears is 1.
type Progress func(done float64)

// Comparison runs contenders on the same scenarios.
type Comparison struct {
	Scenario   func(seed uint64) *workload.Scenario
	Seeds      []uint64
	Contenders []Contender
	// Yardstick has the rules by which every contender is judged. It may be nil.
	Yardstick *policy.Policy
	Progress  Progress
}

// candidates are the settings that condor_defrag is tuned over: its rate, what counts as whole, and whether jobs
// finish.
func candidates(nodes int) (all []Defrag) {
	for _, share := range []float64{0.01, 0.02, 0.04, 0.08, 0.16, 0.32} {
		rate := max(math.Round(share*float64(nodes)*10)/10, 0.1)
		all = append(all, Defrag{PerHour: rate})
		for _, whole := range []*classad.Expr{nil, wholeAt(8), wholeAt(16)} {
			all = append(all, Defrag{PerHour: rate, Concurrent: max(nodes/2, 1), Whole: whole, Retirement: forever})
		}
	}
	return all
}

func wholeAt(cores int) *classad.Expr {
	return classad.MustParse(fmt.Sprintf("Cpus >= min({%d, TotalSlotCpus})", cores))
}

func (c *Comparison) expand(nodes int) (all []Contender) {
	for _, contender := range c.Contenders {
		if contender.Name != TunedDefrag {
			all = append(all, contender)
			continue
		}
		for _, d := range candidates(nodes) {
			contender.Setup.Defrag = &d
			contender.Setup.DepthFirst = true
			contender.Detail = d.String() + ", depth-first"
			all = append(all, contender)
		}
	}
	return all
}

// tally returns what each run tells of the parts of it that are done.
func (c *Comparison) tally() func(partOfARun float64) {
	runs := float64(len(c.expand(1)) * len(c.Seeds))
	var mutex sync.Mutex
	done := 0.0
	return func(partOfARun float64) {
		mutex.Lock()
		defer mutex.Unlock()
		done += partOfARun / runs
		c.Progress(min(done, 1))
	}
}

// Run returns a result for each contender, in their order.
func (c *Comparison) Run(ctx context.Context) ([]outcome.Result, error) {
	var results []outcome.Result
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	progress := c.tally()
	defer c.Progress(1)
	for s, seed := range c.Seeds {
		scenario := c.Scenario(seed)
		for i, contender := range c.expand(len(scenario.Nodes)) {
			if s == 0 {
				results = append(
					results,
					outcome.Result{
						Name:     contender.Name,
						Detail:   contender.Detail,
						Outcomes: make([]outcome.Outcome, len(c.Seeds)),
					},
				)
			}
			into := &results[i].Outcomes[s]
			yardstick := c.Yardstick
			group.Go(func() (err error) {
				*into, err = Run(ctx, scenario, contender, yardstick, progress)
				if s > 0 {
					into.Timeline = nil
				}
				into.Seed = seed
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return c.keepBestDefrag(results), nil
}

// WideWait and Waste are what condor_defrag is tuned for.
func WideWait(o *outcome.Outcome) float64 { return o.WideWait.P95 }

// Waste is the core-hours that were lost, or left idle to make room.
func Waste(o *outcome.Outcome) float64 { return o.LostCoreHours + o.IdleCoreHours }

// keepBestDefrag keeps the settings that waste least among those whose wide jobs wait no longer than under the best
// of our configs. If there are none, it keeps those with the shortest wait.
func (c *Comparison) keepBestDefrag(results []outcome.Result) []outcome.Result {
	mean := func(r *outcome.Result, figure func(*outcome.Outcome) float64) float64 {
		m, _ := r.Mean(figure)
		return m
	}
	target := math.Inf(1)
	best := -1
	for i := range results {
		if !slices.Contains(Peers, results[i].Name) {
			target = min(target, mean(&results[i], WideWait))
		}
	}
	if math.IsInf(target, 1) {
		target = 0
	}
	for i := range results {
		if results[i].Name != TunedDefrag {
			continue
		}
		if r := &results[i]; best < 0 ||
			cmp.Or(cmp.Compare(max(mean(r, WideWait), target), max(mean(&results[best], WideWait), target)),
				cmp.Compare(mean(r, Waste), mean(&results[best], Waste))) < 0 {
			best = i
		}
	}
	var kept []outcome.Result
	for i, r := range results {
		if r.Name != TunedDefrag || i == best {
			kept = append(kept, r)
		}
	}
	return kept
}
