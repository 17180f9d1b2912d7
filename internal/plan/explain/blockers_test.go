package explain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/report"
)

func ask(t *testing.T, s Scenario, q explain.Question) *report.Answer {
	t.Helper()
	in := s.Input(t)
	answer, err := explain.NewAsker(index.New(in), s.Plan(t), in.History).Ask(q)
	Expect(t, "asking", err, nil)
	return report.NewAnswer(answer, nil)
}

func aboutTheLast(t *testing.T, p *Pool, config string) *report.Why {
	t.Helper()
	return ask(t, Scenario{Pool: p, Config: config}, explain.Question{Job: p.Jobs[len(p.Jobs)-1].ID}).Job
}

const (
	acts      = "BALANCER_MODE = act\n"
	twoHours  = "MaxRuntime = 7200"
	inLab     = `AccountingGroup = "lab.bob"`
	isLimited = `ConcurrencyLimits = "license"`
)

func half(lines ...string) *Pool {
	return new(Pool).Node("a", 4).Run(2, "alice", "a", append(lines, OptOut)...)
}

func TestWhatBlocksAnIdleJob(t *testing.T) {
	t.Parallel()
	mixed := func() *Pool { return new(Pool).Node("a", 4, `Arch = "ARM"`).Node("b", 4, "HasDocker = true") }
	picky := new(Pool).Node("a", 4, "Start = TARGET.Owner =!= undefined && TARGET.Project =?= 7")
	for name, c := range map[string]struct {
		pool                *Pool
		config, codes, says string
	}{
		"nothing": {half().Wait(1, "bob", 1), "", "next-cycle", "next cycle"},
		"a hold": {
			half().Wait(1, "bob", 1, "JobStatus = 5", `HoldReason = "no file"`),
			"",
			"held",
			"no file",
		},
		"its size": {
			half().Wait(1, "bob", 1, "RequestMemory = 5000"),
			"",
			"no-match",
			"5000 MiB (RequestMemory), and the nearest has 4096",
		},
		"one clause": {
			half().Wait(1, "bob", 1, Requires(`Cpus > 0 && OpSys == "X"`)),
			"",
			"no-match",
			`Requirements: OpSys == "X"`,
		},
		"two at once": {
			mixed().Wait(1, "bob", 1, Requires(`Arch == "ARM" && HasDocker`)),
			"",
			"no-match",
			`HasDocker together with Arch`,
		},
		"START":   {picky.Wait(1, "bob", 1), "", "no-match", "Requirements: TARGET.Project =?= 7"},
		"no room": {half().Wait(1, "bob", 3), "", "no-room", "lowered to 2 cores"},
		"a limit": {
			half(isLimited).Wait(1, "bob", 1, isLimited),
			"license_LIMIT = 2",
			"concurrency-limit",
			"use 2 of 2",
		},
		"a quota": {
			half(inLab).Wait(1, "bob", 1, inLab),
			"GROUP_NAMES = lab\nGROUP_QUOTA_lab = 2",
			"group-quota",
			"lab uses 2",
		},
		"admission": {half().Wait(1, "bob", 1, Gated), "", "admission", "admission"},
		"a rule": {
			half().Wait(1, "alice", 1),
			Rule("LIMIT = 2", "PREVENT = start"),
			"rule",
			"rule spread keeps it off a",
		},
		"not a rule that is only repaired": {half().Wait(1, "alice", 1), Rule("LIMIT = 2"), "next-cycle", ""},
		"a reservation": {
			half().Wait(1, "bob", 4).Wait(1, "carol", 1),
			acts + "BALANCER_CLEAR_FOR_WIDE_JOBS = true",
			"reserved",
			"for a wide job",
		},
		"not one that is only planned": {
			half().Wait(1, "bob", 4).Wait(1, "carol", 1),
			"BALANCER_CLEAR_FOR_WIDE_JOBS = true",
			"next-cycle",
			"",
		},
		"others who take the room": {
			half().Wait(2, "bob", 1).Wait(1, "alice", 1),
			"",
			"priority",
			"2 idle jobs of users with a better",
		},
		"not while there is enough":   {half().Wait(1, "bob", 1).Wait(1, "alice", 1), "", "next-cycle", ""},
		"its owner's earlier jobs":    {half().Wait(3, "bob", 3), "", "no-room priority", "2 of its owner's own"},
		"unless it has a higher prio": {half().Wait(2, "bob", 3).Wait(1, "bob", 3, "JobPrio = 1"), "", "no-room", ""},
	} {
		blockers := aboutTheLast(t, c.pool, c.config).Blockers
		Expect(t, name, Spell(blockers, func(b report.Blocker) string { return string(b.Code) }), c.codes)
		if said := Spell(blockers, func(b report.Blocker) string {
			return b.Text + b.Remedy
		}); !strings.Contains(said, c.says) {
			t.Errorf("%s: it says %q", name, said)
		}
	}
}

