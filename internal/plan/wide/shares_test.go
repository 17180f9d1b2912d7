package wide_test

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

const (
	inMulti  = `AccountingGroup = "multi.ada"`
	inSingle = `AccountingGroup = "single.bo"`
	anyNodes = clearing + "BALANCER_WIDE_MAX_NODES = 100%\n"
)

// quotas gives the group of wide jobs so many of 80 cores.
func quotas(multi float64) string {
	return anyNodes + fmt.Sprintf("GROUP_NAMES = multi single\nGROUP_ACCEPT_SURPLUS = true\n"+
		"GROUP_QUOTA_multi = %g\nGROUP_QUOTA_single = %g\n", multi, 80-multi)
}

// tenNodes is full. The first few of its 8-core nodes each run a wide job of ada's, and bo has the rest and a backlog.
func tenNodes(wide, waiting int) *Pool {
	p := new(Pool)
	for i := range 10 {
		name := fmt.Sprint(i)
		p.Node(name, 8)
		if i < wide {
			p.Run(1, "ada", name, OptOut, inMulti, endsIn(time.Minute)).Last(1, Cores(8))
		} else {
			p.Run(8, "bo", name, OptOut, inSingle, endsIn(time.Hour))
		}
	}
	return p.Wait(100, "bo", 1, inSingle).Last(100, Fresh).Wait(waiting, "ada", 8, inMulti)
}

func kept(made *plan.Plan) string {
	return Spell(made.Reserved.Kept, func(k action.KeptRoom) string { return k.Slot.Machine })
}

func TestRoomIsClearedAndKeptByWhatIsOwed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		running, waiting      int
		quota                 float64
		reserved, kept, notes string
	}{
		"as many as close the gap":       {0, 9, 24, "0:8 1:8 2:8", "", "has-its-share(multi)"},
		"the nearest whole job":          {0, 9, 23, "0:8 1:8 2:8", "", "has-its-share(multi)"},
		"but not a tenth past the share": {0, 9, 21, "0:8 1:8", "", "has-its-share(multi)"},
		"one for a share below any job":  {0, 9, 3, "0:8", "", "has-its-share(multi)"},
		"none for less than a core":      {0, 9, 0.5, "", "", "has-its-share(multi)"},
		"no more than wait":              {0, 1, 24, "0:8", "", ""},
		"its own nodes raise nothing":    {2, 9, 24, "2:8", "0 1", "has-its-share(multi)"},
		"at its share, it only keeps":    {3, 9, 24, "", "0 1 2", "has-its-share(multi)"},
		"above it, it gives some back":   {5, 9, 24, "", "2 3 4", "has-its-share(multi)"},
		"and all, once no job waits":     {3, 0, 24, "", "", ""},
	} {
		made := Of(t, tenNodes(c.running, c.waiting), quotas(c.quota))
		Expect(t, name, Reserved(made), c.reserved)
		Expect(t, name+": kept", kept(made), c.kept)
		Expect(t, name+": notes", Spell(made.Notes, Code), c.notes)
	}
}

func withPriorities(t *testing.T, p *Pool, ada, bo float64) *pool.Ads {
	t.Helper()
	ads := p.Ads(t)
	for name, priority := range map[string]float64{"multi.ada@site": ada, "single.bo@site": bo} {
		ads.Accounting = append(ads.Accounting, classad.NewAd(pool.SetText("Name", name), pool.SetInt("Priority", priority)))
	}
	return ads
}

func TestWithoutGroupsFairShareDecides(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		ada            float64
		reserved, kept string
	}{
		"equal priorities": {9000, "3:8 4:8", "0 1 2"},
		"a worse one":      {21000, "", "0 1 2"},
		"a much worse one": {81000, "", "2"},
	} {
		made := Scenario{Ads: withPriorities(t, tenNodes(3, 9), c.ada, 9000), Config: anyNodes}.Plan(t)
		Expect(t, name, Reserved(made), c.reserved)
		Expect(t, name+": kept", kept(made), c.kept)
	}
}

