package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/plan/quota"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

func expectToStay(t *testing.T, s Scenario, why string) {
	t.Helper()
	made := s.Plan(t)
	if why == "" {
		Expect(t, "moves", Moves(made), "4>b")
	} else if len(made.Moves) > 0 || !strings.Contains(Unfixed(made), "1 "+why) {
		t.Errorf("moves %q, and leaves %q; the job should stay for %s", Moves(made), Unfixed(made), why)
	}
}

func TestRulesAreTriedOnTheJobAfterItsRestart(t *testing.T) {
	t.Parallel()
	const removed, held = "removed-on-restart(SYSTEM_PERIODIC_REMOVE)", "held-on-restart(SYSTEM_PERIODIC_HOLD)"
	for name, c := range map[string]struct{ knobs, job, why string }{
		"while it is idle":    {"SYSTEM_PERIODIC_REMOVE = JobStatus == 1 && NumJobStarts > 0", "", removed},
		"once it runs again":  {"SYSTEM_PERIODIC_HOLD = JobRunCount > 4", "JobRunCount = 4", held},
		"with a run to spare": {"SYSTEM_PERIODIC_HOLD = JobRunCount > 4", "JobRunCount = 3", ""},
		"for the eviction":    {"SYSTEM_PERIODIC_HOLD = NumVacates > 0", "", held},
		"for all its runs":    {"SYSTEM_PERIODIC_REMOVE = RemoteWallClockTime > 1000", "RemoteWallClockTime = 999", removed},
		"for waiting":         {"SYSTEM_PERIODIC_HOLD = JobStatus == 1 && time() - EnteredCurrentStatus > 60", "", held},
		"before it can end": {
			fmt.Sprint("SYSTEM_PERIODIC_REMOVE = time() > ", Now.Unix()+5*3600), "EstimatedRunTime = 36000", removed,
		},
		"a named rule": {
			"SYSTEM_PERIODIC_HOLD_NAMES = x\nSYSTEM_PERIODIC_HOLD_x = NumShadowStarts > 1", "",
			"held-on-restart(SYSTEM_PERIODIC_HOLD_x)",
		},
		"one that is not listed": {"SYSTEM_PERIODIC_HOLD_x = NumShadowStarts > 1", "", ""},
		"only the schedd's":      {"SCHEDD.SYSTEM_PERIODIC_HOLD = NumShadowStarts > 1", "", held},
		"its own":                {"", "PeriodicRemove = NumJobStarts > 1", "removed-on-restart(periodic_remove)"},
		"common files":           {"", `CommonInputFiles = "x"`, "shares-files"},
		"on its exit":            {"", "OnExitHold = NumShadowStarts > 1", "held-on-restart(on_exit_hold)"},
		"its last retry":         {"", "OnExitRemove = ExitCode == 0 || NumShadowStarts > 1", "loses-retry(on_exit_remove)"},
		"retries by completions": {"", "OnExitRemove = ExitCode == 0 || NumJobCompletions > 1", ""},
		"its last release": {
			"SYSTEM_PERIODIC_RELEASE = NumShadowStarts < 2",
			"",
			"loses-retry(SYSTEM_PERIODIC_RELEASE)",
		},
		"a long cool-down":    {"SYSTEM_ON_VACATE_COOL_DOWN = 3600", "", "cools-down"},
		"a short one":         {"SYSTEM_ON_VACATE_COOL_DOWN = 5", "", ""},
		"one we cannot parse": {"SYSTEM_PERIODIC_HOLD = (", "", "policy-unknown(the schedds)"},
		"another's schedd":    {"BALANCER_SCHEDDS = other", "", "not-governed"},
	} {
		t.Run(name, func(t *testing.T) {
			config := Spread + "BALANCER_RUN_TIME = EstimatedRunTime\n" + c.knobs
			p := OneTooMany(nil, strings.FieldsFunc(c.job, func(r rune) bool { return r == '\n' })...)
			made := Of(t, p, config)
			if c.why == "" {
				Expect(t, "moves", Moves(made), "4>b")
			} else if len(made.Moves) > 0 || !strings.Contains(Unfixed(made), c.why) {
				t.Errorf("moves %q, and leaves %q", Moves(made), Unfixed(made))
			}
		})
	}
}

