package index_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

var longSilent = Ago("LastHeardFrom", time.Hour)

func indexOf(t *testing.T, s Scenario) *index.Index {
	t.Helper()
	s.Config = Spread + s.Config
	return index.New(s.Input(t))
}

func TestWhyAJobStays(t *testing.T) {
	t.Parallel()
	job := func(lines ...string) *Pool { return OneTooMany(nil, lines...) }
	source := func(line string) *Pool { return new(Pool).Node("a", 8, line).Node("b", 8).Run(4, "alice", "a") }
	retiring := job().Last(1, OnItsSlot("MaxJobRetirementTime = 7200"))
	moved := func(outcome action.Outcome, ago time.Duration) []action.Record {
		return []action.Record{Past(4, "b", "a", outcome, ago)}
	}
	for _, c := range []struct {
		Scenario
		want string
	}{
		{Scenario{Pool: job()}, ""},
		{Scenario{Pool: job(OptOut)}, "not-opted-in"},
		{Scenario{Pool: job(), Config: `BALANCER_MOVABLE = Owner == "bob"`}, "not-opted-in"},
		{Scenario{Pool: job().Last(1, Hide)}, "no-job-ad"},
		{Scenario{Pool: job(`RemoteHost = "slot1_4@gone"`)}, "node-unknown"},
		{Scenario{Pool: job("JobUniverse = 11")}, "parallel"},
		{Scenario{Pool: job("TransferringOutput = true")}, "transferring-output"},
		{Scenario{Pool: job("PeriodicRemove = NumJobStarts > 1")}, "removed-on-restart(periodic_remove)"},
		{Scenario{Pool: job("Requirements = true")}, "not-steerable"},
		{Scenario{Pool: retiring}, "in-retirement"},
		{Scenario{Pool: retiring, Config: "BALANCER_WAIVE_RETIREMENT = true"}, ""},
		{Scenario{Pool: job(`ConcurrencyLimits = "matlab:2"`)}, ""},
		{
			Scenario{Pool: job(`ConcurrencyLimits = "matlab:2"`).Wait(1, "bob", 1, `ConcurrencyLimits = "MATLAB"`)},
			"contested-limit",
		},
		{Scenario{Pool: job(`ConcurrencyLimits = "balancer_x"`).Wait(1, "bob", 1, `ConcurrencyLimits = "balancer_x"`)}, ""},
		{Scenario{Pool: source(longSilent)}, "source-stale"},
		{Scenario{Pool: source(longSilent), Config: "BALANCER_STALE_AFTER = 2h"}, ""},
		{Scenario{Pool: source("Draining = true")}, "source-draining"},
		{Scenario{Pool: source("Start = true")}, "source-unguarded"},
		{Scenario{Pool: job(), History: []action.Record{Past(1, "a", "b", "", time.Minute)}}, "source-in-move"},
		{Scenario{Pool: job(), History: moved("", time.Minute)}, "being-moved"},
		{Scenario{Pool: job(), History: moved(action.Landed, time.Hour)}, "cool-down"},
		{Scenario{Pool: job(), History: moved(action.Landed, time.Hour), Config: "BALANCER_COOL_DOWN = 1h"}, ""},
		{
			Scenario{Pool: job(), History: moved(action.Landed, 9*time.Hour), Config: "BALANCER_MAX_MOVES_PER_JOB = 1"},
			"move-limit",
		},
		{Scenario{Pool: job(), Config: "BALANCER_MIN_JOB_AGE = 61m"}, "too-young"},
		{Scenario{Pool: job(), Config: "BALANCER_MIN_JOB_AGE = 60m"}, ""},
		{
			Scenario{Pool: job(`Project = substr("a\x", 0, 2)`), Config: Rule("PARTITION = Project")},
			"group-unwritable(spread)",
		},
		{Scenario{Pool: job(`Project = substr("a\x", 0, 2)`), Config: Rule("PARTITION = Project", "BOUND = MIN")}, ""},
	} {
		ix := indexOf(t, c.Scenario)
		Expect(t, c.Config, Code(ix.WhyStays(ix.Object(ix.State.Job("schedd#4.0#1")))), c.want)
	}
}

func TestWhyASlotIsClosed(t *testing.T) {
	t.Parallel()
	b := func(lines ...string) *Pool { return OneTooMany(lines) }
	reservedFor := func(d time.Duration) (c action.Controls) {
		c.Reservations = []action.Reservation{{Slot: action.SlotRef{Name: "slot1@b"}, Until: Now.Add(d)}}
		return c
	}
	after := func(outcome action.Outcome, ago time.Duration) Scenario {
		return Scenario{Pool: b(), History: []action.Record{Past(9, "c", "B", outcome, ago)}}
	}
	for i, c := range []struct {
		Scenario
		want       string
		reservable bool
	}{
		{Scenario{Pool: b()}, "", true},
		{Scenario{Pool: b("Offline = true")}, "offline", true},
		{Scenario{Pool: b("BackfillSlot = true")}, "backfill-only", true},
		{Scenario{Pool: b("Draining = true")}, "draining", false},
		{Scenario{Pool: b(longSilent)}, "stale", false},
		{Scenario{Pool: b(`BalancerTrouble = "deep in swap"`)}, "in-trouble", false},
		{Scenario{Pool: b("Start = true")}, "unguarded", false},
		{Scenario{Pool: b(), Controls: reservedFor(time.Second)}, "reserved", true},
		{Scenario{Pool: b(), Controls: reservedFor(0)}, "", true},
		{after("", time.Minute), "in-move", false},
		{after(action.Stuck, time.Hour), "distrusted", true},
		{after(action.Elsewhere, time.Hour), "distrusted", true},
		{after(action.Returned, time.Hour), "distrusted", true},
		{after(action.Stuck, 6*time.Hour), "", true},
		{after(action.Landed, time.Hour), "", true},
	} {
		ix := indexOf(t, c.Scenario)
		Expect(t, fmt.Sprint("case ", i), Code(ix.WhyClosed(1)), c.want)
		Expect(t, fmt.Sprint("case ", i, " is reservable"), ix.Reservable(ix.Roots[1]), c.reservable)
	}
}

