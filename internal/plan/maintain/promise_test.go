package maintain_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
)

// fates counts the jobs of a plan's first drain by what becomes of them.
func fates(made *plan.Plan) string {
	p := &made.Drains[0]
	atRisk := reason.Counter{}
	for _, j := range p.AtRisk {
		atRisk[j.Stays]++
	}
	tallies := Spell(atRisk.Tallies(), func(t reason.Tally) string { return fmt.Sprint(t.Count, " ", t.Reason.Code) })
	return strings.TrimSpace(fmt.Sprintf("%d end, %d move; %s", len(p.Finishing), len(p.Moves), tallies))
}

func needs(made *plan.Plan) string {
	return Spell(made.Drains[0].Needs, func(n maintain.Need) string { return fmt.Sprint(n.Knob, " = ", n.Needed, "\n") })
}

func fullNode() *Pool {
	return new(Pool).Node("a", 32).Node("b", 32).Run(32, "alice", "a", declares(100*hour))
}

func TestWhatTheBudgetsCannotMoveIsAtRisk(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		in           time.Duration
		config, want string
	}{
		{30 * time.Minute, "", "0 end, 10 move; 22 beyond-budget"},
		{150 * time.Minute, "", "0 end, 30 move; 2 beyond-budget"},
		{4 * hour, "", "0 end, 32 move;"},
		{4 * hour, "BALANCER_MAX_LOST_CORE_HOURS_PER_DAY = 6", "0 end, 5 move; 27 beyond-budget"},
		{4 * hour, "BALANCER_MAX_MOVES_IN_FLIGHT = 1", "0 end, 16 move; 16 beyond-budget"},
	} {
		made := draining(fullNode(), c.in, c.config).Plan(t)
		Expect(t, fmt.Sprint(c.in, c.config), fates(made), c.want)
		advised := draining(fullNode(), c.in, c.config+"\n"+needs(made)).Plan(t)
		Expect(t, "with "+needs(made), fates(advised), "0 end, 32 move;")
	}
	Expect(t, "the advice", needs(draining(fullNode(), 150*time.Minute, "").Plan(t)), "BALANCER_MAX_MOVES_PER_HOST = 11\n")
}

func TestMovesKeepToTheWindows(t *testing.T) {
	t.Parallel()
	window := "BALANCER_WINDOWS = " + Now.Add(2*hour).Format("15:04") + "-" + Now.Add(150*time.Minute).Format("15:04")
	made := draining(oneJob(), 6*hour, window).Plan(t)
	Expect(t, "in the last minutes of one", fate(&made.Drains[0]), "moves in 2h27m0s")
	Expect(t, "with none in time", fates(draining(oneJob(), hour, window).Plan(t)), "0 end, 0 move; 1 no-window-in-time")
}

func TestEachPieceOfRoomIsPromisedOnce(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Node("b", 4).Node("c", 4).Run(8, "alice", "a").Run(2, "bob", "b").Run(4, "bob", "c")
	s := draining(p, 6*hour, "")
	Expect(t, "to one drain", fates(s.Plan(t)), "0 end, 2 move; 6 nowhere-to-go")
	s.Controls.Drains = append(
		s.Controls.Drains,
		action.Drain{ID: "e", Nodes: []string{"c"}, By: Now.Add(7 * hour), Until: Now.Add(9 * hour)},
	)
	Expect(t, "to the next", len(s.Plan(t).Drains[1].Moves), 0)
}

func TestAnEndThatNothingTellsOfIsUnknown(t *testing.T) {
	t.Parallel()
	made := draining(oneJob(OptOut).Last(1, Fresh), 24*hour, "").Plan(t)
	Expect(t, "it", fates(made), "0 end, 0 move; 1 not-opted-in")
	Expect(t, "its end", made.Drains[0].AtRisk[0].End, time.Time{})
	const removed = "PeriodicRemove = time() - JobCurrentStartDate > 7200"
	made = draining(oneJob(OptOut, removed), 24*hour, "").Plan(t)
	Expect(t, "under a wall time", fates(made), "1 end, 0 move;")
}

func TestMovesThatCanWaitAreSpreadBackFromTheDeadline(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 32).Node("b", 32).Run(25, "alice", "a")
	times := map[time.Duration]int{}
	for _, j := range draining(p, 6*hour, "").Plan(t).Drains[0].Moves {
		times[j.MoveAt.Sub(Now)]++
	}
	Expect(t, "ten in an hour", fmt.Sprint(times), "map[3h27m0s:5 4h30m0s:10 5h33m0s:10]")
}

