package admission_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"condor-balancer/internal/act/admission"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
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
		"the timeout was lowered":  {one(9, Gated, told), on + "9m", "wait 9m0s"},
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

func TestADeadlineOutlastsCyclesThatAreLate(t *testing.T) {
	t.Parallel()
	for _, config := range []string{
		"BALANCER_ADMISSION_TIMEOUT = 30m",
		"BALANCER_ADMISSION_TIMEOUT = 6m",
		"BALANCER_ADMISSION_TIMEOUT = 30m\nBALANCER_INTERVAL = 5m",
		"BALANCER_ADMISSION_TIMEOUT = 30\nBALANCER_INTERVAL = 2",
	} {
		s := Scenario{Pool: new(Pool).Node("a", 4).Wait(1, "alice", 9, Gated), Config: "BALANCER_ADMISSION = true\n" + config}
		in := s.Input(t)
		result := s.Plan(t).Admission
		job := in.State.Jobs[0]
		inHand := 4 * max(in.Policy.Service.Interval, 5*time.Second)
		for cycle := range 60 {
			for _, edit := range admission.Edits(in.State, result, in.Policy) {
				job.Ad = job.Ad.With(edit.Attributes()...)
			}
			if left := steer.WaitsUntil(job.Ad).Sub(in.State.Now); left < inHand {
				t.Errorf("with %q, %v is left after cycle %d", config, left, cycle)
				break
			}
			in.State.Now = in.State.Now.Add(in.Policy.Service.Interval)
		}
	}
}

func TestALargeBacklogIsRenewedEvenlyAndInTime(t *testing.T) {
	t.Parallel()
	const jobs = 6000
	s := Scenario{Pool: new(Pool).Node("a", 4).Wait(jobs, "alice", 9, Gated), Config: "BALANCER_ADMISSION = true"}
	in := s.Input(t)
	result := s.Plan(t).Admission
	submitted := map[string]*classad.Ad{}
	for _, j := range in.State.Jobs {
		submitted[j.ID] = j.Ad
	}
	for minute := range 45 {
		edited := 0
		for _, edit := range admission.Edits(in.State, result, in.Policy) {
			// The schedd is always busy, so that only what cannot wait is done.
			for i := 0; i < len(edit.Jobs) && !edit.CanWait; i++ {
				id := edit.Jobs[i].ID
				in.State.Job(id).Ad = submitted[id].With(edit.Attributes()...)
				edited++
			}
		}
		in.State.Now = in.State.Now.Add(time.Minute)
		late := slices.ContainsFunc(in.State.Jobs, func(j *pool.Job) bool {
			return !steer.AwaitsAdmission(j.Ad, in.State.Now)
		})
		if late || edited > jobs/4 {
			t.Fatalf("in minute %d, %d jobs were edited; one is late: %v", minute, edited, late)
		}
	}
}
