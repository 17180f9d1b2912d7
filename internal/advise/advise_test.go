package advise_test

import (
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/view/advice"
)

func codes(findings []advice.Finding) string {
	return Spell(findings, func(f advice.Finding) string { return string(f.Code) })
}

func examine(t *testing.T, p *Pool, config string) []advice.Finding {
	t.Helper()
	return advice.New(advise.Examine(index.New(Scenario{Pool: p, Config: config}.Input(t)))).Findings
}

// healthy has two nodes of eight cores, each half full with the jobs of two owners.
func healthy(lines ...string) *Pool {
	p := new(Pool).Node("a", 8).Node("b", 8)
	return p.Run(2, "alice", "a", lines...).Run(2, "alice", "b", lines...).Run(2, "bob", "a").Run(2, "bob", "b")
}

func TestEachFindingAndItsNearestMiss(t *testing.T) {
	t.Parallel()
	const minute = time.Minute
	big := func(j *Job) { j.Cores = 4; j.Lines = []string{"MemoryUsage = 100", "CpusUsage = 0.9"} }
	endedBig := []classad.Attribute{
		pool.SetInt("RequestCpus", 4), pool.SetInt("RequestMemory", 4096),
		pool.SetInt("MemoryUsage", 100), pool.Set("CpusUsage", classad.RealValue(0.9)),
	}
	usedAll := []classad.Attribute{
		pool.SetInt("RequestCpus", 4), pool.SetInt("RequestMemory", 4096),
		pool.SetInt("MemoryUsage", 4000), pool.SetInt("CpusUsage", 4),
	}
	const saves = "NumShadowStarts = 1\nLastRemoteHost = \"slot1_1@a\"\nSuccessCheckpointExitCode = 85\n"
	exited := func(code string) *Pool {
		return healthy().Ended(1, "alice", "b", 0, time.Hour).
			Wait(5, "alice", 1, saves+"ExitCode = "+code, Ago("EnteredCurrentStatus", minute))
	}
	hog := func() *Pool { return healthy().Node("c", 8, "Memory = 0").Run(1, "carol", "c") }
	gpus := func() *Pool { return healthy().Node("c", 2, "GPUs = 2", "TotalSlotGPUs = 2").Run(2, "carol", "c") }
	racked := func(onSecond int) *Pool {
		p := new(Pool).Node("a", 3, InRack("r1")).Node("b", 3, InRack("r1"))
		p.Node("c", 3, InRack("r2")).Node("d", 3, InRack("r2"))
		return p.Run(3, "alice", "a").Run(onSecond, "alice", "b").Run(1, "bob", "c").Run(1, "bob", "d")
	}
	drained := func(since time.Duration) *Pool {
		p := healthy().Node("c", 8, "Draining = true", `DrainReason = "fans"`, Ago("EnteredCurrentActivity", since))
		p.Nodes[2].State = "Drained"
		return p
	}
	claimed := func(since time.Duration) *Pool {
		idle := OnItsSlot(`Activity = "Idle"`, "GlobalJobId = undefined", Ago("EnteredCurrentActivity", since))
		return healthy().Run(1, "dave", "b").Last(1, idle).Last(1, Hide)
	}
	held := func(why string) *Pool {
		return healthy().Wait(
			3,
			"carol",
			1,
			"JobStatus = 5",
			"HoldReasonCode = 34",
			`HoldReason = "`+why+`"`,
			Ago("JobCurrentStartDate", time.Hour),
		)
	}
	slow := pool.SetInt("JobCurrentStartDate", Now.Add(-time.Hour).Unix())
	for name, c := range map[string]struct {
		pool        *Pool
		codes, says string
	}{
		"a healthy pool": {pool: healthy()},
		"a wide job": {
			healthy().Wait(1, "carol", 8),
			"wide-jobs-starve",
			"8 cores are free on 2 nodes, but at most 4",
		},
		"which has only just come": {pool: healthy().Wait(1, "carol", 8).Last(1, Fresh)},
		"or fits":                  {pool: healthy().Wait(1, "carol", 4)},
		"or meets a full pool":     {pool: healthy().Run(1, "dave", "a").Wait(1, "carol", 8)},
		"a pile on a host": {
			healthy().Node("c", 8).Run(6, "carol", "c"),
			"group-piles-up",
			"carol runs 6 of their 6 jobs on host c",
		},
		"that does not fill it":  {pool: healthy().Node("c", 8).Run(5, "carol", "c")},
		"an owner who fills all": {pool: new(Pool).Node("a", 8).Node("b", 8).Run(8, "alice", "a").Run(8, "alice", "b")},
		"a pile on a rack":       {racked(3), "group-piles-up", "on rack r1"},
		"that is too small":      {pool: racked(1)},
		"a black hole": {
			healthy().Ended(5, "alice", "a", 1, minute).Ended(1, "alice", "b", 0, minute),
			"black-hole",
			"a: 5 jobs",
		},
		"of jobs that are retried":      {exited("1"), "black-hole", "a: 5 jobs"},
		"or were evicted":               {pool: exited("0\nExitBySignal = true\n" + Ago("LastVacateTime", minute))},
		"unless they only checkpointed": {pool: exited("85")},
		"with no success elsewhere":     {pool: healthy().Ended(9, "alice", "a", 1, minute)},
		"a user who always fails": {
			pool: healthy().Ended(9, "alice", "a", 1, minute).Ended(2, "alice", "b", 1, minute).
				Ended(1, "alice", "b", 0, time.Hour),
		},
		"failures that are slow": {
			pool: healthy().Ended(5, "alice", "a", 1, minute, slow).Ended(1, "alice", "b", 0, minute),
		},
		"a node that has recovered": {
			pool: healthy().Ended(5, "alice", "a", 1, time.Hour).Ended(1, "alice", "b", 0, minute).
				Ended(1, "bob", "a", 0, minute),
		},
		"large requests": {
			healthy().Ended(3, "carol", "a", 0, minute, endedBig...),
			"oversized-requests",
			"request_memory = 128 would fit; and none of 3 finished jobs averaged more than 0.9 cores",
		},
		"of jobs that still run": {pool: healthy().Node("c", 16).Run(3, "carol", "c").Last(3, big)},
		"beside one that was held for using more": {
			pool: healthy().Ended(3, "carol", "a", 0, minute, endedBig...).
				Wait(1, "carol", 4, "JobStatus = 5", "NumShadowStarts = 1", "MemoryUsage = 4096", "CpusUsage = 3.0"),
		},
		"or finished earlier with more": {
			pool: healthy().Ended(1, "carol", "a", 0, time.Hour, usedAll...).Ended(3, "carol", "a", 0, minute, endedBig...),
		},
		"or later": {
			pool: healthy().Ended(3, "carol", "a", 0, time.Hour, endedBig...).Ended(1, "carol", "a", 0, minute, usedAll...),
		},
		"requests that are used": {pool: healthy("MemoryUsage = 900", "CpusUsage = 1.0")},
		"cores without memory":   {hog().Wait(1, "dave", 1), "stranded", "c has 7 cores free, but is short of memory"},
		"that nobody waits for":  {pool: hog()},
		"GPUs without cores": {
			gpus().Wait(1, "dave", 1, "RequestGPUs = 1"),
			"stranded",
			"c has 2 GPUs free, but is short of cores",
		},
		"a job that never runs": {
			healthy().Wait(2, "carol", 1, Requires("HasMatlab")),
			"never-runs",
			"Requirements: HasMatlab",
		},
		"whose node only drains": {
			pool: healthy().Node("c", 8, "HasMatlab = true", "Draining = true").Wait(2, "carol", 1, Requires("HasMatlab")),
		},
		"empty nodes": {
			healthy().Node("c", 8).Node("d", 8),
			"empty-nodes",
			"c runs nothing on its 8 cores d runs",
		},
		"an unhealthy node": {
			healthy().Node("c", 8, "Healthy = false", "Start = Healthy && TARGET.RequestCpus > 0").Node("d", 8, "Start = false"),
			"unhealthy-nodes", "c has 8 cores free, but this in its START is false: Healthy",
		},
		"a desktop in use": {pool: healthy().Node("c", 8, "KeyboardIdle = 3", "Start = KeyboardIdle > 900")},
		"a forgotten drain": {
			drained(24 * time.Hour), "forgotten-drains", `empty for 24 hours, with 8 cores; the reason given is "fans"`,
		},
		"a recent one":     {pool: drained(time.Hour)},
		"an idle claim":    {claimed(time.Hour), "claimed-idle", "b: 1 cores are claimed by dave@site"},
		"between two jobs": {pool: claimed(minute)},
		"unused GPUs": {
			healthy("RequestGPUs = 1", "GPUsAverageUsage = 0.0"), "unused-gpus", "4 of the 4 GPU jobs of alice use 0%",
		},
		"that are used":   {pool: healthy("RequestGPUs = 1", "GPUsAverageUsage = 0.6")},
		"or not measured": {pool: healthy("RequestGPUs = 1")},
		"overused cores":  {healthy("CpusUsage = 3.0"), "overused-cores", "ask for 1 and use 3 cores"},
		"by a little":     {pool: healthy("CpusUsage = 1.3")},
		"holds for memory": {
			held("Job has gone over memory limit"), "memory-holds", "3 jobs of carol ran out of the 1024 MiB",
		},
		"or for disk":             {pool: held("Job has exceeded allocated disk")},
		"one spare":               {pool: healthy().Node("c", 8)},
		"that a job waits for":    {pool: healthy().Node("c", 8).Node("d", 8).Wait(1, "carol", 1)},
		"that are someone else's": {pool: healthy().Node("c", 8, "IS_GLIDEIN = true").Node("d", 8, "TotalCpus = 64")},
		"the most costly first":   {healthy().Wait(1, "carol", 8).Wait(1, "dave", 9), "never-runs wide-jobs-starve", ""},
	} {
		findings := examine(t, c.pool, "")
		Expect(t, name, codes(findings), c.codes)
		if said := Spell(findings, func(f advice.Finding) string {
			return strings.Join(f.Evidence, " ")
		}); !strings.Contains(said, c.says) {
			t.Errorf("%s: the evidence is %q", name, said)
		}
		// Each config loads beside the site's own rules, and is not advised again.
		for _, f := range findings {
			again := examine(t, c.pool, Spread+f.Config)
			Expect(t, name+": rules", Settings(t, Spread+f.Config).Policy.Rules[0].Name, "spread")
			Expect(t, name+": again", f.Config != "" && strings.Contains(Spell(again, func(f advice.Finding) string {
				return f.Config
			}), f.Config), false)
		}
	}
}

