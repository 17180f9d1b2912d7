package daemon_test

import (
	"testing"
	"time"

	. "condor-balancer/internal/daemon/daemontest"
)

func TestAStartsRangeTakesAccountOfMoves(t *testing.T) {
	t.Parallel()
	r := NewRig(t, Untidy(), "BALANCER_MODE = act\n"+UntidyConfig, "")
	starts := Starts{}
	for range 30 {
		Check(t, r.Daemon.Cycle(t.Context()))
		starts.Look(t, r.Daemon)
		for range 6 {
			r.Advance(10 * time.Second)
			Check(t, r.Daemon.Poll(t.Context()))
		}
	}
	starts.Check(t)
}