func TestADrainIsBehindOnceAPromiseCannotBeKept(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Node("b", 4).Run(1, "alice", "a", declares(100*hour), OptOut)
	p.Run(2, "alice", "a", declares(100*hour))
	s := draining(p, 6*hour, "BALANCER_MIN_JOB_AGE = 2h")
	s.Controls.Drains[0].Warned = []string{p.Jobs[0].ID}
	s = s.After(s.Plan(t), time.Minute)
	Expect(t, "as ordered", len(s.Plan(t).Drains[0].Behind), 0)
	p.Run(3, "bob", "b")
	Expect(
		t,
		"with the room taken",
		fmt.Sprint(s.Plan(t).Drains[0].Behind),
		fmt.Sprint([]reason.Reason{reason.Counted(reason.JobsSlipped, 1)}),
	)
}

func TestARepairGivesWayToAPromise(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Node("b", 1).Node("c", 4).Run(1, "bob", "a").Run(4, "alice", "c")
	s := draining(p, 6*hour, Spread)
	first := s.Plan(t)
	Expect(t, "the repair", Moves(first), "2>b")
	Expect(t, "yields", first.Moves[0].Yields, true)
	Expect(t, "and is then not planned", Moves(s.After(first, time.Minute).Plan(t)), "")
}

func TestAHardDeadlineVacatesWhatIsLeft(t *testing.T) {
	t.Parallel()
	const shut = "BalancerShutUntil = 2000000000"
	evictions := func(in time.Duration, evicts bool, node ...string) string {
		p := new(Pool).Node("a", 4, node...).Run(1, "alice", "a", OptOut, "PeriodicRemove = JobStatus == 1")
		p.Run(1, "bob", "a", "TransferringOutput = true").Run(1, "carol", "a").Last(1, Hide)
		s := draining(p, in, "")
		s.Controls.Drains[0].Evict = evicts
		made := s.Plan(t)
		listed := Spell(made.Drains[0].AtRisk, func(j maintain.Job) string {
			if j.Eviction == nil {
				return "-"
			}
			return fmt.Sprint(j.Eviction.LostCoreSeconds, Code(j.Eviction.Harm))
		})
		return listed + "; " + Spell(made.Evictions, func(m action.Move) string { return m.Owner })
	}
	Expect(t, "before it", evictions(hour, true, shut), "7200removed-on-restart(periodic_remove) 7200 -; ")
	Expect(t, "at it", evictions(0, true, shut), "3600removed-on-restart(periodic_remove) 3600 -; alice")
	Expect(t, "while other jobs could start", evictions(0, true), "3600removed-on-restart(periodic_remove) 3600 -; ")
	Expect(t, "unless it is asked for", evictions(0, false, shut), "- - -; ")
}

func TestAJobLeavesAtItsLastCheckpointInTime(t *testing.T) {
	t.Parallel()
	hourly := []string{
		declares(100 * hour),
		"SuccessCheckpointExitCode = 85",
		"CommittedTime = 3000",
		"CheckpointNumber = 0",
	}
	for name, c := range map[string]struct {
		version string
		in      time.Duration
		more    string
		want    string
	}{
		"not yet":                   {"25.14.1", 6 * hour, "", "0 end, 1 move; 0"},
		"at the next":               {"25.14.1", 2 * hour, "", "0 end, 1 move; 1"},
		"if that comes in time":     {"25.14.1", hour, "", "0 end, 0 move; 1 nowhere-to-go 1"},
		"where HTCondor can do it":  {"25.0.9", 2 * hour, "", "0 end, 0 move; 1 nowhere-to-go 0"},
		"if it has opted in":        {"25.14.1", 2 * hour, OptOut, "0 end, 0 move; 1 not-opted-in 0"},
		"if it could run elsewhere": {"25.14.1", 2 * hour, Requires(`Machine == "a"`), "0 end, 0 move; 1 nowhere-to-go 0"},
	} {
		p := new(Pool).Node("a", 4, withOurConfig(c.version)...).Node("b", 4).Run(4, "bob", "b")
		made := draining(p.Run(1, "alice", "a", append(hourly, cmp.Or(c.more, "Other = 1"))...), c.in, "").Plan(t)
		Expect(t, name, fmt.Sprint(fates(made), " ", len(made.Reserved.Closures[0].Leaving)), c.want)
	}
}
