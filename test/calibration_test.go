package test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

// batch is jobs that are submitted together, once those before them have started. No batch fills the leftovers of two
// nodes at once, since a real schedd shares those out by whichever claim answers first.
type batch struct {
	owner        string
	count, cores int
}

// Nodes of one size are ties, so placements are compared as the sorted list of each node's size and number of jobs.
func TestTheSimulatorPlacesJobsAsARealPoolDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		peer, policy string
		nodes        []int
		batches      []batch
	}{
		"stock spreads": {peer: sim.Stock, nodes: []int{4, 6, 8, 10}, batches: []batch{{"alice", 3, 1}}},
		"depth-first packs": {
			peer:    sim.DepthFirst,
			nodes:   []int{8, 8, 8},
			batches: []batch{{"alice", 5, 1}, {"bob", 3, 1}, {"carol", 8, 1}},
		},
		"pack on uneven nodes": {
			policy:  "BALANCER_MODE = act",
			nodes:   []int{4, 8, 16},
			batches: []batch{{"alice", 2, 2}, {"alice", 3, 2}, {"bob", 1, 4}, {"carol", 2, 1}},
		},
		"the 2015 formula": {
			policy:  "BALANCER_RANK = atlas",
			nodes:   []int{6, 8, 12},
			batches: []batch{{"alice", 2, 4}, {"bob", 2, 1}, {"carol", 3, 1}},
		},
		"a limit that is kept":   {policy: spread, nodes: []int{8, 8, 8}, batches: []batch{{"alice", 7, 1}}},
		"a limit that is mended": {policy: repairOnly, nodes: []int{8, 9, 10}, batches: []batch{{"alice", 8, 1}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := poolSpec{series: []string{"23", "25"}[len(name)%2], policy: c.policy, unaided: c.peer != ""}
			scenario := &workload.Scenario{Start: workload.Epoch}
			contender := sim.Peer(c.peer)
			if c.peer == "" {
				contender = sim.Balanced("", pooltest.Settings(t, c.policy))
			} else {
				spec.site = map[string]string{"manager": fmt.Sprint("NEGOTIATOR_DEPTH_FIRST = ", c.peer == sim.DepthFirst)}
			}
			for i, cores := range c.nodes {
				spec.layout = append(spec.layout, "--node", fmt.Sprint(cores, ":16384"))
				scenario.Nodes = append(
					scenario.Nodes,
					workload.NewNode(fmt.Sprintf("node%d.test", i+1), "", pool.Resources{Cpus: pool.Cores(cores), Memory: 16384}),
				)
			}
			p := startPool(t, spec)
			running := 0
			for i, b := range c.batches {
				p.submit(b.owner, b.count, optIn, fmt.Sprint("request_cpus = ", b.cores))
				running += b.count
				p.settle(running)
				class := workload.NewClass(b.owner, pool.Resources{Cpus: pool.Cores(b.cores), Memory: 128}, workload.OptIn)
				scenario.Add(class, b.count, time.Duration(i)*10*time.Minute, 9*time.Hour)
			}
			p.succeed(p.balancer("run", "--once"))
			driver := sim.NewDriver(scenario, contender, hclog.NewNullLogger())
			simulated := map[string]int{}
			if err := driver.RunUntil(t.Context(), time.Hour); err != nil {
				t.Fatal(err)
			}
			for _, j := range driver.Queue() {
				simulated[j.Host]++
			}
			shape := func(counts map[string]int) (all []string) {
				for i, cores := range c.nodes {
					all = append(all, fmt.Sprint(cores, ":", counts[fmt.Sprintf("node%d.test", i+1)]))
				}
				return slices.Sorted(slices.Values(all))
			}
			if live := shape(p.running("")); !slices.Equal(live, shape(simulated)) {
				t.Errorf("the pool has %v, and the simulator %v", live, shape(simulated))
			}
		})
	}
}
