package quota_test

import (
	"fmt"
	"testing"
	"time"

	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/plan/quota"
	. "condor-balancer/internal/pool/pooltest"
)

const (
	inLab    = `AccountingGroup = "lab.bob"`
	inOps    = `AccountingGroup = "ops.carol"`
	evicting = "BALANCER_QUOTA_EVICTION = true\n"
	profiles = "BALANCER_PROFILES = small large\nBALANCER_PROFILE_small_CPUS = 2\nBALANCER_PROFILE_large_CPUS = 4\n"
)

// minimum adds a group to a config.
func minimum(group, knob string) string {
	return fmt.Sprintf(
		"BALANCER_QUOTAS = $(BALANCER_QUOTAS) %s\nBALANCER_QUOTA_%[1]s_USERS = *\nBALANCER_QUOTA_%[1]s_%s\n",
		group,
		knob,
	)
}

var lab = minimum("lab", "MIN_CPUS = 4")

// fullPool has two nodes of alice's jobs. Node b has the younger ones.
func fullPool() *Pool {
	return new(Pool).Node("a", 4).Node("b", 4).Run(4, "alice", "a").Run(4, "alice", "b").Last(4, Fresh)
}

func TestWhatIsReservedForAGroup(t *testing.T) {
	t.Parallel()
	asks := func(count int) *Pool { return fullPool().Wait(count, "bob", 1, inLab) }
	shared := func(others int) *Pool {
		return new(Pool).Node("a", 8).Run(8-others, "alice", "a", OptOut).Run(others, "carol", "a", inOps).
			Wait(2, "bob", 1, inLab)
	}
	lagging := new(Pool).Node("a", 8).Run(8, "alice", "a").Last(3, Hide).Wait(4, "bob", 1, inLab)
	lagging.Whole = true
	ops := minimum("ops", "MIN_CPUS = 4")
	for name, c := range map[string]struct {
		pool                    *Pool
		config, reserved, moves string
	}{
		"no demand, no minimum":    {pool: fullPool(), config: lab},
		"only what is asked for":   {pool: asks(2), config: lab, reserved: "b:2"},
		"no more than the minimum": {pool: asks(9), config: lab, reserved: "b:4"},
		"over several nodes":       {pool: asks(9), config: minimum("lab", "MIN_CPUS = 6"), reserved: "b:4 a:2"},
		"only so many in a cycle": {
			pool: asks(9), config: minimum("lab", "MIN_CPUS = 6") + "BALANCER_MAX_RESERVATIONS_PER_CYCLE = 1", reserved: "b:4",
		},
		"at least one job": {
			pool:     fullPool().Wait(1, "bob", 3, inLab),
			config:   minimum("lab", "MIN_CPUS = 1"),
			reserved: "b:3",
		},
		"a minimum of memory": {pool: asks(9), config: minimum("lab", "MIN_MEMORY = 2048"), reserved: "b:1"},
		"a minimum of GPUs": {
			pool:   fullPool().Node("c", 4, "GPUs = 2").Wait(3, "bob", 1, inLab, "RequestGPUs = 1"),
			config: minimum("lab", "MIN_GPUS = 1"), reserved: "c:1",
		},
		"its running jobs count": {
			pool: fullPool().Node("c", 3).Run(3, "bob", "c", inLab).Wait(9, "bob", 1, inLab), config: lab, reserved: "b:1",
		},
		"so do jobs that are just starting": {pool: asks(2).Wait(4, "bob", 1, inLab, "JobStatus = 2"), config: lab +
			evicting},
		"a job that no node could run":     {pool: fullPool().Wait(1, "bob", 5, inLab), config: lab},
		"the least profile that covers it": {pool: asks(1), config: lab + profiles, reserved: "b:2"},
		"a larger one":                     {pool: asks(3), config: lab + profiles, reserved: "b:4"},
		"one that is just covered":         {pool: asks(2), config: lab + profiles, reserved: "b:2"},
		"a profile with memory": {
			pool: asks(2), config: lab + profiles +
				"BALANCER_PROFILE_small_MEMORY = 512\nBALANCER_PROFILE_large_MEMORY = 4096", reserved: "b:4",
		},
		"a profile with GPUs": {
			pool: asks(3), config: lab + profiles + "BALANCER_PROFILE_large_GPUS = 1", reserved: "b:2 a:2",
		},
		"a minimum of nodes": {pool: asks(9), config: profiles +
			minimum("lab", "MIN_NODES = 2 small"), reserved: "b:2 a:2"},
		"as many as are asked for": {pool: asks(1), config: profiles +
			minimum("lab", "MIN_NODES = 2 small"), reserved: "b:2"},
		"eviction where allowed":        {pool: asks(2), config: lab + evicting, reserved: "b:2", moves: "5> 6>"},
		"only for jobs that wait":       {pool: asks(1), config: lab + profiles + evicting, reserved: "b:2", moves: "5>"},
		"not while the ads disagree":    {pool: lagging, config: lab + evicting, reserved: "a:4"},
		"of another's surplus":          {pool: shared(6), config: lab + ops + evicting, reserved: "a:2", moves: "3> 4>"},
		"never below another's minimum": {pool: shared(5), config: lab + ops + evicting, reserved: "a:2"},
		"nor in two steps": {
			pool: new(Pool).Node("a", 3).Node("b", 3).Node("c", 3).Run(3, "carol", "a", inOps).Run(3, "carol", "b", inOps).
				Run(3, "alice", "c", OptOut).Wait(6, "bob", 1, inLab),
			config: minimum("lab", "MIN_CPUS = 6") + minimum("ops", "MIN_CPUS = 3") +
				evicting, reserved: "a:3 b:3", moves: "1> 2> 3>",
		},
		"what a nested group gets counts for its parent": {
			pool:   fullPool().Wait(9, "bob", 1, `AccountingGroup = "lab.x.bob"`),
			config: minimum("lab", "MIN_CPUS = 4") + minimum("lab.x", "MIN_CPUS = 3"), reserved: "b:3 a:1",
		},
		"the least served group chooses first": {
			pool:   fullPool().Node("c", 1).Run(1, "bob", "c", inLab).Wait(3, "bob", 1, inLab).Wait(2, "carol", 1, inOps),
			config: lab + ops, reserved: "b:2 a:3",
		},
	} {
		made := Of(t, c.pool, c.config)
		Expect(t, name, Reserved(made), c.reserved)
		Expect(t, name+": moves", Moves(made), c.moves)
	}
}

