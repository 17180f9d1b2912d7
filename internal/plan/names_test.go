package plan_test

import (
	"testing"

	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func TestNoJobIsMovedOnAGuessAtAName(t *testing.T) {
	t.Parallel()
	const moved, knob = "4>b.test", "(BALANCER_RULE_spread_"
	for line, c := range map[string]struct{ moves, gaps string }{
		"WEIGHT = 1":                        {moves: moved},
		"EXCEPT = node3":                    {},
		"EXCEPT = node*":                    {},
		"EXCEPT = b":                        {moves: moved},
		"ITEM_LIMITS = node3=8":             {},
		"ITEM_LIMITS = *=8 node3=3":         {moves: moved},
		"GROUP_LIMITS = alice@test=8":       {},
		"PAIR_LIMITS = node3/alice@test=8":  {},
		"EXCEPT = nod3":                     {gaps: "name-unknown" + knob + "EXCEPT)"},
		"ITEM_LIMITS = node3.tset=8":        {gaps: "name-unknown" + knob + "ITEM_LIMITS)"},
		"GROUP_LIMITS = alcie=8":            {gaps: "name-unknown" + knob + "GROUP_LIMITS)"},
		"GROUP_LIMITS = physics.alice=8":    {gaps: "name-unknown" + knob + "GROUP_LIMITS)"},
		"GROUP_LIMITS = carol=8":            {moved, "name-unknown" + knob + "GROUP_LIMITS)"},
		"ONLY = node3 node4":                {moved, "name-unknown" + knob + "ONLY)"},
		"EXCEPT = twin":                     {moved, "name-ambiguous" + knob + "EXCEPT)"},
		"WEIGHT = 1\nBALANCER_SCHEDDS = ap": {gaps: "name-unknown(BALANCER_SCHEDDS)"},
	} {
		p := new(Pool).Node("node3.test", 8).Node("b.test", 8).Node("twin.a", 1).Node("twin.b", 0)
		p.Run(3, "alice", "node3.test", OptOut).Run(1, "alice", "node3.test").Run(1, "bob", "twin.a")
		made := Of(t, p, Rule(line))
		Expect(t, line+": moves", Moves(made), c.moves)
		Expect(t, line+": gaps", Spell(made.Gaps, Code), c.gaps)
	}
}
