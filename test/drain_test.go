package test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/pool/reason"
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

func (p *livePool) jobsOn(host string) (ids []string) {
	for id, j := range p.jobs() {
		if j.Status == 2 && j.host() == host {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

func idsOf(jobs []report.DrainedJob) (ids []string) {
	for _, j := range jobs {
		ids = append(ids, j.Job)
	}
	slices.Sort(ids)
	return ids
}

func TestADrainThatIsLargerThanTheBudgetsDoesWhatItSaid(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{
			series: series,
			layout: []string{"--node", "8:8192", "--node", "8:8192"},
			policy: "BALANCER_MODE = act\nBALANCER_MAX_MOVES_PER_CYCLE = 2\n" +
				"BALANCER_MAX_MOVES_PER_HOST = 4\nBALANCER_MOVE_TIMEOUT = 40",
			site: map[string]string{"schedd": "SYSTEM_PERIODIC_HOLD = Owner == \"di\" && JobStatus == 1 && JobRunCount > 0\n"},
		})
		p.submit("cy", 7, optIn, aDay, startsOn(1))
		p.submit("di", 1, aDay, onHost(1))
		p.settle(8)
		d := p.daemon()
		d.cycles(1)
		drain := ask[report.Drain](p, "drain", "--nodes", "node1", "--by", "100s", "--apply")
		if len(drain.Moves) != 4 || len(drain.AtRisk) != 4 || len(drain.Needs) == 0 {
			t.Fatalf("it says %+v", drain)
		}
		eventually(t, "the promised jobs have moved", func() bool {
			return p.running("cy")["node2.test"] == 4 || time.Now().After(drain.By)
		})
		d.cycles(3)
		listed := ask[report.Drains](p, "drain", "--list").Drains[0]
		if left := p.jobsOn("node1.test"); !slices.Equal(left, idsOf(drain.AtRisk)) || len(listed.Behind) > 0 {
			t.Fatalf("%v are left, and it says %+v", left, listed)
		}

		hard := ask[report.Drain](p, "drain", "--nodes", "node1", "--by", "10s", "--evict", "--apply")
		if e := hard.Evictions; len(e) != 4 || e[2].Code != "" || e[3].Owner != "di" || e[3].Code != reason.HeldOnRestart {
			t.Fatalf("it would evict %+v", e)
		}
		eventually(t, "all run elsewhere, or are held", func() bool {
			return p.running("cy")["node2.test"] == 7 && p.count("JobStatus == 5") == 1
		})
		if early := p.count(fmt.Sprint("LastVacateTime < ", hard.By.Unix())); early != 4 {
			t.Errorf("%d jobs were vacated before the hard deadline", early)
		}
		d.cycles(2)
		if stopped := ask[report.History](p, "history").Stopped; stopped != "" {
			t.Errorf("after what the preview told of, %s", stopped)
		}
	})
}

func TestAJobLeavesADrainedNodeAtACheckpoint(t *testing.T) {
	t.Parallel()
	p := startGridSite(t, poolSpec{series: "25", policy: "BALANCER_MODE = act", layout: fourCoreNodes(2)})
	p.submit("di", 4, p.until("room"), onHost(2))
	leaver := p.submit("cy", 1, p.checkpointer("never"), startsOn(1))
	p.submit("cy", 1, p.checkpointer("never"), startsOn(1), "+AllowPreemption = false")
	p.settle(6)
	p.daemon().cycles(1)
	ask[report.Drain](p, "drain", "--nodes", "node1", "--by", "25s", "--apply")
	eventually(t, "the job has left at a checkpoint", func() bool {
		return p.count("VacateReasonCode =?= 1025 && ClusterId == "+leaver) > 0
	})
	before := p.checkpoints("node1")
	p.touch("room")
	eventually(t, "it runs on the other node", func() bool {
		return p.running("cy")["node2.test"] == 1 && p.checkpoints("node1") > before+2
	})
	if p.count("NumShadowStarts > 1") != 1 || p.running("cy")["node1.test"] != 1 {
		t.Errorf("the one that has opted out has left too: %v", p.jobs())
	}
	if history := ask[report.History](p, "history"); history.Stopped != "" || len(history.Moves) > 0 {
		t.Errorf("the history is %+v", history)
	}
}
