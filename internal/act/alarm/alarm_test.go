package alarm_test

import (
	"testing"
	"time"

	"condor-balancer/internal/act/alarm"
	"condor-balancer/internal/plan/action"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/site"
)

func look(w *alarm.Watch, ads *pool.Ads, later time.Duration, records ...action.Record) string {
	ads.Time = Now.Add(later)
	return Spell(w.Look(pool.NewState(ads), ads.Site.Policy(site.StandIn{}), action.NewHistory(records)), Code)
}

func TestANegotiatorMayRestartTwiceInAnHour(t *testing.T) {
	t.Parallel()
	for every, want := range map[time.Duration]string{time.Minute: "negotiator-restarts", 40 * time.Minute: ""} {
		var w alarm.Watch
		for start := range 4 {
			at := time.Duration(start) * every
			ads := &pool.Ads{Site: site.Recording{NegotiatorStarted: Now.Add(at)}}
			if got := look(&w, ads, at) + look(&w, ads, at); start == 3 {
				Expect(t, "after three restarts", got, want)
			} else {
				Expect(t, "before", got, "")
			}
		}
	}
}

func TestAnEvictionAtAGuardMustBeForSomething(t *testing.T) {
	t.Parallel()
	const rank, fence = `Rank = TARGET.Owner == "alice"`, `BalancerGuard = TARGET.Owner != "alice"`
	for name, c := range map[string]struct {
		node           []string
		replaced, ours bool
		job            string
		want           string
	}{
		"for nothing":     {node: []string{rank, fence}, want: "preempted-at-guard(schedd#1.0#1)"},
		"at a checkpoint": {node: []string{rank, fence}, job: "VacateReasonCode = 1025\n"},
		"after a checkpoint": {
			node: []string{rank, fence}, job: "ExitCode = 85\nSuccessCheckpointExitCode = 85\n",
			want: "preempted-at-guard(schedd#1.0#1)",
		},
		"for another job":    {node: []string{rank, fence}, replaced: true},
		"by our own move":    {node: []string{rank, fence}, ours: true},
		"with no guard":      {node: []string{rank}},
		"with no preemption": {node: []string{fence}},
	} {
		var w alarm.Watch
		before := new(Pool).Node("a", 8, c.node...).Run(1, "bob", "a").Ads(t)
		after := new(Pool).Node("a", 8, c.node...).Wait(1, "bob", 1, c.job+"A = 1")
		if c.replaced {
			after.Run(1, "carol", "a").Last(1, Age(-time.Second))
		}
		var moves []action.Record
		if c.ours {
			moves = []action.Record{{Move: action.Move{Job: pool.NewState(before).Jobs[0].Run}}}
		}
		Expect(t, name+", at first", look(&w, before, 0)+look(&w, after.Ads(t), time.Minute, moves...), "")
		Expect(t, name, look(&w, after.Ads(t), 2*time.Minute, moves...), c.want)
	}
}
