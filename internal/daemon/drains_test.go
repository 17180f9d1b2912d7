package daemon_test

import (
	"strings"
	"testing"
	"time"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

type wrongClock struct {
	*sim.Pool
	ahead time.Duration
}

func (c *wrongClock) Now() time.Time { return c.Pool.Now().Add(c.ahead) }

func TestADrainIsForgottenOnlyWhenThePoolAgreesThatItIsOver(t *testing.T) {
	t.Parallel()
	// In observe mode the journal has the only copy.
	const observe = "BALANCER_MODE = observe"
	r := NewRig(t, PoolOf(8), observe, "")
	clock := &wrongClock{Pool: r.Pool, ahead: 365 * 24 * time.Hour}
	r.Restart(t, observe, "", clock)
	now := r.Pool.Now()
	drain := action.Drain{ID: "d1", Nodes: []string{"node0"}, By: now.Add(time.Minute), Until: now.Add(time.Hour)}
	Check(t, r.Journal.SetControls(func(c *action.Controls) { c.Drains = []action.Drain{drain} }))

	Check(t, r.Daemon.Cycle(t.Context()))
	if len(r.Journal.Controls().Drains) != 1 {
		t.Fatal("a wrong clock erased the drain")
	}
	clock.ahead = 0
	Check(t, r.Pool.Sleep(t.Context(), 2*time.Hour))
	Check(t, r.Daemon.Cycle(t.Context()))
	if left := r.Journal.Controls().Drains; len(left) > 0 {
		t.Errorf("%v outlives its end", left)
	}
}

func TestAPauseStopsADrainsMovesAndKeepsItsNodesClosed(t *testing.T) {
	t.Parallel()
	s := PoolOf(4, 4)
	long := workload.NewClass("alice", Size(1), append(workload.Declaring(Forever), workload.OptIn)...)
	s.Place(long, 2, 0, time.Hour, Forever)
	s.Add(long, 8, 10*time.Minute, Forever)
	r := NewRig(t, s, "BALANCER_MODE = act\nBALANCER_MAX_MOVES_PER_CYCLE = 1", "")
	drain := action.Drain{ID: "d", Nodes: []string{"node0"}, By: r.Now().Add(time.Hour), Until: r.Now().Add(2 * time.Hour)}
	Check(t, r.Daemon.Order(t.Context(), drain))
	Check(t, r.Daemon.Once(t.Context()))
	Check(t, r.Daemon.Pause("test"))
	for range 20 {
		Check(t, r.Daemon.Cycle(t.Context()))
		r.Advance(time.Minute)
	}
	if idle := r.Hosts()[0].Idle; idle != 3 || r.Evictions() != 1 {
		t.Errorf("%g cores are idle after %d moves", idle, r.Evictions())
	}
	if told := strings.Count(r.Log.String(), "a drain is behind"); told != 1 {
		t.Errorf("the log says %d times that it is behind:\n%s", told, &r.Log)
	}
}

func TestAHardDeadlineWaitsForNoBudgetButForAPause(t *testing.T) {
	t.Parallel()
	s := PoolOf(32)
	s.Place(workload.NewClass("alice", Size(1)), 32, 0, time.Hour, Forever)
	r := NewRig(t, s, "BALANCER_MODE = act\nBALANCER_MAX_MOVES_PER_HOUR = 0", "")
	drain := action.Drain{
		ID:    "d",
		Nodes: []string{"node0"},
		By:    r.Now().Add(5 * time.Minute),
		Until: r.Now().Add(time.Hour),
		Evict: true,
	}
	Check(t, r.Daemon.Order(t.Context(), drain))
	evictionsAfter := func(minutes, want int) {
		t.Helper()
		for range minutes {
			Check(t, r.Daemon.Cycle(t.Context()))
			r.Advance(time.Minute)
		}
		if r.Evictions() != want {
			t.Fatalf("after %v, there are %d evictions", r.Uptime(), r.Evictions())
		}
	}
	evictionsAfter(5, 0)
	Check(t, r.Daemon.Pause("test"))
	evictionsAfter(2, 0)
	Check(t, r.Daemon.Resume(t.Context(), false))
	evictionsAfter(1, 32)
	evictionsAfter(5, 32)
	if got := r.Outcomes(); got != strings.TrimSpace(strings.Repeat("evicted ", 32)) {
		t.Errorf("the journal has: %s", got)
	}
}
