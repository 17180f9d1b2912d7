package draft_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func fencesOf(m action.Move) string {
	return Spell(m.Fences, func(f action.Fence) string { return fmt.Sprintf("%s/%s:%t", f.Item, f.Group, f.Lasting) })
}

func TestWhatAMoveFences(t *testing.T) {
	t.Parallel()
	racks := func() *Pool {
		return new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("s")).Run(4, "alice", "a")
	}
	for name, c := range map[string]struct {
		pool           *Pool
		config, fences string
	}{
		"the source, for good":         {racks().Wait(1, "alice", 1), Rule(), "a/alice:true"},
		"a goal's, only for the move":  {racks(), Rule("KIND = goal", "WEIGHT = 9"), "a/alice:false"},
		"a multiple's too":             {racks().Run(2, "alice", "b"), Rule("BOUND = MULTIPLE"), "a/alice:false"},
		"nothing for a minimum":        {racks(), Rule("BOUND = MIN", "LIMIT = 1"), ""},
		"nothing for an observed rule": {racks(), Rule("MODE = observe"), ""},
		"a rack":                       {racks().Wait(1, "bob", 1), Rule("SCOPE = Rack"), "r/alice:true"},
		"and the destination's rack":   {racks().Wait(1, "alice", 1), Rule("SCOPE = Rack"), "r/alice:true s/alice:false"},
		"no pair that is within limit": {racks(), Rule() + AndRule("LIMIT = 4"), "a/alice:true"},
	} {
		Expect(t, name, fencesOf(Of(t, c.pool, c.config).Moves[0]), c.fences)
	}
}

// Job 4 can only go to b, where alice is at her limit until job 7 has left for c.
func TestAMoveThatMakesRoomInACountFencesIt(t *testing.T) {
	t.Parallel()
	p := OneTooMany(nil, Requires(`Machine == "b"`)).Node("c", 8).Run(2, "alice", "b", OptOut).Run(1, "alice", "b")
	made := Of(t, p, Spread)
	Expect(t, "moves", Moves(made), "7>c 4>b")
	Expect(t, "fences", fencesOf(made.Moves[0]), "b/alice:false")
	Expect(t, "waits", made.Moves[1].WaitsFor(&made.Moves[0]), true)
	Expect(t, "the other way", made.Moves[0].WaitsFor(&made.Moves[1]), false)
}

func TestAMoveCarriesWhatTheVacateNeeds(t *testing.T) {
	t.Parallel()
	facts := func(p *Pool) string {
		m := Of(t, p, Spread+"BALANCER_WAIVE_RETIREMENT = true").Moves[0]
		return fmt.Sprint(m.Age, m.VacateTime, m.EndsSoon, m.InRetirement)
	}
	Expect(t, "plain", facts(OneTooMany(nil)), "1h0m0s 10m0s false false")
	odd := OneTooMany(nil, "MaxRuntime = 4400", "JobMaxVacateTime = 5").Last(1, OnItsSlot("MaxJobRetirementTime = 7200"))
	Expect(t, "odd", facts(odd), "1h0m0s 5s true true")
}

func TestWhichEarlierBundlesAMoveNeeds(t *testing.T) {
	t.Parallel()
	to := func(host string) string { return Requires(`Machine == "` + host + `"`) }
	// Two of bob's jobs leave b for c, and then alice's job 6 enters b.
	handOver := func(coresOfB int) *Pool {
		return new(Pool).Node("a", 8).Node("b", coresOfB).Node("c", 8).
			Run(3, "bob", "b", OptOut).Run(2, "bob", "b", to("c")).Last(2, Fresh).
			Run(1, "alice", "a", to("b")).Run(3, "alice", "a", OptOut)
	}
	pile := new(Pool).Node("a", 8).Node("b", 8).Run(6, "alice", "a")
	for name, c := range map[string]struct {
		pool          *Pool
		config, needs string
	}{
		"none, with room to spare":      {handOver(6), Rule(), "[] [] []"},
		"only as many as make the room": {handOver(5), Rule(), "[] [] [1]"},
		"none among those of one pile":  {pile, Rule(), "[] [] []"},
		"none toward a minimum":         {pile, Rule("BOUND = MIN", "LIMIT = 2"), "[] []"},
		"none toward an exact count":    {pile, Rule("BOUND = EXACT"), "[] [] []"},
		"all, under a multiple": {pile, Rule() +
			AndRule("SCOPE = Machine", "BOUND = MULTIPLE", "LIMIT = 1"), "[] [1] [1 2]"},
		"all, under a share of use": {handOver(6), Rule() +
			AndRule("SCOPE = Machine", "LIMIT = 100%", "RELATIVE_TO = SCOPE_ITEM_UTIL"), "[] [1] [1 2]"},
		"none for a rule that only looks": {pile, Rule() +
			AndRule("SCOPE = Machine", "BOUND = MULTIPLE", "LIMIT = 1", "MODE = observe"), "[] [] []"},
		"those that make room in a count": {handOver(8), Rule() +
			AndRule("SCOPE = Machine", `PARTITION = "all"`, "LIMIT = 5"), "[] [] [1]"},
		"none if the count has room": {handOver(8), Rule() +
			AndRule("SCOPE = Machine", `PARTITION = "all"`, "LIMIT = 6"), "[] [] []"},
	} {
		needs := Spell(Of(t, c.pool, c.config).Moves, func(m action.Move) string { return fmt.Sprint(m.Needs) })
		Expect(t, name, needs, c.needs)
	}
}

