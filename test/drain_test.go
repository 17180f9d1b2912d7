package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/view/report"
)

func owners(jobs []report.DrainedJob) (names string) {
	for _, j := range jobs {
		names += j.Owner + " "
	}
	return strings.TrimSpace(names)
}

const aDay = "+MaxRuntime = 86400"

// Nodes 1 and 2 can be emptied. Node 3 has a long job that has not opted in, and node 4 is spare.
func TestNodesAreEmptyByADeadline(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{series: series, layout: fourCoreNodes(4), policy: "BALANCER_MODE = act"})
		p.submit("alice", 2, optIn, aDay, startsOn(1))
		p.submit("bob", 1, p.until("bob"), "+MaxRuntime = 120", onHost(2))
		p.submit("dave", 1, aDay, onHost(3))
		p.settle(4)
		order := []string{"drain", "--constraint", `Machine != "node4.test"`, "--by", "+130s", "--until", "+135s"}
		preview := ask[report.Drain](p, order...)
		got := []string{owners(preview.Moves), owners(preview.Finishing), owners(preview.AtRisk)}
		want := []string{"alice alice", "bob", "dave"}
		if !slices.Equal(got, want) || len(ask[report.Drains](p, "drain", "--list").Drains) > 0 {
			t.Fatalf("the preview is %+v", preview)
		}

		d := p.daemon()
		d.cycles(1)
		drain := ask[report.Drain](p, append(order, "--apply")...)
		eventually(t, "alice's jobs have moved", func() bool { return p.running("alice")["node4.test"] == 2 })

		const onEither = `requirements = Machine == "node1.test" || Machine == "node2.test"`
		p.submit("carol", 120, "arguments = 12", "+MaxRuntime = 40", onEither)
		p.submit("erin", 1, aDay, onEither)
		p.touch("bob")
		eventually(t, "short jobs fill both nodes", func() bool { return total(p.running("carol")) == 8 })
		time.Sleep(time.Until(drain.By))
		if running := p.running(""); running["node1.test"]+running["node2.test"] > 0 {
			t.Errorf("at the deadline these run: %v", running)
		}
		p.admin("condor_rm", "carol")
		eventually(t, "the drain has ended by itself", func() bool { return total(p.running("erin")) == 1 })
		for _, j := range p.jobs() {
			if j.Owner != "alice" && j.Starts > 1 || j.Owner == "dave" && j.Status != 2 {
				t.Errorf("a job that had not opted in was evicted: %+v", j)
			}
		}
		started := p.admin("condor_q", "erin", "-af", fmt.Sprint("JobCurrentStartDate >= ", drain.Until.Unix()))
		if started != "true\n" {
			t.Error("erin's long job started during the drain")
		}
	})
}

func TestADrainOutlivesItsBalancer(t *testing.T) {
	t.Parallel()
	const policy = "BALANCER_MODE = act\nBALANCER_LEASE_TIME = 12"
	p := startPool(t, poolSpec{series: "25", layout: fourCoreNodes(1), policy: policy})
	first := p.daemon()
	first.cycles(1)
	ask[report.Drain](p, "drain", "--nodes", "node1", "--by", "+1h", "--apply")
	first.await("closed: subject=node1.test")
	first.cycles(1)
	_ = first.end(os.Kill)

	p.daemon("_CONDOR_BALANCER_STATE_DIR=" + p.path("other")).await("closed: subject=node1.test")
	p.submit("erin", 1, aDay)
	p.submit("carol", 1, "+MaxRuntime = 600")
	eventually(t, "the short job runs", func() bool { return total(p.running("carol")) == 1 })
	p.cycles(2)
	if total(p.running("erin")) > 0 {
		t.Error("erin's long job started during the drain")
	}
}

func TestADrainIsCancelled(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "23", layout: fourCoreNodes(1), policy: "BALANCER_MODE = act"})
	drain := ask[report.Drain](p, "drain", "--nodes", "node1", "--by", "+1h", "--apply")
	p.succeed(p.balancer("run", "--once"))
	p.submit("alice", 1, aDay)
	p.cycles(3)
	if listed := ask[report.Drains](p, "drain", "--list").Drains; len(listed) != 1 || total(p.running("")) > 0 {
		t.Fatalf("the drains are %+v, and %v run", listed, p.running(""))
	}
	p.succeed(p.balancer("drain", "--cancel", drain.ID))
	p.succeed(p.balancer("run", "--once"))
	p.settle(1)

	write(t, p.path("state", "journal.db"), "damaged")
	said, err := p.balancer("drain", "--list").CombinedOutput()
	if err == nil || strings.Contains(string(said), "No drain") {
		t.Errorf("without a journal, it says: %s", said)
	}
}
