package repair_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
)

func twoNodes() *Pool { return new(Pool).Node("a", 8).Node("b", 8) }

// chain has alice's job 4, which fits on b only once bob's job 5 has left for c.
func chain() *Pool {
	p := new(Pool).Node("a", 5).Node("b", 2).Node("c", 1).Run(3, "alice", "a", OptOut)
	return p.Run(1, "alice", "a").Last(1, Cores(2)).Run(1, "bob", "b")
}

type repairCase struct {
	pool                   *Pool
	config, moves, unfixed string
}

func runRepairCases(t *testing.T, cases map[string]repairCase) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			made := Of(t, c.pool, Spread+c.config)
			Expect(t, "moves", Moves(made), c.moves)
			Expect(t, "unfixed", Unfixed(made), c.unfixed)
		})
	}
}

func TestWhichJobMovesWhere(t *testing.T) {
	fpga := []string{`MachineResources = "Cpus Fpga"`, "Fpga = 1", "Requirements = START && TARGET.RequestFpga <= MY.Fpga"}
	runRepairCases(t, map[string]repairCase{
		"the plain case":     {pool: OneTooMany(nil), moves: "4>b"},
		"the youngest moves": {pool: twoNodes().Run(2, "alice", "a").Last(1, Fresh).Run(2, "alice", "a"), moves: "2>b"},
		"lost work counts cores": {
			pool:  twoNodes().Run(3, "alice", "a").Last(3, Cores(2)).Run(1, "alice", "a").Last(1, Age(90*time.Minute)),
			moves: "4>b",
		},
		"a checkpoint saves work": {
			pool: twoNodes().Run(4, "alice", "a").Last(1, Age(99*time.Hour)).
				Last(1, OnItsSlot(Ago("JobLastCheckpointTime", time.Minute))),
			moves: "4>b",
		},
		"the rank picks the fuller node": {pool: OneTooMany(nil).Node("c", 8).Run(2, "bob", "c"), moves: "4>c"},
		"another rank": {
			pool: OneTooMany(nil).Node("c", 8).Run(2, "bob", "c"), config: "BALANCER_RANK = MY.Cpus", moves: "4>b",
		},
		"a GPU node is kept free":      {pool: OneTooMany([]string{"TotalGPUs = 2"}).Node("c", 64), moves: "4>c"},
		"a third job makes room first": {pool: chain(), moves: "5>c 4>b"},
		"two full hosts do not swap": {
			pool:    new(Pool).Node("a", 4).Node("b", 4).Run(4, "alice", "a").Run(4, "bob", "b"),
			unfixed: "no-room: 1 short-of(cores); no-room: 1 short-of(cores)",
		},
		"a site's own resource runs out": {
			pool: new(Pool).Node("a", 8).Node("b", 4, fpga...).Node("c", 8).
				Run(3, "alice", "a", OptOut).Run(2, "alice", "a", "RequestFpga = 1").Last(1, Fresh),
			moves: "5>b 4>c",
		},
		"an unrounded request fits": {pool: OneTooMany([]string{"Memory = 1000"}, "RequestMemory = 1000"), moves: "4>b"},
		"a static slot takes one job": {
			pool:  new(Pool).Node("a", 8).Static("b", 1).Run(3, "alice", "a", OptOut).Run(2, "alice", "a").Last(1, Fresh),
			moves: "5>b", unfixed: "no-room: 3 not-opted-in, 1 in-use",
		},
		"a moved job is not moved again": {
			pool: twoNodes().Run(1, "alice", "a"), config: Rule("BOUND = MIN", "LIMIT = 2", "ONLY = b"),
			moves: "1>b", unfixed: "nothing-to-bring-in",
		},
	})
}

