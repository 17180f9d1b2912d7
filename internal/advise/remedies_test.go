package advise_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/advise"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

// trickle submits a job every few minutes, for a day.
func trickle(s *workload.Scenario, owner string, every, runtime time.Duration) {
	class := workload.NewClass(owner, Size(1))
	for at := time.Minute; at < 24*time.Hour; at += every {
		s.Add(class, 1, at, runtime)
	}
}

func starving() *workload.Scenario {
	s := PoolOf(8, 8, 8)
	for node := range s.Nodes {
		s.Place(workload.NewClass("alice", Size(1), workload.OptIn), 2, node, 0, Forever)
	}
	s.Add(workload.NewClass("bob", Size(8)), 1, time.Minute, time.Hour)
	return s
}

func piling() *workload.Scenario {
	s := PoolOf(8, 8, 8)
	s.Add(workload.NewClass("alice", Size(1)), 8, time.Minute, Forever)
	return s
}

func swallowing() *workload.Scenario {
	s := PoolOf(2, 8, 8)
	s.Nodes[0].Fails = true
	s.Add(workload.NewClass("alice", Size(1)), 12, time.Second, 10*time.Minute)
	trickle(s, "alice", 5*time.Minute, 20*time.Minute)
	return s
}

func stranding() *workload.Scenario {
	s := PoolOf(4)
	s.Nodes[0] = workload.NewNode("gpu", "", pool.Resources{Cpus: 4, Memory: 4096, GPUs: 2})
	s.Add(workload.NewClass("alice", Size(1)), 200, 0, time.Hour)
	s.Add(workload.NewClass("bob", pool.Resources{Cpus: 4, Memory: 1024, GPUs: 2}), 1, 10*time.Minute, time.Hour)
	s.Tasks[0].Runtime = 10 * time.Minute
	return s
}

// hoursWith counts the hours, of twelve, at whose end a finding is there, and returns the config that it first had.
func hoursWith(
	t *testing.T,
	code advise.Code,
	scenario *workload.Scenario,
	config string,
) (hours int, advised string, failed int) {
	t.Helper()
	settings := pooltest.Settings(t, "BALANCER_MODE = act\nBALANCER_INTERVAL = 2m\n"+config)
	contender := sim.Balanced("", settings)
	contender.Setup.Stamped = true
	d := sim.NewDriver(scenario, contender, hclog.NewNullLogger())
	for hour := range time.Duration(12) {
		Check(t, d.RunUntil(t.Context(), (hour+1)*time.Hour))
		state := d.Daemon.Status().State
		for _, f := range advise.Examine(index.New(index.Input{Policy: settings.Policy, State: state})).Findings {
			if f.Code == code {
				hours++
				advised = cmp.Or(advised, f.Config)
			}
		}
	}
	for _, j := range d.Daemon.Status().State.Finished() {
		if j.Failed(d.Now()) {
			failed++
		}
	}
	return hours, advised, failed
}

func TestEachAdvisedConfigHelpsInTheSimulator(t *testing.T) {
	t.Parallel()
	for code, scenario := range map[advise.Code]func() *workload.Scenario{
		advise.WideJobsStarve: starving,
		advise.GroupPilesUp:   piling,
		advise.BlackHole:      swallowing,
		advise.Stranded:       stranding,
	} {
		before, config, failedBefore := hoursWith(t, code, scenario(), "")
		after, _, failedAfter := hoursWith(t, code, scenario(), config)
		// A fence does not mend a node, so that finding stays. What it costs is the jobs that fail.
		if code == advise.BlackHole {
			before, after = failedBefore, failedAfter
		}
		if config == "" || 2*after >= before {
			t.Errorf("%s goes from %d to %d with %q", code, before, after, config)
		}
	}
}
