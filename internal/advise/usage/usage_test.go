package usage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/view/advice"
)

const twoGroups = "GROUP_NAMES = lab art\nGROUP_QUOTA_lab = 4\nGROUP_QUOTA_art = 4\nGROUP_ACCEPT_SURPLUS = true\n"

func look(t *testing.T, p *Pool, later time.Duration, acting bool) usage.Look {
	t.Helper()
	ads := p.Ads(t)
	ads.Time = Now.Add(later)
	for i, slot := range ads.Slots {
		ads.Slots[i] = slot.With(pool.SetInt("LastHeardFrom", ads.Time.Unix()))
	}
	ix := index.New(Scenario{Ads: ads, Config: twoGroups}.Input(t))
	return usage.Look{
		State:    ix.State,
		Groups:   ix.Accounts().Groups(),
		Account:  explain.AccountOf(ix),
		Acting:   acting,
		Interval: time.Minute,
	}
}

func TestBeforeAndAfterAreKeptApart(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Run(2, "alice", "a", Ago("QDate", 2*time.Hour))
	var r usage.Record
	r.Observe(look(t, p, 0, false))
	broken := look(t, p, time.Minute, true)
	broken.Violations = 3
	r.Observe(broken)
	p.Run(1, "bob", "a", Ago("QDate", 0)).Last(1, Cores(4)).Last(1, Age(-90*time.Second))
	p.Run(1, "moved", "a", "NumShadowStarts = 2").Last(1, Age(-90*time.Second))
	for _, later := range []time.Duration{2 * time.Minute, 3 * time.Minute, 5 * time.Hour} {
		reserved := look(t, p, later, true)
		reserved.IdleCores = 1
		r.Observe(reserved)
	}
	moves := []action.Record{Past(1, "a", "b", action.Landed, -time.Hour), Past(2, "a", "b", action.Landed, 48*time.Hour)}
	gains := advice.NewGains(r.Compare(moves, Now.Add(-24*time.Hour), Now.Add(5*time.Hour)))
	spell := func(p usage.Period) string {
		return fmt.Sprint(
			p.HoursSeen*60,
			*p.Use,
			*p.Violations,
			p.Waits[0].Jobs,
			p.Waits[1].Jobs,
			p.Waits[0].Mean+p.Waits[1].Mean,
			p.Moves,
			p.LostCoreHours,
			p.IdleCoreHours*60,
		)
	}
	Expect(t, "before", spell(gains.Measured.Before), "1 0.25 3 2 0 3600 0 0 0")
	Expect(t, "after, less the gap", spell(gains.Measured.After), "2 0.875 0 0 1 90 1 1 2")
	Expect(t, "starts an hour before, which came before any look", *gains.Measured.Before.StartsAnHour(0), 0)
	median := gains.Measured.Before.Waits[0].Median
	Expect(t, "the median is within a tenth", median > 3240 && median < 3960, true)
	Expect(t, "estimates from so few jobs", len(gains.Estimated.WaitSaved), 0)
}

func TestTheRecordIsBounded(t *testing.T) {
	t.Parallel()
	var r usage.Record
	p := new(Pool).Node("a", 8).Run(2, "alice", "a")
	same := look(t, p, 0, false)
	for hour := range time.Duration(4400) {
		for _, later := range []time.Duration{hour * time.Hour, hour*time.Hour + time.Minute} {
			same.State.Now = Now.Add(later)
			r.Observe(same)
		}
	}
	Expect(t, "hours", len(r.Hours), 180*24+1)
	Expect(t, "jobs", len(r.Counted), 0)
}

func TestAWrongClockErasesNothing(t *testing.T) {
	t.Parallel()
	const year = 365 * 24 * time.Hour
	p := new(Pool).Node("a", 8).Run(2, "alice", "a")
	record := func(times ...time.Duration) *usage.Record {
		var r usage.Record
		for _, later := range times {
			r.Observe(look(t, p, later, false))
		}
		return &r
	}
	want := fmt.Sprint(record(0, time.Minute, 2*time.Minute).Hours)
	for _, off := range []time.Duration{year, -year} {
		Expect(t, "after one look", fmt.Sprint(record(0, time.Minute, off, 2*time.Minute).Hours), want)
		lasting := record(0, time.Minute, 2*time.Minute, off, off+time.Minute, off+2*time.Minute)
		Expect(t, "after several", strings.Contains(fmt.Sprint(lasting.Hours), strings.Trim(want, "[]")), true)
		Expect(t, "the clock that has lasted", lasting.Seen, Now.Add(off+2*time.Minute))
	}
}

func TestObservingAfterActingIsNotActing(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8)
	var r usage.Record
	for minute, acting := range []bool{true, true, false, false, false} {
		r.Observe(look(t, p, time.Duration(minute)*time.Minute, acting))
	}
	c := r.Compare(nil, Now, Now.Add(time.Hour))
	Expect(t, "minutes not acting, and acting", fmt.Sprint(60*c.Before.HoursSeen, 60*c.After.HoursSeen), "3 1")
}

// starved has art's jobs on all of a node, and lab's wide ones waiting.
func starved() *Pool {
	return new(
		Pool,
	).Node(
		"a",
		8,
	).Run(
		8,
		"alice",
		"a",
		`AccountingGroup = "art.alice"`,
		"CpusUsage = 0.5",
		"MemoryUsage = 256",
	).
		Last(
			8,
			OnItsSlot(`AccountingGroup = "art.alice@site"`),
		).Last(
		8,
		Age(0),
	).
		Wait(
			37,
			"bob",
			4,
			`AccountingGroup = "lab.bob"`,
		)
}

