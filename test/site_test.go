package test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/report"
)

var (
	prefersAlice = map[string]string{"node1": `RANK = TARGET.Owner =?= "alice"`}
	twoNodes     = []string{"--nodes", "2"}
)

func TestSiteNegotiatorSurvivesRackLimitsBesideARank(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		policy := spread + "BALANCER_RULE_spread_SCOPE = Rack\nBALANCER_RULE_spread_LIMIT = 6\n"
		p := startSite(t, poolSpec{series: series, policy: policy, site: prefersAlice})
		p.submit("bob", 12)
		p.settle(12)
		p.submit("alice", 20)
		eventually(t, "alice runs all that she may", func() bool {
			return total(p.running("alice")) >= 12 || strings.Contains(p.log("manager", "MasterLog"), "restarting ")
		})
		p.checkNoDaemonRestarted()
		if t.Failed() {
			return
		}
		p.cycles(2)
		p.checkNoDaemonRestarted()
		if hosts := p.running("alice"); hosts["node1.test"]+hosts["node2.test"] != 6 || total(hosts) != 12 {
			t.Errorf("alice runs %v under a limit of 6 a rack", hosts)
		}
	})
}

// A job's own limit must hold, and abort nothing, while only the schedd has our config.
func TestSiteLimitsHoldWithAndWithoutOurManagerConfig(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		policy := spread + "BALANCER_RULE_spread_SCOPE = Rack\nBALANCER_RULE_spread_LIMIT = 1\n"
		p := startSite(t, poolSpec{series: series, policy: policy, site: prefersAlice, layout: twoNodes})
		p.submit("alice", 8, "concurrency_limits = lic")
		p.settle(1)
		p.cycles(1)
		p.settle(1)

		write(t, p.path("manager", "config.d", "99-balancer-manager.conf"), "NEGOTIATOR_CYCLE_DELAY = 5\n")
		p.reconfigure()
		p.settle(4)
		p.cycles(2)
		p.settle(4)
		p.checkNoDaemonRestarted()
	})
}

func TestSiteRulesAgainstRestartsKeepJobsInPlace(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startSite(t, poolSpec{
			series: series,
			policy: repairOnly,
			layout: []string{"--node", "12:16384", "--nodes", "1"},
		})
		for _, owner := range []string{"grid", "carol", "alice"} {
			p.submit(
				owner,
				4,
				optIn,
				`rank = Machine == "node1.test"`,
				startsOn(1),
			)
		}
		p.settle(12)
		before := p.jobs()
		run := ask[report.Run](p, "run", "--once")
		p.checkMoves(run, before, 1)
		var why []reason.Code
		for _, u := range run.Unfixed {
			why = append(why, u.Jobs[0].Code)
		}
		slices.Sort(why)
		if want := []reason.Code{reason.HeldOnRestart, reason.RemovedOnRestart}; !slices.Equal(why, want) {
			t.Fatalf("the violations remain for %v, and not %v", why, want)
		}

		// A rule that comes after the move cannot be foreseen, but must not go unnoticed.
		write(t, p.path("manager", "config.d", "60-later.conf"), "SYSTEM_PERIODIC_REMOVE = NumShadowStarts > 1\n")
		p.reconfigure()
		// A running job's shadow keeps the rules that it started with.
		p.admin("condor_vacate_job", liveJob{ID: run.Actions[0].Job}.number())
		eventually(t, "the moved job is removed", func() bool { return len(p.jobs()) == 11 })
		output, _ := p.balancer("run", "--once").CombinedOutput()
		if !strings.Contains(string(output), "[ERROR]") || p.outcomes()[action.Removed] != 1 {
			t.Errorf("the outcomes are %v after:\n%s", p.outcomes(), output)
		}
		if output, err := p.balancer("doctor").Output(); err == nil || !strings.Contains(string(output), "after its move") {
			t.Errorf("doctor ended with %v:\n%s", err, output)
		}
	})
}