func TestKeptRoomRefusesOnlyWhatWouldTakeAWideJobsPlace(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 32).Run(2, "ada", "a", OptOut, inMulti).Last(2, Cores(8))
	p.Run(16, "bo", "a", OptOut, inSingle).Wait(1, "ada", 8, inMulti)
	k := Of(t, p, quotas(40)).Reserved.Kept[0]
	guard := steer.Guard{Kept: []steer.KeptRoom{k.Term(classad.MustParse(k.Member))}}
	for name, c := range map[string]struct {
		free, freeMiB, cores, mebibytes int
		later                           time.Duration
		admits                          bool
	}{
		"the core of a narrow job":           {7, 9000, 1, 1024, 0, true},
		"not the room of a wide one":         {8, 9000, 1, 100, 0, false},
		"which is for any as wide":           {8, 9000, 8, 1024, 0, true},
		"not for one that is less so":        {8, 9000, 4, 100, 0, false},
		"a core beside that room":            {9, 9300, 1, 1024, 0, true},
		"but not its memory":                 {9, 9000, 1, 1024, 0, false},
		"not the room of the second":         {16, 30000, 1, 1024, 0, false},
		"that of a third, which is not kept": {24, 30000, 1, 1024, 0, true},
		"anything once it has expired":       {8, 9000, 1, 100, 10 * time.Hour, true},
	} {
		slot := p.State(t).Roots[0].Ad.With(pool.SetInt("Cpus", c.free), pool.SetInt("Memory", c.freeMiB))
		job := classad.NewAd(pool.SetInt("RequestCpus", c.cores), pool.SetInt("RequestMemory", c.mebibytes))
		refused := steer.Refuses(classad.Context{My: slot, Target: job, Now: Now.Add(c.later)}, guard.Expr())
		Expect(t, name, !refused, c.admits)
	}
}

func TestKeptRoomThatNoJobTakesIsGivenBack(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: tenNodes(3, 9), Config: quotas(24) + "BALANCER_MOVE_TIMEOUT = 5m"}
	made := s.Plan(t)
	s.Pool.Jobs[0].Host = ""
	for _, step := range []struct {
		later time.Duration
		want  string
	}{{time.Minute, "0:8, 1 2"}, {5 * time.Minute, "0:8, 1 2"}, {time.Second, ", 1 2"}, {time.Second, ", "}} {
		made = s.After(made, step.later).Plan(t)
		Expect(t, fmt.Sprint("after ", step.later), Reserved(made)+", "+kept(made), step.want)
	}
	Expect(t, "notes", Spell(made.Notes, Code), "wide-room-not-taken(ada)")
}

// Node b would cost 80 core-hours less than a, where two cores stand idle for every hour that has passed.
func TestAReservationMovesOnlyForMoreThanItHasCost(t *testing.T) {
	t.Parallel()
	for idle, want := range map[float64]string{10: "b:4", 30: "a:4"} {
		first := Of(t, twoNodes(10*time.Hour, 20*time.Hour), clearing)
		first.Reserved.Reservations[0].IdleCoreSeconds = idle * 3600
		made := Scenario{Pool: twoNodes(10*time.Hour, 3*time.Hour), Config: clearing}.After(first, time.Minute).Plan(t)
		Expect(t, fmt.Sprint("after ", idle, " core-hours"), Reserved(made), want)
	}
}

func TestANodeWhoseLastJobHasJustLeftTheQueueIsTheSoonestFree(t *testing.T) {
	t.Parallel()
	pools := func(slot ...string) *Pool {
		p := new(Pool).Node("a", 8).Node("b", 8).Run(8, "alice", "b", OptOut).Run(1, "alice", "a")
		p.Whole = true
		return p.Last(1, Hide).Last(1, OnItsSlot(slot...)).Wait(1, "bob", 8)
	}
	Expect(t, "while its slot's ad lags", Reserved(Of(t, pools(), clearing)), "a:8")
	Expect(t, "not if its claim is kept idle", Reserved(Of(t, pools(`Activity = "Idle"`), clearing)), "b:8")
}

func TestNoNodeIsClearedThatWillHaveRetiredByThen(t *testing.T) {
	t.Parallel()
	for retires, want := range map[time.Duration]string{2 * time.Hour: "a:4", time.Minute: "b:4"} {
		p := twoNodes(time.Hour, 10*time.Hour)
		p.Nodes[0].Lines = []string{Ago("GLIDEIN_ToRetire", -retires)}
		Expect(t, fmt.Sprint("in ", retires), Reserved(Of(t, p, clearing)), want)
	}
}

