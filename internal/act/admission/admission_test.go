package admission_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/act/admission"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func TestOnlyWhatChangedOrRunsOutIsEdited(t *testing.T) {
	t.Parallel()
	const (
		on   = "BALANCER_ADMISSION = true\nBALANCER_ADMISSION_TIMEOUT = "
		told = `BalancerWaitReason = "no node of this pool could run it"`
	)
	one := func(cores int, lines ...string) *Pool {
		return new(Pool).Node("a", 4).Wait(1, "alice", cores, lines...)
	}
	for name, c := range map[string]struct {
		pool         *Pool
		config, want string
	}{
		"a job that fits":          {one(1, Gated), on + "20m", "admit 1"},
		"one that is in already":   {one(1, Admitted), on + "20m", ""},
		"a new reason":             {one(9, Gated), on + "20m", "wait 20m0s"},
		"the same reason":          {one(9, Gated, told), on + "20m", ""},
		"half of its time has run": {one(9, Gated, told), on + "21m", "wait 21m0s"},
		"a held job waits again":   {one(1, Admitted, "JobStatus = 5"), on + "20m", "wait 20m0s"},
		"admission is turned off":  {one(9, Gated).Wait(1, "bob", 1, Gated).Wait(1, "bob", 1, Admitted), "", "admit 2"},
	} {
		s := Scenario{Pool: c.pool, Config: c.config}
		in := s.Input(t)
		edits := admission.Edits(in.State, s.Plan(t).Admission, in.Policy)
		Expect(t, name, Spell(edits, func(e action.Edit) string {
			if e.Verdict.Until.IsZero() {
				return fmt.Sprint("admit ", len(e.Jobs))
			}
			return fmt.Sprint("wait ", e.Verdict.Until.Sub(Now).Round(time.Second))
		}), c.want)
	}
}
