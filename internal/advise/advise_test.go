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