func knobs(t *testing.T, kind site.Kind, text string) *site.Knobs {
	t.Helper()
	k, err := site.ParseDump(kind, "dump", text+"\n")
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func TestTheRunningDaemonsPolicyBeatsTheConfigs(t *testing.T) {
	t.Parallel()
	const rule = "SYSTEM_PERIODIC_HOLD = NumShadowStarts > 1"
	s := Scenario{Ads: OneTooMany(nil).Ads(t), Config: Spread + rule}
	Expect(t, "assumed", Spell(s.Plan(t).Assumptions, Code), "policy-assumed(the negotiator and schedd)")

	s.Ads.Site.Negotiator = knobs(t, site.OfNegotiator, "A = 1")
	s.Ads.Site.SetSchedd("schedd", knobs(t, site.OfSchedd, "A = 1"))
	expectToStay(t, s, "")
	Expect(t, "assumed", len(s.Plan(t).Assumptions), 0)

	s.Config = Spread
	s.Ads.Site.SetSchedd("schedd", knobs(t, site.OfSchedd, rule))
	expectToStay(t, s, "held-on-restart")

	s.Ads.Site = site.Recording{Unread: []site.Unread{{Daemon: site.NegotiatorName, Cause: "down"}}}
	expectToStay(t, s, "policy-unknown(the negotiator)")
	Expect(t, "gaps", Spell(s.Plan(t).Gaps, Code), "policy-unread(the negotiator)")
}

func TestAMoveAsksWhatTheNegotiatorWould(t *testing.T) {
	t.Parallel()
	const (
		licence = `ConcurrencyLimits = "lic:2"`
		inGroup = `AccountingGroup = "lab.alice"`
		group   = "GROUP_NAMES = lab\nGROUP_QUOTA_DYNAMIC_lab = "
		rank    = `Rank = TARGET.Owner == "bob"`
	)
	for name, c := range map[string]struct {
		pool       *Pool
		knobs, why string
	}{
		"slot constraint":     {OneTooMany(nil), `NEGOTIATOR_SLOT_CONSTRAINT = Machine != "b"`, "not-offered"},
		"job constraint":      {OneTooMany(nil), `NEGOTIATOR_JOB_CONSTRAINT = NumJobStarts == 0`, "not-negotiated"},
		"a limit was lowered": {OneTooMany(nil, licence), "LIC_LIMIT = 1", "over-limit(lic)"},
		"a limit is just met": {OneTooMany(nil, licence), "LIC_LIMIT = 2", ""},
		"the default limit":   {OneTooMany(nil, licence), "CONCURRENCY_LIMIT_DEFAULT = 1", "over-limit(lic)"},
		"over its quota":      {OneTooMany(nil, inGroup), group + "0.05", "over-quota(lab)"},
		"within it":           {OneTooMany(nil, inGroup), group + "0.0625", ""},
		"with surplus":        {OneTooMany(nil, inGroup), group + "0.05\nGROUP_ACCEPT_SURPLUS = true", ""},
		"a rival in it":       {OneTooMany(nil, inGroup).Wait(1, "bob", 1, inGroup), group + "0.0625", "over-quota(lab)"},
		"by weight": {
			OneTooMany(nil, inGroup),
			"GROUP_NAMES = lab\nGROUP_QUOTA_lab = 1\nSLOT_WEIGHT = 2 * Cpus",
			"over-quota(lab)",
		},
		"outranked":     {OneTooMany([]string{rank}).Wait(1, "bob", 1), "", "outranked"},
		"but by nobody": {OneTooMany([]string{rank}).Wait(1, "carol", 1), "", ""},
		"or with preemption off": {
			OneTooMany([]string{rank}).Wait(1, "bob", 1), "NEGOTIATOR_CONSIDER_PREEMPTION = false", "",
		},
	} {
		t.Run(name, func(t *testing.T) { expectToStay(t, Scenario{Pool: c.pool, Config: Spread + c.knobs}, c.why) })
	}
}

// finishedJobs makes a history from runs such as "bob@b=1", where 1 is the exit code.
func finishedJobs(runs string) (history []*classad.Ad) {
	for i, run := range strings.Fields(runs) {
		owner, rest, _ := strings.Cut(run, "@")
		host, code, _ := strings.Cut(rest, "=")
		history = append(history, classad.NewAd(
			pool.SetInt("JobStatus", pool.Completed),
			pool.SetText("Owner", owner),
			pool.SetText("LastRemoteHost", "slot1_1@"+host),
			pool.SetInt("CompletionDate", Now.Unix()-1000+int64(i)),
			classad.Attribute{Name: "ExitCode", Expr: classad.MustParse(code)},
		))
	}
	return history
}

func TestNoJobIsMovedToANodeThatFailsItsJobs(t *testing.T) {
	t.Parallel()
	five := strings.Repeat("bob@b=1 ", 5)
	for runs, why := range map[string]string{
		five:                          "fails-jobs",
		"bob@a=0 " + five:             "fails-jobs",
		strings.Repeat("bob@b=1 ", 4): "",
		five + "carol@b=0":            "",
		"bob@a=1 " + five:             "", // it is the owner
	} {
		s := Scenario{Ads: OneTooMany(nil).Ads(t), Config: Spread}
		s.Ads.History = finishedJobs(runs)
		t.Run(runs, func(t *testing.T) { expectToStay(t, s, why) })
	}
}

func TestRequestsAreRoundedAsTheSiteDoes(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 8).Node("b", 2).Run(5, "alice", "a")
	Expect(t, "by default", len(Of(t, p, Spread).Moves), 2)
	Expect(
		t,
		"in pairs of cores",
		len(Of(t, p, Spread+"MODIFY_REQUEST_EXPR_REQUESTCPUS = quantize(RequestCpus, 2)").Moves),
		1,
	)
}

