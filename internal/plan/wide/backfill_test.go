package wide_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

func declares(d time.Duration) string { return fmt.Sprintf("MaxRuntime = %.0f", d.Seconds()) }

// endsIn is for a job that has run for an hour.
func endsIn(d time.Duration) string { return declares(time.Hour + d) }

// halfFree has a node of eight cores, which bob needs and which should be empty in two hours.
func halfFree() *Pool {
	return new(Pool).Node("a", 8).Run(4, "alice", "a", OptOut, endsIn(2*time.Hour)).Wait(1, "bob", 8)
}

// admits evaluates the guard of a plan's first reservation, some time after the plan, for the pool's last job.
func admits(t *testing.T, made *plan.Plan, p *Pool, later time.Duration) bool {
	t.Helper()
	r := &made.Reserved.Reservations[0]
	guard := steer.Guard{Declared: policy.Default().RunTimeFromSlot}
	guard.Reservations = append(guard.Reservations, r.Term(classad.MustParse(r.Member)))
	state := p.State(t)
	c := classad.Context{My: state.Slot(r.Slot.Name).Ad, Target: state.Jobs[len(p.Jobs)-1].Ad, Now: made.Now.Add(later)}
	return c.Eval(guard.Expr()).IsTrue()
}

func TestWhoMayUseAReservedNode(t *testing.T) {
	t.Parallel()
	const hour = time.Hour
	carol := func(cores int, lines ...string) *Pool {
		return halfFree().Wait(1, "carol", cores, lines...).Last(1, Fresh)
	}
	for name, c := range map[string]struct {
		pool   *Pool
		config string
		later  time.Duration
		admits bool
	}{
		"a job that ends in time":         {pool: carol(1, declares(hour)), admits: true},
		"until it no longer would":        {pool: carol(1, declares(hour)), later: hour},
		"not with backfill off":           {pool: carol(1, declares(hour)), config: "BALANCER_BACKFILL = false"},
		"not one that ends too late":      {pool: carol(1, declares(150*time.Minute))},
		"but a wide one has an hour more": {pool: carol(4, declares(150*time.Minute)), admits: true},
		"unless no delay is allowed": {
			pool:   carol(4, declares(150*time.Minute)),
			config: "BALANCER_BACKFILL_MAX_DELAY = 0",
		},
		"not one of unknown length":        {pool: carol(1)},
		"another owner's job that is wide": {pool: carol(8, declares(100*hour)), admits: true},
		"a real number of seconds":         {pool: carol(1, "MaxRuntime = 3600.5"), admits: true},
		"not text for a time":              {pool: carol(1, `MaxRuntime = "60"`)},
		"anyone once it has expired":       {pool: carol(1), later: 10 * hour, admits: true},
	} {
		Expect(t, name, admits(t, Of(t, c.pool, clearing+c.config), c.pool, c.later), c.admits)
	}
	made := Of(t, carol(1, declares(hour)), clearing)
	Expect(t, "free in", made.Reserved.Reservations[0].FreeAt.Sub(Now), 2*hour)
	Expect(t, "her longer job", admits(t, made, carol(1, declares(5*hour)), 0), false)
	Expect(t, "another owner's", admits(t, made, halfFree().Wait(1, "Carol", 1, declares(hour)), 0), false)
}

func TestAnOwnerWhoseJobsOverrunNoLongerBackfills(t *testing.T) {
	t.Parallel()
	p := halfFree().Wait(1, "carol", 1, declares(time.Minute))
	for took, want := range map[int64]bool{50: true, 36000: false} {
		ads := p.Ads(t)
		kind := pool.JobKind{Owner: "carol", Cores: 1, DeclaredSeconds: 60}
		ads.RunTimes = &pool.RunTimes{Runs: []pool.FinishedRun{{JobKind: kind, Seconds: took}}}
		Expect(t, fmt.Sprint("after a run of ", took), admits(t, Scenario{Ads: ads, Config: clearing}.Plan(t), p, 0), want)
	}
}

// Alice's jobs outlive their declared time, so the room seems ever further off.
func TestBackfillEndsAtTheStatedBound(t *testing.T) {
	t.Parallel()
	p := halfFree().Wait(1, "carol", 1, declares(time.Hour)).Last(1, Age(-3*time.Hour))
	s := Scenario{Pool: p, Config: clearing + "BALANCER_BACKFILL_MAX_DELAY = 3h"}
	first := s.Plan(t)
	Expect(t, "within it", admits(t, s.After(first, 239*time.Minute).Plan(t), p, 0), true)
	Expect(t, "past it", admits(t, s.After(first, 241*time.Minute).Plan(t), p, 0), false)
	first.Reserved.Reservations = nil
	Expect(t, "even after a break", admits(t, s.After(first, 241*time.Minute).Plan(t), p, 0), false)
}

func TestRoomMadeByMovesIsForTheJobsOwner(t *testing.T) {
	t.Parallel()
	made := Of(t, scattered(), clearing)
	Expect(t, "moves", Moves(made), "4>a")
	Expect(t, "bob's", admits(t, made, scattered().Wait(1, "bob", 4), 0), true)
	Expect(t, "carol's", admits(t, made, scattered().Wait(1, "carol", 4), 0), false)
}

func twoNodes(aEnds, bEnds time.Duration) *Pool {
	p := new(Pool).Node("a", 4).Node("b", 4)
	return p.Run(2, "alice", "a", OptOut, endsIn(aEnds)).Run(2, "alice", "b", OptOut, endsIn(bEnds)).Wait(1, "bob", 4)
}

