package explain_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

func oneOf[T any](r *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(r, "choice") }

func randomPool(r *rapid.T) *Pool {
	p := new(Pool)
	whose := func() (owner, group string) {
		owner = oneOf(r, "alice", "bob", "carol")
		return owner, fmt.Sprintf("AccountingGroup = %q", oneOf(r, "", "lab.", "art.")+owner)
	}
	takes := func() string { return oneOf(r, "", twoHours, "MaxRuntime = 360000") }
	for i := range oneOf(r, 1, 2, 4) {
		name, cores := fmt.Sprint("n", i), oneOf(r, 2, 4, 8)
		p.Node(name, cores, oneOf(r, "", "", "", "Draining = true", `Start = TARGET.Owner != "bob"`))
		owner, group := whose()
		p.Run(rapid.IntRange(0, cores).Draw(r, "running"), owner, name, group, takes(), oneOf(r, "", isLimited))
	}
	for range oneOf(r, 1, 3, 6) {
		owner, group := whose()
		special := oneOf(r, "", "", "", isLimited, "JobPrio = 5", Gated, "JobUniverse = 11\nMinHosts = 2\nMaxHosts = 2",
			Ago("JobCoolDownExpiration", -time.Hour), Ago("DeferralTime", -96*time.Hour), Requires(`Machine == "n1"`))
		p.Wait(oneOf(r, 1, 2, 5), owner, oneOf(r, 1, 1, 2, 4, 8), group, takes(), special)
	}
	return p
}

func TestWhySaysNextCycleExactlyWhenTheModelStartsAJobAndItsTimeAgrees(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		s := Scenario{Ads: randomPool(r).Ads(t)}
		s.Config = oneOf(r, "", twoGroups, twoGroups+"GROUP_ACCEPT_SURPLUS = false\n") +
			oneOf(r, "", "license_LIMIT = 2\n") + oneOf(r, "", "", "MAX_JOBS_RUNNING = 5\n")
		bobs := classad.NewAd(pool.SetText("Name", "bob@site"), pool.SetInt("Ceiling", oneOf(r, -1, 3)))
		s.Ads.Accounting = []*classad.Ad{bobs}
		in := s.Input(t)
		asker := explain.NewAsker(index.New(in), s.Plan(t), in.History)
		settled := index.New(in).Negotiator(nil, nil).Now().Settle()
		for _, j := range in.State.Jobs {
			if j.Status != pool.Idle {
				continue
			}
			e, err := asker.Job(j.ID)
			if err != nil || len(e.Queued.Blockers) == 0 {
				r.Fatalf("%s has no blocker: %v", j.ID, err)
			}
			start, starts := settled.StartOf(j)
			if flaw := flawOf(e.Queued, start, starts); flaw != "" {
				r.Fatalf("%s: %s: %+v at %+v", j.ID, flaw, e.Queued.Blockers, e.Queued.Start)
			}
		}
	})
}

// flawOf holds an answer against the start that the model gives a job on the free cores.
func flawOf(q *explain.Queued, start negotiator.Start, starts bool) string {
	has := func(code explain.BlockerCode) bool {
		return slices.ContainsFunc(q.Blockers, func(b explain.Blocker) bool { return b.Code == code })
	}
	when := q.Start
	switch {
	case has(explain.NextCycle) != starts || starts && len(q.Blockers) > 1:
		return "the blockers are not the model's"
	case starts && (when == nil || when.Expected.Sub(Now) != time.Duration(start.Cycle)*negotiator.CycleTime):
		return "the time is not that of its cycle"
	case when == nil:
		return ""
	case when.Earliest.After(when.Expected) || when.Latest.Before(when.Expected):
		return "the time is outside its range"
	case has(explain.NoMatch) || has(explain.NodeState):
		return "there is a time, but no node"
	case !starts && when.Expected.Sub(Now) <= negotiator.CycleTime:
		return "it is blocked, but starts in the next cycle"
	case (has(explain.CoolDown) || has(explain.Deferred)) && when.Earliest.Unix() < q.Blockers[0].Why.UnixTime:
		return "it starts before its delay is over"
	}
	return ""
}
