package sim

import (
	"context"
	"errors"
	"fmt"
	"time"

	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/outcome"
	"condor-balancer/internal/sim/workload"
)

// trialSeeds are the history itself, and some shakes of it.
var trialSeeds = []uint64{1, 2, 3, 4}

// Try replays a trace under a few settings, and recommends one or none. The nodes are of the pool's sizes and take any
// job, since a history lacks most of a job's attributes.
func Try(
	ctx context.Context, settings *load.Settings, state *pool.State, trace *workload.Trace, progress Progress,
) (*outcome.Trial, error) {
	if trace.Jobs() == 0 {
		return &outcome.Trial{Settings: []outcome.Setting{}}, nil
	}
	scenarios := map[uint64]*workload.Scenario{}
	for _, seed := range trialSeeds {
		scenarios[seed] = workload.LikePool(state)
		scenarios[seed].Replay(trace, settings.Policy.SubmittedRunTime, seed)
	}
	first := scenarios[trialSeeds[0]]
	if len(first.Nodes) == 0 {
		return nil, errors.New("there is no slot that takes jobs, so nothing can be replayed")
	}
	offers := offersFor(first.Total().GPUs > 0)
	// before is how many settings have been replayed already.
	replay := func(before int, contenders ...Contender) ([]outcome.Result, error) {
		c := Comparison{Seeds: trialSeeds, Contenders: contenders}
		c.Scenario = func(seed uint64) *workload.Scenario { return scenarios[seed] }
		c.Progress = func(done float64) {
			progress((float64(before) + done*float64(len(contenders))) / float64(1+len(offers)))
		}
		return c.Run(ctx)
	}
	defer progress(1)
	site, _ := OfSite(settings)
	today, err := replay(0, site)
	if err != nil {
		return nil, err
	}
	// No setting could gain more than that wait.
	if wait, _ := today[0].Mean(WideWait); wait < leastTimeGained.Seconds() {
		return judge(nil, today, trace.Jobs()), nil
	}
	var contenders []Contender
	for _, offer := range offers {
		offered, err := settings.WithOnly(offer.Config)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", offer.Name, err)
		}
		contenders = append(contenders, Balanced(offer.Name, offered.ForJobs(first.Requests)))
	}
	results, err := replay(1, contenders...)
	if err != nil {
		return nil, err
	}
	return judge(offers, append(today, results...), trace.Jobs()), nil
}

// offersFor returns the settings that are tried for a site, the least intrusive first.
func offersFor(hasGPUs bool) []outcome.Setting {
	const clears = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n"
	offers := []outcome.Setting{
		{Name: "packing alone", Config: "BALANCER_RANK = pack\n"},
		{Name: "clearing few nodes", Config: clears + "BALANCER_WIDE_MAX_NODES = 10%\n"},
		{Name: "clearing nodes", Config: clears},
	}
	if hasGPUs {
		offers = append(offers, outcome.Setting{
			Name:   "clearing nodes, ranked for GPUs",
			Config: clears + "BALANCER_RANK = gpu\n",
		})
	}
	return offers
}

// A setting must cut wide jobs' wait by this share and this time, beyond the best less intrusive one. It may make
// narrow jobs wait longer by the larger of these two.
const (
	leastGain       = 0.2
	leastTimeGained = 10 * time.Minute
	narrowFactor    = 1.5
	narrowAllowance = 2 * time.Hour
)

// judge recommends one of the offers, or none. results has what the site runs today, and then each offer.
func judge(offers []outcome.Setting, results []outcome.Result, jobs int) *outcome.Trial {
	t := &outcome.Trial{Jobs: jobs, Settings: append([]outcome.Setting{{Name: "today"}}, offers...)}
	for i := range t.Settings {
		s := &t.Settings[i]
		s.WideWait, _ = results[i].Mean(WideWait)
		s.NarrowWait, _ = results[i].Mean(func(o *outcome.Outcome) float64 { return o.Waits[0].P95 })
		s.WasteCoreHours, _ = results[i].Mean(Waste)
	}
	today := &t.Settings[0]
	best := today
	for i := range t.Settings {
		s := &t.Settings[i]
		gains := best.WideWait-s.WideWait >= max(leastGain*best.WideWait, leastTimeGained.Seconds())
		if gains && s.NarrowWait <= max(narrowFactor*today.NarrowWait, today.NarrowWait+narrowAllowance.Seconds()) {
			best = s
		}
	}
	if best != today {
		t.Recommended = best.Name
		t.Config = best.Config
	}
	return t
}