func TestWhyAViolationRemains(t *testing.T) {
	const three = "3 not-opted-in, "
	runRepairCases(t, map[string]repairCase{
		"nobody opted in": {pool: OneTooMany(nil, OptOut), unfixed: "jobs-must-stay: 4 not-opted-in"},
		"no other slot":   {pool: new(Pool).Node("a", 8).Run(4, "alice", "a"), unfixed: "no-other-slot"},
		"a request that has grown": {
			pool:    OneTooMany(nil, "RequestMemory = MemoryUsage", "MemoryUsage = 9000"),
			unfixed: "no-room: " + three + "1 short-of(memory)",
		},
		"the job's Requirements": {
			pool: OneTooMany(nil, Requires("NumJobStarts == 0")), unfixed: "no-destination: " + three + "1 job-requirements",
		},
		"the slot's START": {
			pool:    OneTooMany([]string{`Requirements = START && TARGET.Owner != "alice"`}),
			unfixed: "no-destination: " + three + "1 start-refuses",
		},
		"a closed slot": {pool: OneTooMany([]string{"Draining = true"}), unfixed: "no-destination: " + three + "1 draining"},
		"the smallest job is the one tried": {
			pool: new(Pool).Node("a", 8).Node("b", 1).Run(2, "alice", "a", OptOut).
				Run(1, "alice", "a").Last(1, Cores(2)).Run(1, "alice", "a", Requires("false")),
			unfixed: "no-destination: 2 not-opted-in, 1 job-requirements",
		},
		"jobs that only a slot shows": {
			pool:    OneTooMany(nil).Run(3, "alice", "b").Last(3, Hide).Last(3, func(j *Job) { j.ID = "silent" + j.ID }),
			unfixed: "no-destination: " + three + "1 rule-forbids(spread)",
		},
		"a job that counts while it moves": {
			pool: OneTooMany(nil), config: Rule("DEFINITION = DURING"), unfixed: "counts-while-moving",
		},
		"a goal that is not worth it": {
			pool: OneTooMany(nil), config: Rule("KIND = goal") + "BALANCER_GOAL_PRICE = 0.5",
			unfixed: "not-worth-its-price: 3 not-opted-in",
		},
		"prevention would keep it from restarting": {
			pool:   new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("r")).Run(4, "alice", "a"),
			config: AndRule("LIMIT = 2", "PREVENT = limits"), unfixed: "no-helpful-move; no-other-slot",
		},
		"without prevention it would restart": {
			pool:   new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("r")).Run(4, "alice", "a").Last(1, Fresh),
			config: AndRule("LIMIT = 2"), moves: "4>b", unfixed: "no-other-slot: 1 moved-already",
		},
		"a minimum that has nowhere to come from": {
			pool:   new(Pool).Node("a", 8).Node("b", 1).Run(1, "bob", "b", OptOut).Run(2, "alice", "a"),
			config: Rule("BOUND = MIN", "LIMIT = 1", "ONLY = b"), unfixed: "no-destination: 1 short-of(cores)",
		},
	})
}

func TestAJobThatIsAboutToEndIsWaitedFor(t *testing.T) {
	const soon = "MaxRuntime = 3700"
	lastEnds := func() *Pool { return twoNodes().Run(3, "alice", "a").Run(1, "alice", "a", soon) }
	runRepairCases(t, map[string]repairCase{
		"no other moves in its place":  {pool: lastEnds(), unfixed: "waiting-for-ends: 1 about-to-end"},
		"unless nothing is waited for": {pool: lastEnds().Last(1, Fresh), config: "BALANCER_WAIT_TIME = 0", moves: "4>b"},
		"only a longer wait covers it": {
			pool: lastEnds().Last(1, Fresh), config: "BALANCER_WAIT_TIME = 2h", unfixed: "waiting-for-ends: 1 about-to-end",
		},
		"another attribute declares it": {
			pool: OneTooMany(nil, "Walltime = 3700"), config: "BALANCER_RUN_TIME = Walltime",
			unfixed: "jobs-must-stay: 3 not-opted-in, 1 about-to-end",
		},
		"its end is not enough": {
			pool: OneTooMany(nil).Run(1, "alice", "a", soon), moves: "4>b",
			unfixed: "jobs-must-stay: 3 not-opted-in, 1 about-to-end",
		},
		"nor is it where there is no room": {
			pool:    new(Pool).Node("a", 8).Run(4, "alice", "a").Run(1, "alice", "a", soon),
			unfixed: "no-other-slot: 1 about-to-end",
		},
		"an estimate that was wrong": {pool: OneTooMany(nil, "MaxRuntime = 60"), moves: "4>b"},
		"a share waits as a whole": {
			pool: lastEnds(), config: Rule("LIMIT = 50%"), unfixed: "jobs-must-stay: 3 beside-ending-job, 1 about-to-end",
		},
		"a minimum does not": {
			pool:   twoNodes().Run(1, "alice", "b", soon).Run(3, "alice", "a").Last(1, Fresh),
			config: Rule("BOUND = MIN", "LIMIT = 2"), moves: "4>b",
		},
	})
}