// watch looks every ten minutes.
func watch(t *testing.T, r *usage.Record, p *Pool, from, to time.Duration) {
	t.Helper()
	for later := from; later <= to; later += 10 * time.Minute {
		r.Observe(look(t, p, later, false))
	}
}

func TestAGroupOfWhichNoJobStartsLeadsTheReport(t *testing.T) {
	t.Parallel()
	var r usage.Record
	watch(t, &r, starved(), 0, 4*time.Hour)
	c := r.Compare(nil, Now.Add(2*time.Hour), Now.Add(4*time.Hour))
	Expect(
		t,
		"headlines",
		Spell(c.Headlines, func(h usage.Headline) string { return string(h.Code) }),
		"still-waiting below-due unused-cores",
	)
	spell := func(p usage.Party) string {
		return fmt.Sprint(p.Name, ":", p.CoreHours, *p.DueHours, *p.OfDue, p.Waits.Waiting)
	}
	Expect(t, "groups", Spell(c.Period.Groups, spell), "art:16 8 2 0 lab:0 8 0 37")
	Expect(t, "users before", Spell(c.Previous.Users, spell), "alice:16 8 2 0 bob:0 8 0 37")
	Expect(t, "hours that lab's jobs have waited", c.Period.Groups[1].Waits.Mean/3600, 5)
	Expect(
		t,
		"efficiency",
		fmt.Sprint(*c.Period.All.CoreEfficiency, *c.Period.All.MemoryEfficiency, c.Period.All.GPUEfficiency),
		"0.5 0.25 <nil>",
	)
}

func TestEachRunCountsOnceWhateverTheDaemonSawOfIt(t *testing.T) {
	t.Parallel()
	const minute = time.Minute
	at := func(attribute string, later time.Duration) classad.Attribute {
		return pool.SetInt(attribute, Now.Add(later).Unix())
	}
	// A job runs for half an hour, is evicted, and runs for another from the 40th minute.
	stage := func(later time.Duration) *Pool {
		p := new(Pool).Node("a", 8)
		evicted := []string{
			`GlobalJobId = "schedd#1.0#1"`,
			Ago("LastVacateTime", -30*minute),
			Ago("EnteredCurrentStatus", -30*minute),
		}
		switch {
		case later < 30*minute:
			return p.Run(1, "alice", "a").Last(1, Age(0))
		case later < 40*minute:
			return p.Wait(1, "alice", 1, append(evicted, "NumShadowStarts = 1", Ago("JobCurrentStartDate", 0))...)
		case later < 70*minute:
			return p.Run(
				1,
				"alice",
				"a",
				append(evicted, "NumShadowStarts = 2", Ago("JobLastStartDate", 0))...).Last(
				1,
				Age(-40*minute),
			)
		}
		return p.Ended(
			1,
			"alice",
			"a",
			0,
			-70*minute,
			pool.SetText("GlobalJobId", "schedd#1.0#1"),
			pool.SetInt("NumShadowStarts", 2),
			at(
				"JobCurrentStartDate",
				40*minute,
			),
			at("JobLastStartDate", 0),
			at("LastVacateTime", 30*minute),
			pool.SetInt("RemoteWallClockTime", 3600),
		)
	}
	for _, looks := range [][]time.Duration{{1, 29, 35, 41, 69, 71, 72}, {1, 45, 80}, {1, 35, 80, 300}, {1, 80}, {80}} {
		folder := t.TempDir()
		for _, later := range looks {
			r, err := usage.Load(folder, time.Time{})
			Expect(t, "loading", err, nil)
			if len(looks) == 1 { // as from a history
				l := look(t, stage(later*minute), later*minute, false)
				l.Account = nil
				r.Observe(l)
			} else {
				r.Observe(look(t, stage(later*minute), later*minute, false))
			}
			Expect(t, "saving", r.Save(folder), nil)
		}
		r, _ := usage.Load(folder, time.Time{})
		all := r.Compare(nil, Now.Add(-time.Hour), Now.Add(6*time.Hour)).Period.All
		Expect(
			t,
			fmt.Sprint("core-hours had and lost, with looks at ", looks),
			fmt.Sprint(all.CoreHours, all.LostCoreHours),
			"1 0.5",
		)
	}
}

func TestOldAccountsGoByTheDayAndKeepTheirSums(t *testing.T) {
	t.Parallel()
	var r usage.Record
	watch(t, &r, starved(), 0, 3*time.Hour)
	r.Observe(look(t, new(Pool).Node("a", 8), 20*24*time.Hour, false))
	folder := t.TempDir()
	Expect(t, "saving", r.Save(folder), nil)
	stored, err := usage.Load(folder, time.Time{})
	Expect(t, "loading", err, nil)
	c := stored.Compare(nil, Now.Add(-24*time.Hour), Now.Add(24*time.Hour))
	Expect(t, "art", fmt.Sprint(c.Period.Groups[0].CoreHours, c.ByTheDay, len(stored.Hours[0].Accounts)), "24 true 0")
}

func TestAMoveStillCountsOnceTheJournalHasForgottenIt(t *testing.T) {
	t.Parallel()
	moves := []action.Record{Past(1, "a", "b", action.Landed, 3*time.Hour), Past(2, "a", "b", action.Landed, time.Minute)}
	var r usage.Record
	for minute, journal := range [][]action.Record{moves, moves, moves[1:]} {
		l := look(t, new(Pool).Node("a", 8), time.Duration(minute)*time.Minute, true)
		l.Moves = journal
		r.Observe(l)
		after := r.Compare(journal, Now.Add(-24*time.Hour), Now.Add(time.Hour)).After
		Expect(t, "moves, and the core-hours that they lost", fmt.Sprint(after.Moves, after.LostCoreHours), "2 2")
	}
}