func TestRoomThatASlotAdIsTooOldToShowAsTaken(t *testing.T) {
	t.Parallel()
	for started, moves := range map[time.Duration]string{0: "", time.Second: "4>b"} {
		p := new(Pool).Node("a", 8).Node("b", 1).Run(3, "alice", "a", OptOut).Run(1, "alice", "a")
		p.Run(1, "bob", "unlisted", OptOut, `RemoteHost = "slot1_9@b"`).Last(1, Age(started))
		Expect(t, fmt.Sprint("a job that started ", started, " before the ad"), Moves(Of(t, p, Spread)), moves)
	}
}

func TestAJobIsNotMovedWithinItsHost(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8, `Half = "1"`).Node("a2", 8, `Machine = "a"`, `Half = "2"`).Run(4, "alice", "a")
	Expect(t, "unfixed", Unfixed(Of(t, p, Rule("SCOPE = Half"))), "no-destination: 1 same-host")
}

func TestWhetherTheRulesPermitAnotherJob(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Run(3, "alice", "a").Wait(1, "alice", 1).Wait(1, "bob", 1)
	fence := func(lasts time.Duration) action.Controls {
		pair := action.Pair{Rule: "spread", Item: "a", Group: "bob"}
		return action.Controls{Fences: []action.Fence{{Pair: pair, Until: Now.Add(lasts)}}}
	}
	for _, c := range []struct {
		Scenario
		aliceAndBob string
	}{
		{Scenario{Config: Rule()}, "false true"},
		{Scenario{Config: Rule("LIMIT = 4")}, "true true"},
		{Scenario{Config: Rule("LIMIT = 0")}, "false false"},
		{Scenario{Config: Rule("KIND = goal")}, "true true"},
		{Scenario{Config: Rule("EXCEPT = a")}, "true true"},
		{Scenario{Config: Rule(), Controls: fence(time.Second)}, "false false"},
		{Scenario{Config: Rule(), Controls: fence(0)}, "false true"},
	} {
		c.Pool = p
		ix := index.New(c.Input(t))
		d := draft.New(ix)
		got := fmt.Sprint(d.Permits(ix.State.Jobs[3], ix.Roots[0]), d.Permits(ix.State.Jobs[4], ix.Roots[0]))
		Expect(t, c.Config, got, c.aliceAndBob)
	}
}

func TestClearingIsAllOrNothing(t *testing.T) {
	t.Parallel()
	clearA := func(p *Pool, config string, evict bool) string {
		ix := index.New(Scenario{Pool: p, Config: config}.Input(t))
		d := draft.New(ix)
		d.Reserve(ix.Roots[0])
		r := &action.Reservation{Purpose: action.ForWide, For: "bob"}
		return Spell(d.Clear(r, d.Residents(ix.Roots[0]), evict), func(m action.Move) string {
			return fmt.Sprintf("%s#%d%s", m.To.Machine, m.Bundle, fencesOf(m))
		})
	}
	three := func(coresOfB int) *Pool { return new(Pool).Node("a", 4).Node("b", coresOfB).Run(3, "alice", "a") }
	Expect(t, "with room", clearA(three(3), "", false), "b#1 b#1 b#1")
	Expect(t, "with too little", clearA(three(2), "", false), "")
	Expect(t, "by eviction", clearA(three(2), "", true), "b#1 b#1 #1")
	Expect(t, "with a job that stays", clearA(three(4).Run(1, "carol", "a", OptOut), "", true), "")
	Expect(t, "within a rule, and with no fence", clearA(three(4), Rule(), false), "b#1 b#1 b#1")
	Expect(t, "against a rule", clearA(three(4).Run(1, "alice", "b"), Rule(), false), "")
	Expect(t, "against a goal", clearA(three(4).Run(1, "alice", "b"), Rule("KIND = goal"), false), "")
	Expect(t, "in bundles that fit the budgets", clearA(three(3), "BALANCER_MAX_MOVES_PER_HOST = 2", false), "b#1 b#1 b#2")
}
