package steer_test

import (
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

func TestAGuardEndsClaimsAndRefusesNoStartThatWasCounted(t *testing.T) {
	t.Parallel()
	now := time.Unix(1000, 0)
	until := now.Add(time.Hour)
	anyone := classad.All()
	reservation := func(slot int, short bool) []steer.Reservation {
		return []steer.Reservation{{SlotID: slot, Member: classad.Any(), Short: short, Until: until}}
	}
	for name, c := range map[string]struct {
		guard               steer.Guard
		stopsReuse, refuses bool
	}{
		"a drain": {guard: steer.Guard{Closures: []steer.Closure{{Until: until}}}, stopsReuse: true},
		"a fence": {
			guard: steer.Guard{Fences: []steer.Fence{{Member: anyone, Until: until}}}, stopsReuse: true,
		},
		"a reservation":         {guard: steer.Guard{Reservations: reservation(1, true)}, stopsReuse: true},
		"one that has its room": {guard: steer.Guard{Reservations: reservation(1, false)}},
		"one of another slot":   {guard: steer.Guard{Reservations: reservation(2, true)}},
		"an arrival": {
			guard: steer.Guard{Arrivals: []steer.Arrival{{SlotID: 1, Token: "t", Until: until}}},
		},
		"a vacate of this slot": {
			steer.Guard{Vacating: steer.Vacating{Slot: "slot1_1@a", Until: until}}, true, true,
		},
		"a vacate of another one": {guard: steer.Guard{Vacating: steer.Vacating{Slot: "slot1_2@a", Until: until}}},
	} {
		slot := classad.NewAd(c.guard.Orders(pool.Startd{}, "us").Attributes()...).With(
			pool.SetText("Name", "slot1_1@a"), pool.SetInt("SlotID", 1), pool.Set("DynamicSlot", classad.BoolValue(true)),
			pool.SetText("State", "Claimed"), pool.SetText("Activity", "Idle"))
		is := func(attribute string, at time.Time) bool {
			started := classad.NewAd(pool.SetInt("JobStatus", pool.Running))
			return classad.Context{My: slot, Target: started, Now: at}.Attr(classad.NameOf(attribute)).IsTrue()
		}
		if is(steer.StopsReuseAttr, now) != c.stopsReuse || is(steer.GuardAttr, now) == c.refuses {
			t.Errorf("%s: %s", name, slot)
		}
		if is(steer.StopsReuseAttr, until) || !is(steer.GuardAttr, until) {
			t.Errorf("%s does not expire", name)
		}
	}
}

func TestAGuardRefusesNoClaimThatWasAccepted(t *testing.T) {
	t.Parallel()
	now := time.Unix(1000, 0)
	until := now.Add(time.Hour)
	waiting := classad.NewAd(pool.SetInt("JobStatus", pool.Idle))
	request := waiting.With(pool.Set(steer.ClaimRequestAttr, classad.BoolValue(true)))
	for name, guard := range map[string]steer.Guard{
		"a drain":  {Closures: []steer.Closure{{Until: until}}},
		"a vacate": {Vacating: steer.Vacating{Slot: "slot1@a", Until: until}},
	} {
		for _, c := range []struct {
			state, activity string
			job             *classad.Ad
			passes          bool
		}{
			{"Claimed", "Idle", request, true},
			{"Claimed", "Idle", waiting, false},
			{"Claimed", "Busy", request, false},
			{"Unclaimed", "Idle", request, false},
		} {
			slot := classad.NewAd(
				pool.SetText("Name", "slot1@a"), pool.SetText("State", c.state), pool.SetText("Activity", c.activity))
			if (classad.Context{My: slot, Target: c.job, Now: now}).Eval(guard.Expr()).IsTrue() != c.passes {
				t.Errorf("%s on %s/%s: passes is not %v for %s", name, c.state, c.activity, c.passes, c.job)
			}
		}
	}
}

func TestALiftedGuardEndsOnlyAClaimThatWasLeftIdle(t *testing.T) {
	t.Parallel()
	lifted := time.Unix(1000, 0)
	orders := new(steer.Guard).Orders(pool.Startd{}, "us").Replacing(lifted)
	for name, c := range map[string]struct {
		activity     string
		entered, now int64 // seconds after the guard was lifted
		ends         bool
	}{
		"a job that runs on":                  {"Busy", -100, 2, false},
		"a claim that has been told to go on": {"Idle", 2, 2, false},
		"one that nobody comes for":           {"Idle", -1, 9, true},
		"a later one":                         {"Idle", 30, 60, false},
	} {
		slot := classad.NewAd(orders.Attributes()...).With(
			pool.SetText("Activity", c.activity), pool.SetInt("EnteredCurrentActivity", lifted.Unix()+c.entered))
		context := classad.Context{My: slot, Now: lifted.Add(time.Duration(c.now) * time.Second)}
		if ends := context.Attr(classad.NameOf(steer.StopsReuseAttr)).IsTrue(); ends != c.ends {
			t.Errorf("%s: it ends: %v", name, ends)
		}
	}
}
