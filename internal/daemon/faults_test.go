package daemon_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

func (r *rig) outcomes() (all string) {
	for _, record := range r.journal.History().Records {
		all += string(record.Outcome) + " "
	}
	return strings.TrimSpace(all)
}

func TestAFailingToolCostsNoWork(t *testing.T) {
	t.Parallel()
	for call, want := range map[string]string{"post": "", "guard": "aborted aborted", "steer": "aborted aborted", "slots": "aborted aborted", "vacate": "stayed stayed"} {
		r := newRig(t, pile(false), pooltest.Spread+"BALANCER_BREAKER_FAILURES = 2\nBALANCER_COOL_DOWN = 0", "")
		r.hook = func(made string, _ bool) error {
			if made == call {
				return errors.New("refused")
			}
			return nil
		}
		for range 3 {
			_ = r.daemon.Once(t.Context())
		}
		if r.evictions() > 0 || r.outcomes() != want || want != "" && !strings.Contains(r.log.String(), "the breaker is open") {
			t.Errorf("%s: %d evictions, and outcomes %q\n%s", call, r.evictions(), r.outcomes(), &r.log)
		}
	}
}

// Each change comes after the plan, and before the vacate.
func TestALateChangeWithdrawsTheMove(t *testing.T) {
	t.Parallel()
	alice := workload.NewClass("alice", size(1), workload.OptIn)
	for why, change := range map[string]func(s *workload.Scenario){
		"has left the queue":     func(s *workload.Scenario) { s.Tasks[3].Runtime = time.Minute + 5*time.Second },
		"no longer be needed":    func(s *workload.Scenario) { s.Tasks[0].Runtime = time.Hour + 5*time.Second },
		"destination is now sho": func(s *workload.Scenario) { s.Add(workload.NewClass("bob", size(8)), 1, time.Second, forever) },
		"paused":                 func(*workload.Scenario) {},
	} {
		s := poolOf(4, 8)
		s.Place(alice, 3, 0, time.Hour, forever)
		s.Place(alice, 1, 0, time.Minute, forever)
		change(s)
		r := newRig(t, s, pooltest.Spread, "")
		r.hook = func(call string, done bool) error {
			if call == "read" && done {
				r.Advance(10 * time.Second)
			} else if call == "steer" && done && why == "paused" {
				return r.daemon.Pause("")
			}
			return nil
		}
		check(t, r.daemon.Once(t.Context()))
		if r.evictions() > 0 || r.outcomes() != "withdrawn" || !strings.Contains(r.log.String(), why) || r.Guarded() > 0 {
			t.Errorf("%s: %s\n%s", why, r.outcomes(), &r.log)
		}
	}
}

type skewed struct {
	*sim.Pool
	by time.Duration
}

func (s *skewed) Now() time.Time { return s.Pool.Now().Add(s.by) }

func TestAWrongClockCausesNoMove(t *testing.T) {
	t.Parallel()
	for _, jump := range []time.Duration{30 * time.Hour, -30 * time.Hour} {
		config := pooltest.Spread + "BALANCER_MAX_MOVES_PER_HOUR = 1"
		r := newRig(t, pile(false), config, "")
		clock := &skewed{Pool: r.Pool}
		r.restart(t, config, "", clock)
		check(t, r.daemon.Cycle(t.Context()))
		clock.by = jump
		check(t, errors.Join(r.daemon.Once(t.Context()), r.daemon.Once(t.Context())))
		if r.outcomes() != "landed" || !strings.Contains(r.log.String(), "the clock jumped") {
			t.Errorf("%v: %s\n%s", jump, r.outcomes(), &r.log)
		}
		// A jump while the daemon was down shows only against the pool's clocks.
		r = newRig(t, pile(false), config, "")
		r.restart(t, config, "", &skewed{r.Pool, jump})
		check(t, r.daemon.Once(t.Context()))
		if r.evictions() > 0 || !strings.Contains(r.log.String(), "differs from ours") {
			t.Errorf("%v: %s\n%s", jump, r.outcomes(), &r.log)
		}
	}
}

func TestAJobThatDoesNotLandIsFreedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := pile(false)
	s.Tasks = s.Tasks[:4]
	r := newRig(t, s, pooltest.Spread+"BALANCER_FENCE_TIME = 0", "")
	// At the last moment the destination becomes one that never starts it.
	r.hook = func(call string, done bool) error {
		if call != "vacate" || done {
			return nil
		}
		m := r.journal.Unfinished()[0]
		return errors.Join(r.Pool.Release(t.Context(), m.Job, m.Token), r.Pool.Steer(t.Context(), m.Job, steer.Steering{Token: m.Token, Target: "nowhere", Until: m.Until}))
	}
	for range 5 {
		check(t, r.daemon.Once(t.Context()))
		r.Advance(10 * time.Minute)
	}
	if outcome := action.Outcome(r.outcomes()); !outcome.Failed() || r.evictions() != 1 || r.Queue()[0].Status != pool.Running {
		t.Errorf("%s: %+v\n%s", outcome, r.Queue(), &r.log)
	}
}

func TestUndoLeavesNothing(t *testing.T) {
	t.Parallel()
	s := pile(false)
	s.Add(workload.NewClass("bob", size(8)), 9, 0, forever)
	r := newRig(t, s, pooltest.Spread+"BALANCER_ADMISSION = true", "")
	check(t, r.daemon.Cycle(t.Context()))
	undone, err := r.daemon.Undo(t.Context())
	check(t, errors.Join(err, r.daemon.Cycle(t.Context())))
	for _, j := range r.Queue() {
		if j.Token != "" || j.Waiting || undone.Moves != 2 || r.Guarded() > 0 {
			t.Fatalf("after %+v there is %+v, and %d guards", undone, j, r.Guarded())
		}
	}
}