func TestRoomForOneResourceOfADemandIsNotEnough(t *testing.T) {
	t.Parallel()
	asks := func(count, cores int, memory string) *Pool {
		return fullPool().Wait(count, "bob", cores, inLab, "RequestMemory = "+memory)
	}
	twoNodes := profiles + "BALANCER_PROFILE_large_MEMORY = 4096\n" + minimum("lab", "MIN_NODES = 2 large")
	amounts := func(cores string) string {
		return minimum("lab", "MIN_CPUS = "+cores) + "BALANCER_QUOTA_lab_MIN_MEMORY = 8192\n"
	}
	for name, c := range map[string]struct {
		pool             *Pool
		config, reserved string
	}{
		"one node has the memory, but not the cores": {asks(3, 4, "128"), twoNodes, "b:4 a:4"},
		"one node has the cores, but not the memory": {asks(2, 1, "4096"), twoNodes, "b:4 a:4"},
		"one node has both":                          {asks(2, 1, "128"), twoNodes, "b:4"},
		"without profiles":                           {asks(3, 4, "128"), amounts("8"), "b:4 a:4"},
		"one resource of the minimum is enough":      {asks(9, 1, "2048"), amounts("4") + profiles, "b:4"},
		"no profile has memory":                      {asks(2, 1, "128"), amounts("8") + profiles, "b:2"},
	} {
		made := Of(t, c.pool, c.config)
		Expect(t, name, Reserved(made), c.reserved)
		if note := made.Quotas[0].Note; note.Applies() {
			t.Errorf("%s: the group's note is %s", name, Code(note))
		}
	}
}

