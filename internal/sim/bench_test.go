package sim_test

import (
	"testing"
	"time"

	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

func BenchmarkADay(b *testing.B) {
	scenario := workload.NewPool(100, false)
	scenario.Length = 24 * time.Hour
	scenario.Generate("mixed", 1)
	settings := pooltest.Settings(b, "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true")
	for _, c := range []sim.Contender{sim.Peer(sim.Stock), sim.Balanced("balancer", settings)} {
		b.Run(c.Name, func(b *testing.B) {
			for b.Loop() {
				if _, err := sim.Run(b.Context(), scenario, c, settings.Policy, func(float64) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