func TestEachKnobOfARule(t *testing.T) {
	four := func() *Pool { return twoNodes().Run(4, "alice", "a").Last(2, Fresh).Last(1, Age(time.Second)) }
	runRepairCases(t, map[string]repairCase{
		"LIMIT":        {pool: four(), config: Rule("LIMIT = 2"), moves: "4>b 3>b"},
		"PAIR_LIMITS":  {pool: four(), config: Rule("PAIR_LIMITS = a/alice=2"), moves: "4>b 3>b"},
		"ITEM_LIMITS":  {pool: four(), config: Rule("ITEM_LIMITS = A=2"), moves: "4>b 3>b"},
		"GROUP_LIMITS": {pool: four(), config: Rule("GROUP_LIMITS = alice=2"), moves: "4>b 3>b"},
		"ONLY":         {pool: four(), config: Rule("LIMIT = 2", "ONLY = b")},
		"EXCEPT":       {pool: four(), config: Rule("LIMIT = 2", "EXCEPT = A")},
		"DIMENSION":    {pool: four(), config: Rule("LIMIT = 2048", "DIMENSION = RequestMemory"), moves: "4>b 3>b"},
		"BOUND":        {pool: four(), config: Rule("LIMIT = 1", "BOUND = MIN"), moves: "4>b"},
		"ZERO_ALLOWED": {pool: four(), config: Rule("LIMIT = 1", "BOUND = MIN", "ZERO_ALLOWED = true")},
		"GOAL_PRICE":   {pool: OneTooMany(nil), config: Rule("KIND = goal") + "BALANCER_GOAL_PRICE = 2", moves: "4>b"},
		"WEIGHT":       {pool: OneTooMany(nil), config: Rule("KIND = goal", "WEIGHT = 2"), moves: "4>b"},
	})
}

func TestATypicalRunTimeIsWorthWaitingFor(t *testing.T) {
	t.Parallel()
	const batch = `JobBatchName = "sweep"`
	ads := OneTooMany(nil, batch).Ads(t)
	Expect(t, "without a history", Moves(Scenario{Ads: ads, Config: Spread}.Plan(t)), "4>b")
	finished := []string{batch, "JobStatus = 4", "JobCurrentStartDate = 1000", "CompletionDate = 4700"}
	ads.History = new(Pool).Run(3, "alice", "", finished...).Ads(t).Jobs
	made := Scenario{Ads: ads, Config: Spread}.Plan(t)
	Expect(t, "with one", Unfixed(made), "jobs-must-stay: 3 not-opted-in, 1 about-to-end")
}

func TestAMoveSaysWhatItIsFor(t *testing.T) {
	t.Parallel()
	made := Of(t, chain(), Spread)
	violation := made.Violations[0]
	Expect(
		t,
		"violation",
		fmt.Sprint(violation.Pair, violation.Count, violation.Limit, violation.Hosts),
		"{spread a alice} 4 3 [a]",
	)
	Expect(t, "the first", made.Moves[0].Motive, action.Motive{Code: reason.MakesWay, Violation: violation.Violation})
	Expect(
		t,
		"the second",
		made.Moves[1].Motive,
		action.Motive{Code: reason.EndsViolation, Violation: violation.Violation},
	)
	Expect(t, "one bundle", made.Moves[0].Bundle, made.Moves[1].Bundle)
	Expect(t, "lost work", made.Moves[1].LostCoreSeconds, 7200)
}

