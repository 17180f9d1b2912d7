package test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/report"
)

const spread = `BALANCER_MODE = act
BALANCER_RULES = spread
BALANCER_RULE_spread_SCOPE = Machine
BALANCER_RULE_spread_PARTITION = Owner
BALANCER_RULE_spread_LIMIT = 3
`

// repairOnly lets a violation arise, so that there is something to repair.
const repairOnly = spread + "BALANCER_RULE_spread_PREVENT = none\n"

// pile starts six of alice's jobs, which the generated config packs onto one node, and returns that node.
func (p *livePool) pile(lines ...string) string {
	p.t.Helper()
	before := total(p.running(""))
	p.submit("alice", 6, append(lines, optIn)...)
	p.settle(before + 6)
	hosts := p.running("alice")
	if len(hosts) != 1 {
		p.t.Fatalf("six jobs landed as %v, not on one node", hosts)
	}
	return slices.Collect(maps.Keys(hosts))[0]
}

// checkMoves compares a run with the queue: each moved job runs where it was planned, and no other was disturbed.
func (p *livePool) checkMoves(run report.Run, before map[string]liveJob, count int) {
	p.t.Helper()
	if len(run.Actions) != count || len(run.Moves) != count {
		p.t.Fatalf("wanted %d moves, but planned %+v and made %+v", count, *run.Plan, run.Actions)
	}
	after := p.jobs()
	for i, a := range run.Actions {
		if j := after[a.Job]; a.Outcome != action.Landed || j.host() != run.Moves[i].To || j.Status != 2 ||
			j.Starts != before[a.Job].Starts+1 ||
			j.Token != "" {
			p.t.Errorf("after %+v the job is %+v", a, j)
		}
		delete(before, a.Job)
	}
	for id, j := range before {
		if j.Status == 2 && after[id] != j {
			p.t.Errorf("a job that was not moved went from %+v to %+v", j, after[id])
		}
	}
}

func TestRepair(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{series: series, policy: repairOnly})
		source := p.pile()
		p.submit("bob", 5)
		p.settle(11)
		before := p.jobs()

		p.configure(repairOnly + "BALANCER_MODE = observe")
		observed := ask[report.Run](p, "run", "--once")
		if len(observed.Moves) != 3 || len(observed.Actions) != 0 || !maps.Equal(p.jobs(), before) {
			t.Fatalf("observing gave %+v", observed)
		}
		p.configure(repairOnly)
		if doctor := ask[admin.Doctor](p, "doctor"); !doctor.Healthy {
			t.Fatalf("%+v", doctor)
		}
		run := ask[report.Run](p, "run", "--once")
		p.checkMoves(run, before, 3)
		for _, a := range run.Actions {
			if a.Owner != "alice" || a.From != source ||
				a.Tool != map[string]string{"23": "condor_vacate_job", "25": "condor_vacate"}[series] {
				t.Errorf("%+v", a)
			}
		}
		before = p.jobs()
		p.checkMoves(ask[report.Run](p, "run", "--once"), before, 0)
		why := ask[report.Why](p, "why", run.Actions[0].Job)
		if len(why.Moves) != 1 || !strings.Contains(strings.Join(why.Reasons, " "), "cool-down") {
			t.Errorf("%+v", why)
		}
	})
}

func TestHostileAdsDoNotStopARepair(t *testing.T) {
	t.Parallel()
	p := startPool(
		t,
		poolSpec{series: "25", policy: repairOnly + "BALANCER_TOOL_TIMEOUT = 8", layout: []string{"--nodes", "2"}},
	)
	p.pile()
	p.submit("mallory", 1, "hold = true", "+JobBatchName = 1"+strings.Repeat("+1", 10_001))
	// These also make the schedd itself slow to answer a query that names RemotePool.
	costly := []string{"hold = true", "+C0 = 1", "+RemotePool = C18"}
	for i := range 18 {
		costly = append(costly, fmt.Sprintf("+C%d = C%d + C%[2]d", i+1, i))
	}
	p.submit("trudy", 200, costly...)
	before := p.jobs()
	run := ask[report.Run](p, "run", "--once")
	p.checkMoves(run, before, 3)
	said := strings.Join(run.Unknown, "\n")
	if !strings.Contains(said, "chains more than") || !strings.Contains(said, `"trudy" are set aside`) {
		t.Errorf("the plan says %q", said)
	}
}

func TestNothingIsVacatedWithoutRoomOrConsent(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(
			t,
			poolSpec{series: series, policy: repairOnly, layout: []string{"--node", "10:16384", "--node", "2:4096"}},
		)
		p.submit("carol", 1, "request_cpus = 2", onHost(2))
		p.settle(1)
		p.pile()
		p.submit("bob", 4)
		p.settle(11)
		before := p.jobs()
		run := ask[report.Run](p, "run", "--once")
		p.checkMoves(run, before, 0)
		if len(run.Unfixed) != 2 || !strings.Contains(run.Unfixed[0].Reason, "no room") ||
			!strings.Contains(run.Unfixed[1].Reason, "not opted in") {
			t.Errorf("%+v", run.Unfixed)
		}
	})
}

func TestRepairOnABusyPool(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(
			t,
			poolSpec{series: series, policy: repairOnly, layout: []string{"--node", "6:16384", "--node", "3:16384"}},
		)
		blocker := p.submit("carol", 1, "request_cpus = 3", onHost(2))
		p.settle(1)
		source := p.pile()
		// These come before the moved jobs in every order that HTCondor has. They start to want the free cores
		// at the first sign of a move, since otherwise they would fill them before there is a plan.
		rivals := "requirements = BalancerGuardBy =!= undefined"
		p.submit("alice", 10, optIn, "priority = 20", rivals)
		p.submit("bob", 10, rivals+` && Machine == "node2.test"`)
		p.admin("condor_userprio", "-setfactor", "alice@test", "1000000")
		p.admin("condor_rm", blocker)
		p.settle(6)
		before := p.jobs()
		p.checkMoves(ask[report.Run](p, "run", "--once"), before, 3)

		// Alice's idle jobs alone want the source now, and only the fence keeps them out.
		p.cycles(4)
		if counts := p.running("alice"); counts[source] != 3 || total(counts) != 6 {
			t.Errorf("alice runs %v", counts)
		}
		p.submit("dave", 3)
		p.settle(9)
	})
}

func TestRankAgreesWithTheNegotiator(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"pack", "atlas"} {
		t.Run(policy, func(t *testing.T) {
			onBothSeries(t, func(t *testing.T, series string) {
				p := startPool(t, poolSpec{series: series, policy: "BALANCER_RANK = " + policy, layout: []string{
					"--node",
					"8:8192:a:4000",
					"--node",
					"4:16384:a:4000",
					"--node",
					"4:8192:a:4000",
					"--node",
					"4:8192:a:6000",
					"--node",
					"3:1024:a:9000",
				}})
				for i, request := range []string{
					"request_memory = 2048",
					"request_cpus = 4",
					"request_cpus = 2",
					"request_memory = 9000",
					"request_cpus = 3",
				} {
					id := p.submit("alice", 1, request, "hold = true") + ".0"
					order := ask[report.Rank](p, "rank", "--job", id).Slots
					// A cycle that is under way may have read the slots before the last job took its share.
					p.cycles(1)
					p.admin("condor_release", id)
					p.settle(i + 1)
					for _, j := range p.jobs() {
						if j.number() == id && j.host() != order[0].Machine {
							t.Fatalf("with %s the negotiator picked %s, and rank gave %+v", request, j.host(), order)
						}
					}
				}
			})
		})
	}
}
