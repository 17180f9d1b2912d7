package test

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"condor-balancer/internal/forecast"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/report"
)

// gridSite is run by a tree of group quotas, reuses claims, and removes a job after its third start.
// Its second node has a consumption policy, and its third static slots.
const gridSite = "testdata/grid-site"

func startGridSite(t *testing.T, spec poolSpec) *livePool {
	t.Helper()
	p := startUnder(t, gridSite, spec)
	p.install()
	return p
}

// count returns how many jobs, in the queue or the history, meet a constraint.
func (p *livePool) count(constraint string) int {
	p.t.Helper()
	queued := p.admin("condor_q", "-allusers", "-constraint", constraint, "-af", "GlobalJobId")
	finished := p.admin("condor_history", "-constraint", constraint, "-af", "GlobalJobId")
	ids := map[string]bool{}
	for id := range strings.FieldsSeq(queued + finished) {
		ids[id] = true
	}
	return len(ids)
}

// checkNoFalseStart goes by the schedd's counts, and by the log in which a shadow tells of a refusal.
func (p *livePool) checkNoFalseStart() {
	p.t.Helper()
	if restarted := p.count("NumShadowStarts > 1 || JobStatus == 1 && NumShadowStarts > 0"); restarted > 0 {
		p.t.Errorf("%d jobs have a start that did not run to its end", restarted)
	}
	if refusals := strings.Count(p.log("manager", "ShadowLog"), "was REFUSED"); refusals > 0 {
		p.t.Errorf("a startd refused %d jobs that had been started", refusals)
	}
}

// checkpointer returns the lines of a job that exits with 85 every two seconds, until a file exists.
func (p *livePool) checkpointer(endsWith string) string {
	p.t.Helper()
	script := p.path("work", "checkpointer")
	write(p.t, script, "#!/bin/sh\nsleep 2\necho . >>saved\n[ -e \"$1\" ] || exit 85\n")
	if err := os.Chmod(script, 0o755); err != nil {
		p.t.Fatal(err)
	}
	return fmt.Sprintf("executable = %s\narguments = %s\ncheckpoint_exit_code = 85\n"+
		"should_transfer_files = YES\ntransfer_checkpoint_files = saved", script, p.path("work", endsWith))
}

// checkpoints returns how many the starters of a node have taken.
func (p *livePool) checkpoints(node string) (count int) {
	for _, file := range must(os.ReadDir(p.path(node, "log"))) {
		if strings.HasPrefix(file.Name(), "StarterLog.slot") {
			count += strings.Count(p.log(node, file.Name()), "status=85")
		}
	}
	return count
}

func TestADrainOfReusedClaimsStartsNoJobFalsely(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{
			series: series,
			policy: "BALANCER_MODE = act",
			layout: fourCoreNodes(3),
			// As over a network, many a starter is gone before its shadow tells the startd that the job is done.
			site: map[string]string{"schedd": "SHADOW_RENICE_INCREMENT = 19\n"},
		})
		const optOut = "+AllowPreemption = false"
		checkpointers := p.submit("cy", 2, optOut, p.checkpointer("go"), onHost(1))
		p.submit("cy", 10, p.until("go"), "should_transfer_files = YES")
		eventually(t, "every slot runs a job", func() bool { return total(p.running("")) == 12 })
		p.submit("cy", 12)
		ask[report.Drain](p, "drain", "--constraint", "true", "--by", "+1h", "--apply")
		p.succeed(p.balancer("run", "--once"))

		before := p.checkpoints("node1")
		eventually(t, "checkpoints have passed under the drain", func() bool {
			return p.checkpoints("node1") >= before+4 || total(p.running("")) < 12
		})
		if running := total(p.running("")); running != 12 {
			t.Fatalf("%d jobs still run: one that has opted out was evicted at its checkpoint", running)
		}
		slots := strings.Fields(p.admin("condor_q", "-allusers", checkpointers, "-af", "RemoteHost"))
		p.awaitGuardInSight(12)
		p.touch("go")
		eventually(t, "the first jobs have ended", func() bool { return p.count("JobStatus == 4") == 12 })
		p.cycles(3)
		p.checkNoFalseStart()

		missed := slices.DeleteFunc(slots, func(slot string) bool { return series == "23" || p.wasCleaningWhenTold(slot) })
		reused := strings.Fields(p.admin("condor_q", "-allusers", "-constraint", "JobStatus == 2", "-af", "RemoteHost"))
		slices.Sort(missed)
		slices.Sort(reused)
		if !slices.Equal(reused, missed) {
			t.Fatalf("long jobs run on %v, and the startd missed the end of a job that checkpoints on %v", reused, missed)
		}
		if idle := p.count("JobStatus == 1"); idle != 12-len(missed) {
			t.Errorf("%d of the 12 long jobs wait, and %v run on drained nodes", idle, p.running(""))
		}
		p.awaitClaims(len(missed))
	})
}

