package gate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

func past(count int, outcome action.Outcome, ago time.Duration) []action.Record {
	when := Now.Add(-ago)
	move := action.Move{From: action.SlotRef{Machine: "a"}, For: action.Pair{Rule: "spread", Group: "alice"}, LostCoreSeconds: 3600}
	return slices.Repeat([]action.Record{{Move: move, Stage: action.Done, Outcome: outcome, Began: when, Vacated: when, Ended: when}}, count)
}

func TestTheGate(t *testing.T) {
	t.Parallel()
	pile := new(Pool).Node("a", 8).Node("b", 8).Run(6, "alice", "a")
	chain := new(Pool).Node("a", 5).Node("b", 2).Node("c", 1).Run(3, "alice", "a", "AllowPreemption = false").Run(1, "alice", "a").
		Last(1, func(j *Job) { j.Cores = 2 }).Run(1, "bob", "b")
	for name, c := range map[string]struct {
		pool     *Pool
		config   string
		records  []action.Record
		controls action.Controls
		admitted int
		why      string
	}{
		"open":            {admitted: 3},
		"observing":       {config: "BALANCER_MODE = observe", why: "observe"},
		"one rule":        {config: "BALANCER_RULE_spread_MODE = observe", why: "only observed"},
		"paused":          {controls: action.Controls{Paused: true}, why: "paused"},
		"a cycle":         {config: "BALANCER_MAX_MOVES_PER_CYCLE = 2", admitted: 2, why: "PER_CYCLE"},
		"in flight":       {config: "BALANCER_MAX_MOVES_IN_FLIGHT = 1", admitted: 1, why: "IN_FLIGHT"},
		"a host":          {records: past(9, action.Landed, time.Minute), admitted: 1, why: "PER_HOST"},
		"a group":         {config: "BALANCER_MAX_MOVES_PER_GROUP = 4", records: past(2, action.Landed, time.Minute), admitted: 2, why: "PER_GROUP"},
		"an hour":         {config: "BALANCER_MAX_MOVES_PER_HOUR = 2", records: past(2, action.Landed, time.Minute), why: "PER_HOUR"},
		"an hour ago":     {config: "BALANCER_MAX_MOVES_PER_HOUR = 3", records: past(9, action.Landed, 61*time.Minute), admitted: 3},
		"the future":      {config: "BALANCER_MAX_MOVES_PER_HOUR = 2", records: past(2, action.Landed, -48*time.Hour), why: "PER_HOUR"},
		"lost work":       {config: "BALANCER_MAX_LOST_CORE_HOURS_PER_DAY = 5", records: past(4, action.Landed, 20*time.Hour), admitted: 1, why: "LOST_CORE_HOURS"},
		"outside windows": {config: "BALANCER_WINDOWS = Sat-Thu, 22:00-06:00", why: "WINDOWS"},
		"a night's end":   {config: "BALANCER_WINDOWS = Thu 22:00-09:00", admitted: 3},
		"the breaker":     {records: past(3, action.Stuck, 2*time.Hour), why: "breaker"},
		"resumed":         {records: past(3, action.Stuck, 2*time.Hour), controls: action.Controls{Resumed: Now}, admitted: 3},
		"a success since": {records: append(past(3, action.Stuck, 3*time.Hour), past(1, action.Landed, 2*time.Hour)...), admitted: 3},
		"a takeover":      {controls: action.Controls{Spent: Now.Add(-time.Hour)}, why: "count as spent"},
		"a whole chain":   {pool: chain, admitted: 2},
		"no half chain":   {pool: chain, config: "BALANCER_MAX_MOVES_PER_CYCLE = 1", why: "PER_CYCLE"},
		"no config":       {pool: new(Pool).Node("a", 8).Node("b", 8).Run(4, "alice", "a", "Requirements = true"), why: "lacks config"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.pool == nil {
				c.pool = pile
			}
			settings := Settings(t, Spread+c.config)
			history := action.NewHistory(c.records)
			made, err := settings.Plan(t.Context(), pool.NewState(c.pool.Ads(t)), history, action.Controls{})
			if err != nil {
				t.Fatal(err)
			}
			// Now is a Friday, at 08:00 UTC.
			d := (&gate.Gate{Policy: settings.Policy, History: history, Controls: c.controls, Now: Now.UTC()}).Decide(made)
			if len(d.Admitted) != c.admitted || (len(d.Refused) == 0) != (c.why == "") || c.why != "" && !strings.Contains(d.Refused[0].Reason, c.why) {
				t.Errorf("admitted %d, and refused %+v", len(d.Admitted), d.Refused)
			}
		})
	}
}

func TestBudgetsOfOneJob(t *testing.T) {
	t.Parallel()
	budget := &Settings(t, "BALANCER_MIN_JOB_AGE = 5m").Policy.Budget
	for why, c := range map[string]struct {
		records []action.Record
		age     time.Duration
	}{
		"":          {past(2, action.Landed, 7*time.Hour), time.Hour},
		"cool-down": {past(1, action.Returned, 5*time.Hour), time.Hour},
		"limit of":  {past(3, action.Landed, 7*time.Hour), time.Hour},
		"too young": {nil, time.Minute},
	} {
		if got := action.NewHistory(c.records).Spares("", c.age, budget, Now); !strings.Contains(got, why) || why == "" && got != "" {
			t.Errorf("wanted %q, and got %q", why, got)
		}
	}
}