func TestAnOwnersNameStaysOutOfTheConfig(t *testing.T) {
	t.Parallel()
	findings := examine(t, healthy().Node("c", 8).Run(6, "x=1,$(Y)", "c"), "")
	Expect(t, "codes", codes(findings), "group-piles-up")
	Expect(t, "config", findings[0].Config, "")
}

func TestAGroupIsBelowItsDueOnlyIfItIsPassedOver(t *testing.T) {
	t.Parallel()
	const groups = "GROUP_NAMES = lab art\nGROUP_ACCEPT_SURPLUS = true\nGROUP_QUOTA_lab = 8\nGROUP_QUOTA_art = "
	full := func(artStarted time.Duration) *Pool {
		p := new(Pool).Node("a", 8).Node("b", 8)
		p.Run(8, "alice", "a", `AccountingGroup = "art.alice"`).Run(8, "alice", "b", `AccountingGroup = "art.alice"`)
		p.Last(16, OnItsSlot(`AccountingGroup = "art.alice@site"`)).Last(16, Age(artStarted))
		return p.Wait(2, "bob", 8, `AccountingGroup = "lab.bob"`)
	}
	findings := examine(t, full(time.Minute), groups+"8")
	Expect(t, "overtaken", codes(findings), "group-below-due")
	Expect(t, "its cost", findings[0].CoreHours, 8*24)
	Expect(t, "its config", findings[0].Config, "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n")
	Expect(t, "behind older jobs", codes(examine(t, full(2*time.Hour), groups+"8")), "")
	Expect(t, "with too many promises", codes(examine(t, full(2*time.Hour), groups+"12")), "quotas-exceed-pool")
}