func TestTheNegotiatorsPrioritiesBeatTheEstimate(t *testing.T) {
	t.Parallel()
	ads := half().Wait(2, "bob", 1).Wait(1, "alice", 1).Ads(t)
	ads.Accounting = []*classad.Ad{classad.NewAd(pool.SetText("Name", "bob@site"), pool.SetInt("Priority", 1e6))}
	Expect(t, "code", ask(t, Scenario{Ads: ads}, explain.Question{Job: "5.0"}).Job.Blockers[0].Code, explain.NextCycle)
}

// Alice's jobs end in an hour, and each of bob's then has the node for two.
func TestWhenAJobShouldStart(t *testing.T) {
	t.Parallel()
	for ahead, want := range []time.Duration{61 * time.Minute, 181 * time.Minute} {
		why := aboutTheLast(t, half(twoHours).Wait(ahead+1, "bob", 4, twoHours), "")
		Expect(t, "expected", why.ExpectedStart.Sub(Now), want)
		Expect(
			t,
			"in its range",
			why.StartRange.Earliest.Before(*why.ExpectedStart) && why.StartRange.Latest.After(*why.ExpectedStart),
			true,
		)
	}
	Expect(t, "a job that no node could run", aboutTheLast(t, half().Wait(1, "bob", 5), "").ExpectedStart, nil)
}

func TestANameIsANodeOrAnOwner(t *testing.T) {
	t.Parallel()
	s := Scenario{Pool: half(twoHours).Wait(2, "alice", 3).Wait(1, "alice", 5).Wait(1, "bob", 1)}
	owner := ask(t, s, explain.Question{Name: "alice"})
	Expect(t, "hers", owner.IsOf("alice") && !owner.IsOf("bob"), true)
	Expect(t, "kinds", Spell(owner.Owner.Waiting, func(k report.WaitingKind) string {
		return string(k.Blockers[0].Code)
	}), "no-room no-match")
	node := ask(t, s, explain.Question{Name: "A"}).Node
	Expect(t, "empty in", node.EmptyAt.Sub(Now), time.Hour)
	Expect(t, "startable", node.Startable, 1)
	Expect(t, "refused", node.Refusals[0], report.Tally{Count: 3, Reason: "short of cores", Code: "short-of"})
}

func TestWhatTheNegotiatorAndTheScheddKeepBack(t *testing.T) {
	t.Parallel()
	const parallel = "JobUniverse = 11\nMinHosts = 3\nMaxHosts = 3"
	bobRuns := func() *Pool { return new(Pool).Node("a", 4).Run(2, "bob", "a") }
	large := func(line string) *Pool { return half().Node("b", 8, line).Wait(1, "bob", 8) }
	for name, c := range map[string]struct {
		pool                   *Pool
		config, record         string
		codes, says, neverSays string
	}{
		"a ceiling":     {pool: bobRuns().Wait(1, "bob", 1), record: "Name = \"bob@site\"\nCeiling = 2", codes: "ceiling"},
		"that is above": {pool: bobRuns().Wait(1, "bob", 1), record: "Name = \"bob@site\"\nCeiling = 3", codes: "next-cycle"},
		"a full schedd": {
			pool: half().Wait(1, "bob", 1), config: "MAX_JOBS_RUNNING = 2", codes: "schedd-limit", says: "MAX_JOBS_RUNNING",
		},
		"an owner's limit": {
			pool:   bobRuns().Wait(1, "bob", 1),
			record: "Owner = \"bob\"\nScheddName = \"schedd\"\nMaxJobsRunning = 2", codes: "schedd-limit", says: "bob",
		},
		"a cool-down":        {pool: half().Wait(1, "bob", 1, Ago("JobCoolDownExpiration", -time.Hour)), codes: "cool-down"},
		"that is over":       {pool: half().Wait(1, "bob", 1, Ago("JobCoolDownExpiration", time.Hour)), codes: "next-cycle"},
		"a deferral":         {pool: half().Wait(1, "bob", 1, Ago("DeferralTime", -time.Hour)), codes: "deferred"},
		"too few slots":      {pool: half().Wait(1, "bob", 1, parallel), codes: "no-room", says: "3"},
		"enough of them":     {pool: half().Node("b", 1).Wait(1, "bob", 1, parallel), codes: "next-cycle"},
		"a draining node":    {pool: large("Draining = true"), codes: "node-state", neverSays: "lower"},
		"an overloaded node": {pool: large("LoadAvg = 9.0\nStart = LoadAvg < 1"), codes: "node-state", says: "LoadAvg"},
		"the scheduler universe": {
			pool:   bobRuns().Wait(1, "bob", 1, "JobUniverse = 7", "JobStatus = 2").Wait(1, "bob", 99, "JobUniverse = 7"),
			config: "MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER = 1", codes: "schedd-limit",
		},
		"which needs no slot": {pool: half().Wait(1, "bob", 99, "JobUniverse = 7"), codes: "next-cycle"},
		"a group that has had its part of the surplus": {
			pool: new(Pool).Node("a", 4).Run(4, "bob", "a", inLab).
				Wait(2, "eve", 1, `AccountingGroup = "art.eve"`).Wait(1, "bob", 1, inLab),
			config: twoGroups, codes: "group-quota no-room", neverSays: "better",
		},
	} {
		ads := c.pool.Ads(t)
		ads.Accounting, _ = classad.ReadAll(strings.NewReader(c.record+"\n"), name)
		last := explain.Question{Job: c.pool.Jobs[len(c.pool.Jobs)-1].ID}
		blockers := ask(t, Scenario{Ads: ads, Config: c.config}, last).Job.Blockers
		Expect(t, name, Spell(blockers, func(b report.Blocker) string { return string(b.Code) }), c.codes)
		said := Spell(blockers, func(b report.Blocker) string { return b.Text + b.Remedy })
		if !strings.Contains(said, c.says) || c.neverSays != "" && strings.Contains(said, c.neverSays) {
			t.Errorf("%s: it says %q", name, said)
		}
	}
}

