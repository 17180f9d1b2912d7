package explain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/view/words"
)

func spellUses(uses []explain.Use) string {
	return Spell(uses, func(u explain.Use) string {
		if len(u.Limits) > 0 {
			return fmt.Sprintf("%s:%g(%s)", u.Cause, u.Amount, Spell(u.Limits, words.Limit))
		}
		return fmt.Sprintf("%s:%g", u.Cause, u.Amount)
	})
}

func TestEachCoreHasItsCauseAndTheWorstComeFirst(t *testing.T) {
	t.Parallel()
	node := func(lines ...string) *Pool { return new(Pool).Node("a", 8, lines...).Run(2, "alice", "a") }
	const noSurplus = twoGroups + "GROUP_ACCEPT_SURPLUS = false\n"
	for name, c := range map[string]struct {
		pool         *Pool
		config, want string
	}{
		"nobody waits":     {pool: node(), want: "no-demand:6 running:2"},
		"a job fits":       {pool: node().Wait(1, "bob", 4), want: "next-cycle:4 no-demand:2 running:2"},
		"a held job":       {pool: node().Wait(1, "bob", 4, "JobStatus = 5"), want: "no-demand:6 running:2"},
		"a wide job":       {pool: node().Wait(1, "bob", 8), want: "fragmented:6 running:2"},
		"a second one":     {pool: node().Wait(2, "bob", 4), want: "fragmented:2 next-cycle:4 running:2"},
		"no memory":        {pool: node().Wait(1, "bob", 1, "RequestMemory = 8000"), want: "stranded:6 running:2"},
		"another node's":   {pool: node().Wait(1, "bob", 1, Requires("HasMatlab")), want: "no-match:6 running:2"},
		"a sick node":      {pool: node("Start = false").Wait(1, "bob", 1), want: "node-refuses:6 running:2"},
		"a drain":          {pool: node("Draining = true").Wait(1, "bob", 1), want: "draining:6 running:2"},
		"a node not heard": {pool: node(Ago("LastHeardFrom", time.Hour)), want: "silent:6 running:2"},
		"a hidden node":    {node(), "NEGOTIATOR_SLOT_CONSTRAINT = false", "hidden:6 running:2"},
		"an idle claim": {
			pool: node().Last(1, OnItsSlot(`Activity = "Idle"`, "GlobalJobId = undefined")).Last(1, Hide),
			want: "claimed-idle:1 no-demand:6 running:1",
		},
		"a licence": {
			node().Wait(4, "bob", 1, isLimited), "license_LIMIT = 1",
			"limited:3(the concurrency limit license) next-cycle:1 no-demand:2 running:2",
		},
		"a quota": {
			node().Run(2, "bob", "a", inLab).Last(2, OnItsSlot(`AccountingGroup = "lab.bob@site"`)).Wait(9, "bob", 1, inLab),
			noSurplus, "limited:4(the quota of lab) running:4",
		},
		"admission": {pool: node().Wait(2, "bob", 1, Gated), want: "limited:2(admission) no-demand:4 running:2"},
	} {
		account := explain.AccountOf(index.New(Scenario{Pool: c.pool, Config: c.config}.Input(t)))
		Expect(t, name, spellUses(account.Cores), c.want)
	}
}

func TestFreeCoresAreNotCalledUnwantedWhileTheQueueIsUnknown(t *testing.T) {
	t.Parallel()
	ads := new(Pool).Node("a", 8).Ads(t)
	ads.HasJobs = false
	Expect(t, "cores", spellUses(explain.AccountOf(index.New(Scenario{Ads: ads}.Input(t))).Cores), "unknown:8")
}

func TestAGPUWithoutACoreIsStranded(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 2, "GPUs = 2", "TotalSlotGPUs = 2").Run(2, "alice", "a").Last(2, OnItsSlot("GPUs = 0"))
	gpus := func() string { return spellUses(explain.AccountOf(index.New(Scenario{Pool: p}.Input(t))).GPUs) }
	p.Wait(1, "bob", 1)
	Expect(t, "while no job asks for one", gpus(), "no-demand:2")
	p.Wait(1, "bob", 1, "RequestGPUs = 1")
	Expect(t, "once one does", gpus(), "stranded:2")
}

func TestTheCausesAddUpToThePool(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		p := randomPool(r)
		for i := range oneOf(r, 0, 0, 2) {
			p.Static(fmt.Sprint("static", i), oneOf(r, 1, 4))
		}
		if oneOf(r, false, true) {
			p.Node("odd", 4, oneOf(r, "Start = false", "Memory = 0", Ago("LastHeardFrom", time.Hour)))
		}
		config := oneOf(r, "", twoGroups, twoGroups+"GROUP_ACCEPT_SURPLUS = false\n") +
			oneOf(r, "", "license_LIMIT = 2\n") + oneOf(r, "", "", "MAX_JOBS_RUNNING = 5\n")
		ix := index.New(Scenario{Pool: p, Config: config}.Input(t))

		var cores, running float64
		for _, node := range p.Nodes {
			cores += float64(node.Cores)
		}
		for _, j := range p.Jobs {
			if j.Host != "" {
				running += float64(j.Cores)
			}
		}
		uses := explain.AccountOf(ix).Cores
		amounts := map[explain.Cause]float64{}
		for _, u := range uses {
			cores -= u.Amount
			amounts[u.Cause] += u.Amount
			if u.Amount <= 0 || len(u.Nodes) == 0 || (u.Cause == explain.CauseLimited) != (len(u.Limits) > 0) {
				r.Fatalf("nothing is behind %+v", u)
			}
		}
		if cores != 0 || len(amounts) != len(uses) || amounts[explain.CauseRunning] != running {
			r.Fatalf("%g cores are left over, and %g run: %s", cores, running, spellUses(uses))
		}
		if starts := startsAny(
			ix,
			ix.Negotiator(nil, nil).Now().Settle(),
		); starts != strings.Contains(
			spellUses(uses),
			"next-cycle",
		) {
			r.Fatalf("that the model starts a job is %v: %s", starts, spellUses(uses))
		}
	})
}

func startsAny(ix *index.Index, settled *negotiator.Projection) bool {
	for _, j := range ix.State.Jobs {
		if _, starts := settled.StartOf(j); starts {
			return true
		}
	}
	return false
}