func TestARequestFitsMostJobsAndTheRestRetry(t *testing.T) {
	t.Parallel()
	used := func(memory int, batch string) []classad.Attribute {
		return []classad.Attribute{
			pool.SetInt("RequestMemory", 51200),
			pool.SetInt("MemoryUsage", memory),
			pool.SetText("JobBatchName", batch),
		}
	}
	for version, want := range map[string]string{
		"25.14.1": "request_memory = 2304\n  retry_request_memory = 51200",
		"23.9.6":  "request_memory = ifThenElse(NumHolds =?= undefined, 2304, 51200)",
	} {
		p := new(Pool).Node("a", 8, `CondorVersion = "$CondorVersion: `+version+` $"`).Run(1, "bob", "a")
		p.Ended(
			38,
			"carol",
			"a",
			0,
			time.Hour,
			used(2000, "small")...).Ended(
			2,
			"carol",
			"a",
			0,
			time.Hour,
			used(40000, "small")...)
		p.Ended(30, "carol", "a", 0, time.Hour, used(45000, "large")...)
		requests := examine(t, p, "")[0].Requests
		Expect(t, "batches", Spell(requests, func(r advice.Request) string { return r.Batch }), "small")
		Expect(t, "reruns", requests[0].RerunShare, 0.05)
		long := append(used(40000, "small"), pool.SetInt("JobCurrentStartDate", Now.Add(-time.Hour-time.Minute).Unix()))
		careful := examine(
			t,
			p.Ended(1, "carol", "a", 0, time.Hour, long...).Ended(40, "carol", "a", 0, time.Hour, used(2000, "small")...),
			"",
		)
		Expect(t, "reruns, if a large job is long", careful[0].Requests[0].RerunShare, 0)
		if !strings.Contains(requests[0].Message, want) {
			t.Errorf("on %s, the message is %q", version, requests[0].Message)
		}
	}
}
