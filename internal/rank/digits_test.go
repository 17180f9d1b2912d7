package rank_test

import (
	"fmt"
	"testing"

	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/rank"
)

// best returns the node that a pool's last job would go to.
func best(t *testing.T, p *Pool, config string) string {
	t.Helper()
	state := p.State(t)
	settings, err := Settings(t, config).In(state)
	Expect(t, "settings", err, nil)
	return settings.Ranks.Order(state, state.Jobs[len(p.Jobs)-1].Ad)[0].Slot.Machine
}

// In each case a has fewer free cores, so plain packing takes it.
func TestEachCriterionComesBeforeFreeCores(t *testing.T) {
	t.Parallel()
	const byEnd = "BALANCER_CLEAR_FOR_WIDE_JOBS = true"
	ends := func(hours int64) string { return fmt.Sprintf("ChildBalancerEnd = {0, %d}", Now.Unix()+3600*hours) }
	nodes := func(a, b string, job ...string) *Pool {
		return new(Pool).Node("a", 8, a).Node("b", 8, b).Run(2, "bob", "a").Wait(1, "alice", 2, job...)
	}
	const gpus = "GPUs = 2\nTotalGPUs = 2"
	threePerGPU := nodes(gpus, gpus, "RequestGPUs = 1").Wait(1, "alice", 4, "RequestGPUs = 1")
	for name, c := range map[string]struct {
		pool   *Pool
		config string
	}{
		"a node with many cores":  {new(Pool).Node("a", 32).Node("b", 8).Run(30, "bob", "a").Wait(1, "alice", 1), byEnd},
		"a node with much memory": {nodes("TotalSlotMemory = 1000000", "X = 1"), byEnd},
		"a node being cleared":    {nodes("BalancerClearing = 8", "BalancerClearing = 2"), byEnd},
		"a node that ends sooner": {nodes(ends(1), ends(50), "BalancerRunTime = 72000"), byEnd},
		"a GPU without cores": {
			nodes(gpus, gpus, "RequestGPUs = 1"),
			"BALANCER_RANK = gpu\nBALANCER_RANK_CPUS_PER_GPU = 3.0 + 2",
		},
		"a GPU without memory": {
			nodes(gpus, gpus, "RequestGPUs = 1"), "BALANCER_RANK = gpu\nBALANCER_RANK_MEMORY_PER_GPU = 5000",
		},
		"by what the pool's jobs ask":  {threePerGPU, "BALANCER_RANK = gpu"},
		"with every criterion at once": {threePerGPU, "BALANCER_RANK = gpu\n" + byEnd},
	} {
		Expect(t, name+", packed", best(t, c.pool, ""), "a")
		Expect(t, name, best(t, c.pool, c.config), "b")
	}
}

func TestTheShareOfAGPUChangesOnlyWhenTheJobsHave(t *testing.T) {
	t.Parallel()
	jobs := []pool.Resources{{Cpus: 8, Memory: 8192, GPUs: 1}, {Cpus: 22, Memory: 16400, GPUs: 2}, {Cpus: 64}}
	share := func(cores pool.Cores) pool.Resources { return pool.Resources{Cpus: cores, Memory: 8192} }
	Expect(t, "at first", rank.ShareOf(jobs, pool.Resources{}), share(10))
	Expect(t, "near the old one", rank.ShareOf(jobs, share(7)), share(7))
	Expect(t, "far from it", rank.ShareOf(jobs, share(6)), share(10))
	Expect(t, "with no GPU jobs", rank.ShareOf(jobs[2:], share(6)), share(6))
	running, err := site.ParseDump(site.OfNegotiator, "dump", rank.ShareKnob+" = "+rank.FormatShare(share(7)))
	Expect(t, "parsing", err, nil)
	Expect(t, "as a negotiator has it", rank.RecordedShare(running), share(7))
}