const twoGroups = "GROUP_NAMES = lab art\nGROUP_QUOTA_lab = 2\nGROUP_QUOTA_art = 2\nGROUP_ACCEPT_SURPLUS = true\n"

// Alice's jobs end in an hour. Bob's then has the node for two, unless carol's takes a core of it first.
func TestAReservationCountsWhetherItIsPlannedOrInTheSlotsAd(t *testing.T) {
	t.Parallel()
	p := half(twoHours).Wait(1, "bob", 4, twoHours).Wait(1, "carol", 1, "MaxRuntime = 36000").Last(1, Fresh)
	const clears = acts + "BALANCER_CLEAR_FOR_WIDE_JOBS = true"
	startsIn := func(job, config string) time.Duration {
		return ask(t, Scenario{Pool: p, Config: config}, explain.Question{Job: job}).Job.ExpectedStart.Sub(Now)
	}
	Expect(t, "bob, without it", startsIn("3.0", acts), 601*time.Minute)
	Expect(t, "bob", startsIn("3.0", clears), 61*time.Minute)
	Expect(t, "carol", startsIn("4.0", clears), 181*time.Minute)
	node := ask(t, Scenario{Pool: p, Config: clears}, explain.Question{Node: "a"}).Node
	Expect(t, "the node", fmt.Sprint(node.Startable, len(node.Reasons)), "0 1")

	r := Of(t, p, clears).Reserved.Reservations[0]
	guard := steer.Guard{Reservations: []steer.Reservation{r.Term(classad.MustParse(r.Member))}}
	p.Nodes[0].Lines = []string{steer.GuardAttr + " = " + guard.Expr().String()}
	Expect(t, "another balancer's", aboutTheLast(t, p, "").Blockers[0].Code, explain.Reserved)
}

func TestOneJobOnOneNode(t *testing.T) {
	t.Parallel()
	p := half().Node("free", 4).Node("small", 2).Node("draining", 4, "Draining = true")
	p.Node("busy", 4, "LoadAvg = 9.0", "Start = LoadAvg < 1").Node("private", 4, `Start = TARGET.Owner == "eve"`)
	p.Wait(1, "bob", 3)
	for node, want := range map[string]struct{ refuses, lasting bool }{
		"free": {}, "a": {refuses: true}, "draining": {refuses: true}, "busy": {refuses: true},
		"small": {true, true}, "private": {true, true},
	} {
		slots := ask(t, Scenario{Pool: p}, explain.Question{Job: "3.0", Node: node}).Job.Node.Slots[0]
		if (slots.Code != "") != want.refuses || slots.Lasting != want.lasting {
			t.Errorf("on %s: %+v", node, slots)
		}
	}
}

func TestWhoHasAGroupsCores(t *testing.T) {
	t.Parallel()
	p := new(Pool).Node("a", 4).Run(4, "bob", "a", inLab).Wait(3, "eve", 1, `AccountingGroup = "art.eve"`)
	in := Scenario{Pool: p, Config: twoGroups}.Input(t)
	answer, err := explain.NewAsker(index.New(in), Of(t, p, twoGroups), in.History).Ask(explain.Question{Name: "ART"})
	Expect(t, "asking", err, nil)
	Expect(t, "its share", answer.Group.Share, negotiator.Share{Name: "art", Wanted: 3, Due: 2})
	Expect(t, "holders", Spell(answer.Group.Holders, func(g negotiator.GroupShare) string { return g.Name }), "lab")
	Expect(t, "waiting", answer.Group.Kinds[0].Count, 3)
}