func TestTheNodeIsChosenAgain(t *testing.T) {
	t.Parallel()
	first := Of(t, twoNodes(10*time.Hour, 20*time.Hour), clearing)
	Expect(t, "at first", Reserved(first), "a:4")
	next := func(bEnds time.Duration, history ...action.Record) string {
		s := Scenario{Pool: twoNodes(10*time.Hour, bEnds), Config: clearing, History: history}
		return Reserved(s.After(first, time.Minute).Plan(t))
	}
	Expect(t, "not for a small gain", next(5*time.Hour), "a:4")
	Expect(t, "for a large one", next(3*time.Hour), "b:4")
	moved := Past(9, "a", "c", action.Landed, 0)
	moved.Purpose = action.ForWide
	Expect(t, "never once work was lost for it", next(3*time.Hour, moved), "a:4")
}

// Clearing b leaves two cores idle for ten hours, which a job of four cores is worth after 19.
func TestACostlyNodeIsClearedOnceAJobHasWaitedLongEnough(t *testing.T) {
	t.Parallel()
	after := func(waited time.Duration) *plan.Plan {
		p := twoNodes(time.Hour, 10*time.Hour).Last(1, Age(30*time.Hour)).Wait(1, "carol", 4).Last(1, Age(waited))
		return Of(t, p, clearing+"BALANCER_WIDE_MAX_NODES = 2")
	}
	Expect(
		t,
		"before",
		Reserved(after(18*time.Hour))+" "+Spell(after(18*time.Hour).Notes, Code),
		"a:4 wide-job-too-costly(carol)",
	)
	Expect(t, "after", Reserved(after(19*time.Hour)), "a:4 b:4")
}

func TestAJobIsWideByItsDisk(t *testing.T) {
	t.Parallel()
	needing := func(disk int) *Pool {
		p := new(Pool).Node("a", 8).Run(5, "alice", "a", OptOut, "RequestDisk = 102400")
		return p.Wait(1, "bob", 1, fmt.Sprint("RequestDisk = ", disk))
	}
	Expect(t, "half of the node's", Reserved(Of(t, needing(409600), clearing)), "a:1")
	Expect(t, "less", Reserved(Of(t, needing(400000), clearing)), "")
}

func TestAGroupsReservationIsBackfilledToo(t *testing.T) {
	t.Parallel()
	const quota = "BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_MIN_CPUS = 4\nBALANCER_QUOTA_lab_USERS = bob\n"
	inLab := func(j *Job) { j.Lines = []string{`AccountingGroup = "lab.bob"`} }
	with := func(bEnds, declared time.Duration) *Pool {
		return twoNodes(10*time.Hour, bEnds).Last(1, inLab).Wait(1, "carol", 1, declares(declared))
	}
	for declared, want := range map[time.Duration]bool{9 * time.Hour: true, 11 * time.Hour: false} {
		p := with(20*time.Hour, declared)
		Expect(t, fmt.Sprint("a job of ", declared), admits(t, Of(t, p, quota), p, 0), want)
	}
	first := Of(t, with(20*time.Hour, 0), quota)
	for bEnds, want := range map[time.Duration]string{5 * time.Hour: "a:4", 3 * time.Hour: "b:4"} {
		made := Scenario{Pool: with(bEnds, 0), Config: quota}.After(first, time.Minute).Plan(t)
		Expect(t, fmt.Sprint("with b free in ", bEnds), Reserved(made), want)
	}
}

func TestBackfillEndsSoonerWhenTheRoomWillBeFreeSooner(t *testing.T) {
	t.Parallel()
	freeIn := func(d time.Duration) *Pool {
		p := new(Pool).Node("a", 8).Run(4, "alice", "a", OptOut, endsIn(d)).Wait(1, "bob", 8)
		return p.Wait(1, "carol", 1, declares(time.Hour))
	}
	const config = clearing + "BALANCER_RESERVATION_TIME = 3h"
	first := Of(t, freeIn(2*time.Hour), config)
	for d, want := range map[time.Duration]bool{2 * time.Hour: true, 80 * time.Minute: false} {
		made := Scenario{Pool: freeIn(d), Config: config}.After(first, time.Minute).Plan(t)
		Expect(t, fmt.Sprint("now, with the room free in ", d), admits(t, made, freeIn(d), 0), true)
		Expect(t, fmt.Sprint("later, with the room free in ", d), admits(t, made, freeIn(d), 30*time.Minute), want)
	}
}

func TestABatchOfUnknownLengthDoesNotBackfillHoweverFarOffTheRoomIs(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Run(4, "alice", "a", OptOut, endsIn(1000*time.Hour))
	p.Wait(1, "bob", 8).Wait(1, "carol", 1).Last(1, Fresh)
	for finished, want := range map[int]bool{0: false, 20: true} {
		ads := p.Ads(t)
		run := pool.FinishedRun{JobKind: pool.JobKind{Owner: "carol", Cores: 1}, Seconds: 60}
		ads.RunTimes = &pool.RunTimes{Runs: slices.Repeat([]pool.FinishedRun{run}, finished)}
		made := Scenario{Ads: ads, Config: clearing}.Plan(t)
		Expect(t, fmt.Sprint("after ", finished, " of her jobs"), admits(t, made, p, 0), want)
	}
}
