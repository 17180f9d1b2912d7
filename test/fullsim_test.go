package test

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

var shareSeeds = flag.Uint64("shares", 0, "run the benchmarks of a full pool, with so many seeds")

// pace is how often the negotiator and the balancer go round.
type pace struct{ negotiator, balancer time.Duration }

// testPoolPace is that of the real daemons in the benchmark.
var testPoolPace = pace{negotiator: 2 * time.Second, balancer: 5 * time.Second}

// sitesLimit is what the grid site's schedd gives a job that declares no run time.
var sitesLimit = pool.SetInt("MaxRuntime", 172800)

func (f fullPool) scenario() *workload.Scenario {
	s := &workload.Scenario{Start: workload.Epoch, Length: f.ends()}
	size := func(cores int) pool.Resources {
		return pool.Resources{Cpus: pool.Cores(cores), Memory: pool.MiB(2048 * cores)}
	}
	for i := range f.nodes {
		s.Nodes = append(s.Nodes, workload.NewNode(fmt.Sprint("node", i), "", size(f.nodeCores)))
	}
	for i := range f.staticSlots {
		slot := workload.NewNode("static", "", size(1))
		slot.Ad = slot.Ad.With(pool.SetText("Name", fmt.Sprintf("slot%d@static", i+1)), pool.SetInt("SlotID", i+1))
		slot.Static = true
		s.Nodes = append(s.Nodes, slot)
	}
	for cluster, b := range backlogs {
		request := pool.Resources{Cpus: pool.Cores(b.cores), Memory: 128}
		class := workload.NewClass(b.owner, request, pool.SetText("AccountingGroup", b.group+"."+b.owner), sitesLimit)
		class.MaxIdle = f.maxIdle(b)
		task := workload.Task{Class: class, Cluster: cluster + 1}
		if b.group == wideGroup {
			task.Submit = f.wideJobsCome()
		}
		for _, task.Runtime = range f.runTimes(b) {
			s.Tasks = append(s.Tasks, task)
		}
	}
	return s
}

// simulate runs the pool in one way. defrag is nil for any but that.
func (f fullPool) simulate(t *testing.T, way string, every pace, defrag *sim.Defrag) shares {
	t.Helper()
	site := string(must(os.ReadFile(gridSite + "/manager.conf")))
	settings := pooltest.Settings(t, site+f.policy(way, every.balancer))
	contender := sim.Peer(sim.Stock)
	contender.Setup.Site = settings.Site
	contender.Setup.Defrag = defrag
	contender.Setup.DepthFirst = defrag != nil
	if f.policy(way, every.balancer) != "" {
		contender = sim.Balanced(way, settings)
	}
	contender.Setup.Cycle = every.negotiator
	contender.Setup.Worklife = f.worklife()
	d := sim.NewDriver(f.scenario(), contender, hclog.NewNullLogger())

	groupOf := map[string]string{}
	for _, b := range backlogs {
		groupOf[b.owner] = b.group
	}
	// A number of looks that is prime falls at every point of the negotiator's cycle.
	const looks = 307
	got := shares{}
	for look := range time.Duration(looks) {
		at := f.judgedFrom() + (f.ends()-f.judgedFrom())/looks*look
		if err := d.RunUntil(t.Context(), at.Round(time.Second)); err != nil {
			t.Fatal(err)
		}
		for _, j := range d.Queue() {
			if j.Status == pool.Running {
				got[groupOf[j.Owner]] += float64(j.Cores) / looks
			}
			if j.Evictions > 0 {
				t.Fatalf("%s: job %s was evicted", way, j.ID)
			}
		}
	}
	return got
}

var roomForAWideJob = classad.MustParse(fmt.Sprint("Cpus >= ", wideCores))

// tuneDefrag returns the settings that leave least idle, of those that give the wide jobs 90% of their due. If none
// does, it returns those that give them most.
func (f fullPool) tuneDefrag(t *testing.T, every pace) (best *sim.Defrag, itsShares shares) {
	t.Helper()
	enough := 0.9 * f.dues()[wideGroup]
	// Within an hour, a real one drains only whole numbers of nodes at each interval.
	eachInterval := f.nodes / 5
	// A retirement time without end overflows in HTCondor 23, which then drains nothing.
	untilJobsEnd := classad.MustParse(fmt.Sprintf("%.0f", 100*f.lifetime.Seconds()))
	for _, lifetimes := range []float64{0.05, 0.1, 0.2, 0.5, 1, 2} {
		for _, atOnce := range []int{eachInterval, 2 * eachInterval} {
			interval := time.Duration(lifetimes * float64(f.lifetime))
			d := &sim.Defrag{
				PerHour: float64(eachInterval) / interval.Hours(), Concurrent: atOnce,
				Interval: interval, Whole: roomForAWideJob, Retirement: untilJobsEnd,
			}
			got := f.simulate(t, tunedDefrag, every, d)
			has, had := min(got[wideGroup], enough), min(itsShares[wideGroup], enough)
			if best == nil || has > had || has == had && got.total() > itsShares.total() {
				best, itsShares = d, got
			}
		}
	}
	return best, itsShares
}

func (f fullPool) simulateAll(t *testing.T, every pace) map[string]shares {
	t.Helper()
	got := map[string]shares{}
	for _, way := range []string{stock, clearing, admission, allFeatures} {
		got[way] = f.simulate(t, way, every, nil)
	}
	return got
}

func TestSharesOfAFullPoolInTheSimulator(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		f := hundredCores(*shareLifetime, seed+1)
		got := f.simulateAll(t, testPoolPace)
		var d *sim.Defrag
		d, got[tunedDefrag] = f.tuneDefrag(t, testPoolPace)
		t.Log("condor_defrag:", d.Interval, d.Concurrent)
		f.judge(t, got)
		if got[stock][wideGroup] > f.dues()[wideGroup]/2 {
			t.Error("the wide jobs do not starve under stock, so little was tested")
		}
	}
}

func TestSharesOf500NodesInTheSimulator(t *testing.T) {
	if *shareSeeds == 0 {
		t.Skip("a benchmark; run it with -shares 1")
	}
	for seed := range *shareSeeds {
		f := fullPool{nodes: 500, nodeCores: 16, lifetime: 24 * time.Hour, seed: seed + 1}
		every := pace{negotiator: time.Minute, balancer: 15 * time.Minute}
		got := f.simulateAll(t, every)
		_, got[tunedDefrag] = f.tuneDefrag(t, every)
		f.judge(t, got)
	}
}
