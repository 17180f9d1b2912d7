package daemontest

import (
	"fmt"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/workload"
)

// UntidyConfig has budgets that see the repair of Untidy through in minutes.
const UntidyConfig = `BALANCER_RULES = spread
BALANCER_RULE_spread_SCOPE = Machine
BALANCER_RULE_spread_PARTITION = Owner
BALANCER_RULE_spread_LIMIT = 12
BALANCER_CLEAR_FOR_WIDE_JOBS = true
BALANCER_WIDE_MAX_NODES = 3
BALANCER_ADMISSION = true
BALANCER_QUOTAS = physics
BALANCER_QUOTA_physics_MIN_CPUS = 64
BALANCER_QUOTA_physics_USERS = *
BALANCER_MAX_MOVES_PER_CYCLE = 20
BALANCER_MAX_MOVES_IN_FLIGHT = 60
BALANCER_MAX_MOVES_PER_HOST = 30
BALANCER_MAX_MOVES_PER_GROUP = 1000
BALANCER_MAX_MOVES_PER_HOUR = 1000
`

// Untidy has 300 nodes with none empty, one owner piled up on every eighth, and whole-node jobs waiting.
func Untidy() *workload.Scenario {
	s := workload.NewPool(300, false)
	random := workload.Random(1)
	cores := func(n pool.Cores) pool.Resources { return pool.Resources{Cpus: n, Memory: 2048 * pool.MiB(n)} }
	var classes []*workload.Class
	for owner := range 6 {
		classes = append(
			classes,
			workload.NewClass(fmt.Sprint("user", owner+1), cores(1), workload.OptIn).Checkpointing(10*time.Minute),
		)
	}
	minutes := func(least, spread int) time.Duration { return time.Duration(least+random.IntN(spread)) * time.Minute }
	for node := range s.Nodes {
		first := random.IntN(len(classes))
		counts := []int{2 + random.IntN(9), random.IntN(9), random.IntN(9)}
		if random.IntN(8) == 0 {
			counts[0] = 14 + random.IntN(3)
		}
		for i, count := range counts {
			s.Place(classes[(first+i)%len(classes)], count, node, minutes(5, 200), minutes(600, 2000))
		}
	}
	s.Add(workload.NewClass("user7", cores(32)), 16, 0, 20*time.Hour)
	s.Add(workload.NewClass("user8", cores(32), pool.SetText("AccountingGroup", "physics.user8")), 2, 0, 20*time.Hour)
	return s
}
