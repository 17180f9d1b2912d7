package forecast_test

import (
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

func TestAJobThatReachesTheHistoryLateIsLearnedOnce(t *testing.T) {
	t.Parallel()
	p := new(Pool).Ended(2, "alice", "a", 0, minute)
	m := forecast.NewModel(nil)
	Expect(t, "at first", m.Learn(p.State(t), declared.Submitted), 2)
	p.Ended(1, "bob", "a", 0, 5*hour)
	m = forecast.NewModel(m.Stored())
	Expect(t, "the late one", m.Learn(p.State(t), declared.Submitted), 1)
	Expect(t, "again", m.Learn(p.State(t), declared.Submitted), 0)
}

func TestAJobThatCheckpointsIsJudgedByItsWholeWork(t *testing.T) {
	t.Parallel()
	const saves = "SuccessCheckpointExitCode = 85"
	whole := []classad.Attribute{pool.SetInt("CommittedTime", 36000), pool.SetInt("SuccessCheckpointExitCode", 85)}
	remaining := func(lines ...string) time.Duration {
		state := new(Pool).Node("a", 8).Ended(9, "alice", "a", 0, minute, whole...).Run(1, "alice", "a", lines...).State(t)
		return forecast.NewOutlook(nil, state, nil, declared).Remaining(state.Jobs[0]).Median().Round(hour)
	}
	Expect(t, "an hour into its first run", remaining(saves), 9*hour)
	Expect(t, "with six hours saved before",
		remaining(saves, "NumShadowStarts = 2", "CommittedTime = 21600", "RemoteWallClockTime = 22000"), 3*hour)

	declares := func(lines ...string) int64 {
		state := new(Pool).Wait(1, "alice", 1, append(lines, "AllowedExecuteDuration = 600")...).State(t)
		return forecast.NewOutlook(nil, state, nil, declared).Kind(state.Jobs[0]).DeclaredSeconds
	}
	Expect(t, "a limit on the whole job", declares(), 600)
	Expect(t, "a limit between checkpoints", declares(saves), 0)
}