func TestSiteRankKillsNoBystanderAtAFence(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startSite(t, poolSpec{series: series, policy: repairOnly, site: prefersAlice, layout: twoNodes})
		p.submit("alice", 4, optIn)
		p.settle(4)
		p.submit("bob", 3, onHost(1))
		p.submit("dave", 2, onHost(1))
		p.settle(8)
		before := p.jobs()
		p.checkMoves(ask[report.Run](p, "run", "--once"), before, 1)
		p.settle(9)

		before = p.jobs()
		p.submit("alice", 4, onHost(1))
		p.cycles(6)
		after := p.jobs()
		for id, j := range before {
			if after[id] != j {
				t.Errorf("a bystander went from %+v to %+v", j, after[id])
			}
		}
		if strings.Contains(p.log("node1", "StartLog"), "preempting claim refused") {
			t.Fatal("a job was evicted for one that the fence then refused")
		}

		// A pause gives the node back to its own policy, and the plan tells what comes of that.
		p.succeed(p.balancer("pause"))
		p.succeed(p.balancer("run", "--once"))
		eventually(t, "alice has preempted", func() bool { return p.running("alice")["node1.test"] == 7 })
		p.configure(spread + "BALANCER_RULE_spread_PREVENT = start")
		plan := ask[report.Plan](p, "plan")
		if len(plan.Violations) != 1 || plan.Violations[0].Count != 7 ||
			!slices.Contains(plan.WarningCodes, reason.RankBeatsRule) {
			t.Errorf("with 7 jobs under a limit of 3, the plan has %+v and %q", plan.Violations, plan.Warnings)
		}
	})
}

func TestSiteNodeThatFailsItsJobsGetsNone(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startSite(t, poolSpec{
			series: series,
			policy: repairOnly,
			site:   map[string]string{"node2": "USER_JOB_WRAPPER = /bin/false\n"},
			layout: []string{"--nodes", "1", "--node", "4:8192:rack1:9000", "--node", "8:16384:rack2"},
		})
		p.submit("bob", 8, onHost(2))
		eventually(t, "all have failed", func() bool { return len(p.jobs()) == 0 })
		p.submit("alice", 4, optIn, startsOn(1))
		p.settle(4)
		before := p.jobs()
		run := ask[report.Run](p, "run", "--once")
		p.checkMoves(run, before, 1)
		if run.Moves[0].To != "node3.test" {
			t.Errorf("the job was moved to %s", run.Moves[0].To)
		}
	})
}

func TestSiteLimitStopsClearingForAWideJob(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		const policy = "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_WIDE_WAIT = 0\n"
		p := startSite(t, poolSpec{series: series, policy: policy, layout: twoNodes})
		p.submit("alice", 3, optIn, startsOn(1))
		licensed := p.submit("bob", 3, onHost(2), "concurrency_limits = lic")
		p.submit("bob", 1, onHost(2), "concurrency_limits = lic")
		p.settle(7)
		p.submit("dave", 1, "request_cpus = 8", "concurrency_limits = lic")
		before := p.jobs()
		run := ask[report.Run](p, "run", "--once")
		if len(run.Actions)+len(run.Reservations) > 0 || !maps.Equal(p.jobs(), before) {
			t.Fatalf("for a job without a licence: %+v and %+v", run.Actions, run.Reservations)
		}
		if !slices.Equal(run.NoteCodes, []reason.Code{reason.WideJobBlocked}) {
			t.Errorf("the notes are %q", run.Notes)
		}

		p.admin("condor_rm", licensed)
		p.settle(4)
		p.succeed(p.balancer("run", "--once"))
		eventually(t, "the wide job runs, now that it can", func() bool { return total(p.running("dave")) == 1 })
	})
}

