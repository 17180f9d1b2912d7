package maintain_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

func withOurConfig(version string) []string {
	return []string{
		fmt.Sprintf("Start = (%s) && (%s)", steer.StartClause, steer.ShutClause),
		steer.AskedAttr + " = true",
		fmt.Sprintf(`CondorVersion = "$CondorVersion: %s 2026-01-01 $"`, version),
	}
}

func rolling(p *Pool, maxDown int) Scenario {
	drain := action.Drain{ID: "r", MaxDown: maxDown, Until: Now.Add(30 * 24 * hour)}
	for _, n := range p.Nodes {
		drain.Nodes = append(drain.Nodes, n.Name)
	}
	s := Scenario{Pool: p}
	s.Controls.Drains = []action.Drain{drain}
	return s
}

func closedNodes(made *plan.Plan) string {
	return Spell(made.Reserved.Closures, func(c action.Closure) string { return c.Machine })
}

// staggered has nodes that are empty in 4, 3, 2 and 1 hours, two to a rack.
func staggered() *Pool {
	p := new(Pool)
	for i, name := range []string{"a", "b", "c", "d"} {
		p.Node(name, 2, InRack(fmt.Sprint(i/2))).Run(1, "alice", name, declares(time.Duration(5-i)*hour))
	}
	return p
}

func TestARollClosesTheSoonestEmptyFirst(t *testing.T) {
	t.Parallel()
	spell := func(made *plan.Plan) string {
		return Spell(made.Drains[0].Entries, func(e maintain.Entry) string {
			return fmt.Sprintf("%s:%.0f-%.0f", e.Node, e.Closes.Sub(Now).Minutes(), e.Empty.Sub(Now).Minutes())
		})
	}
	s := rolling(staggered(), 2)
	made := s.Plan(t)
	Expect(t, "closed", closedNodes(made), "c d")
	Expect(t, "the schedule", spell(made), "d:0-60 c:0-120 b:70-180 a:130-240")
	Expect(t, "idle core-minutes", made.Drains[0].IdleCoreSeconds/60, 60+120+110+110+4*2*10)
	Expect(t, "moves", Moves(made), "")

	drain := &s.Controls.Drains[0]
	var err error
	drain.Racks, err = maintain.Racks(s.Pool.State(t), drain.Nodes, classad.MustParse("Rack"), policy.Limit{Number: 1})
	Expect(t, "racks", err, nil)
	Expect(t, "one of each rack", spell(s.Plan(t)), "d:0-60 b:0-180 c:70-120 a:190-240")
}

func TestANodeOfARollTakesJobsThatEndBeforeItsOwn(t *testing.T) {
	t.Parallel()
	for declared, want := range map[time.Duration]bool{30 * time.Minute: true, 90 * time.Minute: false} {
		p := staggered().Wait(1, "bob", 1, declares(declared))
		Expect(t, declared.String(), admits(t, rolling(p, 1).Plan(t), p, 0), want)
	}
}

func TestANodeKeepsItsPlaceUntilItIsBackAndWell(t *testing.T) {
	t.Parallel()
	const shut, rebooted, patched = "BalancerShutUntil = 2000000000", "DaemonStartTime = 200", `Kernel = "new"`
	p := new(Pool).Node("a", 2).Node("b", 2)
	s := rolling(p, 1)
	s.Controls.Drains[0].ReopenWhen = `Kernel == "new"`
	a, b := p.Nodes[0], p.Nodes[1]
	step := func(what, want string, lines ...string) {
		t.Helper()
		a.Lines = append([]string{"DaemonStartTime = 100"}, lines...)
		made := s.Plan(t)
		s = s.After(made, 25*time.Minute)
		got := string(s.Controls.Drains[0].Turns["a"].State()) + " " + closedNodes(made)
		Expect(t, what, got+Spell(made.Drains[0].Behind, Code), want)
	}
	step("its turn", "closed a")
	step("before its ad shows that nothing can start", "closed a")
	step("while a slot is claimed", "closed a", shut, "Cpus = 1")
	step("then", "empty a", shut)
	step("without a reboot", "empty a", shut, patched)
	p.Nodes = []*Node{b}
	step("while it is down", "empty a")
	p.Nodes = []*Node{a, b}
	step("with the old kernel", "empty anode-not-back(a)", rebooted)
	step("while it is sick", "empty anode-not-back(a)", rebooted, patched, "Start = false && ("+steer.StartClause+")")
	s.Controls.Paused = true
	step("during a pause", "empty anode-not-back(a)", rebooted, patched)
	s.Controls.Paused = false
	step("at last", "reopened b", rebooted, patched)
}

func TestADeadlinesNodeOpensOnlyAsItWasOrdered(t *testing.T) {
	t.Parallel()
	for condition, want := range map[string]string{"": "a", "true": ""} {
		s := draining(new(Pool).Node("a", 2, "DaemonStartTime = 200"), -time.Minute, "")
		s.Controls.Drains[0].ReopenWhen = condition
		s.Controls.Drains[0].Turns = map[string]action.Turn{"a": {Closed: Now, Empty: Now, DaemonStart: time.Unix(100, 0)}}
		Expect(t, "after a reboot, with "+condition, closedNodes(s.Plan(t)), want)
	}
}

func TestAReleaseWinsOverWhatABalancerHasNotedMeanwhile(t *testing.T) {
	t.Parallel()
	s := rolling(staggered(), 1)
	byHand := s.Controls.Drains[0]
	byHand.Release([]string{"d", "a"}, Now)
	s = s.After(s.Plan(t), time.Minute)
	for _, copies := range [][]action.Drain{{byHand, s.Controls.Drains[0]}, {s.Controls.Drains[0], byHand}} {
		s.Controls.Drains = action.MergeDrains(nil, copies, Now)
		Expect(t, "closed", closedNodes(s.Plan(t)), "c")
	}
}

func TestARollsClosuresExpireUnlessTheyAreRenewed(t *testing.T) {
	t.Parallel()
	s := rolling(staggered(), 1)
	first := s.Plan(t)
	Expect(t, "at first", first.Reserved.Closures[0].Until.Sub(Now), 24*hour)
	s = s.After(first, 13*hour)
	s.Controls.Paused = true
	Expect(t, "later, even in a pause", s.Plan(t).Reserved.Closures[0].Until.Sub(Now), 37*hour)
}
