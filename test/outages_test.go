package test

import (
	"maps"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"condor-balancer/internal/plan/action"
)

const quickRestarts = "MASTER_BACKOFF_CONSTANT = 1\n"

// restarts adds up how often the jobs were started again. NumShadowStarts would count a shadow that reconnects.
func (p *livePool) restarts() (count int) {
	for starts := range strings.FieldsSeq(p.admin("condor_q", "-allusers", "-af", "NumJobStarts")) {
		count += max(must(strconv.Atoi(starts))-1, 0)
	}
	return count
}

// stopAt returns a shim that holds a tool's first call, before or after it, until resume is called.
func (p *livePool) stopAt(tool string, afterwards bool) (shim string, reached, resume func()) {
	const wait = "touch reached; until [ -e resumed ]; do sleep 0.2; done"
	script := wait + `; exec $tool "$@"`
	if afterwards {
		script = `$tool "$@"; status=$?; ` + wait + "; exit $status"
	}
	reached = func() {
		eventually(p.t, tool+" is called", func() bool { _, err := os.Stat(p.path("work", "reached")); return err == nil })
	}
	return p.shim(tool, script), reached, func() { write(p.t, p.path("work", "resumed"), "") }
}

func TestAScheddThatIsKilledMidMoveCostsNoFurtherWork(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ series, tool string }{
		"after the steering": {"25", "condor_qedit"},
		"after the vacate":   {"23", "condor_vacate_job"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startPool(t, poolSpec{
				series: c.series,
				layout: []string{"--nodes", "2"},
				policy: repairOnly + "BALANCER_RULE_spread_LIMIT = 5\nBALANCER_MOVE_TIMEOUT = 60",
				site:   map[string]string{"manager": quickRestarts},
			})
			source := p.pile()
			shim, reached, resume := p.stopAt(c.tool, true)
			d := p.daemon(shim)
			reached()
			p.signal("manager", "SchedLog", syscall.SIGKILL)
			resume()
			d.await("move ended")
			eventually(t, "the schedd is back", func() bool { return p.command("", "condor_q").Run() == nil })
			eventually(t, "every job runs, and none is steered", func() bool {
				return total(p.running("")) == 6 && p.admin("condor_q", "-allusers", "-af", `BalancerMove ?: ""`) == "\n\n\n\n\n\n"
			})
			eventually(t, "no guard is left but the source's fence", func() bool {
				guarded := p.guards()
				return strings.Count(guarded, "\n") == strings.Count(guarded, source)
			})
			if vacated := strings.Count(d.said(), "vacating"); vacated > 1 || p.restarts() > vacated {
				t.Errorf("%d jobs were vacated, and there were %d restarts", vacated, p.restarts())
			}
		})
	}
}

func TestACollectorThatRestartsEmptyCausesNoMove(t *testing.T) {
	t.Parallel()
	// Each rack needs one of alice's jobs. With part of the pool missing, hers would seem to be in the wrong places.
	p := startPool(t, poolSpec{
		series: "25",
		layout: []string{"--node", "2:1024:east", "--node", "2:1024:west"},
		policy: repairOnly + "BALANCER_RULE_spread_SCOPE = Rack\nBALANCER_RULE_spread_BOUND = MIN\n" +
			"BALANCER_RULE_spread_LIMIT = 1",
		site: map[string]string{"manager": quickRestarts},
	})
	for node := 1; node <= 2; node++ {
		p.submit("alice", 1, optIn, onHost(node)+" || NumShadowStarts > 0")
	}
	p.settle(2)
	d := p.daemon()
	d.cycles(1)
	before := p.jobs()
	silenced := []struct{ host, log string }{{"node1", "StartLog"}, {"node2", "StartLog"}, {"manager", "SchedLog"}}
	for _, s := range silenced {
		p.signal(s.host, s.log, syscall.SIGSTOP)
	}
	p.signal("manager", "CollectorLog", syscall.SIGKILL)
	d.await("nodes=0 jobs=0")
	for _, s := range silenced {
		p.signal(s.host, s.log, syscall.SIGCONT)
		d.cycles(2)
	}
	eventually(t, "the daemon sees the whole pool", func() bool { return d.metric("nodes") == 2 })
	d.cycles(2)
	if !maps.Equal(p.jobs(), before) || strings.Contains(d.said(), "vacating") {
		t.Error("a job was disturbed")
	}
}

