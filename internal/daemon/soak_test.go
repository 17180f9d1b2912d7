//go:build soak

package daemon_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/workload"
)

func liveMemory() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// Not parallel, since it measures the whole process.
func TestSoakOfTenThousandCyclesWithFaults(t *testing.T) {
	const cycles = 10_000
	random := workload.Random(1)
	classes := randomClasses()
	s := PoolOf(8, 8, 8, 8, 8, 8)
	for at := time.Duration(0); at < 2*cycles*time.Minute; at += 17 * time.Minute {
		s.Add(classes[random.IntN(len(classes))], 1+random.IntN(6), at, time.Duration(10+random.IntN(120))*time.Minute)
	}
	r := NewRig(
		t,
		s,
		everything(
			random,
		)+"BALANCER_RULE_host_PREVENT = none\nBALANCER_JOURNAL_MOVES = 100\nBALANCER_MAX_MOVES_PER_HOUR = 6\n"+
			"BALANCER_BREAKER_TIME = 20m",
		"",
	)
	faults := workload.Random(2)
	r.Hook = func(string, bool) error {
		if faults.IntN(100) == 0 {
			return errors.New("a fault")
		}
		return nil
	}
	var memory uint64
	goroutines := runtime.NumGoroutine()
	vacated := map[pool.Run]bool{}
	for cycle := range cycles {
		_ = turn(t, r) // faults fail some cycles
		r.Log = (strings.Builder{})
		if cycle == cycles/2 {
			memory = liveMemory()
		}
		if spent := r.Daemon.Gate().Spending(); spent.Hour > 6 {
			t.Fatalf("%d moves in an hour", spent.Hour)
		}
		audit(t, r, vacated)
	}
	grown := int64(liveMemory()) - int64(memory)
	t.Logf("%d runs vacated; the second half grew the heap of %d KiB by %d KiB", len(vacated), memory>>10, grown>>10)
	// The journal's events have yet to reach their bound.
	if grown > 3<<20 || runtime.NumGoroutine() > goroutines+2 || len(vacated) < 100 {
		t.Errorf("there are %d goroutines, from %d", runtime.NumGoroutine(), goroutines)
	}
}

// audit checks that each eviction was recorded first, and that no job is steered without an open move.
func audit(t *testing.T, r *Rig, vacated map[pool.Run]bool) {
	t.Helper()
	open := map[string]bool{}
	for _, m := range r.Journal.History().Records {
		open[m.Token] = m.Stage != action.Done || r.Now().After(m.Until)
		if !m.Vacated.IsZero() {
			vacated[m.Job] = true
		}
	}
	counts := map[string]int{}
	for run := range vacated {
		counts[run.ID]++
	}
	for _, j := range r.Queue() {
		if j.Evictions > counts[j.ID] || j.Token != "" && !open[j.Token] {
			t.Fatalf("%+v", j)
		}
	}
}
