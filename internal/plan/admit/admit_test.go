package admit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan/admit"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
)

const admission = "BALANCER_ADMISSION = true\n"

func tenCores() *Pool { return new(Pool).Node("a", 10) }

// admitted counts the newly admitted jobs by owner, and lists the reasons of those that wait.
func admitted(t *testing.T, p *Pool, config string) (owners, reasons string) {
	t.Helper()
	result := Of(t, p, admission+config).Admission
	counts := map[string]int{}
	for _, j := range p.Jobs {
		if slices.Contains(result.New, j.ID) {
			counts[j.Owner]++
		}
	}
	codes := strings.Fields(Spell(result.Waiting, func(w admit.Wait) string { return Code(w.Reason) }))
	slices.Sort(codes)
	return strings.TrimPrefix(fmt.Sprint(counts), "map"), strings.Join(slices.Compact(codes), " ")
}

func TestHowMuchIsAdmitted(t *testing.T) {
	t.Parallel()
	const full = "backlog-full(cores)"
	twenty := func(lines ...string) *Pool { return tenCores().Wait(20, "alice", 1, append(lines, Gated)...) }
	// Bob has enough in matchmaking for his share, and with this factor the backlog has room for four cores more.
	busy := func() *Pool { return tenCores().Run(8, "bob", "a").Wait(4, "bob", 1, Admitted) }
	const roomy = "BALANCER_OVERCOMMIT_FACTOR = 1.6\n"
	stalled := func(lines ...string) *Pool {
		return tenCores().Wait(12, "alice", 1, lines...).Wait(20, "alice", 1, Gated)
	}
	longAgo := "BalancerWaitUntil = 0\n" + Ago("BalancerAdmittedAt", 31*time.Minute)
	for name, c := range map[string]struct {
		pool                      *Pool
		config, admitted, reasons string
	}{
		"the default factor":  {twenty(), "", "[alice:12]", full},
		"a factor of 1.1":     {twenty(), "BALANCER_OVERCOMMIT_FACTOR = 1.1", "[alice:11]", full},
		"a factor below 1":    {twenty(), "BALANCER_OVERCOMMIT_FACTOR = 0.5", "[alice:12]", full},
		"a factor of NaN":     {twenty(), "BALANCER_OVERCOMMIT_FACTOR = NaN", "[alice:12]", full},
		"a factor for cores":  {twenty(), "BALANCER_OVERCOMMIT_FACTOR_CPUS = 1", "[alice:10]", full},
		"a factor for memory": {twenty(), "BALANCER_OVERCOMMIT_FACTOR_MEMORY = 1", "[alice:10]", "backlog-full(memory)"},
		"a factor for disk": {
			twenty("RequestDisk = 256000"), "BALANCER_OVERCOMMIT_FACTOR_DISK = 2", "[alice:8]", "backlog-full(disk)",
		},
		"a factor for GPUs": {
			new(Pool).Node("a", 10, "GPUs = 2").Wait(9, "alice", 1, Gated, "RequestGPUs = 1"),
			"BALANCER_OVERCOMMIT_FACTOR_GPUS = 2", "[alice:4]", "backlog-full(GPUs)",
		},
		"a cap for each cycle": {twenty(), "BALANCER_MAX_ADMISSIONS_PER_CYCLE = 5", "[alice:5]", "admissions-per-cycle"},
		"a larger unit passes it alone": {
			tenCores().Wait(6, "alice", 1, Gated, `Step = "x"`).Wait(1, "alice", 1, Gated).Last(7, Fresh),
			"BALANCER_MAX_ADMISSIONS_PER_CYCLE = 5\nBALANCER_ADMISSION_UNIT = Step", "[alice:6]", "admissions-per-cycle",
		},
		"used and admitted count": {
			tenCores().Run(5, "alice", "a").Wait(3, "alice", 1, Admitted).Wait(9, "alice", 1, Gated), "", "[alice:4]", full,
		},
		"so do jobs that are just starting": {
			tenCores().Wait(5, "bob", 1, "JobStatus = 2").Wait(9, "alice", 1, Gated), "", "[alice:7]", full,
		},
		"a draining node and its jobs do not": {
			twenty().Node("b", 4, "Draining = true").Run(4, "bob", "b"), "", "[alice:12]", full,
		},
		"only what it asks for": {
			tenCores().Wait(4, "bob", 1, Admitted, "RequestMemory = 4096").Wait(1, "alice", 1, Gated, "RequestMemory = 0"),
			"", "[alice:1]", "",
		},
		"a parallel job goes whole": {
			tenCores().Wait(2, "bob", 1, Gated, "JobUniverse = 11", "MinHosts = 11"), "", "[bob:1]", full,
		},
		"one that never could": {
			busy().Wait(1, "alice", 1, Gated, "JobUniverse = 11", "MinHosts = 13"), "", "[]", "unit-too-large(cores)",
		},
		"a unit goes whole": {
			busy().Wait(5, "bob", 1, Gated, `Step = "x"`).Wait(3, "bob", 1, Gated, `Step = "y"`).Last(8, Fresh),
			roomy + "BALANCER_ADMISSION_UNIT = Step", "[bob:3]", full,
		},
		"a wide job is overtaken at first": {
			busy().Wait(1, "bob", 8, Gated).Wait(9, "bob", 1, Gated), roomy + "BALANCER_ADMISSION_AGEING = 2h", "[bob:4]", full,
		},
		"but not for ever": {
			busy().Wait(9, "bob", 1, Gated).Wait(1, "bob", 8, Gated), roomy, "[]", full + " kept-for-older-work",
		},
		"the impossible takes no room": {
			tenCores().Wait(9, "bob", 1, Admitted, "Requirements = false").Wait(1, "bob", 11, Gated).Wait(12, "alice", 1, Gated),
			"", "[alice:12]", "no-node-could-run",
		},
		"nor does what a rule keeps out": {
			twenty().Wait(2, "bob", 1, Gated), Rule("PREVENT = auto"), "[alice:3 bob:2]", "group-at-limit(spread)",
		},
		"running and admitted jobs use a rule's room": {
			twenty().Run(1, "alice", "a").Wait(1, "alice", 1, Admitted),
			Rule("PREVENT = auto"),
			"[alice:1]",
			"group-at-limit(spread)",
		},
		"a rule that leaves a node out bounds nothing": {
			twenty().Node("b", 1), Rule("PREVENT = auto", "EXCEPT = b"), "[alice:13]", full,
		},
		"recent work fills the backlog":          {stalled(Admitted), "", "[]", full},
		"work that does not start blocks nobody": {stalled(longAgo), "", "[alice:10]", full},
		"a minimum has room of its own": {
			tenCores().Run(10, "bob", "a").Wait(2, "bob", 1, Admitted).
				Wait(9, "alice", 1, Gated, `AccountingGroup = "lab.alice"`),
			"BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_MIN_CPUS = 4\nBALANCER_QUOTA_lab_USERS = *", "[alice:4]", full,
		},
		"and does not wait for another's old work": {
			busy().Wait(1, "bob", 8, Gated).Wait(9, "alice", 1, Gated, `AccountingGroup = "lab.alice"`).Last(9, Fresh),
			roomy + "GROUP_NAMES = lab\n" +
				"BALANCER_QUOTAS = lab\nBALANCER_QUOTA_lab_MIN_CPUS = 2\nBALANCER_QUOTA_lab_USERS = *",
			"[alice:2]", full + " kept-for-older-work",
		},
	} {
		owners, reasons := admitted(t, c.pool, c.config)
		Expect(t, name, owners, c.admitted)
		Expect(t, name+": reasons", reasons, c.reasons)
	}
}

