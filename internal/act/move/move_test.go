package move_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

func TestAFailingToolCostsNoWork(t *testing.T) {
	t.Parallel()
	for call, want := range map[string]string{
		"post":   "",
		"guard":  "aborted aborted",
		"steer":  "aborted aborted",
		"slots":  "aborted aborted",
		"vacate": "stayed stayed",
	} {
		r := NewRig(t, Pile(false), pooltest.Spread+"BALANCER_BREAKER_FAILURES = 2\nBALANCER_COOL_DOWN = 0", "")
		r.Hook = func(made string, _ bool) error {
			if made == call {
				return errors.New("refused")
			}
			return nil
		}
		for range 3 {
			_ = r.Daemon.Once(t.Context())
		}
		if r.Evictions() > 0 || r.Outcomes() != want ||
			want != "" && !strings.Contains(r.Log.String(), "the breaker is open") {
			t.Errorf("%s: %d evictions, and outcomes %q\n%s", call, r.Evictions(), r.Outcomes(), &r.Log)
		}
	}
}

// Each change comes after the plan, and before the vacate.
func TestALateChangeWithdrawsTheMove(t *testing.T) {
	t.Parallel()
	alice := workload.NewClass("alice", Size(1), workload.OptIn)
	for why, change := range map[string]func(s *workload.Scenario){
		"has left the queue":  func(s *workload.Scenario) { s.Tasks[3].Runtime = time.Minute + 5*time.Second },
		"no longer be needed": func(s *workload.Scenario) { s.Tasks[0].Runtime = time.Hour + 5*time.Second },
		"destination is now sho": func(s *workload.Scenario) {
			s.Add(workload.NewClass("bob", Size(8)), 1, time.Second, Forever)
		},
		"paused": func(*workload.Scenario) {},
	} {
		s := PoolOf(4, 8)
		s.Place(alice, 3, 0, time.Hour, Forever)
		s.Place(alice, 1, 0, time.Minute, Forever)
		change(s)
		r := NewRig(t, s, pooltest.Spread, "")
		r.Hook = func(call string, done bool) error {
			if call == "read" && done {
				r.Advance(10 * time.Second)
			} else if call == "steer" && done && why == "paused" {
				return r.Daemon.Pause("")
			}
			return nil
		}
		Check(t, r.Daemon.Once(t.Context()))
		if r.Evictions() > 0 || r.Outcomes() != "withdrawn" || !strings.Contains(r.Log.String(), why) || r.Guarded() > 0 {
			t.Errorf("%s: %s\n%s", why, r.Outcomes(), &r.Log)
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
		r := NewRig(t, Pile(false), config, "")
		clock := &skewed{Pool: r.Pool}
		r.Restart(t, config, "", clock)
		Check(t, r.Daemon.Cycle(t.Context()))
		clock.by = jump
		Check(t, errors.Join(r.Daemon.Once(t.Context()), r.Daemon.Once(t.Context())))
		if r.Outcomes() != "landed" || !strings.Contains(r.Log.String(), "the clock jumped") {
			t.Errorf("%v: %s\n%s", jump, r.Outcomes(), &r.Log)
		}
		// A jump while the daemon was down shows only against the pool's clocks.
		r = NewRig(t, Pile(false), config, "")
		r.Restart(t, config, "", &skewed{r.Pool, jump})
		Check(t, r.Daemon.Once(t.Context()))
		if r.Evictions() > 0 || !strings.Contains(r.Log.String(), "differs from ours") {
			t.Errorf("%v: %s\n%s", jump, r.Outcomes(), &r.Log)
		}
	}
}

func TestAJobThatDoesNotLandIsFreedAndLeftAlone(t *testing.T) {
	t.Parallel()
	s := Pile(false)
	s.Tasks = s.Tasks[:4]
	r := NewRig(t, s, pooltest.Spread+"BALANCER_FENCE_TIME = 0", "")
	// At the last moment the destination becomes one that never starts it.
	r.Hook = func(call string, done bool) error {
		if call != "vacate" || done {
			return nil
		}
		m := r.Journal.Unfinished()[0]
		return errors.Join(
			r.Pool.Release(t.Context(), m.Job, m.Token),
			r.Pool.Steer(t.Context(), m.Job, steer.Steering{Token: m.Token, Target: "nowhere", Until: m.Until}),
		)
	}
	for range 5 {
		Check(t, r.Daemon.Once(t.Context()))
		r.Advance(10 * time.Minute)
	}
	outcome := action.Outcome(r.Outcomes())
	if !outcome.Failed() || r.Evictions() != 1 || r.Queue()[0].Status != pool.Running {
		t.Errorf("%s: %+v\n%s", outcome, r.Queue(), &r.Log)
	}
}

func TestWhichToolVacates(t *testing.T) {
	t.Parallel()
	for choice, want := range map[string]string{"slot": "condor_vacate", "job": "condor_vacate_job"} {
		r := NewRig(t, Pile(false), pooltest.Spread+"BALANCER_VACATE = "+choice, "")
		Check(t, r.Daemon.Once(t.Context()))
		if first := r.Journal.Record(1); first.Tool != want || first.Outcome != action.Landed {
			t.Errorf("%s: %+v", choice, first)
		}
	}
}

func TestAMoveThatNeedsRoomIsVacatedSecondAndHasLonger(t *testing.T) {
	t.Parallel()
	r := NewRig(t, Pile(true), pooltest.Spread+"BALANCER_MOVE_TIMEOUT = 100", "")
	Check(t, r.Daemon.Cycle(t.Context()))
	first := r.Journal.Record(1)
	second := r.Journal.Record(2)
	if first.Stage != action.Vacating || second.Stage != action.Preparing {
		t.Errorf("the stages are %s and %s", first.Stage, second.Stage)
	}
	if first.Until.Sub(first.Began) != first.VacateTime+100*time.Second || !second.Until.After(first.Until) {
		t.Errorf("from %v, the deadlines are %v and %v", first.Began, first.Until, second.Until)
	}
}

func TestADrainThatIsCancelledInTheMidstOfAMoveVacatesNothing(t *testing.T) {
	t.Parallel()
	for isCancelled, want := range map[bool]string{false: "landed 1", true: "withdrawn 0"} {
		s := PoolOf(4, 8)
		s.Place(workload.NewClass("alice", Size(1), workload.OptIn), 1, 0, time.Hour, Forever)
		r := NewRig(t, s, "BALANCER_MODE = act", "")
		drain := action.Drain{ID: "d", Nodes: []string{"node0"}, By: r.Now().Add(time.Minute), Until: r.Now().Add(time.Hour)}
		Check(t, r.Daemon.Order(t.Context(), drain))
		r.Hook = func(call string, done bool) error {
			if call != "steer" || !done {
				return nil
			}
			drain.Cancelled = isCancelled
			return r.Daemon.Order(t.Context(), drain)
		}
		Check(t, r.Daemon.Once(t.Context()))
		if got := fmt.Sprint(r.Outcomes(), " ", r.Evictions()); got != want {
			t.Errorf("cancelled %v: the outcome and the evictions are %s\n%s", isCancelled, got, &r.Log)
		}
	}
}