const clears = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_WIDE_WAIT = 0\n"

func TestNothingIsClearedForAJobThatCouldNotStart(t *testing.T) {
	t.Parallel()
	const licence, inLab = `ConcurrencyLimits = "lic"`, `AccountingGroup = "lab.carol"`
	with := func(wide ...string) *Pool {
		p := new(Pool).Node("a", 8).Node("b", 8).Run(1, "alice", "a").Last(1, Fresh)
		return p.Run(2, "bob", "b", OptOut, licence).Wait(1, "carol", 8, wide...)
	}
	Expect(t, "with a licence", Reserved(Of(t, with(licence), clears+"LIC_LIMIT = 3")), "a:8")
	Expect(t, "wider than its quota", Reserved(Of(t, with(inLab), clears+"GROUP_NAMES = lab\nGROUP_QUOTA_lab = 7")), "a:8")
	Expect(t, "cooling down", Reserved(Of(t, with(Ago("JobCoolDownExpiration", -time.Hour)), clears)), "")
	for name, s := range map[string]Scenario{
		"limit": {Pool: with(licence), Config: clears + "LIC_LIMIT = 2"},
		"quota": {
			Pool:   with(inLab).Run(1, "carol", "b", OptOut, inLab),
			Config: clears + "GROUP_NAMES = lab\nGROUP_QUOTA_lab = 1",
		},
		"schedd": {Pool: with(), Config: clears + "MAX_JOBS_RUNNING = 3"},
		"offers": {
			Pool:   with().Wait(2, "carol", 1, "JobPrio = 1", Requires("false")),
			Config: clears + "MAX_CONCURRENT_UPLOADS_PER_USER = 2",
		},
		"constraint": {Pool: with(), Config: clears + `NEGOTIATOR_JOB_CONSTRAINT = Owner != "carol"`},
	} {
		made := s.Plan(t)
		Expect(t, name, Reserved(made)+Moves(made)+Spell(made.Notes, Code), "wide-job-blocked(carol)")
	}
}

func TestNoJobIsMovedWhileAnotherHoldsWhatTheWideJobNeeds(t *testing.T) {
	t.Parallel()
	with := func(holder ...string) *Pool {
		p := new(Pool).Node("a", 8, `MachineResources = "Cpus Memory Scratch"`, "Scratch = 0", "TotalSlotScratch = 1")
		p.Node("b", 2).Run(1, "bob", "a", append(holder, OptOut)...).Run(1, "alice", "a", "RequestScratch = 1").Last(1, Fresh)
		return p.Wait(1, "carol", 7, Requires("TARGET.Scratch >= 1"))
	}
	Expect(t, "its holder may move, but nowhere has it", Reserved(Of(t, with(), clears)), "a:7")
	blocked := with("RequestScratch = 1")
	blocked.Jobs[1].Lines = nil
	Expect(t, "its holder stays", Moves(Of(t, blocked, clears)), "")
	Expect(t, "its holder leaves", Moves(Of(t, with(), clears)), "2>b")
}