func TestOneOwnersJobsGoByPriorityThenAge(t *testing.T) {
	t.Parallel()
	p := tenCores().Wait(2, "alice", 1, Gated).Last(2, Fresh).
		Wait(1, "alice", 1, Gated).Last(1, Age(2*time.Minute)).
		Wait(1, "alice", 1, Gated, "JobPrio = 5").Last(1, Fresh)
	order := fmt.Sprint(Of(t, p, admission).Admission.New)
	Expect(t, "order", order, "[schedd#4.0#1 schedd#3.0#1 schedd#1.0#1 schedd#2.0#1]")
}

func TestTheOlderOfTwoWideJobsHasFirstCall(t *testing.T) {
	t.Parallel()
	p := tenCores().Wait(1, "bob", 10, Gated, "JobPrio = 1").Wait(1, "bob", 10, Gated).Last(1, Age(2*time.Hour))
	Expect(t, "admitted", fmt.Sprint(Of(t, p, admission).Admission.New), "[schedd#2.0#1]")
}

const twoGroups = "GROUP_NAMES = big small\nGROUP_QUOTA_DYNAMIC_big = 0.8\nGROUP_QUOTA_DYNAMIC_small = 0.2\n"

func in(group string) string { return fmt.Sprintf(`AccountingGroup = "%s.user"`, group) }

