package clearing_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

func nodesOf(t *testing.T, p *Pool, config string) *clearing.Nodes {
	t.Helper()
	ix := index.New(Scenario{Pool: p, Config: "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n" + config}.Input(t))
	return clearing.NewNodes(ix, draft.New(ix))
}

// endsIn is the declared run time of an hour-old job.
func endsIn(seconds int) string { return fmt.Sprint("MaxRuntime = ", 3600+seconds) }

func anySlot(*clearing.Option) bool { return true }

func TestWhatClearingANodeCosts(t *testing.T) {
	t.Parallel()
	four := pool.Resources{Cpus: 4}
	node := func() *Pool { return new(Pool).Node("a", 4) }
	staggered := node().Run(1, "alice", "a", endsIn(3000)).Run(1, "alice", "a", endsIn(1000))
	first := func(job int) bool { return job == 0 }
	for name, c := range map[string]struct {
		pool *Pool
		need clearing.Need
		want string // idle cores, waiting, waste, leavers, lost
	}{
		"an empty node":                  {node(), clearing.Need{Size: four}, "4 0 0 0 0"},
		"two jobs that end in turn":      {staggered, clearing.Need{Size: four}, "2 12000 8000 0 0"},
		"only as many as are in the way": {staggered, clearing.Need{Size: pool.Resources{Cpus: 3}}, "2 3000 2000 0 0"},
		"our own job is not in the way":  {staggered, clearing.Need{Size: four, Ours: first}, "2 3000 2000 0 0"},
		"moving is cheaper":              {staggered, clearing.Need{Size: four, FreeCores: 4}, "2 12000 8000 2 7200"},
		"but needs room for all":         {staggered, clearing.Need{Size: four, FreeCores: 3}, "2 12000 8000 0 0"},
		"waiting is cheaper": {
			node().Run(1, "alice", "a", endsIn(500)), clearing.Need{Size: four, FreeCores: 9}, "3 2000 1500 0 0",
		},
		"the job that loses least for each core moves": {
			node().Run(1, "alice", "a").Run(1, "alice", "a").Last(1, Cores(2)).Last(1, Age(40*time.Minute)),
			clearing.Need{Size: pool.Resources{Cpus: 2}, FreeCores: 9}, "1 7200 3600 1 4800",
		},
		"an unknown job runs as long again": {node().Run(1, "alice", "a"), clearing.Need{Size: four}, "3 19200 14400 0 0"},
		"so does one long overdue": {
			node().Run(1, "alice", "a", endsIn(-601)),
			clearing.Need{Size: four},
			"3 19200 14400 0 0",
		},
		"one just overdue has a minute": {
			node().Run(1, "alice", "a", endsIn(-600)),
			clearing.Need{Size: four},
			"3 240 180 0 0",
		},
	} {
		nodes := nodesOf(t, c.pool, "")
		o, _ := nodes.Assess(nodes.Queue.Roots[0], c.need)
		Expect(t, name, fmt.Sprint(o.Idle.Cpus, o.Waiting, o.Waste, len(o.Leavers), o.Lost), c.want)
	}
}

func TestWhichNodeIsCheapest(t *testing.T) {
	t.Parallel()
	two := func(onA ...string) *Pool {
		return new(Pool).Node("a", 4).Node("b", 4).Run(1, "alice", "a", append(onA, OptOut, endsIn(900))...).
			Run(1, "alice", "b").Last(1, Age(9*time.Hour))
	}
	need := clearing.Need{Size: pool.Resources{Cpus: 4}}
	evicting := need
	evicting.Expendable = func(*pool.Job) bool { return true }
	for name, c := range map[string]struct {
		pool   *Pool
		config string
		need   clearing.Need
		want   string
	}{
		"the one that is free soonest":     {two(), "", need, "a"},
		"the first of two equal ones":      {new(Pool).Node("a", 4).Node("b", 4), "", need, "a"},
		"with eviction, one that is now":   {two(), "", evicting, "b"},
		"never one with a coordinator":     {two("JobUniverse = 11"), "", need, "b"},
		"a mark needs permission":          {two("IsCoordinator = true"), "", need, "a"},
		"which an owner can be given":      {two("IsCoordinator = true"), "BALANCER_COORDINATOR_USERS = alice", need, "b"},
		"a site's own mark":                {two("Boss = true"), "BALANCER_COORDINATOR = Boss", need, "b"},
		"unless it has the room beside it": {two("JobUniverse = 11"), "", clearing.Need{Size: pool.Resources{Cpus: 3}}, "a"},
	} {
		option, _ := nodesOf(t, c.pool, c.config).Cheapest(c.need, anySlot)
		Expect(t, name, option.Root.Machine, c.want)
	}
}

func TestOnlyUsableCoresCountAsFreeElsewhere(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Node("b", 2).Node("starved", 8, "Memory = 0").Node("sick", 8, `BalancerTrouble = "swap"`)
	Expect(t, "free cores", nodesOf(t, p, "").FreeCores(), 6)
}

func TestADeadlineIsRenewedOnceHalfOfItHasRun(t *testing.T) {
	t.Parallel()
	for left, want := range map[time.Duration]time.Duration{10: 10, 9: 20} {
		nodes := nodesOf(
			t,
			new(Pool).Node("a", 4),
			"BALANCER_RESERVATION_TIME = 20m\nBALANCER_MAX_RESERVATIONS_PER_CYCLE = 1",
		)
		standing := action.Reservation{Since: Now.Add(-time.Hour), Until: Now.Add(left * time.Minute)}
		r, _ := nodes.Reserve(standing, clearing.Option{Root: nodes.Queue.Roots[0]}, false)
		Expect(t, "until", r.Until.Sub(Now), want*time.Minute)
		Expect(t, "a renewal is not a new reservation", nodes.MayAdd(), true)
	}
}
