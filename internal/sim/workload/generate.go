package workload

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"condor-balancer/internal/pool"
)

// Generators names the built-in workloads. docs/simulator.md describes them.
var Generators = []string{"mixed", "gpu", "bursty"}

// stream is one kind of job.
type stream struct {
	cores  pool.Cores // 0 is a whole node
	gpus   pool.GPUs
	load   float64 // the share of the pool's cores that it asks for
	batch  float64 // the mean size of a cluster
	owners int
}

var streams = map[string][]stream{
	"mixed":  {{1, 0, 0.67, 150, 20}, {8, 0, 0.20, 8, 6}, {0, 0, 0.08, 2, 4}},
	"gpu":    {{1, 0, 0.68, 150, 20}, {8, 0, 0.15, 8, 6}, {4, 1, 0.06, 6, 4}, {16, 4, 0.02, 2, 2}},
	"bursty": {{1, 0, 0.50, 150, 20}, {8, 0, 0.18, 8, 6}, {0, 0, 0.07, 2, 4}},
}

const (
	nodeCores     = 32
	memoryPerCore = 2048
	nodesPerRack  = 10
	medianRuntime = 2 * time.Hour
	// The spread of run times, as the sigma of their logarithm.
	betweenClusters, withinCluster = 0.8, 0.3
	burstEvery                     = 12 * time.Hour
)

// Epoch is when a scenario without a snapshot starts.
var Epoch = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

// NewPool returns an empty scenario of equal nodes. With gpus, every fifth has four.
func NewPool(nodes int, gpus bool) *Scenario {
	s := &Scenario{Start: Epoch}
	for i := range nodes {
		size := pool.Resources{Cpus: nodeCores, Memory: 2 * nodeCores * memoryPerCore}
		if gpus && i%5 == 0 {
			size.GPUs = 4
		}
		s.Nodes = append(s.Nodes, NewNode(fmt.Sprintf("node%04d", i+1), fmt.Sprintf("rack%03d", i/nodesPerRack+1), size))
	}
	return s
}

// Random returns the source of all that a seed decides.
func Random(seed uint64) *rand.Rand {
	return rand.New(rand.NewPCG(seed, 0))
}

func spread(random *rand.Rand, median time.Duration, sigma float64) time.Duration {
	return max(time.Duration(float64(median)*math.Exp(sigma*random.NormFloat64())), time.Minute).Round(time.Second)
}

// Generate adds a built-in workload, sized for the scenario's nodes and length.
func (s *Scenario) Generate(name string, seed uint64) {
	random := Random(seed)
	cores := float64(s.Total().Cpus)
	whole := s.Largest().Cpus
	meanRuntime := medianRuntime.Seconds() * math.Exp((betweenClusters*betweenClusters+withinCluster*withinCluster)/2)
	cluster := func(class *Class, count int, at, median time.Duration) {
		number := s.nextCluster()
		for range count {
			s.Tasks = append(
				s.Tasks,
				Task{Class: class, Cluster: number, Submit: at.Round(time.Second), Runtime: spread(random, median, withinCluster)},
			)
		}
	}
	owner := 0
	for _, st := range streams[name] {
		if st.cores == 0 || st.cores > whole {
			st.cores = whole
		}
		var classes []*Class
		for range st.owners {
			owner++
			classes = append(
				classes,
				ownersClass(owner, pool.Resources{Cpus: st.cores, Memory: pool.MiB(st.cores) * memoryPerCore, GPUs: st.gpus}),
			)
		}
		gap := st.batch * float64(st.cores) * meanRuntime / (st.load * cores) * float64(time.Second)
		for at := time.Duration(gap * random.ExpFloat64()); at < s.Length && (st.gpus == 0 ||
			s.Total().GPUs > 0); at += time.Duration(gap * random.ExpFloat64()) {
			count := 1 + int(math.Log(1-random.Float64())/math.Log(1-1/st.batch))
			cluster(classes[random.IntN(len(classes))], count, at, spread(random, medianRuntime, betweenClusters))
		}
	}
	for at := burstEvery / 2; name == "bursty" && at < s.Length; at += burstEvery {
		cluster(NewClass("burst", pool.Resources{Cpus: 1, Memory: memoryPerCore}, OptIn), int(2*cores), at, time.Hour)
	}
	s.sortTasks()
}

// ownersClass has a quarter of the owners opt in, and another quarter checkpoint, which opts them in too.
func ownersClass(owner int, request pool.Resources) *Class {
	name := fmt.Sprintf("user%02d", owner)
	switch owner % 4 {
	case 0:
		return NewClass(name, request, OptIn)
	case 2:
		return NewClass(name, request).Checkpointing(30 * time.Minute)
	}
	return NewClass(name, request)
}
