package wide_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

const clearing = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_RESERVATION_TIME = 10h\n"

// scattered has three of alice's jobs on a, and her younger job 4 on b. Bob's job 5 needs a whole node.
func scattered(alice ...string) *Pool {
	p := new(Pool).Node("a", 4).Node("b", 4).Run(3, "alice", "a", alice...)
	return p.Run(1, "alice", "b", alice...).Last(1, Fresh).Wait(1, "bob", 4)
}

func TestWhenANodeIsClearedForAWideJob(t *testing.T) {
	t.Parallel()
	twoWide := func() *Pool { return scattered(OptOut).Wait(1, "carol", 4) }
	for name, c := range map[string]struct {
		pool                    *Pool
		config, reserved, moves string
	}{
		"by waiting":           {pool: scattered(OptOut), reserved: "b:4"},
		"by a move":            {pool: scattered(), reserved: "b:4", moves: "4>a"},
		"never against a rule": {pool: scattered(), config: Spread, reserved: "b:4"},
		"never by eviction": {
			pool: scattered().Run(1, "carol", "a"), config: "BALANCER_QUOTA_EVICTION = true", reserved: "a:4",
		},
		"not while that is off":    {pool: scattered(), config: "BALANCER_CLEAR_FOR_WIDE_JOBS = false"},
		"not if it fits":           {pool: scattered().Node("c", 4)},
		"not if it is not wide":    {pool: scattered(), config: "BALANCER_WIDE = RequestCpus >= 8"},
		"not before it has waited": {pool: scattered(), config: "BALANCER_WIDE_WAIT = 61m"},
		"as soon as it has":        {pool: scattered(OptOut), config: "BALANCER_WIDE_WAIT = 60m", reserved: "b:4"},
		"not for a parallel job":   {pool: scattered().Last(1, func(j *Job) { j.Lines = []string{"JobUniverse = 11"} })},
		"not before it is admitted": {
			pool:   scattered().Last(1, func(j *Job) { j.Lines = []string{Gated} }).Wait(8, "bob", 1, Admitted),
			config: "BALANCER_ADMISSION = true",
		},
		"not where a rule bars it": {pool: scattered(OptOut), config: Rule("PAIR_LIMITS = b/bob=0"), reserved: "a:4"},
		"not in another's drain":   {pool: new(Pool).Node("a", 4, "Draining = true").Run(1, "alice", "a").Wait(1, "bob", 4)},
		"a share allows one node":  {pool: twoWide(), reserved: "b:4"},
		"a larger share":           {pool: twoWide(), config: "BALANCER_WIDE_MAX_NODES = 100%", reserved: "b:4 a:4"},
		"a number":                 {pool: twoWide(), config: "BALANCER_WIDE_MAX_NODES = 2", reserved: "b:4 a:4"},
		"a share of none":          {pool: twoWide(), config: "BALANCER_WIDE_MAX_NODES = 0%"},
		"only so many in a cycle": {
			pool: twoWide(), config: "BALANCER_WIDE_MAX_NODES = 2\nBALANCER_MAX_RESERVATIONS_PER_CYCLE = 1", reserved: "b:4",
		},
	} {
		made := Of(t, c.pool, clearing+c.config)
		Expect(t, name, Reserved(made), c.reserved)
		Expect(t, name+": moves", Moves(made), c.moves)
	}
}

func TestTheJobThatHasWaitedLongestGoesFirst(t *testing.T) {
	t.Parallel()
	made := Of(t, scattered(OptOut).Wait(1, "carol", 4).Last(1, Age(2*time.Hour)), clearing)
	Expect(t, "for", made.Reserved.Reservations[0].For, "carol")
}

// Waiting for b leaves three cores idle for 21 minutes, which is 1.05 core-hours.
func TestAnOwnersDailyBudget(t *testing.T) {
	t.Parallel()
	lost := func(owner string, ago time.Duration) []action.Record {
		r := Past(9, "c", "d", action.Landed, ago)
		r.Purpose = action.ForWide
		r.For.Group = owner
		return []action.Record{r}
	}
	idle := func(ago time.Duration) (c action.Controls) {
		c.Charges = []action.Charge{{Owner: "bob", Hour: Now.Add(-ago), CoreSeconds: 3600}}
		return c
	}
	for name, c := range map[string]struct {
		Scenario
		reserved, notes string
	}{
		"unspent":              {Scenario{}, "b:4", ""},
		"spent on lost work":   {Scenario{History: lost("bob", time.Hour)}, "", "wide-budget-spent(bob)"},
		"by another owner":     {Scenario{History: lost("carol", time.Hour)}, "b:4", ""},
		"a day ago":            {Scenario{History: lost("bob", 24*time.Hour)}, "b:4", ""},
		"spent on idle cores":  {Scenario{Controls: idle(24 * time.Hour)}, "", "wide-budget-spent(bob)"},
		"those over a day ago": {Scenario{Controls: idle(25 * time.Hour)}, "b:4", ""},
	} {
		c.Pool = scattered(OptOut)
		c.Config = clearing + "BALANCER_WIDE_CORE_HOURS_PER_DAY = 2"
		made := c.Plan(t)
		Expect(t, name, Reserved(made), c.reserved)
		Expect(t, name+": notes", Spell(made.Notes, Code), c.notes)
	}
}

