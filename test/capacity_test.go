package test

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/report"
)

// until makes jobs run until a file exists, so that a test decides when they end.
func (p *livePool) until(file string) string {
	return "executable = /bin/sh\narguments = \"-c 'until [ -e " + p.path("work", file) + " ]; do sleep 1; done'\""
}

func (p *livePool) touch(file string) { write(p.t, p.path("work", file), "") }

// inMatchmaking counts the jobs that run or may.
func (p *livePool) inMatchmaking() int {
	return strings.Count(
		p.admin(
			"condor_q",
			"-allusers",
			"-constraint",
			"JobStatus == 2 || JobStatus == 1 && BalancerWaitUntil <= time()",
			"-af",
			"ProcId",
		),
		"\n",
	)
}

func TestAdmission(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		const withTimeout = "BALANCER_MODE = act\nBALANCER_ADMISSION = true\nBALANCER_ADMISSION_TIMEOUT = "
		// While the backlog is counted, no deadline may pass, however slow the daemon's cycles are.
		p := startPool(t, poolSpec{series: series, policy: withTimeout + "30m"})
		d := p.daemon()
		forged := "+BalancerWaitUntil = 0\n+BalancerAdmittedAt = 1"
		p.submit("alice", 20, p.until("first"), forged)
		rest := p.submit("alice", 160, p.until("rest"), forged)
		held := p.submit("bob", 1, "hold = true")
		if p.command("alice", "condor_qedit", rest, "BalancerWaitUntil=0").Run() == nil {
			t.Error("alice could admit her own jobs")
		}
		p.succeed(p.command("alice", "condor_qedit", rest+".79", "Requirements=true", "JobPrio=-1"))
		// While the jobs are only seconds old, each has a successor admitted, and there are a few to spare.
		most := 32 + 32 + 12
		full := func() bool {
			count := p.inMatchmaking()
			if count > most {
				t.Fatalf("%d jobs are running or admitted", count)
			}
			return count >= 38 && total(p.running("")) == 32
		}
		eventually(t, "32 jobs run and at least 6 are admitted", full)
		why := p.admin("condor_q", rest+".79", "-af", "JobStatus", "BalancerWaitReason")
		if !strings.Contains(why, "1 the backlog has no room for more cores") {
			t.Errorf("a waiting job says %q", why)
		}
		most = 159 // once jobs have ended within seconds, each may have several
		p.touch("first")
		eventually(t, "others have followed", func() bool { return full() && len(p.jobs()) == 161 })

		anyDeadline := func(comparison string) bool {
			constraint := "BalancerWaitUntil > 0 && BalancerWaitUntil - time() " + comparison
			return p.admin("condor_q", "-allusers", "-constraint", constraint, "-af", "ProcId") != ""
		}
		p.configure(withTimeout + "3h")
		eventually(t, "the deadlines have been moved on", func() bool { return full() && !anyDeadline("< 7200") })
		p.configure(withTimeout + "20")
		eventually(t, "the deadlines are near", func() bool { return !anyDeadline("> 20") })
		_ = d.end(os.Kill)
		p.touch("rest")
		eventually(t, "all have finished", func() bool { return len(p.jobs()) == 1 })
		if status := p.admin("condor_q", held, "-af", "JobStatus"); status != "5\n" {
			t.Errorf("bob's held job has status %s", status)
		}
	})
}

const quotas = `BALANCER_MODE = act
BALANCER_PROFILES = small, large
BALANCER_PROFILE_small_CPUS = 2
BALANCER_PROFILE_large_CPUS = 4
BALANCER_PROFILE_large_MEMORY = 4096
BALANCER_QUOTAS = bulk, lab, lab.wide
BALANCER_QUOTA_bulk_MIN_CPUS = 2
BALANCER_QUOTA_bulk_USERS = alice
BALANCER_QUOTA_lab_USERS = carol
BALANCER_QUOTA_lab.wide_USERS = bob
BALANCER_COORDINATOR_USERS = alice
BALANCER_FLEX_DELAY = 4
`

func fourCoreNodes(count int) []string { return slices.Repeat([]string{"--node", "4:4096"}, count) }

// reservations returns the group and the profile of each reserved node.
func (p *livePool) reservations() map[string]string {
	profiles := map[string]string{}
	for _, r := range ask[report.History](p, "history").Reservations {
		profiles[r.Machine] = r.For + " " + r.Profile
	}
	return profiles
}