func TestAMoveListsTheJobsThatMakeItNeeded(t *testing.T) {
	t.Parallel()
	p := twoNodes().Run(1, "bob", "a").Run(1, "alice", "a", "MaxRuntime = 3700").Run(3, "alice", "a", OptOut).
		Run(2, "alice", "a")
	made := Of(t, p, Spread)
	Expect(t, "bundles", fmt.Sprint(made.Moves[0].Bundle, made.Moves[1].Bundle), "1 2")
	Expect(t, "stayers", fmt.Sprint(made.Moves[0].Stayers), "[schedd#3.0#1 schedd#4.0#1 schedd#5.0#1]")
}

func TestAMoveIsForTheMostUrgentRuleThatItHelps(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("s")).Run(4, "alice", "a")
	for config, want := range map[string]string{
		Rule() + AndRule("LIMIT = 3"):                                "spread",
		Rule("KIND = goal") + AndRule("LIMIT = 3"):                   "other",
		Rule("MODE = observe") + AndRule("LIMIT = 3", "KIND = goal"): "other",
	} {
		Expect(t, config, Of(t, p, config).Moves[0].For.Rule, want)
	}
}

func TestAMoveThatOnlyAnObservedRulePaysForIsMarked(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("s")).Run(4, "alice", "a")
	config := Rule("MODE = observe") + AndRule("LIMIT = 3", "KIND = goal")
	Expect(t, "a cheap goal", Of(t, p, config+"BALANCER_GOAL_PRICE = 0.5").Moves[0].OnlyForObserved, true)
	Expect(t, "a dear one", Of(t, p, config+"BALANCER_GOAL_PRICE = 2").Moves[0].OnlyForObserved, false)
}

func TestGoalsAndShares(t *testing.T) {
	four := func() *Pool { return twoNodes().Run(4, "alice", "a").Last(2, Fresh).Last(1, Age(time.Second)) }
	runRepairCases(t, map[string]repairCase{
		"SQUARES": {
			pool:    four(),
			config:  Rule("KIND = goal", "LIMIT = 0", "SQUARES = true"),
			moves:   "4>b 3>b",
			unfixed: "not-worth-its-price; jobs-must-stay: 2 moved-already",
		},
		"without": {pool: four(), config: Rule("KIND = goal", "LIMIT = 0"), unfixed: "not-worth-its-price"},
		"of the group": {
			pool:   four().Run(4, "bob", "a", `Owner = undefined`),
			config: Rule("LIMIT = 50%", "ONLY = a"),
			moves:  "4>b 3>b",
		},
		"RELATIVE_TO": {
			pool: four().Run(4, "bob", "a"), config: Rule("LIMIT = 50%", "ONLY = a", "RELATIVE_TO = SCOPE_ITEM_UTIL"),
		},
	})
}

// With almost no effort the search gives up, and then an outside solver is asked. This one only notes its arguments.
func TestTheSolversKnobs(t *testing.T) {
	t.Parallel()
	solver := filepath.Join(t.TempDir(), "highs")
	if err := os.WriteFile(solver, []byte("#!/bin/sh\necho \"$@\" > \"$0.called\"\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	config := Spread + "BALANCER_MIP_SOLVER = " + solver + "\nBALANCER_MIP_TIME_LIMIT = 7\n"
	Expect(t, "with the usual effort", Moves(Of(t, chain(), config)), "5>c 4>b")
	_, _ = plan.Make(t.Context(), Scenario{Pool: chain(), Config: config + "BALANCER_SOLVER_EFFORT = 1e-6"}.Input(t))
	arguments, _ := os.ReadFile(solver + ".called")
	Expect(t, "the outside solver is asked", strings.Contains(string(arguments), "--time_limit 7 "), true)
}
