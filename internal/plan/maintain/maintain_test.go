package maintain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

const hour = time.Hour

func declares(d time.Duration) string { return fmt.Sprintf("MaxRuntime = %.0f", d.Seconds()) }

// draining has node a empty some time from now, for two hours.
func draining(p *Pool, in time.Duration, config string) Scenario {
	s := Scenario{Pool: p, Config: config}
	s.Controls.Drains = []action.Drain{{ID: "d", Nodes: []string{"a"}, By: Now.Add(in), Until: Now.Add(in + 2*hour)}}
	return s
}

// oneJob has an hour-old job on a, and room for it on b.
func oneJob(lines ...string) *Pool {
	return new(Pool).Node("a", 4).Node("b", 4).Run(1, "alice", "a", lines...)
}

func fate(p *maintain.Progress) string {
	return Spell(p.Finishing, func(maintain.Job) string { return "ends" }) +
		Spell(p.Moves, func(j maintain.Job) string { return fmt.Sprint("moves in ", j.MoveAt.Sub(Now), j.To) }) +
		Spell(p.AtRisk, func(j maintain.Job) string { return "at risk: " + Code(j.Stays) + j.To })
}

func TestWhatBecomesOfAJob(t *testing.T) {
	t.Parallel()
	long := declares(100 * hour)
	saved := func(ago time.Duration) string { return Ago("JobLastCheckpointTime", ago) }
	for name, c := range map[string]struct {
		pool         *Pool
		in           time.Duration
		config, want string
	}{
		"it ends in time":                 {oneJob(declares(6 * hour)), 6 * hour, "", "ends"},
		"it loses more with every minute": {oneJob(long), 6 * hour, "", "moves in 0sb"},
		"it has not opted in":             {oneJob(long, OptOut), 6 * hour, "", "at risk: not-opted-in"},
		"not even at the deadline": {
			oneJob(long, OptOut),
			-hour,
			"BALANCER_QUOTA_EVICTION = true",
			"at risk: not-opted-in",
		},
		"there is no room":               {oneJob(long).Run(4, "bob", "b"), 6 * hour, "", "at risk: nowhere-to-go"},
		"its next checkpoint is awaited": {oneJob(long, saved(20*time.Minute)), 6 * hour, "", "moves in 5h33m0s"},
		"it has just saved its work":     {oneJob(long, saved(time.Minute)), 6 * hour, "", "moves in 0sb"},
		"a guess gives it its chance":    {oneJob(), 6 * hour, "", "moves in 5h33m0s"},
		"until it must move":             {oneJob(), 25 * time.Minute, "", "moves in 0sb"},
		"it would not be gone in time": {
			oneJob(long, "JobMaxVacateTime = 60"), 90 * time.Second, "", "at risk: too-slow-to-leaveb",
		},
		"it is too young for now":    {oneJob(long), 6 * hour, "BALANCER_MIN_JOB_AGE = 2h", "moves in 1h0m0s"},
		"it is too young until then": {oneJob(long), 6 * hour, "BALANCER_MIN_JOB_AGE = 7h", "at risk: too-young"},
		"its retirement ends first": {
			oneJob(long).Last(1, OnItsSlot("MaxJobRetirementTime = 7200")), 6 * hour, "", "moves in 1h0m0s",
		},
		"it would end just too late": {
			oneJob(declares(hour+9*time.Minute), "JobMaxVacateTime = 5"), 8 * time.Minute, "", "at risk: about-to-end",
		},
		"no budget allows a move": {
			oneJob(long), 6 * hour, "BALANCER_MAX_MOVES_PER_HOUR = 0", "at risk: beyond-budget",
		},
		"waiting jobs would take the room":  {oneJob().Wait(1, "bob", 4), 6 * hour, "", "at risk: room-is-wanted"},
		"but not before a move that is due": {oneJob(long).Wait(1, "bob", 4), 6 * hour, "", "moves in 0sb"},
		"a later word is believed": {
			oneJob("BalancerRunTime = 7200", long, OptOut),
			6 * hour,
			"",
			"at risk: not-opted-in",
		},
		"its node is not ours": {
			oneJob(long),
			6 * hour,
			`BALANCER_ACT_ON_NODES = Machine == "b"`,
			"at risk: source-outside-rollout",
		},
		"the other node is not ours": {
			oneJob(long),
			6 * hour,
			`BALANCER_ACT_ON_NODES = Machine == "a"`,
			"at risk: nowhere-to-go",
		},
		"it is not ours": {oneJob(long), 6 * hour, `BALANCER_ACT_ON_JOBS = Owner == "bob"`, "at risk: job-outside-rollout"},
	} {
		made := draining(c.pool, c.in, c.config).Plan(t)
		Expect(t, name, fate(&made.Drains[0]), c.want)
		Expect(t, name+": moved now", len(made.Moves) == 1, strings.HasSuffix(c.want, "b"))
	}
}

