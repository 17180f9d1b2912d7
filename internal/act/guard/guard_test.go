package guard_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	. "condor-balancer/internal/act/acttest"
	"condor-balancer/internal/act/guard"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

// startd is one startd that remembers its guard.
type startd struct {
	guard *classad.Expr
	sent  int
	err   error
}

func (s *startd) Guard(_ context.Context, orders []steer.Orders) (failures []error) {
	for _, o := range orders {
		failures = append(failures, s.set(o.Guard))
	}
	return failures
}

func (s *startd) set(e *classad.Expr) error {
	s.sent++
	if s.err == nil {
		s.guard = e
	}
	return s.err
}

// lets reports whether the guard lets a one-core job of an owner onto a slot with two free cores.
func (s *startd) lets(t *testing.T, owner string, now time.Time) bool {
	t.Helper()
	ads := new(Pool).Node("a", 2).Wait(1, owner, 1).Ads(t)
	return classad.Context{My: ads.Slots[0], Target: ads.Jobs[0], Now: now}.Eval(s.guard).IsTrue()
}

var (
	nodeA = pool.Startd{Name: "a", Address: "<a>"}
	pair  = action.Pair{Rule: "spread", Item: "a", Group: "alice"}
)

func fenced(t *testing.T, config string) (*guard.Keeper, *startd, *Clock) {
	t.Helper()
	clock := &Clock{}
	s := &startd{guard: classad.All()}
	keeper := guard.NewKeeper(Balancer(t, "us", clock, config), s)
	var r action.Record
	r.Fences = []action.Fence{
		{Pair: pair, Member: `(TARGET.Owner =?= "alice")`, Startds: []pool.Startd{nodeA}, Lasting: true},
	}
	Must(t, keeper.RaiseFences(&r))
	keeper.Reconcile(t.Context())
	return keeper, s, clock
}

func TestAFenceKeepsOneGroupOutAndExpiresByItself(t *testing.T) {
	t.Parallel()
	_, s, _ := fenced(t, Spread+"BALANCER_FENCE_TIME = 10m")
	Expect(t, "alice", s.lets(t, "alice", Now.Add(599*time.Second)), false)
	Expect(t, "bob", s.lets(t, "bob", Now), true)
	Expect(t, "alice, later", s.lets(t, "alice", Now.Add(10*time.Minute)), true)
	_, s, _ = fenced(t, Spread+"BALANCER_FENCE_TIME = 0")
	Expect(t, "with no fences", s.sent, 0)
}

func TestHowLongAFenceStands(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config string
		full   []action.Pair
		passed time.Duration
		until  string
	}{
		"at the limit, early on":        {Rule(), []action.Pair{pair}, 30 * time.Minute, "1h0m0s"},
		"at the limit, past half":       {Rule(), []action.Pair{pair}, 40 * time.Minute, "1h40m0s"},
		"with room, it runs its course": {Rule(), nil, 40 * time.Minute, "1h0m0s"},
		"and then ends":                 {Rule(), nil, time.Hour, ""},
		"prevention takes over at once": {Rule("PREVENT = auto"), nil, time.Minute, ""},
		"its rule is only observed":     {Rule("MODE = observe"), []action.Pair{pair}, time.Minute, ""},
	} {
		keeper, _, clock := fenced(t, c.config)
		clock.Passed = c.passed
		Must(t, keeper.TendFences(c.full))
		until := Spell(keeper.Journal.Controls().Fences, func(f action.Fence) string { return f.Until.Sub(Now).String() })
		Expect(t, name, until, c.until)
	}
}

func TestAGuardIsSentAgainOnlyIfItWasLost(t *testing.T) {
	t.Parallel()
	keeper, s, _ := fenced(t, Spread)
	sentAfterSeeing := func(lines ...string) int {
		keeper.Observe(new(Pool).Node("a", 2, lines...).State(t))
		keeper.Reconcile(t.Context())
		return s.sent
	}
	later := Ago("LastHeardFrom", -time.Minute)
	Expect(t, "an ad from before it was set", sentAfterSeeing(), 1)
	Expect(t, "a later one that has it", sentAfterSeeing(later, "BalancerGuard = "+s.guard.String()), 1)
	s.err = errors.New("refused")
	Expect(t, "a later one without it", sentAfterSeeing(later), 2)
	keeper.Reconcile(t.Context())
	Expect(t, "a failure, in the same cycle", s.sent, 2)
	Expect(t, "in the next", sentAfterSeeing(), 3)
}

func TestAnAdFromBeforeAnUndoBringsNoGuardBack(t *testing.T) {
	t.Parallel()
	for undone, sent := range map[bool]int{false: 1, true: 0} {
		s := &startd{}
		keeper := guard.NewKeeper(Balancer(t, "us", &Clock{}, Spread), s)
		Must(t, keeper.Journal.SetControls(func(c *action.Controls) { c.Undone = undone }))
		keeper.Observe(new(Pool).Node("a", 2, `BalancerGuard = TARGET.Owner == "bob"`, `BalancerGuardBy = "us"`).State(t))
		keeper.Reconcile(t.Context())
		Expect(t, fmt.Sprint("undone is ", undone), s.sent, sent)
	}
}

func TestAReservationIsKeptRecordedAndReleased(t *testing.T) {
	t.Parallel()
	s := &startd{}
	keeper := guard.NewKeeper(Balancer(t, "us", &Clock{}, Spread), s)
	for cores, others := range []bool{true, false} {
		size := pool.Resources{Cpus: pool.Cores(cores + 1)}
		Must(t, keeper.Reserve(action.Reserved{Reservations: []action.Reservation{{
			Slot: action.SlotRef{Name: "slot1@a", SlotID: 1, Startd: nodeA}, For: "bob", Member: `(TARGET.Owner == "bob")`,
			Size: size, Unused: size, Idle: size, Until: Now.Add(time.Minute),
		}}}))
		keeper.Reconcile(t.Context())
		Expect(t, fmt.Sprint("others, beside ", size), s.lets(t, "alice", Now), others)
		Expect(t, "bob", s.lets(t, "bob", Now), true)
	}
	Must(t, keeper.Reserve(action.Reserved{}))
	keeper.Reconcile(t.Context())
	Expect(t, "others, afterwards", s.lets(t, "alice", Now), true)
	events := Spell(keeper.Journal.History().Events, func(e action.Event) string { return e.Kind })
	Expect(t, "events", events, "reserved resized released")
}
