package daemon_test

import (
	"testing"
	"time"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/sim"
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
