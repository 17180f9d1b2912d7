package test

import (
	"strings"
	"testing"

	"condor-balancer/internal/view/report"
)

const clearsAtOnce = "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true\nBALANCER_WIDE_WAIT = 0\n"

// Alice has half of the only node for an hour, and bob needs all of it.
func TestShortJobsBackfillAReservedNode(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{series: series, layout: fourCoreNodes(1), policy: clearsAtOnce})
		runs := func(owner string) bool { return total(p.running(owner)) > 0 }
		p.submit("alice", 2, p.until("alice"), "+MaxRuntime = 3600")
		p.settle(2)
		p.submit("bob", 1, "request_cpus = 4")
		p.daemon()
		eventually(t, "the node is being cleared for four cores", func() bool {
			return p.admin("condor_status", "-constraint", "PartitionableSlot", "-af", "BalancerClearing") == "4\n"
		})

		long := p.submit("dave", 1, "+MaxRuntime = 86400", "+BalancerRunTime = 1")
		p.submit("frank", 1)
		p.submit("carol", 1, p.until("carol"), "+MaxRuntime = 600")
		eventually(t, "carol's short job runs", func() bool { return runs("carol") })
		if p.command("dave", "condor_qedit", long, "BalancerRunTime=600").Run() == nil {
			t.Error("dave could change the time that he had declared")
		}
		p.cycles(3)
		if runs("dave") || runs("frank") {
			t.Fatal("a job that is long, or of unknown length, has started on the reserved node")
		}
		if r := ask[report.History](p, "history").Reservations; len(r) != 1 || r[0].For != "bob" || r[0].FreeAt.IsZero() {
			t.Errorf("the reservations are %+v", r)
		}

		// The site's priorities decide which wide job gets the room.
		p.admin("condor_userprio", "-setfactor", "bob@test", "1000000")
		rival := p.submit("erin", 1, p.until("erin"), "request_cpus = 4", "+MaxRuntime = 600")
		// The negotiator hears of a new owner some seconds late, and until then bob has no rival.
		eventually(t, "the negotiator has tried erin's job", func() bool {
			return p.admin("condor_q", rival, "-af", "LastRejMatchTime > 0") == "true\n"
		})
		p.touch("alice")
		p.touch("carol")
		eventually(t, "erin's wide job has the room", func() bool { return runs("erin") })
		p.touch("erin")
		eventually(t, "bob's has it next", func() bool { return runs("bob") })
		if starts := p.admin("condor_history", "-af", "NumShadowStarts"); strings.Contains(starts, "2") {
			t.Errorf("a job was evicted: the starts are %q", starts)
		}
	})
}
