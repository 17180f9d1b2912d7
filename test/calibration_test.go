package test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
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
	owner              string
	count, cores, gpus int
	declared           time.Duration
	waits              bool
}

func jobsOf(owner string, count, cores int) batch {
	return batch{owner: owner, count: count, cores: cores}
}

func (b batch) declaring(d time.Duration) batch {
	b.declared = d
	return b
}

func (b batch) waiting() batch {
	b.waits = true
	return b
}

type calibration struct {
	peer, policy string
	nodes        []int // their cores
	gpus         int   // of each node
	batches      []batch
	// want is set where the point is that a lever changes the placement.
	want   string
	series string // either, if it is empty
}

func (c calibration) on(series string) calibration {
	c.series = series
	return c
}

var calibrations = map[string]calibration{
	"stock spreads": {peer: sim.Stock, nodes: []int{4, 6, 8, 10}, batches: []batch{jobsOf("alice", 3, 1)}},
	"depth-first packs": {
		peer:    sim.DepthFirst,
		nodes:   []int{8, 8, 8},
		batches: []batch{jobsOf("alice", 5, 1), jobsOf("bob", 3, 1), jobsOf("carol", 8, 1)},
	},
	"pack on uneven nodes": {
		policy:  "BALANCER_MODE = act",
		nodes:   []int{4, 8, 16},
		batches: []batch{jobsOf("alice", 2, 2), jobsOf("alice", 3, 2), jobsOf("bob", 1, 4), jobsOf("carol", 2, 1)},
	},
	"the 2015 formula": {
		policy:  "BALANCER_RANK = atlas",
		nodes:   []int{6, 8, 12},
		batches: []batch{jobsOf("alice", 2, 4), jobsOf("bob", 2, 1), jobsOf("carol", 3, 1)},
	},
	"a limit that is kept":   {policy: spread, nodes: []int{8, 8, 8}, batches: []batch{jobsOf("alice", 7, 1)}},
	"a limit that is mended": {policy: repairOnly, nodes: []int{8, 9, 10}, batches: []batch{jobsOf("alice", 8, 1)}},
	"a large node is spared": {
		policy:  clearsAtOnce,
		nodes:   []int{4, 16},
		batches: []batch{jobsOf("alice", 1, 14), jobsOf("bob", 1, 1)},
		want:    "16:1 4:1",
	},
	"jobs that end together":  endTogether.on("25"),
	"the same on old daemons": endTogether.on("23"),
	"only the short job backfills": {
		policy: clearsAtOnce,
		nodes:  []int{4},
		batches: []batch{
			jobsOf("alice", 1, 1).declaring(10 * time.Hour),
			jobsOf("bob", 1, 4).waiting(),
			jobsOf("carol", 1, 1).declaring(100 * time.Hour).waiting(),
			jobsOf("dave", 1, 1).declaring(time.Hour),
		},
		want: "4:2",
	},
	"no GPU is stranded": {
		policy:  "BALANCER_RANK = gpu\nBALANCER_RANK_CPUS_PER_GPU = 4\nBALANCER_RANK_MEMORY_PER_GPU = 128",
		nodes:   []int{8, 12},
		gpus:    2,
		batches: []batch{{owner: "alice", count: 1, cores: 6, gpus: 1}},
		want:    "12:1 8:0",
	},
}

// Carol's job would fill alice's node, but it should end about when bob's does.
var endTogether = calibration{
	policy: clearsAtOnce,
	nodes:  []int{8, 9},
	batches: []batch{
		jobsOf("alice", 1, 6).declaring(time.Hour),
		jobsOf("bob", 1, 4).declaring(100 * time.Hour),
		jobsOf("carol", 1, 1).declaring(50 * time.Hour),
	},
	want: "8:1 9:2",
}

func TestTheSimulatorPlacesJobsAsARealPoolDoes(t *testing.T) {
	t.Parallel()
	for name, c := range calibrations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			live := c.shape(c.onARealPool(t, cmp.Or(c.series, []string{"23", "25"}[len(name)%2])))
			if simulated := c.shape(c.simulated(t)); live != simulated || c.want != "" && live != c.want {
				t.Errorf("the pool has %s, and the simulator %s; want %q", live, simulated, c.want)
			}
		})
	}
}

func hostName(i int) string { return fmt.Sprintf("node%d.test", i+1) }

// shape lists each node's size and number of jobs. Nodes of one size are ties, so it is sorted.
func (c *calibration) shape(counts map[string]int) string {
	var all []string
	for i, cores := range c.nodes {
		all = append(all, fmt.Sprint(cores, ":", counts[hostName(i)]))
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

func (c *calibration) onARealPool(t *testing.T, series string) map[string]int {
	spec := poolSpec{series: series, policy: c.policy, unaided: c.peer != "", site: map[string]string{}}
	if c.peer != "" {
		spec.site["manager"] = fmt.Sprint("NEGOTIATOR_DEPTH_FIRST = ", c.peer == sim.DepthFirst)
	}
	if c.gpus > 0 {
		spec.site["execute"] = fmt.Sprint("MACHINE_RESOURCE_GPUs = ", c.gpus)
	}
	for _, cores := range c.nodes {
		spec.layout = append(spec.layout, "--node", fmt.Sprint(cores, ":16384"))
	}
	p := startPool(t, spec)
	running := 0
	reserved := false
	for _, b := range c.batches {
		lines := []string{optIn, fmt.Sprint("request_cpus = ", b.cores), fmt.Sprint("request_gpus = ", b.gpus)}
		if b.declared > 0 {
			lines = append(lines, fmt.Sprintf("+MaxRuntime = %.0f", b.declared.Seconds()))
		}
		p.submit(b.owner, b.count, lines...)
		reserved = reserved || b.waits
		if reserved {
			p.succeed(p.balancer("run", "--once"))
			p.cycles(2)
		}
		if !b.waits {
			running += b.count
		}
		p.settle(running)
		eventually(t, "the collector has every job's end", func() bool {
			return p.admin("condor_status", "-constraint", "member(0, ChildBalancerEnd)", "-af", "Name") == ""
		})
	}
	p.succeed(p.balancer("run", "--once"))
	return p.running("")
}

func (c *calibration) simulated(t *testing.T) map[string]int {
	scenario := &workload.Scenario{Start: workload.Epoch}
	for i, cores := range c.nodes {
		size := pool.Resources{Cpus: pool.Cores(cores), Memory: 16384, GPUs: pool.GPUs(c.gpus)}
		scenario.Nodes = append(scenario.Nodes, workload.NewNode(hostName(i), "", size))
	}
	for i, b := range c.batches {
		request := pool.Resources{Cpus: pool.Cores(b.cores), Memory: 128, GPUs: pool.GPUs(b.gpus)}
		class := workload.NewClass(b.owner, request, append(workload.Declaring(b.declared), workload.OptIn)...)
		scenario.Add(class, b.count, time.Duration(i)*10*time.Minute, 9*time.Hour)
	}
	contender := sim.Peer(c.peer)
	if c.peer == "" {
		contender = sim.Balanced("", pooltest.Settings(t, c.policy))
	}
	driver := sim.NewDriver(scenario, contender, hclog.NewNullLogger())
	if err := driver.RunUntil(t.Context(), time.Hour); err != nil {
		t.Fatal(err)
	}
	counts := map[string]int{}
	for _, j := range driver.Queue() {
		counts[j.Host]++
	}
	return counts
}