func TestSiteQuotasAndRanksAreOnlyAddedTo(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		const policy = `BALANCER_MODE = act
BALANCER_QUOTAS = group_physics
BALANCER_QUOTA_group_physics_MIN_CPUS = 4
BALANCER_QUOTA_group_physics_USERS = *
`
		p := startSite(t, poolSpec{series: series, policy: policy, layout: []string{"--nodes", "3"}})
		p.submit("alice", 1, "accounting_group = group_physics")
		p.settle(1)
		p.cycles(2)
		var quota float64
		eventually(t, "the negotiator tells the quota", func() bool {
			const physics = `Name == "group_physics"`
			said := p.admin("condor_userprio", "-negotiator", "-modular", "-constraint", physics, "-af", "EffectiveQuota")
			quota, _ = strconv.ParseFloat(strings.TrimSpace(said), 64)
			return quota > 0
		})
		if quota < 14.39 {
			t.Errorf("a minimum of 4 turned a quota of 14.4 into %g", quota)
		}
		for _, choice := range []string{"pack", "none"} {
			p.configure(policy + "BALANCER_RANK = " + choice)
			if text := p.succeed(p.balancer("config", "condor", "--role", "manager")); strings.Contains(text, "_JOB_RANK =") {
				t.Errorf("with %s, a rank of the site's is replaced:\n%s", choice, text)
			}
		}
	})
}

func TestSiteDiffIsAgainstTheRunningDaemon(t *testing.T) {
	t.Parallel()
	site := map[string]string{"execute": "START = Rack =!= undefined\n"}
	p := startPool(t, poolSpec{series: "25", policy: spread, site: site, layout: []string{"--nodes", "1"}, unaided: true})
	// A startd sends its own ad a moment after its slots'.
	eventually(t, "the collector knows the startd", func() bool {
		return p.admin("condor_status", "-startd", "-af", "Name") != ""
	})
	changes := ask[admin.ConfigDiff](p, "config", "condor", "--role", "execute", "--diff").Changes
	for _, change := range changes {
		if change.Name == "START" && change.Before == "Rack =!= undefined" && strings.Contains(change.After, change.Before) {
			return
		}
	}
	t.Errorf("the changes are %+v", changes)
}

func TestSiteDoctorFindsWhatDefeatsOurConfig(t *testing.T) {
	t.Parallel()
	const policy = spread + "BALANCER_NODE_AGENT = true\nBALANCER_SOFT_MEMORY = true\nBALANCER_SCHEDDS = nowhere\n"
	p := startSite(t, poolSpec{series: "25", policy: policy, layout: []string{"--nodes", "1"}})
	began := time.Now()
	write(t, p.path("node1", "config.d", "99-zzz.conf"), "CLAIM_WORKLIFE = 60\nALLOW_WRITE = *\n")
	p.reconfigure()
	time.Sleep(time.Until(began.Add(35 * time.Second)))
	p.admin("condor_restart", "-daemon", "negotiator")
	eventually(t, "doctor has found all four", func() bool {
		output, _ := p.balancer("doctor").Output() // it fails, as it should
		return strings.Contains(string(output), "a later file replaces our CLAIM_WORKLIFE") &&
			strings.Contains(string(output), "ALLOW_WRITE lets any user") &&
			strings.Contains(string(output), "restarted at") &&
			strings.Contains(string(output), "knows no schedd nowhere")
	})
}

func TestSiteDataSlotsCountAsNoJob(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", policy: spread, layout: twoNodes})
	write(t, p.path("work", "common"), "shared by all")
	p.submit("alice", 1, optIn, startsOn(1), "should_transfer_files = YES", `MY.CommonInputFiles = "common"`)
	const ofJobs = "DynamicSlot && IsDataSlot =!= true"
	eventually(t, "it has a data slot and one of its own", func() bool {
		return p.countSlots("IsDataSlot")+p.countSlots(ofJobs) == 2
	})
	p.submit("alice", 3, optIn, startsOn(1))
	eventually(t, "two more jobs run", func() bool {
		return p.countSlots(ofJobs) == 3 && p.countSlots(ofJobs+` && Activity == "Busy"`) >= 2
	})
	for _, finding := range ask[admin.Doctor](p, "doctor").Findings {
		if finding.Check == "rule spread" && finding.Level != "ok" {
			t.Errorf("%+v", finding)
		}
	}
	p.configure(repairOnly + "BALANCER_RULE_spread_LIMIT = 1")
	if run := ask[report.Run](p, "run", "--once"); len(run.Actions) != 1 || run.Actions[0].Outcome != action.Landed {
		t.Errorf("%+v", run.Actions)
	}
	p.checkNoDaemonRestarted()
}
