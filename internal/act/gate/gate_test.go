package gate_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
)

func earlier(count int, outcome action.Outcome, ago time.Duration) []action.Record {
	r := Past(99, "a", "elsewhere", outcome, ago)
	if outcome == "" {
		r.From.Machine = "elsewhere"
	}
	return slices.Repeat([]action.Record{r}, count)
}

// decided counts the admitted moves, and spells the first refusal. Now is a Friday, at 08:00 UTC.
func decided(t *testing.T, s Scenario) string {
	t.Helper()
	if s.Pool == nil {
		s.Pool = new(Pool).Node("a", 8).Node("b", 8).Run(6, "alice", "a")
	}
	s.Config = Spread + s.Config
	in := s.Input(t)
	d := (&gate.Gate{Policy: in.Policy, History: in.History, Controls: s.Controls, Now: Now.UTC()}).Decide(s.Plan(t))
	if len(d.Refused) == 0 {
		return fmt.Sprint(len(d.Admitted))
	}
	return fmt.Sprint(len(d.Admitted), " ", Code(d.Refused[0].Reason))
}

func TestEachBudget(t *testing.T) {
	t.Parallel()
	landed := func(count int, ago time.Duration) []action.Record { return earlier(count, action.Landed, ago) }
	neverVacated := landed(9, time.Minute)
	for i := range neverVacated {
		neverVacated[i].Outcome = action.Withdrawn
		neverVacated[i].Vacated = time.Time{}
	}
	for _, c := range []struct {
		knob, value string
		history     []action.Record
		admitted    int
	}{
		{"MAX_MOVES_PER_CYCLE", "2", landed(2, time.Minute), 2},
		{"MAX_MOVES_IN_FLIGHT", "2", earlier(1, "", time.Minute), 1},
		{"MAX_MOVES_PER_HOST", "4", landed(3, time.Minute), 1},
		{"MAX_MOVES_PER_GROUP", "4", landed(2, time.Minute), 2},
		{"MAX_MOVES_PER_HOUR", "3", landed(2, 59*time.Minute), 1},
		{"MAX_MOVES_PER_HOUR", "2", landed(9, time.Hour), 2},
		{"MAX_MOVES_PER_HOUR", "2", neverVacated, 2},
		{"MAX_MOVES_PER_HOUR", "2", landed(2, -48*time.Hour), 0},
		{"MAX_LOST_CORE_HOURS_PER_DAY", "5", landed(4, 23*time.Hour), 1},
		{"MAX_LOST_CORE_HOURS_PER_DAY", "2", landed(4, 24*time.Hour), 2},
	} {
		got := decided(t, Scenario{Config: "BALANCER_" + c.knob + " = " + c.value, History: c.history})
		Expect(t, c.knob, got, fmt.Sprintf("%d over-budget(BALANCER_%s)", c.admitted, c.knob))
	}
}

func TestWhatStopsAllMoves(t *testing.T) {
	t.Parallel()
	failed := earlier(3, action.Stuck, 2*time.Hour)
	stock := new(Pool).Node("a", 8).Node("b", 8).Run(4, "alice", "a", "Requirements = true")
	for name, c := range map[string]struct {
		Scenario
		want string
	}{
		"nothing":          {Scenario{}, "3"},
		"observing":        {Scenario{Config: "BALANCER_MODE = observe"}, "0 observe-mode"},
		"an observed rule": {Scenario{Config: Rule("MODE = observe")}, "0 rule-observed(spread)"},
		"a pause":          {Scenario{Controls: action.Controls{Paused: true}}, "0 paused"},
		"outside windows":  {Scenario{Config: "BALANCER_WINDOWS = Mon-Sun 22:00-06:00, Sat-Thu"}, "0 outside-windows"},
		"a night's end":    {Scenario{Config: "BALANCER_WINDOWS = Thu 22:00-09:00"}, "3"},
		"the breaker":      {Scenario{History: failed}, "0 breaker-open"},
		"too few failures": {Scenario{History: failed, Config: "BALANCER_BREAKER_FAILURES = 4"}, "3"},
		"its time is up":   {Scenario{History: failed, Config: "BALANCER_BREAKER_TIME = 2h"}, "3"},
		"resumed":          {Scenario{History: failed, Controls: action.Controls{Resumed: Now}}, "3"},
		"a success since":  {Scenario{History: append(earlier(1, action.Landed, time.Hour), failed...)}, "3"},
		"a success before": {
			Scenario{History: append(earlier(1, action.Landed, 3*time.Hour), failed...)},
			"0 breaker-open",
		},
		"a takeover":              {Scenario{Controls: action.Controls{Spent: Now.Add(-23 * time.Hour)}}, "0 budgets-spent"},
		"one a day ago":           {Scenario{Controls: action.Controls{Spent: Now.Add(-24 * time.Hour)}}, "3"},
		"a pool's lack of config": {Scenario{Pool: stock}, "0 lacks-config"},
	} {
		Expect(t, name, decided(t, c.Scenario), c.want)
	}
}

func TestMovesThatRelyOnEachOther(t *testing.T) {
	t.Parallel()
	chain := new(Pool).Node("a", 5).Node("b", 2).Node("c", 1).
		Run(3, "alice", "a", OptOut).Run(1, "alice", "a").Last(1, Cores(2)).Run(1, "bob", "b")
	Expect(t, "a whole chain", decided(t, Scenario{Pool: chain}), "2")
	halved := Scenario{Pool: chain, Config: "BALANCER_MAX_MOVES_PER_CYCLE = 1"}
	Expect(t, "no half chain", decided(t, halved), "0 over-budget(BALANCER_MAX_MOVES_PER_CYCLE)")

	s := Scenario{
		Pool:   new(Pool).Node("a", 8).Node("b", 8).Run(6, "alice", "a"),
		Config: Spread + "BALANCER_MIN_JOB_AGE = 1",
	}
	made := s.Plan(t)
	made.Moves[0].Age = 0
	made.Moves[1].Needs = []int{made.Moves[0].Bundle}
	made.Moves[2].OnlyForObserved = true
	d := (&gate.Gate{Policy: s.Input(t).Policy, Now: Now}).Decide(made)
	refusals := Spell(d.Refused, func(r gate.Refusal) string { return Code(r.Reason) })
	Expect(t, "refusals", refusals, "too-young needs-earlier-move only-for-observed-rule")
}

func TestAdmissionsAndReservationsNeedOnlyAnOpenGate(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: OneTooMany(nil), Config: Spread + "BALANCER_WINDOWS = Sun"}
	g := &gate.Gate{Policy: s.Input(t).Policy, Now: Now.UTC()}
	made := s.Plan(t)
	Expect(t, "outside the windows", g.Decide(made).Capacity, true)
	g.Controls.Paused = true
	Expect(t, "paused", g.Decide(made).Capacity, false)
	g.Controls.Paused = false
	made.Prerequisites = []reason.Reason{reason.Of(reason.NeedsExecuteConfig)}
	Expect(t, "without our config", g.Decide(made).Capacity, false)
}
