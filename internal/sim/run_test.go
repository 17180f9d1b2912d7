package sim_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

// meanWideWait is over the jobs of at least four cores. One that has not started counts with its wait so far.
func meanWideWait(t *testing.T, seed uint64, config string, skipsCycles bool) (hours float64) {
	t.Helper()
	scenario := workload.NewPool(12, false)
	scenario.Length = 48 * time.Hour
	scenario.Generate("mixed", seed)
	d := sim.NewDriver(scenario, sim.Balanced("", pooltest.Settings(t, config)), hclog.NewNullLogger())
	d.SkipsCycles = skipsCycles
	const step = 10 * time.Minute
	wide := map[string]bool{}
	for at := step; at <= scenario.Length; at += step {
		Check(t, d.RunUntil(t.Context(), at))
		for _, j := range d.Queue() {
			if j.Cores >= 4 && j.Status == pool.Idle {
				hours += step.Hours()
			}
			if j.Cores >= 4 {
				wide[j.ID] = true
			}
		}
	}
	return hours / float64(len(wide))
}

// One run is much a matter of chance, so sums are compared. Chance alone moves these by a fifth of the gain.
func TestSkippingCyclesGivesNearlyTheSameWaits(t *testing.T) {
	t.Parallel()
	const acts = "BALANCER_MODE = act\n"
	const clears = acts + "BALANCER_CLEAR_FOR_WIDE_JOBS = true"
	var unaided, full, skipping float64
	for seed := range uint64(8) {
		unaided += meanWideWait(t, seed, acts, true)
		full += meanWideWait(t, seed, clears, false)
		skipping += meanWideWait(t, seed, clears, true)
	}
	t.Logf("wide jobs wait %.2f hours unaided, %.2f in the full run and %.2f with skipping", unaided, full, skipping)
	if gain := unaided - full; math.Abs(skipping-full) > gain/4 {
		t.Error("the difference is over a quarter of what clearing gains")
	}
}

func TestEachGroupGetsItsQuotaOfAFullPool(t *testing.T) {
	t.Parallel()
	const quotas = "GROUP_NAMES = a b\nGROUP_QUOTA_DYNAMIC_a = 0.75\nGROUP_QUOTA_DYNAMIC_b = 0.25\n" +
		"CLAIM_PARTITIONABLE_LEFTOVERS = false\n"
	s := PoolOf(4, 4, 4, 4)
	s.Length = 20 * time.Hour
	for _, group := range []string{"a", "b"} {
		s.Add(workload.NewClass("alice", Size(1), pool.SetText("AccountingGroup", group+".alice")), 500, 0, time.Hour)
	}
	site, _ := sim.OfSite(pooltest.Settings(t, quotas))
	o, err := sim.Run(t.Context(), s, site, nil, func(float64) {})
	Check(t, err)
	got := ""
	for _, g := range o.Groups {
		got += fmt.Sprintf("%s: %.0f of %.0f; ", g.Name, g.Got/20, g.Due/20)
	}
	if want := "<none>: 0 of 0; a: 12 of 12; b: 4 of 4; "; got != want {
		t.Errorf("the cores are %q", got)
	}
}