// A startd that is behind hears from the shadow first, and takes the end of a job that checkpoints for a checkpoint.
func TestAJobThatSlipsPastADrainRunsAndIsTheLast(t *testing.T) {
	t.Parallel()
	p := startGridSite(t, poolSpec{series: "25", policy: "BALANCER_MODE = act", layout: fourCoreNodes(3)})
	p.submit("cy", 4, p.until("go"), "checkpoint_exit_code = 85", onHost(1))
	eventually(t, "the jobs run", func() bool { return total(p.running("")) == 4 })
	p.submit("cy", 12, p.until("again"), onHost(1))
	ask[report.Drain](p, "drain", "--nodes", "node1", "--by", "+1h", "--apply")
	p.succeed(p.balancer("run", "--once"))
	p.awaitGuardInSight(4)

	p.signal("node1", "StartLog", syscall.SIGSTOP)
	p.touch("go")
	eventually(t, "the shadows wait for the startd", func() bool {
		return strings.Count(p.log("manager", "ShadowLog"), "Sending DEACTIVATE_CLAIM_JOB_DONE") == 4
	})
	p.signal("node1", "StartLog", syscall.SIGCONT)
	eventually(t, "the first jobs have ended", func() bool { return p.count("JobStatus == 4") == 4 })
	p.cycles(3)
	p.checkNoFalseStart()
	slipped := total(p.running(""))
	if slipped == 0 {
		t.Fatal("no job slipped past, so nothing was tested")
	}

	eventually(t, "the slots no longer show the first jobs", func() bool {
		return p.countSlots("WantFTOnCheckpoint") == 0
	})
	p.awaitGuardInSight(slipped)
	p.touch("again")
	eventually(t, "their successors have ended", func() bool { return p.count("JobStatus == 4") >= 4+slipped })
	p.awaitClaims(0)
	p.checkNoFalseStart()
	if idle := p.count("JobStatus == 1"); idle != 12-slipped {
		t.Errorf("%d jobs slipped past, and %d of the 12 wait", slipped, idle)
	}
}

// awaitGuardInSight waits out the seconds in which a guard is too new to end a claim.
func (p *livePool) awaitGuardInSight(slots int) {
	p.t.Helper()
	const hasSeenIt = "BalancerEndsClaimValue == 1 && time() > BalancerEndsClaimTime + 2"
	eventually(p.t, "the slots have seen the guard", func() bool { return p.countSlots(hasSeenIt) == slots })
}

// wasCleaningWhenTold gives a slot's activity at the moment when the shadow of its first job reported the end.
func (p *livePool) wasCleaningWhenTold(slotName string) bool {
	slot, host, _ := strings.Cut(strings.TrimSuffix(slotName, ".test"), "@")
	before, _, _ := strings.Cut(p.log(host, "StartLog"), slot+": Called deactivate_claim_job_done")
	changed := func(how string) bool { return strings.Contains(before, slot+": Changing activity: "+how) }
	return changed("Busy -> Cleaning") && !changed("Cleaning -> Idle")
}

func (p *livePool) awaitClaims(count int) {
	p.t.Helper()
	start := time.Now()
	eventually(p.t, "the idle claims have ended", func() bool { return p.countSlots(`State == "Claimed"`) == count })
	if time.Since(start) > 2*time.Minute {
		p.t.Error("the claims were left to their leases")
	}
}

// A startd of 23.9.6 accepts any claim of a static slot, and crashes if START is then false.
func TestAMatchFromBeforeAGuardHarmsNoJob(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{series: series, policy: "BALANCER_MODE = act", layout: fourCoreNodes(3)})
		p.submit("ada", 1, p.until("go"), onHost(3))
		eventually(t, "the collector shows the job", func() bool {
			return strings.Contains(p.admin("condor_status", "-af", "Activity"), "Busy")
		})
		// The negotiator goes on with ads that lack the guard, as it does for the length of any cycle.
		write(t, p.path("node3", "config.d", "99-local.conf"), "STARTD.COLLECTOR_HOST =\n")
		p.reconfigure()
		time.Sleep(3 * time.Second)
		ask[report.Drain](p, "drain", "--nodes", "node3", "--by", "+1h", "--apply")
		p.succeed(p.balancer("run", "--once"))
		if strings.Contains(p.admin("condor_status", "node3.test", "-af:r", "BalancerGuard"), "time()") {
			t.Fatal("the collector has the guard")
		}

		claims := func() int { return len(claimAnswer.FindAllString(p.log("node3", "StartLog"), -1)) }
		before := claims()
		p.submit("cy", 3, p.until("go"), onHost(3))
		eventually(t, "the schedd has tried to claim", func() bool { return claims() > before })
		p.cycles(3)
		p.checkNoDaemonRestarted()
		p.checkNoFalseStart()

		forged := "+" + steer.ClaimRequestAttr + " = true"
		p.submit("bo", 1, forged, "hold = true")
		if p.count(steer.ClaimRequestAttr+" =?= true") > 0 ||
			p.command("bo", "condor_qedit", "bo", steer.ClaimRequestAttr, "true").Run() == nil {
			t.Error("a job can pass for a request to claim")
		}
	})
}

var claimAnswer = regexp.MustCompile(`Request accepted|claiming protocol failed`)