func TestAdmissionServesTheNegotiatorsShares(t *testing.T) {
	t.Parallel()
	hundred := func() *Pool { return new(Pool).Node("a", 100) }
	backlog := func(p *Pool) *Pool {
		return p.Wait(200, "alice", 1, Gated, in("big")).Wait(200, "bob", 1, Gated, in("small")).Last(400, Fresh)
	}
	// The backlog is full of jobs that find no room.
	clogged := func(seconds int, age time.Duration) *Pool {
		takes := fmt.Sprint("MaxRuntime = ", seconds)
		p := hundred().Run(80, "alice", "a", in("big"), takes).Run(20, "bob", "a", in("small"), takes).Last(100, Age(age))
		return backlog(p.Wait(1, "carol", 50, Admitted, in("big")).Last(1, Fresh))
	}
	madeUp := hundred().Run(100, "alice", "a").Wait(20, "alice", 1, Admitted)
	for i := range 500 {
		madeUp.Wait(1, "eve", 1, Gated, fmt.Sprintf(`AccountingGroup = "name%d"`, i))
	}
	for name, c := range map[string]struct {
		pool             *Pool
		config, admitted string
	}{
		"turns go by the quotas":           {backlog(hundred()), twoGroups, "[alice:96 bob:24]"},
		"and else by fair share":           {backlog(hundred()), "", "[alice:60 bob:60]"},
		"a spare job for each long runner": {clogged(1e6, 100*time.Hour), twoGroups, "[alice:1 bob:1]"},
		"successors for short jobs":        {clogged(120, time.Minute), twoGroups, "[alice:98 bob:29]"},
		"and for young ones that may be":   {clogged(1e6, time.Minute), twoGroups, "[alice:62 bob:19]"},
		"nothing for made-up names":        {madeUp, "", "[]"},
	} {
		owners, _ := admitted(t, c.pool, c.config)
		Expect(t, name, owners, c.admitted)
	}
}

func TestASilentScheddsUseIsTakenFromTheSlots(t *testing.T) {
	t.Parallel()
	ads := new(Pool).Node("a", 10, "Cpus = 4").Wait(20, "alice", 1, Gated).Ads(t)
	Expect(t, "by the jobs", Scenario{Ads: ads, Config: admission}.Plan(t).Admission.Used.Cpus, 0)
	ads.Silent = []pool.Silence{{Schedd: "other"}}
	Expect(t, "by the slots", Scenario{Ads: ads, Config: admission}.Plan(t).Admission.Used.Cpus, 6)
}

func TestWithoutOurConfigAllJobsAreTakenToWait(t *testing.T) {
	t.Parallel()
	made := Of(t, tenCores().Wait(13, "alice", 1), admission)
	Expect(t, "admitted", made.Admission.Admitted(), 12)
	Expect(t, "prerequisites", Spell(made.Prerequisites, Code), "needs-admission-config")
	Expect(t, "with no jobs", len(Of(t, tenCores(), admission).Prerequisites), 0)
	Expect(
		t,
		"with it",
		Of(t, tenCores().Wait(2, "bob", 1, Admitted).Wait(1, "bob", 1, Gated), admission).Admission.Admitted(),
		3,
	)
}
