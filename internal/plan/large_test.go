package plan_test

import (
	"fmt"
	"testing"

	"condor-balancer/internal/plan"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
)

func TestARuleThatIsBrokenAlmostEverywhereIsSummedUp(t *testing.T) {
	t.Parallel()
	const size = 120
	p := new(Pool)
	for i := range size {
		p.Node(fmt.Sprint("n", i), 1).Run(1, fmt.Sprint("user", i), fmt.Sprint("n", i), OptOut)
	}
	made := Of(t, p, Rule("BOUND = MIN", "LIMIT = 1"))
	violations, unfixed := made.Counts()
	Expect(t, "listed", len(made.Violations), 10_000)
	Expect(t, "violations", violations, size*(size-1))
	Expect(t, "unfixed", unfixed, size*(size-1))
}

func TestNoRoomIsMadeForAJobThatWasNotReadAfresh(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Run(1, "bob", "a").Wait(1, "alice", 8, Gated)
	for remembered, reservations := range map[string]int{"another": 1, "schedd": 0} {
		in := Scenario{Pool: p, Config: "BALANCER_ADMISSION = true\nBALANCER_CLEAR_FOR_WIDE_JOBS = true"}.Input(t)
		in.State.Ads.Remembered = []string{remembered}
		made, err := plan.Make(t.Context(), in)
		if err != nil || len(made.Admission.New) != 1 || len(made.Reserved.Reservations) != reservations {
			t.Errorf("with the jobs of %s remembered: %v, %+v", remembered, err, made)
		}
	}
}