func (p *livePool) staysWithin(owner string, node, limit int) {
	p.t.Helper()
	host := "node" + strconv.Itoa(node) + ".test"
	p.watch(owner, limit, func(hosts map[string]int) bool { return hosts[host] <= limit })
}

func TestAHostLimitHoldsUnderAConsumptionPolicyAndClaimReuse(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		// All users of this group share their claims.
		const shared = `JOB_TRANSFORM_NAMES = $(JOB_TRANSFORM_NAMES) Shared
JOB_TRANSFORM_Shared @=end
  REQUIREMENTS member(Owner, {"cy", "di"})
  SET AccountingGroup "local.shared"
@end
`
		spec := poolSpec{series: series, policy: spread, layout: twoNodes, site: map[string]string{"schedd": shared}}
		p := startUnder(t, gridSite, spec)
		p.submit("ada", 5, p.until("ada"), onHost(1))
		p.submit("di", 3, p.until("di"), onHost(1))
		p.settle(8)
		p.install()
		if rule := p.finding("rule spread"); !strings.Contains(rule, "prevented by START") {
			t.Fatal(rule)
		}

		p.submit("bo", 8, onHost(2))
		p.staysWithin("bo", 2, 3)

		// These claims are older than the limit.
		p.submit("ada", 8, onHost(1))
		p.touch("ada")
		eventually(t, "ada's first jobs have ended", func() bool { return p.count(`JobStatus == 4`) == 5 })
		p.staysWithin("ada", 1, 3)

		p.touch("di")
		eventually(t, "di's first jobs have ended", func() bool { return total(p.running("di")) == 0 })
		p.admin("condor_rm", "ada")
		p.submit("di", 3, p.until("di2"), onHost(1))
		p.submit("cy", 8, onHost(1))
		eventually(t, "each has three", func() bool { return total(p.running("di"))+total(p.running("cy")) == 6 })
		p.touch("di2")
		eventually(t, "di's jobs have ended", func() bool { return total(p.running("di")) == 0 })
		p.staysWithin("cy", 1, 3)
		p.checkNoFalseStart()
	})
}

func TestAHostLimitHoldsOnStaticSlots(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startGridSite(t, poolSpec{series: series, policy: spread, layout: []string{"--nodes", "3"}})
		p.submit("bo", 8, onHost(3))
		p.submit("ada", 8, onHost(2))
		p.staysWithin("bo", 3, 3)
		p.staysWithin("ada", 2, 3)
		if rule := p.finding("rule spread"); !strings.Contains(rule, "START cannot keep it on node3.test") {
			t.Error(rule)
		}
	})
}

// finding returns all that doctor says in one of its checks.
func (p *livePool) finding(check string) (said string) {
	p.t.Helper()
	output, _ := p.balancer("doctor").Output() // other checks may fail
	for line := range strings.Lines(string(output)) {
		if strings.Contains(line, " "+check+" ") {
			said += line
		}
	}
	return said
}

func TestAJobThatCheckpointsIsNoFailure(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		const policy = "BALANCER_MODE = act\nBALANCER_FENCE_BLACK_HOLES = true\n"
		// Otherwise the site would remove the jobs at their third start.
		site := map[string]string{"schedd": "RestartedTooOften = false\n"}
		p := startGridSite(t, poolSpec{series: series, policy: policy, layout: twoNodes, site: site})
		p.submit("cy", 3, "arguments = 1", onHost(2))
		const (
			declares = "allowed_execute_duration = 60\n+MaxRuntime = undefined"
			pauses   = `requirements = Machine == "node1.test" && (NumShadowStarts =!= 1 || MayGoOn =?= true)`
		)
		saving := p.submit("cy", 6, p.checkpointer("go"), declares, pauses)
		eventually(t, "each has checkpoints", func() bool { return p.checkpoints("node1") >= 30 })
		p.admin("condor_vacate_job", saving)
		eventually(t, "they are idle", func() bool {
			return p.count("JobStatus == 1") == 6 && p.count("JobStatus == 4") == 3
		})
		t.Logf("%d have the exit code of a checkpoint", p.count("ExitCode == 85"))
		for _, finding := range ask[advice.Advice](p, "advise").Findings {
			if finding.Code == "black-hole" {
				t.Errorf("%+v", finding)
			}
		}
		if said := must(p.balancer("run", "--once").CombinedOutput()); bytes.Contains(said, []byte("closed: ")) {
			t.Errorf("a healthy node is fenced:\n%s", said)
		}

		p.touch("go")
		p.admin("condor_qedit", saving, "MayGoOn=true")
		eventually(t, "they have finished", func() bool { return len(p.jobs()) == 0 && p.count("JobStatus == 4") == 9 })
		p.succeed(p.balancer("run", "--once"))
		learned := 0
		for _, run := range must(forecast.Load(p.path("state"))).Runs {
			if strconv.Itoa(run.Batch.Cluster) != saving {
				continue
			}
			learned++
			// Each did at least three parts of two seconds before its eviction, and one after.
			if run.Seconds < 7 || run.DeclaredSeconds != 0 {
				t.Errorf("this is not the whole job: %+v", run)
			}
		}
		if learned != 6 {
			t.Errorf("%d of the 6 jobs were learned", learned)
		}
	})
}