// Ada's jobs have taken half of the pool since bo's began to wait, so each hour delays those by half an hour.
func TestClearingStopsBeforeNarrowJobsAreDelayedTooLong(t *testing.T) {
	t.Parallel()
	p := tenNodes(5, 9)
	for _, j := range p.Jobs {
		if j.Host == "" {
			j.Age = 2 * time.Hour
		}
	}
	hoursUntilItStops := func(config string) (hours int) {
		var made *plan.Plan
		for ; hours < 24 && (made == nil || kept(made) != ""); hours++ {
			s := Scenario{Ads: withPriorities(t, p, 9000, 9000), Config: config}
			if made != nil {
				s = s.After(made, time.Hour)
				s.Ads.Time = Now.Add(s.Later)
			}
			made = s.Plan(t)
		}
		return hours
	}
	Expect(t, "in one group", hoursUntilItStops(anyNodes), 5)
	Expect(t, "never between groups", hoursUntilItStops(quotas(40)), 24)
}

func TestAMinimumAndClearingDoNotBothServeOneJob(t *testing.T) {
	t.Parallel()
	minimum := func(group string, cores int) string {
		return fmt.Sprintf(
			"BALANCER_QUOTAS = %s\nBALANCER_QUOTA_%[1]s_USERS = *\nBALANCER_QUOTA_%[1]s_MIN_CPUS = %d\n",
			group,
			cores,
		)
	}
	purposes := func(made *plan.Plan) string {
		return Spell(made.Reserved.Reservations, func(r action.Reservation) string { return string(r.Purpose) })
	}
	Expect(t, "its own", purposes(Of(t, tenNodes(0, 9), quotas(24)+minimum("multi", 16))), "quota quota wide")
	made := Of(t, tenNodes(3, 9), quotas(24)+minimum("single", 64))
	Expect(t, "another's", Reserved(made)+", "+kept(made), "0:8, 1 2")
}

func TestRoomIsStillKeptWhileTheEndOfItsJobIsNews(t *testing.T) {
	t.Parallel()
	for _, activity := range []string{"Busy", "Idle"} {
		s := Scenario{Pool: tenNodes(3, 9), Config: quotas(24) + "BALANCER_WIDE_MAX_NODES = 0"}
		first := s.Plan(t)
		s.Pool.Jobs[0].Hidden = true
		s.Pool.Jobs[0].SlotLines = []string{fmt.Sprintf("Activity = %q", activity)}
		s.Pool.Whole = true
		Expect(t, activity, kept(s.After(first, time.Second).Plan(t)), "0 1 2")
	}
}

func TestKeptRoomThatIsFreeWaitsForAJobThatHasOnlyJustCome(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: tenNodes(2, 9).Last(9, Fresh), Config: quotas(40) + "BALANCER_WIDE_WAIT = 1h"}
	first := s.Plan(t)
	s.Pool.Jobs = s.Pool.Jobs[1:]
	made := s.After(first, time.Second).Plan(t)
	Expect(t, "reserved and kept", Reserved(made)+", "+kept(made), "0:8, 1")
}

// The job that the schedd does not list may have only just started, and then the moves would not make the room.
func TestNoJobIsMovedOffANodeWhoseAdsDisagree(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Node("b", 3).Run(1, "alice", "a").Last(1, Fresh).Wait(1, "bob", 4)
	Expect(t, "while they agree", Moves(Of(t, p, clearing)), "1>b")
	p.Run(1, "carol", "a").Last(1, Hide).Whole = true
	Expect(t, "once they do not", Moves(Of(t, p, clearing)), "")
}

func TestRoomThatMovesHaveMadeIsNotGivenUpForAChangeOfShares(t *testing.T) {
	t.Parallel()
	first := Of(t, tenNodes(1, 9), quotas(16))
	moved := Past(9, "1", "9", action.Landed, 0)
	moved.Purpose = action.ForWide
	next := func(history ...action.Record) string {
		return Reserved(
			Scenario{Pool: tenNodes(1, 9), Config: quotas(12), History: history}.After(first, time.Minute).Plan(t),
		)
	}
	Expect(t, "without moves", next(), "")
	Expect(t, "with one", next(moved), "1:8")
}

func TestRoomOnItsWayBackIsPartOfWhatIsShared(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Run(1, "erin", "a").Last(1, Cores(4)).Last(1, Hide).Wait(1, "bob", 4)
	p.Whole = true
	Expect(t, "reserved", Reserved(Of(t, p, clearing)), "a:4")
}