func admits(t *testing.T, made *plan.Plan, p *Pool, later time.Duration) bool {
	t.Helper()
	guard := steer.Guard{
		Declared: policy.Default().RunTimeFromSlot,
		Closures: []steer.Closure{made.Reserved.Closures[0].Closure},
	}
	state := p.State(t)
	c := classad.Context{My: state.Roots[0].Ad, Target: state.Jobs[len(p.Jobs)-1].Ad, Now: Now.Add(later)}
	return c.Eval(guard.Expr()).IsTrue()
}

func TestWhoMayStartOnADrainedNode(t *testing.T) {
	t.Parallel()
	took := func(declared, d time.Duration) *pool.RunTimes {
		kind := pool.JobKind{Owner: "bob", Cores: 1, DeclaredSeconds: int64(declared.Seconds())}
		return &pool.RunTimes{Runs: []pool.FinishedRun{{JobKind: kind, Seconds: int64(d.Seconds())}}}
	}
	for name, c := range map[string]struct {
		declared, later time.Duration
		earlier         *pool.RunTimes
		admits          bool
	}{
		"a short job":                    {declared: hour, admits: true},
		"until it no longer fits":        {declared: hour, later: 5 * hour},
		"not during the maintenance":     {declared: time.Second, later: 7 * hour},
		"anyone afterwards":              {declared: 100 * hour, later: 8 * hour, admits: true},
		"not a job of unknown length":    {},
		"unless such jobs were short":    {earlier: took(0, hour), admits: true},
		"not one whose owner's overrun":  {declared: hour, earlier: took(hour, 7*hour)},
		"unless that still ends in time": {declared: hour, earlier: took(hour, 2*hour), admits: true},
	} {
		p := oneJob().Wait(1, "bob", 1, declares(c.declared))
		s := draining(p, 6*hour, "")
		s.Ads = p.Ads(t)
		s.Ads.RunTimes = c.earlier
		Expect(t, name, admits(t, s.Plan(t), p, c.later), c.admits)
	}
}

func TestNothingElseIsPlannedOntoADrainedNode(t *testing.T) {
	t.Parallel()
	piled := new(Pool).Node("a", 4).Node("b", 4).Run(4, "alice", "b")
	Expect(t, "a move", Moves(Of(t, piled, Spread)), "1>a")
	Expect(t, "no move", Moves(draining(piled, 6*hour, Spread).Plan(t)), "")
	wide := oneJob(OptOut).Run(3, "alice", "b", OptOut).Wait(1, "bob", 4)
	Expect(t, "a reservation", Reserved(draining(wide, 6*hour, "BALANCER_CLEAR_FOR_WIDE_JOBS = true").Plan(t)), "b:4")
}

func TestADrainThatIsOverOrCancelledDoesNothing(t *testing.T) {
	t.Parallel()
	Expect(t, "over", len(draining(oneJob(), -2*hour, "").Plan(t).Reserved.Closures), 0)
	s := draining(oneJob(), hour, "")
	Expect(t, "in force", len(s.Plan(t).Reserved.Closures), 1)
	cancelled := s.Controls.Drains[0]
	cancelled.Cancelled = true
	s.Controls.Drains = action.MergeDrains([]action.Drain{cancelled}, s.Controls.Drains, Now)
	Expect(t, "cancelled elsewhere", len(s.Plan(t).Reserved.Closures), 0)
}

func TestBlackHolesAreFencedWithinBounds(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Node("b", 4).Node("c", 4).Node("d", 4).Node("e", 4)
	p.Ended(5, "alice", "a", 1, 20*time.Minute).Ended(5, "bob", "b", 1, 10*time.Minute).
		Ended(5, "carol", "c", 1, time.Minute)
	for _, owner := range []string{"alice", "bob", "carol"} {
		p.Ended(1, owner, "e", 0, hour)
	}
	closed := func(made *plan.Plan) string {
		return Spell(made.Reserved.Closures, func(c action.Closure) string {
			return fmt.Sprint(c.Machine, ":", c.Until.Sub(Now))
		})
	}
	const on = "BALANCER_FENCE_BLACK_HOLES = true\n"
	for config, want := range map[string]string{
		"":                                   "",
		on:                                   "a:40m0s",
		on + "BALANCER_MAX_BLACK_HOLES = 9":  "a:40m0s b:50m0s",
		on + "BALANCER_BLACK_HOLE_TIME = 5m": "c:4m0s",
		on + `BALANCER_ACT_ON_NODES = Machine != "a"`: "b:50m0s",
	} {
		Expect(t, config, closed(Of(t, p, config)), want)
	}
	first := Of(t, p, on)
	Expect(t, "notes", Spell(first.Notes, Code), "too-many-black-holes(b) too-many-black-holes(c)")
	Expect(t, "nobody starts", admits(t, first, oneJob().Wait(1, "bob", 1, declares(time.Second)), 0), false)
	p.History = nil
	s := Scenario{Pool: p, Config: on}
	Expect(t, "once the history has moved on", closed(s.After(first, 39*time.Minute).Plan(t)), "a:40m0s")
	Expect(t, "once it has expired", closed(s.After(first, 40*time.Minute).Plan(t)), "")
}
