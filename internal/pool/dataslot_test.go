package pool_test

import (
	"testing"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
)

func TestADataSlotRunsNoJob(t *testing.T) {
	t.Parallel()
	ads := new(pooltest.Pool).Node("a", 8).Run(1, "alice", "a").Ads(t)
	running := pool.NewState(ads).Jobs[0].Slot.Ad
	data := running.With(
		pool.SetText("Name", "data1_1@a"),
		pool.SetInt("Cpus", 0),
		pool.Set("IsDataSlot", classad.BoolValue(true)),
	)
	ads.Slots = append(ads.Slots, data)
	state := pool.NewState(ads)
	if len(state.Roots) != 1 || len(state.Jobs) != 1 || state.Jobs[0].Slot.Ad != running {
		t.Errorf("there are %d root slots and %d jobs", len(state.Roots), len(state.Jobs))
	}
	if slot := state.Slot("data1_1@a"); slot.Running() || slot.JobID != "" {
		t.Errorf("%+v", slot)
	}
}
