package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/report"
)

func TestEachBlockerIsNamed(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{
			series: series,
			layout: append(fourCoreNodes(2), "--node", "8:8192"),
			policy: spread + "BALANCER_ADMISSION = true\nBALANCER_OVERCOMMIT_FACTOR = 10\n" + clearsAtOnce,
			site:   map[string]string{"manager": "license_LIMIT = 1\nGROUP_NAMES = lab\nGROUP_QUOTA_lab = 1"},
		})
		expect := func(job, want, naming string) {
			t.Helper()
			var why report.Why
			defer func() {
				if t.Failed() {
					t.Logf("%+v", why)
				}
			}()
			eventually(t, fmt.Sprintf("job %s waits for %s, naming %s", job, want, naming), func() bool {
				why = ask[report.Why](p, "why", job)
				var codes []string
				for _, b := range why.Blockers {
					codes = append(codes, string(b.Code))
				}
				return strings.Join(codes, " ") == want && strings.Contains(why.Blockers[len(codes)-1].Text, naming)
			})
		}
		whole := p.submit("erin", 1, onHost(1), "request_cpus = 4", aDay)
		expect(whole+".0", "admission", "admission")

		p.daemon()
		licensed := p.submit("bob", 2, onHost(3), "concurrency_limits = license")
		p.submit("carol", 1, onHost(3), "accounting_group = lab")
		piled := p.submit("dave", 4, onHost(3))
		p.submit("hank", 1, onHost(2), aDay)
		// A negotiator of series 23 tells the collector only of users who have run a job.
		p.submit("gina", 1, onHost(3))
		eventually(t, "eight jobs run", func() bool { return total(p.running("")) == 8 })
		// Submitted with the first, this would start on what its claim left over, which no quota counts.
		grouped := p.submit("carol", 1, onHost(3), "accounting_group = lab")
		odd := p.submit("alice", 1, `requirements = OpSys == "PLAN9"`)
		first := p.submit("frank", 1, onHost(1), "request_cpus = 3")
		second := p.submit("gina", 1, onHost(1), "request_cpus = 3")
		p.admin("condor_userprio", "-setfactor", "gina@test", "1000000")
		p.submit("ivan", 1, onHost(2), "request_cpus = 4")
		eventually(t, "node2 is reserved", func() bool { return strings.Contains(p.guards(), "node2") })
		keptOut := p.submit("judy", 1, onHost(2))

		expect(odd+".0", "no-match", `OpSys == "PLAN9"`)
		expect(licensed+".1", "concurrency-limit", "license")
		expect(grouped+".0", "group-quota", "lab")
		expect(piled+".3", "rule", "rule spread")
		expect(first+".0", "no-room", "1 node")
		expect(second+".0", "no-room priority", "first frank")
		expect(keptOut+".0", "reserved", "node2.test")
		why := ask[report.Why](p, "why", first+".0")
		if why.ExpectedStart == nil || time.Until(*why.ExpectedStart).Round(time.Hour) != 24*time.Hour {
			t.Errorf("frank's job should start after erin's, in a day: %+v", why)
		}
		if owner := ask[report.WhyOwner](p, "why", "dave"); owner.Running != 3 || len(owner.Waiting) != 1 {
			t.Errorf("of dave it says %+v", owner)
		}
	})
}

// Alice's jobs fail on node1 alone. Mallory's fail everywhere, and most of them run on node2.
func TestABlackHoleIsFoundAndFenced(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{series: series, layout: fourCoreNodes(3), unaided: true})
		const failsOnNode1 = "executable = /usr/bin/test\narguments = $$(Machine) != node1.test"
		run := func(owner, job string, onNodes ...int) {
			for node, count := range onNodes {
				if count > 0 {
					p.submit(owner, count, job, onHost(node+1))
				}
			}
			eventually(t, "the queue is empty", func() bool { return len(p.jobs()) == 0 })
		}
		holes := func() (found []advice.Finding) {
			return slices.DeleteFunc(ask[advice.Advice](p, "advise").Findings, func(f advice.Finding) bool {
				return f.Code != advise.BlackHole
			})
		}
		run("alice", failsOnNode1, 0, 2, 2)
		run("mallory", "executable = /bin/false", 0, 8, 1)
		if found := holes(); len(found) > 0 {
			t.Fatalf("a user's own failures were taken for a black hole: %+v", found)
		}
		run("alice", failsOnNode1, 6)
		found := holes()
		if len(found) != 1 || len(found[0].Evidence) != 1 || !strings.HasPrefix(found[0].Evidence[0], "node1.test: 6 jobs") {
			t.Fatalf("the findings are %+v", found)
		}
		if doctor := ask[admin.Doctor](p, "doctor"); !doctor.Healthy {
			t.Errorf("a pool that is only observed needs no config of ours: %+v", doctor)
		}

		p.configure("BALANCER_MODE = act\n" + found[0].Config)
		p.install()
		p.succeed(p.balancer("run", "--once"))
		p.submit("bob", 12)
		p.settle(8)
		p.cycles(3)
		if running := p.running(""); running["node1.test"] > 0 {
			t.Errorf("the black hole took jobs: %v", running)
		}
		gains := ask[advice.Gains](p, "report")
		if started := gains.Measured.Before.Waits[0].Jobs; started != 19 || gains.ActingSince == nil {
			t.Errorf("19 jobs started before the balancer acted, and the report is %+v", gains)
		}
	})
}

func TestOnlyATenthOfThePoolIsActedOn(t *testing.T) {
	t.Parallel()
	const rollout = `BALANCER_ACT_ON_NODES = Machine == "node1.test"` + "\n" + `BALANCER_ACT_ON_JOBS = Owner != "carol"` +
		"\n"
	p := startPool(t, poolSpec{
		series: "25", layout: slices.Repeat([]string{"--node", "8:8192"}, 10),
		policy: spread + clearsAtOnce + rollout + "BALANCER_WIDE_MAX_NODES = 100%",
	})
	p.submit("alice", 4, optIn, onHost(1))
	p.submit("bob", 5, optIn, startsOn(2))
	p.submit("carol", 4, optIn, startsOn(1))
	p.settle(12)
	p.submit("dave", 2, "request_cpus = 8", `requirements = Machine == "node1.test" || Machine == "node2.test"`)
	p.daemon().cycles(3)
	eventually(t, "node1 is reserved", func() bool { return p.guards() != "" })
	touched := p.admin(
		"condor_status",
		"-constraint",
		"PartitionableSlot && BalancerGuardBy =!= undefined",
		"-af",
		"Machine",
	)
	running := fmt.Sprint(p.running("alice"), p.running("bob"), p.running("carol"))
	if touched != "node1.test\n" || running != "map[node1.test:3] map[node2.test:5] map[node1.test:4]" ||
		len(p.outcomes()) > 0 {
		t.Errorf("guards are on %q, jobs run as %s, and the moves are %v", touched, running, p.outcomes())
	}
	if said := p.succeed(p.balancer("doctor")); !strings.Contains(said, "1 of 10 nodes are acted on") {
		t.Errorf("doctor says:\n%s", said)
	}
}