func TestIdleCoresAreChargedUntilTheBudgetEndsTheReservation(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: scattered(OptOut), Config: clearing + "BALANCER_WIDE_CORE_HOURS_PER_DAY = 2"}
	made := s.Plan(t)
	for _, want := range []string{"b:4 [1800]", "b:4 [3600]", "b:4 [5400]", " [7200]"} {
		made = s.After(made, 10*time.Minute).Plan(t)
		charges := Spell(made.Reserved.Charges, func(c action.Charge) string { return fmt.Sprint(c.CoreSeconds) })
		Expect(t, "ten minutes on", Reserved(made)+" ["+charges+"]", want)
	}
}

func TestNothingIsChargedAfterAReservationHasExpired(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: scattered(OptOut), Config: clearing + "BALANCER_RESERVATION_TIME = 100"}
	made := s.After(s.Plan(t), time.Hour).Plan(t)
	Expect(t, "core-seconds", made.Reserved.Charges[0].CoreSeconds, 300)
}

// Each node has one hour-old job. Moving it loses one core-hour, and waiting for it leaves four idle.
func TestAnOwnerIsChargedForWhatIsPlanned(t *testing.T) {
	t.Parallel()
	const config = clearing + "BALANCER_WIDE_MAX_NODES = 2\nBALANCER_WIDE_CORE_HOURS_PER_DAY = "
	p := func(alice ...string) *Pool {
		nodes := new(Pool).Node("a", 4).Node("b", 4).Node("c", 2)
		return nodes.Run(1, "alice", "a", alice...).Run(1, "alice", "b", alice...).Wait(2, "bob", 4)
	}
	Expect(t, "two moves", Reserved(Of(t, p(), config+"2.5")), "a:4 b:4")
	Expect(t, "too little for the second", Reserved(Of(t, p(), config+"2")), "a:4")
	Expect(t, "moves that no node takes", Reserved(Of(t, p(Requires("false")), config+"2.5")), "a:4")
}

func TestRoomThatIsNotTakenIsGivenUp(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: scattered(OptOut), Config: clearing + "BALANCER_MOVE_TIMEOUT = 5m\nBALANCER_COOL_DOWN = 1h"}
	made := s.Plan(t)
	blocked := s.Pool
	s.Pool = scattered(OptOut)
	s.Pool.Jobs[3].Host = ""
	for _, step := range []struct {
		later time.Duration
		want  string
	}{{time.Hour, "b:4"}, {5 * time.Minute, "b:4"}, {time.Second, ""}} {
		made = s.After(made, step.later).Plan(t)
		Expect(t, fmt.Sprint("after ", step.later), Reserved(made), step.want)
	}
	s.Pool = blocked
	Expect(t, "within the cool-down", Reserved(s.After(made, time.Hour).Plan(t)), "")
	Expect(t, "after it", Reserved(s.After(made, 61*time.Minute).Plan(t)), "a:4")
}

func TestWhenAReservationIsRenewed(t *testing.T) {
	t.Parallel()
	eight := func() *Pool {
		p := new(Pool).Node("a", 8).Wait(1, "bob", 4)
		return p.Run(1, "alice", "a", OptOut).Last(1, Cores(2)).Run(1, "alice", "a", OptOut).Last(1, Cores(3))
	}
	takenBy := func(owner string, cores int) *Pool {
		p := eight()
		p.Jobs = p.Jobs[:2]
		return p.Run(1, owner, "a", OptOut).Last(1, Cores(cores)).Last(1, Age(-time.Second))
	}
	lagging := eight().Last(1, Hide)
	lagging.Whole = true
	wider := eight()
	wider.Jobs[0].Cores = 5
	first := Of(t, eight(), clearing)
	for name, c := range map[string]struct {
		pool    *Pool
		renewed bool
	}{
		"while its job waits":                 {eight(), true},
		"while the collector lags":            {lagging, true},
		"not when another's took the room":    {takenBy("carol", 4), false},
		"when a narrow job of his started":    {takenBy("bob", 3), true},
		"not when his wide job took the room": {takenBy("bob", 4), false},
		"not when its job has changed":        {wider, false},
	} {
		made := Scenario{Pool: c.pool, Config: clearing}.After(first, time.Minute).Plan(t)
		kept := made.Reserved.Reservations
		Expect(t, name, len(kept) == 1 && kept[0].Since.Equal(Now), c.renewed)
	}
}

// Node c has one free core, and gets another from the rule's move. Two nodes are cleared into it.
func TestAClearingMoveWaitsForTheRoomThatItNeeds(t *testing.T) {
	t.Parallel()
	toC := Requires(`Machine == "c"`)
	p := new(Pool).Node("a", 6).Node("b", 6).Node("c", 5).Node("d", 1).Run(4, "alice", "c", Requires(`Machine == "d"`))
	p.Run(1, "carol", "a", toC).Run(1, "carol", "b", toC).Last(2, Fresh).Wait(2, "bob", 6)
	made := Of(t, p, Spread+clearing+"BALANCER_WIDE_MAX_NODES = 2")
	Expect(t, "moves", Moves(made), "1>d 5>c 6>c")
	Expect(t, "the second waits", made.Moves[1].WaitsFor(&made.Moves[0]), false)
	Expect(t, "the third waits", made.Moves[2].WaitsFor(&made.Moves[0]), true)
}

func TestFreeRoomServesOneWideJob(t *testing.T) {
	t.Parallel()
	made := Of(t, scattered(OptOut).Wait(1, "carol", 4).Node("c", 4), clearing+"BALANCER_WIDE_MAX_NODES = 2")
	Expect(t, "for", Spell(made.Reserved.Reservations, func(r action.Reservation) string { return r.For }), "carol")
}