func TestAGroupGetsItsMinimum(t *testing.T) {
	t.Parallel()
	for way, series := range map[string]string{"waiting": "23", "eviction": "25"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			policy := quotas + "BALANCER_QUOTA_lab.wide_MIN_NODES = 2 large\n"
			if way == "eviction" {
				policy += "BALANCER_QUOTA_EVICTION = true\n"
			}
			p := startPool(t, poolSpec{series: series, policy: policy, layout: fourCoreNodes(4)})
			// The cost of waiting counts the gaps between a node's starts, which vary. One job on each has none.
			perNode := map[string]int{"waiting": 1, "eviction": 4}[way]
			bulk := optIn + "\naccounting_group = bulk\nrequest_cpus = " + strconv.Itoa(4/perNode)
			// The later a node is filled, the less it has to lose. The last has the coordinator.
			for node := 1; node <= 4; node++ {
				p.submit(
					"alice",
					perNode,
					bulk,
					onHost(node)+" || NumShadowStarts > 0",
					p.until("end"),
					"+IsCoordinator = "+map[bool]string{true: "true", false: "false"}[node == 4],
				)
				p.settle(perNode * node)
				time.Sleep(time.Second)
			}
			p.submit("alice", 30, bulk)
			d := p.daemon()
			before := p.jobs()
			wide := p.submit("bob", 3, "accounting_group = lab.wide", "request_cpus = 4")
			eventually(t, "two nodes are reserved", func() bool { return len(p.reservations()) == 2 })
			wanted := map[string]string{"node2.test": "lab.wide large", "node3.test": "lab.wide large"}
			if got := p.reservations(); !maps.Equal(got, wanted) {
				t.Fatalf("the reservations are %v", got)
			}
			if way == "waiting" {
				d.cycles(1)
				p.touch("end")
			}
			eventually(
				t,
				"bob has both nodes",
				func() bool { return p.running("bob")["node2.test"] == 1 && p.running("bob")["node3.test"] == 1 },
			)
			for id, j := range p.jobs() {
				if was := before[id]; way == "eviction" && (was.host() == "node1.test" || was.host() == "node4.test") && j != was {
					t.Errorf("%+v became %+v", was, j)
				}
			}
			eventually(t, "the journal has the evictions", func() bool {
				return maps.Equal(p.outcomes(), map[string]map[action.Outcome]int{"eviction": {action.Evicted: 8}}[way])
			})

			p.admin("condor_rm", wide)
			eventually(
				t,
				"the nodes have gone back",
				func() bool { return len(p.reservations()) == 0 && total(p.running("alice")) == 4*perNode },
			)
		})
	}
}

func TestAGroupFlexesVertically(t *testing.T) {
	t.Parallel()
	p := startPool(
		t,
		poolSpec{series: "25", policy: quotas + "BALANCER_QUOTA_lab.wide_MIN_CPUS = 4", layout: fourCoreNodes(2)},
	)
	holds := func(profile string) {
		t.Helper()
		eventually(
			t,
			"the group holds one "+profile+" node",
			func() bool {
				return slices.Equal(slices.Collect(maps.Values(p.reservations())), []string{"lab.wide " + profile})
			},
		)
	}
	p.submit("alice", 8, "accounting_group = bulk", p.until("end"))
	p.settle(8)
	p.submit("alice", 20, "accounting_group = bulk")
	d := p.daemon()
	p.submit("bob", 1, "accounting_group = lab.wide", "request_cpus = 2")
	holds("small")
	more := p.submit("bob", 1, "accounting_group = lab.wide", "request_cpus = 2")
	holds("large")
	d.cycles(1)
	p.touch("end")
	eventually(t, "both of bob's jobs run", func() bool { return total(p.running("bob")) == 2 })
	p.admin("condor_rm", more)
	holds("small")
	eventually(t, "alice has the rest", func() bool { return total(p.running("alice")) == 6 })
}

func TestOnlyMembersDrawOnAGroup(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(
			t,
			poolSpec{series: series, policy: quotas + "BALANCER_QUOTA_lab.wide_MIN_CPUS = 4", layout: fourCoreNodes(1)},
		)
		for _, line := range []string{
			"accounting_group = lab.wide",
			"accounting_group = LAB.Wide.sub",
			"accounting_group = bulk",
			`+AccountingGroup = "lab.wide.bob"`,
			`+AccountingGroup = strcat("lab.", "wide.bob")`, "accounting_group = lab\naccounting_group_user = wide.bob",
		} {
			submit := p.command("carol", "condor_submit", "-terse", "-")
			submit.Stdin = strings.NewReader("executable = /bin/true\n" + line + "\nqueue\n")
			if said, err := submit.CombinedOutput(); err == nil || !strings.Contains(string(said), "not a member") {
				t.Errorf("with %q carol heard %s", line, said)
			}
		}
		plain := p.submit("carol", 1, "hold = true")
		sly := p.submit("carol", 1, `+AccountingGroup = JobPrio > 0 ? "bulk.carol" : "lab.carol"`)
		if p.command("carol", "condor_qedit", plain, `AccountingGroup="bulk.carol"`).Run() == nil {
			t.Error("carol could edit her way into a group")
		}
		if groups := p.admin("condor_q", "-allusers", "-af:r", "AccountingGroup"); groups != "undefined\n\"lab.carol\"\n" {
			t.Errorf("jobs %s and %s have the groups %s", plain, sly, groups)
		}
	})
}

func TestAWideJobStartsBehindAStream(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		policy := "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_WIDE_WAIT = 0"
		p := startPool(t, poolSpec{series: series, policy: policy, layout: []string{"--nodes", "2"}})
		p.submit("alice", 400, "seconds = 5 + $(Process) % 7", "arguments = $INT(seconds)")
		eventually(t, "the stream fills the pool", func() bool { return total(p.running("alice")) == 16 })
		p.submit("bob", 1, "request_cpus = 8")
		// Without the balancer, every core turns over several times and the wide job gets none.
		eventually(t, "40 jobs have ended", func() bool { return len(p.jobs()) <= 361 })
		if len(p.running("bob")) > 0 {
			t.Fatal("the wide job started without help")
		}
		p.daemon()
		eventually(t, "the wide job runs", func() bool { return len(p.running("bob")) == 1 })
		eventually(t, "its node is released", func() bool { return len(p.reservations()) == 0 && p.guards() == "" })
		if outcomes := p.outcomes(); len(outcomes) > 0 {
			t.Errorf("jobs that had not opted in were touched: %v", outcomes)
		}
	})
}