func TestMinimumsAreScaledToThePool(t *testing.T) {
	t.Parallel()
	for config, want := range map[string]string{
		lab + minimum("ops", "MIN_CPUS = 4"): "4 / 4 /",
		lab + minimum("ops", "MIN_CPUS = 12"): "2 minimum-scaled(cores)/50 6 " +
			"minimum-scaled(cores)/50",
		lab + minimum("ops", "MIN_MEMORY = 32768"):                        "4 / 0 minimum-scaled(memory)/25",
		minimum("lab", "MIN_CPUS = 8") + minimum("lab.x", "MIN_CPUS = 8"): "8 / 8 /",
		profiles + minimum("lab", "MIN_NODES = 2 small"):                  "4 /",
		profiles + minimum("lab", "MIN_NODES = 4 small"):                  "4 minimum-scaled(nodes of that profile)/50",
		profiles + minimum("lab", "MIN_NODES = 2 small") +
			minimum("ops", "MIN_NODES = 1 large"): "2 minimum-scaled(nodes of that profile)/67 4 /",
	} {
		Expect(t, config, Spell(Of(t, fullPool(), config).Quotas, func(s quota.GroupState) string {
			if !s.Note.Applies() {
				return fmt.Sprint(s.Effective.Cpus, " /")
			}
			return fmt.Sprintf("%g %s/%.0f", s.Effective.Cpus, Code(s.Note), s.Note.Count)
		}), want)
	}
}

func TestHowAGroupFares(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Run(1, "bob", "a", inLab).Run(3, "alice", "a", OptOut).Wait(2, "bob", 1, inLab)
	s := Of(t, p, lab).Quotas[0]
	Expect(t, "used, demand, reserved, nodes", fmt.Sprint(s.Used.Cpus, s.Demand.Cpus, s.Reserved.Cpus, s.Nodes), "1 2 3 1")
	s = Of(t, p, lab+"BALANCER_COORDINATOR = true").Quotas[0]
	Expect(t, "with no node to be had", Code(s.Note), "no-node-to-reserve")
}

func TestAReservationGrowsAtOnceAndShrinksLate(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: fullPool().Wait(1, "bob", 1, inLab)}
	s.Config = lab + profiles + "BALANCER_FLEX_DELAY = 30m\nBALANCER_RESERVATION_TIME = 10h"
	made := s.Plan(t)
	for i, step := range []struct {
		later time.Duration
		jobs  int
		want  string
	}{
		{time.Minute, 3, "b:4"},
		{time.Minute, 1, "b:4"},
		{20 * time.Minute, 3, "b:4"}, // which starts the delay again
		{time.Minute, 1, "b:4"},
		{29 * time.Minute, 1, "b:4"},
		{time.Minute, 1, "b:2"},
		{time.Minute, 0, "b:2"},
		{30 * time.Minute, 0, ""},
	} {
		s.Pool = fullPool().Wait(step.jobs, "bob", 1, inLab)
		made = s.After(made, step.later).Plan(t)
		Expect(t, fmt.Sprint("step ", i), Reserved(made), step.want)
	}
}

func TestAGroupKeepsWhatItRunsUpToItsMinimum(t *testing.T) {
	t.Parallel()
	waiting := new(Pool).Node("a", 8).Run(8, "alice", "a", OptOut).Wait(6, "bob", 1, inLab)
	running := new(Pool).Node("a", 8).Run(6, "bob", "a", inLab)
	for config, want := range map[string]string{lab: "a:4", profiles + minimum("lab", "MIN_NODES = 1 small"): "a:2"} {
		s := Scenario{Pool: running, Config: config + "BALANCER_FLEX_DELAY = 0"}
		Expect(t, config, Reserved(s.After(Of(t, waiting, config), time.Minute).Plan(t)), want)
	}
}

func TestAGroupKeepsTheNodeThatItUsesMost(t *testing.T) {
	t.Parallel()
	first := Of(t, fullPool().Wait(9, "bob", 1, inLab), profiles+minimum("lab", "MIN_NODES = 2 small"))
	s := Scenario{Pool: new(Pool).Node("a", 4).Node("b", 4).Run(2, "bob", "a", inLab).Run(1, "bob", "b", inLab)}
	s.Config = profiles + minimum("lab", "MIN_NODES = 1 small") + "BALANCER_FLEX_DELAY = 0"
	Expect(t, "reserved", Reserved(s.After(first, time.Minute).Plan(t)), "a:2")
}
