package action_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
)

func TestTheBudgetsOfOneJob(t *testing.T) {
	t.Parallel()
	budget := &Settings(t, "").Policy.Budget
	landed := func(count int, ago time.Duration) []action.Record {
		return slices.Repeat([]action.Record{Past(1, "a", "b", action.Landed, ago)}, count)
	}
	calledOff := func(ago time.Duration) []action.Record {
		r := Past(1, "a", "b", action.Withdrawn, ago)
		r.Vacated = time.Time{}
		return slices.Repeat([]action.Record{r}, 3)
	}
	for _, c := range []struct {
		records []action.Record
		want    reason.Code
	}{
		{landed(2, 6*time.Hour), ""},
		{landed(1, 5*time.Hour), reason.CoolDown},
		{landed(3, 7*time.Hour), reason.MoveLimit},
		{calledOff(4 * time.Minute), reason.RecentlyCalledOff},
		{calledOff(5 * time.Minute), ""},
	} {
		Expect(t, "why", action.NewHistory(c.records).Spares("schedd#1.0#1", time.Hour, budget, Now).Code, c.want)
	}
}

func TestWhichOutcomesCountTowardTheBreaker(t *testing.T) {
	t.Parallel()
	var succeeded, neither []action.Outcome
	for _, o := range append(action.Outcomes, "") {
		if o.Succeeded() {
			succeeded = append(succeeded, o)
		} else if !o.Failed() {
			neither = append(neither, o)
		}
	}
	Expect(t, "outcomes", fmt.Sprint(succeeded, neither), "[landed evicted] [ended withdrawn ]")
}