// Job 1 is alice's, on a in rack r. The question is whether it may leave, and whether it may enter b in rack s.
func TestACountThatCannotBeTrusted(t *testing.T) {
	t.Parallel()
	base := func() *Pool {
		return new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("s")).
			Node("dead", 8, InRack("r"), longSilent).Run(1, "alice", "a", `Project = "p"`)
	}
	silent := func(j *Job) {
		j.Hidden = true
		j.ID = "silent" + j.ID
	}
	racks := Rule("SCOPE = Rack")
	share := Rule("LIMIT = 70%")
	for name, c := range map[string]struct {
		pool          *Pool
		config        string
		leave, arrive bool
	}{
		"all is known":                {base(), racks, true, true},
		"a stale node in its rack":    {base().Run(1, "alice", "dead"), racks, false, true},
		"with another group's job":    {base().Run(1, "bob", "dead"), racks, true, true},
		"a stale node, by host":       {base().Run(1, "alice", "dead"), "", true, true},
		"a stale node, under a share": {base().Run(1, "alice", "dead"), share, false, false},
		"another's, under a share":    {base().Run(1, "bob", "dead"), share, true, true},
		"another's, under a share of use": {base().Run(1, "bob", "dead"), share +
			Rule("LIMIT = 70%", "RELATIVE_TO = SCOPE_ITEM_UTIL"), false, false},
		"a job on no known node, by host": {base().Run(1, "alice", "gone"), "", true, true},
		"a job on no known node, by rack": {base().Run(1, "alice", "gone"), racks, false, false},
		"a job that the dump lacks":       {base().Run(1, "alice", "b").Last(1, Hide), "", true, false},
		"a silent schedd's job":           {base().Run(1, "alice", "b").Last(1, silent), "", true, true},
		"one whose group no slot shows": {
			base().Run(1, "bob", "b").Last(1, silent),
			Rule("PARTITION = Project"),
			true,
			false,
		},
		"one whose amount no slot shows": {
			base().Run(1, "bob", "b").Last(1, silent),
			Rule("DIMENSION = Weight"),
			true,
			false,
		},
		"one of unknown group, under a share": {
			base().Run(1, "bob", "b").Last(1, silent),
			Rule("PARTITION = Project", "LIMIT = 70%"),
			false,
			false,
		},
	} {
		ix := indexOf(t, Scenario{Pool: c.pool, Config: c.config})
		Expect(t, name+": may leave", !ix.WhyStays(0).Applies(), c.leave)
		Expect(t, name+": may arrive", !ix.UnknownCount(0, 1).Applies(), c.arrive)
	}
}

func TestGapsAreListed(t *testing.T) {
	t.Parallel()
	Expect(t, "a whole pool", len(indexOf(t, Scenario{Pool: OneTooMany(nil)}).Gaps()), 0)
	ads := OneTooMany([]string{longSilent}).Node("asleep", 8, longSilent, "Offline = true").Run(2, "bob", "gone").Ads(t)
	ads.Silent = []pool.Silence{{Schedd: "other", Cause: "down"}}
	ads.SetAside = []string{"too long"}
	gaps := indexOf(t, Scenario{Ads: ads}).Gaps()
	Expect(t, "codes", Spell(gaps, Code), "schedd-silent(other) ad-set-aside stale-slots jobs-without-node")
	Expect(t, "counts", fmt.Sprint(gaps[2].Count, gaps[3].Count), "1 2")
}

func TestAJobInFlightCountsWhereItIsGoing(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: OneTooMany(nil).Run(2, "alice", "b").Run(1, "alice", "b", `RemotePool = "elsewhere"`)}
	onB := action.Pair{Rule: "spread", Item: "b", Group: "alice"}
	ix := indexOf(t, s)
	Expect(t, "before", fmt.Sprint(len(ix.Breaches), ix.AtLimit(onB)), "1 false")
	s.History = []action.Record{Past(4, "a", "b", "", time.Minute)}
	ix = indexOf(t, s)
	Expect(t, "in flight", fmt.Sprint(len(ix.Breaches), ix.AtLimit(onB)), "0 true")
	onB.Rule = "gone"
	Expect(t, "under a rule that is gone", ix.AtLimit(onB), false)
}

func TestOnlyStartdsThatObeyCanBeFenced(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8, InRack("r")).Node("b", 8, InRack("r"), "Start = true").
		Node("c", 8, InRack("r"), longSilent).Node("d", 8, InRack("r")).Node("e", 8, InRack("s"))
	ix := indexOf(t, Scenario{Pool: p, Config: Rule("SCOPE = Rack")})
	Expect(t, "rack r", Spell(ix.Fenceable(ix.Rules[0], 0), func(s pool.Startd) string { return s.Name }), "a d")
}
