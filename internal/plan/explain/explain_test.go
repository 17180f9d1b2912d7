package explain_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/view/report"
)

func whyCodes(t *testing.T, s Scenario, id string) string {
	t.Helper()
	in := s.Input(t)
	e, err := explain.NewAsker(index.New(in), s.Plan(t), in.History).Job(id)
	if err != nil {
		return err.Error()
	}
	why := report.NewWhy(e, nil)
	return fmt.Sprint(why.Codes, len(why.Moves))
}

func TestWhatIsSaidOfAJob(t *testing.T) {
	t.Parallel()
	running := Scenario{Pool: OneTooMany(nil).Run(1, "bob", "b"), Config: Spread}
	running.History = []action.Record{
		Past(5, "a", "b", action.Landed, time.Hour),
		Past(9, "a", "b", action.Landed, time.Hour),
	}
	stuck := Scenario{Pool: OneTooMany(nil, OptOut), Config: Spread}
	queue := new(Pool).Node("a", 4).Run(3, "alice", "a", OptOut).Wait(1, "alice", 1, Gated).Wait(1, "bob", 1, Gated)
	gated := Scenario{Pool: queue, Config: Rule("PREVENT = auto") + "BALANCER_ADMISSION = true"}
	roomy := Scenario{Pool: queue, Config: Rule("PREVENT = auto", "LIMIT = 4")}
	wide := Scenario{
		Pool:   new(Pool).Node("a", 4).Run(1, "alice", "a").Wait(2, "bob", 4),
		Config: "BALANCER_CLEAR_FOR_WIDE_JOBS = true",
	}
	group := Scenario{
		Pool:   new(Pool).Node("a", 1).Run(1, "alice", "a").Wait(1, "bob", 1, inLab).Wait(1, "carol", 1),
		Config: "BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_MIN_CPUS = 1\nBALANCER_QUOTA_lab_USERS = *",
	}
	for _, c := range []struct {
		Scenario
		id, want string
	}{
		{running, "4.0", "[ends-violation] 0"},
		{running, "1.0", "[in-violation others-move not-opted-in] 0"},
		{running, "5.0", "[breaks-no-rule cool-down] 1"},
		{running, "9.0", "[no-longer-queued] 1"},
		{running, "8.0", `there is no job "8.0"`},
		{stuck, "4.0", "[in-violation jobs-must-stay not-opted-in] 0"},
		{gated, "4.0", "[not-on-slot kept-out-by-rule group-at-limit] 0"},
		{gated, "5.0", "[not-on-slot admitted] 0"},
		{roomy, "4.0", "[not-on-slot] 0"},
		{wide, "2.0", "[not-on-slot wide-job] 0"},
		{wide, "3.0", "[not-on-slot] 0"},
		{group, "2.0", "[not-on-slot group-minimum] 0"},
		{group, "3.0", "[not-on-slot] 0"},
	} {
		Expect(t, c.id, whyCodes(t, c.Scenario, c.id), c.want)
	}
}

func TestAnIdThatMeantSeveralJobsIsRefused(t *testing.T) {
	t.Parallel()
	s := Scenario{
		Pool:    OneTooMany(nil),
		History: []action.Record{Past(9, "a", "b", action.Landed, 0), Past(9, "a", "b", action.Landed, 0)},
	}
	Expect(t, "one job", whyCodes(t, s, "9.0"), "[no-longer-queued] 2")
	s.History[1].Job.ID = "other#9.0#1"
	Expect(t, "two", whyCodes(t, s, "9.0"), "several jobs were 9.0; give a GlobalJobId")
}

func TestHowManyJobsCouldBeMoved(t *testing.T) {
	t.Parallel()
	movable, stay := explain.Movable(index.New(Scenario{Pool: OneTooMany(nil)}.Input(t)))
	Expect(t, "with our config", fmt.Sprint(movable, stay[0].Count, " ", Code(stay[0].Reason)), "1 3 not-opted-in")
	p := new(Pool).Node("a", 4).Run(2, "alice", "a", "Requirements = true")
	movable, stay = explain.Movable(index.New(Scenario{Pool: p}.Input(t)))
	Expect(t, "without", fmt.Sprint(movable, stay[0].Count, " ", Code(stay[0].Reason)), "0 2 not-steerable")
}