func TestADaemonThatHangsHoldsUpNothingElse(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{
		series: "25",
		layout: []string{"--nodes", "2", "--schedds", "2"},
		policy: repairOnly + quickMoves + "BALANCER_RULE_spread_LIMIT = 5",
	})
	destination := map[string]string{"node1.test": "node2", "node2.test": "node1"}[p.pile()]
	p.succeed(p.balancer("pause"))
	d := p.daemon()
	d.cycles(1)

	p.signal(destination, "StartLog", syscall.SIGSTOP)
	p.succeed(p.balancer("resume"))
	d.await("the startd hangs")
	d.await("move ended")
	if d.metric("failed_guards_total") == 0 || p.restarts() > 0 || strings.Contains(d.said(), "vacating") {
		t.Error("no guard failed, or a job was sent to a node that hangs")
	}
	p.succeed(p.balancer("pause"))
	p.signal(destination, "StartLog", syscall.SIGCONT)

	p.signal("submit2", "SchedLog", syscall.SIGSTOP)
	d.await("it is still being waited for")
	p.succeed(p.balancer("resume"))
	eventually(t, "a job of the other schedd has landed", func() bool { return p.outcomes()[action.Landed] == 1 })
	p.signal("submit2", "SchedLog", syscall.SIGCONT)
	eventually(t, "the schedd is read again", func() bool { return d.metric("silent_schedds") == 0 })
}

func TestADaemonThatLosesItsStateStops(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", layout: []string{"--nodes", "2"}, policy: repairOnly})
	p.pile()
	for cause, lose := range map[string]func(state string) error{
		"it was cut off":          func(state string) error { return os.Truncate(state+"/journal.db", 0) },
		"it was moved or removed": func(state string) error { return os.Rename(state, state+".moved") },
		"control.sock is gone":    func(state string) error { return os.Remove(state + "/control.sock") },
	} {
		state := p.path(strings.ReplaceAll(cause, " ", "-"))
		// The last step before the vacates.
		shim, reached, resume := p.stopAt("condor_qedit", false)
		inState := "_CONDOR_BALANCER_STATE_DIR=" + state
		// The last daemon's lease would count as spending.
		p.succeed(p.command("balancer", inState, program, "resume", "--fresh-budgets"))
		d := p.daemon(shim, inState)
		reached()
		must(0, lose(state))
		d.await(cause)
		resume()
		if err := d.Wait(); d.ProcessState.ExitCode() != 1 || strings.Contains(d.said(), "vacating") {
			t.Errorf("%s: the daemon ended with %v", cause, err)
		}
		for _, file := range []string{"reached", "resumed"} {
			must(0, os.Remove(p.path("work", file)))
		}
	}
	if p.restarts() > 0 {
		t.Error("a job was disturbed")
	}
}

func TestPauseAndUndoNeedNoPolicyButTheDaemonsWord(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", layout: []string{"--nodes", "1"}, policy: repairOnly})
	d := p.daemon()
	d.cycles(1)
	p.configure("this is no config\nBALANCER_MODE = akt\nBALANCER_TOOL_TIMEOUT = 1")
	_ = d.Process.Signal(syscall.SIGSTOP)
	for _, command := range []string{"pause", "undo"} {
		if said, err := p.balancer(command).CombinedOutput(); err == nil || !strings.Contains(string(said), "not confirmed") {
			t.Errorf("%s of a daemon that hangs: %v: %s", command, err, said)
		}
	}
	_ = d.Process.Signal(syscall.SIGCONT)
	p.configure("this is no config\nBALANCER_MODE = akt")
	p.succeed(p.balancer("pause"))
	if d.metric("paused") != 1 {
		t.Error("the daemon is not paused")
	}
	p.succeed(p.balancer("undo"))
	d.await("undone")
}
