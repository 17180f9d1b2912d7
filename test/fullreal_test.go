package test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"condor-balancer/internal/sim"
)

var (
	shareLifetime  = flag.Duration("lifetime", time.Minute, "how long a job of the full pool's benchmark runs")
	poolsAtOnce    = flag.Int("at-once", 0, "how many pools that benchmark runs side by side; 0 goes by the cores")
	firstShareSeed = flag.Uint64("first-seed", 1, "the first seed of the full pool's benchmark")
)

// TestSharesOfAFullPoolOnRealDaemons runs the same jobs in each way, on a pool of its own.
func TestSharesOfAFullPoolOnRealDaemons(t *testing.T) {
	if *shareSeeds == 0 {
		t.Skip("a benchmark; run it with -shares 3")
	}
	// At each start of a job, a procd looks at every process of the host. More pools would slow each other down.
	hosts := make(chan struct{}, cmp.Or(*poolsAtOnce, runtime.NumCPU()))
	for seed := range *shareSeeds {
		f := hundredCores(*shareLifetime, *firstShareSeed+seed)
		t.Run(fmt.Sprint("seed", f.seed), func(t *testing.T) {
			t.Parallel()
			f.benchmark(t, []string{"23", "25"}[f.seed%2], hosts)
		})
	}
}

func (f fullPool) benchmark(t *testing.T, series string, hosts chan struct{}) {
	simulated := f.simulateAll(t, testPoolPace)
	var defrag *sim.Defrag
	defrag, simulated[tunedDefrag] = f.tuneDefrag(t, testPoolPace)
	t.Logf("HTCondor %s; condor_defrag: a node every %s, %d at once", series, defrag.Interval, defrag.Concurrent)

	var mutex sync.Mutex
	got := map[string]shares{}
	t.Run("pools", func(t *testing.T) {
		for way := range simulated {
			t.Run(way, func(t *testing.T) {
				t.Parallel()
				hosts <- struct{}{}
				t.Cleanup(func() { <-hosts })
				result := f.runFor(f.start(t, series, way, defrag), way)
				mutex.Lock()
				defer mutex.Unlock()
				got[way] = result
			})
		}
	})
	f.judge(t, got)
	t.Log("The simulator:")
	for way, real := range got {
		t.Log(f.row(way, simulated[way]))
		for _, group := range gridGroups {
			larger := max(real[group], simulated[way][group], f.dues()[group])
			if math.Abs(real[group]-simulated[way][group]) > larger/10 {
				t.Errorf("%s: the simulator is off by more than a tenth for %s", way, group)
			}
		}
	}
}

// start makes the grid site's third node the one with static slots. Its second has a consumption policy.
func (f fullPool) start(t *testing.T, series, way string, defrag *sim.Defrag) *livePool {
	spec := poolSpec{series: series, policy: f.policy(way, testPoolPace.balancer), site: map[string]string{
		// With one number, HTCondor itself refuses a counted start if a claim comes of age as its job exits.
		"execute": fmt.Sprintf("CLAIM_WORKLIFE = %.0f + ifThenElse(Activity == \"Idle\", 2, 0)\n", f.worklife().Seconds()),
		"schedd":  "MAX_SHADOW_LOG = 0\n",
	}}
	for node := 1; node <= f.nodes+1; node++ {
		cores := f.nodeCores
		if node == 3 {
			cores = f.staticSlots
		}
		spec.layout = append(spec.layout, "--node", fmt.Sprintf("%d:%d", cores, 2048*cores))
	}
	if way == tunedDefrag {
		spec.site["execute"] += "MAXJOBRETIREMENTTIME = " + defrag.Retirement.String() + "\n"
		spec.site["manager"] = fmt.Sprintf(`DAEMON_LIST = $(DAEMON_LIST) DEFRAG
NEGOTIATOR_DEPTH_FIRST = true
DEFRAG_INTERVAL = %.0f
DEFRAG_DRAINING_MACHINES_PER_HOUR = %g
DEFRAG_MAX_CONCURRENT_DRAINING = %d
DEFRAG_WHOLE_MACHINE_EXPR = %s
`, defrag.Interval.Seconds(), defrag.PerHour, defrag.Concurrent, defrag.Whole)
	}
	p := startUnder(t, gridSite, spec)
	if spec.policy != "" {
		p.install()
		p.daemon()
	}
	return p
}

func (f fullPool) runFor(p *livePool, way string) shares {
	began := time.Now()
	for _, b := range backlogs {
		if b.group == wideGroup {
			time.Sleep(time.Until(began.Add(f.wideJobsCome())))
		}
		var items strings.Builder
		for _, runTime := range f.runTimes(b) {
			fmt.Fprintf(&items, "%.0f\n", runTime.Seconds())
		}
		file := sleeper(
			0,
			1,
			"arguments = $(Item)",
			fmt.Sprint("request_cpus = ", b.cores),
			fmt.Sprint("max_idle = ", f.maxIdle(b)),
		)
		submit := p.command(b.owner, "condor_submit", "-terse", "-")
		submit.Stdin = strings.NewReader(strings.TrimSuffix(file, "\n") + " from (\n" + items.String() + ")\n")
		p.succeed(submit)
	}
	time.Sleep(time.Until(began.Add(f.ends())))

	got := p.sharesBetween(began.Add(f.judgedFrom()), began.Add(f.ends()))
	p.t.Log(f.row(way, got))
	if f.policy(way, testPoolPace.balancer) != "" { // without us, those that there are are HTCondor's own
		p.checkNoFalseStart()
	}
	// A startd that is stopped with so many jobs on it can hang.
	p.admin("condor_rm", "-all")
	eventually(p.t, "the jobs have left", func() bool { return p.countSlots(`State == "Claimed"`) == 0 })
	return got
}

// sharesBetween goes by the schedd's history, and by its queue for the jobs that still run.
func (p *livePool) sharesBetween(from, to time.Time) shares {
	columns := []string{
		"-constraint",
		"JobStatus == 2 || JobStatus == 4",
		"-af",
		"GlobalJobId",
		"AcctGroup",
		"RequestCpus",
		"JobCurrentStartDate ?: time()",
		"JobStatus == 4 ? CompletionDate : time()",
	}
	queued := p.admin(append([]string{"condor_q", "-allusers"}, columns...)...)
	finished := p.admin(append([]string{"condor_history"}, columns...)...)
	got := shares{}
	seen := map[string]bool{}
	for line := range strings.Lines(finished + queued) {
		fields := strings.Fields(line)
		number := func(i int) float64 { return must(strconv.ParseFloat(fields[i], 64)) }
		if id := fields[0]; !seen[id] {
			seen[id] = true
			ran := min(number(4), float64(to.Unix())) - max(number(3), float64(from.Unix()))
			got[fields[1]] += number(2) * max(ran, 0) / float64(to.Unix()-from.Unix())
		}
	}
	return got
}
