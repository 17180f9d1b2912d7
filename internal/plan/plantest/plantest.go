// Package plantest plans small pools, and spells parts of a plan so that a test can compare them.
package plantest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
)

// Scenario is a pool with a config and a journal.
type Scenario struct {
	Pool *pooltest.Pool
	// Ads, if set, stand in for Pool.
	Ads      *pool.Ads
	Config   string
	History  []action.Record
	Controls action.Controls
	// Later is how long after pooltest.Now the plan is made.
	Later time.Duration
}

// Input returns what the planner is given.
func (s Scenario) Input(t testing.TB) plan.Input {
	t.Helper()
	if s.Ads == nil {
		s.Ads = s.Pool.Ads(t)
		s.Ads.Time = s.Ads.Time.Add(s.Later)
	}
	if s.Later > 0 {
		s.Config = "BALANCER_STALE_AFTER = 100d\n" + s.Config
	}
	settings := pooltest.Settings(t, s.Config)
	return plan.Input{
		Policy:   settings.Policy,
		Ranks:    settings.Ranks,
		Finisher: settings.Finisher,
		State:    pool.NewState(s.Ads),
		History:  action.NewHistory(s.History),
		Controls: s.Controls,
	}
}

// Plan plans the scenario.
func (s Scenario) Plan(t testing.TB) *plan.Plan {
	t.Helper()
	made, err := plan.Make(t.Context(), s.Input(t))
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// After returns the scenario of a later cycle, with the reservations that a plan made, and its drains.
func (s Scenario) After(earlier *plan.Plan, later time.Duration) Scenario {
	s.Controls.Reserved = earlier.Reserved
	s.Controls.Drains = action.MergeDrains(s.Controls.Drains, earlier.Advanced, time.Time{})
	s.Later = earlier.Now.Sub(pooltest.Now) + later
	return s
}

// Of plans a pool that has no journal.
func Of(t testing.TB, p *pooltest.Pool, config string) *plan.Plan {
	t.Helper()
	return Scenario{Pool: p, Config: config}.Plan(t)
}

// Spell joins a word for each item.
func Spell[T any](items []T, word func(T) string) string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = word(item)
	}
	return strings.Join(all, " ")
}

// Moves spells job numbers and destinations, as in "3>b 4>b".
func Moves(p *plan.Plan) string {
	return Spell(p.Moves, func(m action.Move) string { return fmt.Sprintf("%d>%s", m.Job.Cluster, m.To.Machine) })
}

// Reserved spells nodes and reserved cores, as in "a:4 b:2".
func Reserved(p *plan.Plan) string {
	return Spell(p.Reserved.Reservations, func(r action.Reservation) string {
		return fmt.Sprintf("%s:%g", r.Slot.Machine, r.Size.Cpus)
	})
}

// Code spells a reason's code and name, as in "short-of(memory)".
func Code(r reason.Reason) string {
	if r.Name == "" {
		return string(r.Code)
	}
	return fmt.Sprintf("%s(%s)", r.Code, r.Name)
}

// Unfixed spells why violations remain, as in "no-room: 3 not-opted-in, 1 short-of(cores)".
func Unfixed(p *plan.Plan) string {
	var all []string
	for _, u := range p.Unfixed {
		var tallies []string
		for _, t := range append(u.Jobs, u.Slots...) {
			tallies = append(tallies, fmt.Sprint(t.Count, " ", Code(t.Reason)))
		}
		all = append(all, strings.TrimSuffix(string(u.Code)+": "+strings.Join(tallies, ", "), ": "))
	}
	return strings.Join(all, "; ")
}

// Expect fails the test unless two values are equal.
func Expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// Rule returns a config that acts on one rule, named spread, by Machine and Owner, with some of its knobs changed.
func Rule(knobs ...string) string {
	config := pooltest.Spread
	for _, knob := range knobs {
		config += "BALANCER_RULE_spread_" + knob + "\n"
	}
	return config
}

// AndRule returns the config of a second rule, named other, by Rack and Owner unless knobs say otherwise.
func AndRule(knobs ...string) string {
	config := "BALANCER_RULES = spread other\n"
	for _, knob := range append([]string{"SCOPE = Rack", "PARTITION = Owner", "PREVENT = none"}, knobs...) {
		config += "BALANCER_RULE_other_" + knob + "\n"
	}
	return config
}

// OneTooMany has four of alice's jobs on a, of which only job 4 has opted in, and b as the only other node.
func OneTooMany(nodeB []string, job4 ...string) *pooltest.Pool {
	p := new(pooltest.Pool).Node("a", 8).Node("b", 8, nodeB...)
	return p.Run(3, "alice", "a", pooltest.OptOut).Run(1, "alice", "a", job4...)
}

// Past returns the record of a move of one job that ended some time ago, and lost a core-hour.
func Past(job int, from, to string, outcome action.Outcome, ago time.Duration) action.Record {
	when := pooltest.Now.Add(-ago)
	r := action.Record{Stage: action.Done, Outcome: outcome, Began: when, Vacated: when, Ended: when}
	r.Job = pool.Run{ID: fmt.Sprintf("schedd#%d.0#1", job), Schedd: "schedd", Cluster: job}
	r.From = action.SlotRef{Machine: from, Name: "slot1@" + from}
	r.To = action.SlotRef{Machine: to, Name: "slot1@" + to}
	r.For = action.Pair{Rule: "spread", Group: "alice"}
	r.LostCoreSeconds = time.Hour.Seconds()
	if outcome == "" {
		r.Stage = action.Waiting
	}
	return r
}
