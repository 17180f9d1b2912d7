package test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// watch waits until an owner runs that many jobs, and fails if on the way a count ever passes its limit.
func (p *livePool) watch(owner string, count int, within func(hosts map[string]int) bool) {
	p.t.Helper()
	check := func() bool {
		hosts := p.running(owner)
		if !within(hosts) {
			p.t.Fatalf("%s runs %v", owner, hosts)
		}
		return total(hosts) >= count
	}
	eventually(p.t, "the jobs run", check)
	p.cycles(3)
	check()
}

func threeAHost(hosts map[string]int) bool {
	return len(hosts) == 0 || slices.Max(slices.Collect(maps.Values(hosts))) <= 3
}

func TestAHostLimitIsPrevented(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"start", "limits"} {
		t.Run(way, func(t *testing.T) {
			onBothSeries(t, func(t *testing.T, series string) {
				p := startPool(
					t,
					poolSpec{
						series: series,
						policy: spread + "BALANCER_RULE_spread_GROUP_LIMITS = bob=8\nBALANCER_RULE_spread_PREVENT = " + way,
					},
				)
				d := p.daemon()
				// The submit file tries to shake the limit off, and the jobs have not opted in to moves.
				cluster := p.submit("alice", 24, "+BalancerLimits = true", `+BalancerMove = "mine"`, `concurrency_limits = other`)
				p.watch("alice", 12, threeAHost)
				for _, edit := range []string{`Owner="bob"`, `User="bob@test"`, `BalancerMove="mine"`, "BalancerUntil=2000000000"} {
					if p.command("alice", "condor_qedit", cluster, edit).Run() == nil {
						t.Errorf("alice could set %s", edit)
					}
				}
				for _, edit := range []string{
					"Requirements=true",
					"BalancerLimits=true",
					`ConcurrencyLimits=""`,
					"BalancerOwnLimits=error",
					`AccountingGroup="bob"`,
				} {
					_ = p.command("alice", "condor_qedit", cluster, edit).Run() // allowed or not, it must not help
				}
				p.submit("bob", 20)
				p.watch("", 32, func(map[string]int) bool { return true })
				p.watch("alice", 12, threeAHost)
				for _, j := range p.jobs() {
					if j.Starts > 1 || j.Token != "" {
						t.Errorf("%+v", j)
					}
				}
				if strings.Contains(d.said(), "move begun") || strings.Contains(d.said(), "violations=1") {
					t.Error("the daemon saw a violation")
				}
			})
		})
	}
}

// BenchmarkPrevention times how fast four empty nodes fill, under a limit that is never reached.
func BenchmarkPrevention(b *testing.B) {
	for _, series := range []string{"23", "25"} {
		for _, way := range []string{"none", "start", "limits"} {
			b.Run(series+"/"+way, func(b *testing.B) {
				p := startPool(
					b,
					poolSpec{series: series, policy: spread + "BALANCER_RULE_spread_LIMIT = 8\nBALANCER_RULE_spread_PREVENT = " + way},
				)
				p.submit("alice", 32)
				eventually(b, "a job runs", func() bool { return len(p.running("")) > 0 })
				began := time.Now()
				eventually(b, "all jobs run", func() bool { return total(p.running("")) == 32 })
				b.ReportMetric(32/max(time.Since(began), time.Second).Minutes(), "starts/min")
			})
		}
	}
}

func TestARackLimitIsPrevented(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{series: series, policy: spread + `BALANCER_RULE_spread_SCOPE = Rack
BALANCER_RULE_spread_PARTITION = Project
BALANCER_RULE_spread_DIMENSION = RequestCpus
BALANCER_RULE_spread_LIMIT = 6
BALANCER_RULE_spread_PAIR_LIMITS = "rack2"/"deep space"=2
`})
		cluster := p.submit("alice", 12, `+Project = "deep space"`, "request_cpus = 2")
		if p.command("alice", "condor_qedit", cluster, `Project="other"`).Run() == nil {
			t.Error("alice could change her jobs' group")
		}
		p.submit("bob", 8)
		p.watch("alice", 4, func(hosts map[string]int) bool {
			return hosts["node1.test"]+hosts["node2.test"] <= 3+2 && hosts["node3.test"]+hosts["node4.test"] <= 1+2
		})
		p.watch("bob", 8, func(map[string]int) bool { return true })
		t.Logf("limits of 3 and 1 jobs a rack gave %v", p.running("alice"))
	})
}

// The grid site's third node has static slots, across which START cannot count.
func TestStaticSlotsDoNotSlowTheOtherNodesDown(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{
			series: series,
			policy: spread + "BALANCER_RULE_spread_PREVENT = auto",
			layout: []string{"--nodes", "3"},
		})
		p.submit("cy", 12, p.until("go"))
		p.watch("cy", 9, threeAHost)
		p.submit("cy", 12)
		p.touch("go")
		eventually(t, "the first jobs have ended", func() bool { return p.count("JobStatus == 4") == 12 })
		p.watch("cy", 9, threeAHost)
		p.checkNoFalseStart()

		matches := regexp.MustCompile(`Matched .* slot1@node1`).FindAllString(p.log("manager", "NegotiatorLog"), -1)
		if len(matches) >= 3 {
			t.Errorf(
				"node1 took %d matches to start three jobs, so its schedd neither filled it nor reused a claim",
				len(matches),
			)
		}
	})
}