func TestAdmissionKnowsItsBorders(t *testing.T) {
	t.Parallel()
	const admits = "BALANCER_ADMISSION = true\nBALANCER_OVERCOMMIT_FACTOR = 1\n"
	full := func(lines ...string) *Pool { return new(Pool).Node("a", 4, lines...).Run(4, "alice", "a", Admitted) }
	foreign := new(Pool).Node("a", 4).Wait(6, "alice", 1, Gated)
	for i := range 9 {
		foreign.Wait(1, "eve", 1, fmt.Sprintf(`GlobalJobId = "other#%d.0#1"`, i))
	}
	prefers := `Rank = TARGET.Owner == "alice"`
	for name, c := range map[string]struct {
		pool  *Pool
		knobs string
		want  int
	}{
		"a full pool has one spare": {full().Wait(6, "alice", 1, Gated), "", 1},
		"a slot whose ad lags": {full("Cpus = 4", "Memory = 4096").Last(4, OnItsSlot("Cpus = 1", "Memory = 1024")).
			Wait(6, "alice", 1, Gated), "", 1},
		"a schedd without our config": {foreign, "", 4},
		"one that is not governed":    {new(Pool).Node("a", 4).Wait(6, "alice", 1, Gated), "BALANCER_SCHEDDS = other", 0},
		"too wide for here":           {full().Wait(1, "alice", 9, Gated), "", 0},
		"but it can flock":            {full().Wait(1, "alice", 9, Gated), "FLOCK_TO = partner", 1},
		"or wake a node":              {full().Node("b", 16, "Offline = true").Wait(1, "alice", 9, Gated), "", 1},
		"but not one that is gone":    {full().Node("b", 16, "Absent = true").Wait(1, "alice", 9, Gated), "", 0},
		"preemption by rank":          {full(prefers).Last(4, OnItsSlot(prefers)).Wait(6, "alice", 1, Gated), "", 4 + 1},
		"room that the backlog cannot use": {
			new(Pool).Node("a", 4).Node("b", 4).Run(2, "bob", "a").Run(2, "bob", "b").
				Wait(1, "carol", 4, Admitted).Wait(9, "alice", 1, Gated), "", 4,
		},
	} {
		Expect(t, name, len(Of(t, c.pool, admits+c.knobs).Admission.New), c.want)
	}
}

func TestAPlanSaysWhereThePoliciesClash(t *testing.T) {
	t.Parallel()
	const memoryRule = "BALANCER_NODE_AGENT = true\nSYSTEM_PERIODIC_HOLD = MemoryUsage > RequestMemory"
	const noPreemption = "BALANCER_PREEMPTIBLE_NODES = true\nNEGOTIATOR_CONSIDER_PREEMPTION = false"
	const limits = "CONCURRENCY_LIMIT_DEFAULT_balancer_rack_0 = 6\n"
	for config, want := range map[string]string{
		limits: "negotiator-can-abort",
		limits + "NEGOTIATOR_MATCHLIST_CACHING = false": "",
		clears + "DAEMON_LIST = MASTER, DEFRAG":         "defrag-runs",
		"DAEMON_LIST = MASTER, DEFRAG":                  "",
		Rule("PREVENT = auto"):                          "rank-beats-rule(spread)",
		noPreemption:                                    "preemption-off",
		"BALANCER_RANK = MY.Cpus":                       "leftovers-pack",

		memoryRule: "schedd-limits-memory(SYSTEM_PERIODIC_HOLD)",
	} {
		made := Of(t, OneTooMany([]string{`Rank = TARGET.Owner == "bob"`}), config)
		Expect(t, config, Spell(made.Clashes, Code), want)
	}
}

func TestARuleThatCountsNothingIsAGap(t *testing.T) {
	t.Parallel()
	for knob, want := range map[string]bool{"PARTITION = Onwer": true, "SCOPE = Rakc": true, "LIMIT = 9": false} {
		gaps := Of(t, OneTooMany(nil), Rule(knob)).Gaps
		Expect(t, knob, slices.ContainsFunc(gaps, func(r reason.Reason) bool {
			return r.Code == reason.RuleGovernsNone
		}), want)
	}
}

func TestAMinimumMayBeAShareOfThePool(t *testing.T) {
	t.Parallel()
	made := Of(t, new(Pool).Node("a", 8).Node("b", 8), `BALANCER_QUOTAS = lab, lab.one, lab.two
BALANCER_QUOTA_lab_USERS = *
BALANCER_QUOTA_lab.one_USERS = *
BALANCER_QUOTA_lab.one_MIN_CPUS = 25%
BALANCER_QUOTA_lab.one_MIN_MEMORY = 1000
BALANCER_QUOTA_lab.two_USERS = *
BALANCER_QUOTA_lab.two_MIN_CPUS = 3
`)
	minimums := Spell(made.Quotas, func(s quota.GroupState) string { return s.Minimum.String() + ";" })
	Expect(t, "minimums", minimums, "7 cores, 1000 MiB; 4 cores, 1000 MiB; 3 cores;")
}

func TestAFenceKnowsWhereRankCanBeatPrevention(t *testing.T) {
	t.Parallel()
	for rank, want := range map[string]bool{"Rank = 0": false, `Rank = TARGET.Owner == "alice"`: true} {
		p := new(Pool).Node("a", 8, rank).Node("b", 8).Run(4, "alice", "a")
		Expect(t, rank, Of(t, p, Rule("PREVENT = start")).Moves[0].Fences[0].Preemptable, want)
	}
}
