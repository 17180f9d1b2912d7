package explain_test

import (
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	. "condor-balancer/internal/pool/pooltest"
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
