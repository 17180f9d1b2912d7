package test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/report"
)

// shim returns the setting that puts a script in the place of a tool. "$tool" in the script is the real one.
func (p *livePool) shim(tool, script string) string {
	p.t.Helper()
	folder := must(os.MkdirTemp(p.dir, "shim-"))
	path := strings.TrimSpace(p.admin("printenv", "PATH"))
	text := fmt.Sprintf("#!/bin/sh\nPATH=%s\ntool=%s\n%s\n", path, tool, script)
	// Written by a child, so that no process that this one forks meanwhile holds the script open.
	command := p.command("", "sh", "-c", `cat >"$0" && chmod +x "$0"`, folder+"/"+tool)
	command.Stdin = strings.NewReader(text)
	if err := os.Chmod(folder, 0o777); err != nil {
		p.t.Fatal(err)
	}
	p.succeed(command)
	return "PATH=" + folder + ":" + path
}

// shims is shim for several tools, by their names.
func (p *livePool) shims(scripts map[string]string) string {
	setting := "PATH="
	for tool, script := range scripts {
		folder, _, _ := strings.Cut(strings.TrimPrefix(p.shim(tool, script), "PATH="), ":")
		setting += folder + ":"
	}
	return setting + strings.TrimSpace(p.admin("printenv", "PATH"))
}

// crash runs the balancer, and kills it with SIGKILL at a tool's first call whose arguments match a shell pattern.
func (p *livePool) crash(tool, pattern string, afterwards bool) {
	p.t.Helper()
	first := ""
	if afterwards {
		first = `$tool "$@";`
	}
	shim := p.shim(tool, fmt.Sprintf(`case "$*" in %s) %s kill -9 $PPID; exit;; esac; exec $tool "$@"`, pattern, first))
	said, err := p.command("balancer", shim, program, "run", "--once").CombinedOutput()
	if err == nil || !strings.Contains(err.Error(), "killed") {
		p.t.Fatalf("the balancer was not killed at %s %s: %v\n%s", tool, pattern, err, said)
	}
}

const quickMoves = "BALANCER_MOVE_TIMEOUT = 120\nBALANCER_COOL_DOWN = 0\nBALANCER_BREAKER_FAILURES = 99\n" +
	"BALANCER_FENCE_TIME = 0\n"

func TestKillAtEachStepOfAMove(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		policy := repairOnly + quickMoves + "BALANCER_RULE_spread_LIMIT = 1\n"
		p := startPool(
			t,
			poolSpec{series: series, policy: policy, layout: []string{"--node", "24:16384", "--node", "32:16384"}},
		)
		vacate := map[string]string{"23": "condor_vacate_job", "25": "condor_vacate"}[series]
		for round, step := range []struct {
			tool, pattern string
			afterwards    bool
		}{
			{"condor_update_machine_ad", "*", false},
			{"condor_update_machine_ad", "*", true},
			{"condor_qedit", "*", true},
			{vacate, "*", false},
			{vacate, "*", true},
			{"condor_qedit", "*BalancerUntil=0*", false},
			{"condor_qedit", "*BalancerUntil=0*", true},
		} {
			owner := "user" + strconv.Itoa(round)
			p.submit(owner, 2, optIn, onHost(1)+" || NumShadowStarts > 0")
			p.settle(2*round + 2)
			p.crash(step.tool, step.pattern, step.afterwards)
			ask[report.Run](p, "run", "--once")
			starts := 0
			for _, j := range p.jobs() {
				if j.Owner == owner {
					starts += j.Starts
				}
				if j.Token != "" || j.Status != 2 {
					t.Errorf("after %+v a job is left as %+v", step, j)
				}
			}
			if hosts := p.running(owner); len(hosts) != 2 || starts != 3 {
				t.Fatalf("after %+v the jobs run as %v, after %d starts", step, hosts, starts)
			}
		}
		eventually(t, "no guard is left", func() bool { return p.guards() == "" })
	})
}

func TestSteeringExpiresWithoutTheDaemon(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		policy := repairOnly + quickMoves + "BALANCER_MOVE_TIMEOUT = 40\nBALANCER_VACATE = job\n" +
			"BALANCER_RULE_spread_LIMIT = 5\n"
		p := startPool(
			t,
			poolSpec{series: series, policy: policy, layout: []string{"--node", "6:16384", "--node", "7:16384"}},
		)
		source := p.pile()
		p.crash("condor_vacate_job", "*", false)
		// As the vacate would have gone, but with the destination's hold lost and its cores taken.
		write(t, p.path("open.ad"), "BalancerGuard = true\n")
		p.admin("condor_update_machine_ad", "-name", "node2.test", p.path("open.ad"))
		p.submit("bob", 1, "request_cpus = 7")
		p.settle(7)
		p.admin("condor_vacate_job", "-constraint", `BalancerMove != ""`)
		eventually(t, "the job runs again where there is room", func() bool {
			for _, j := range p.jobs() {
				if j.Starts == 2 && j.Status == 2 && j.Token != "" {
					return j.host() == source
				}
			}
			return false
		})
		p.succeed(p.balancer("run", "--once"))
		if got := p.outcomes(); !maps.Equal(got, map[action.Outcome]int{action.Returned: 1}) {
			t.Errorf("the journal says %v", got)
		}
	})
}

// processOf returns the id of one daemon of the test's own pool, from that daemon's log.
func (p *livePool) processOf(host, log string) int {
	p.t.Helper()
	text := string(must(os.ReadFile(p.path(host, "log", log))))
	id := must(strconv.Atoi(strings.Fields(text[strings.LastIndex(text, "** PID = "):])[3]))
	// The id may have been reused. A daemon's command line does not name its pool, but its parent's does.
	status := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", id))))
	_, afterLabel, _ := strings.Cut(status, "PPid:")
	parent := strings.Fields(afterLabel)[0]
	if id <= 1 || !strings.Contains(string(must(os.ReadFile("/proc/"+parent+"/cmdline"))), p.path(host)) {
		p.t.Fatalf("process %d is not this pool's", id)
	}
	return id
}

func (p *livePool) signal(host, log string, signal syscall.Signal) {
	p.t.Helper()
	if err := syscall.Kill(p.processOf(host, log), signal); err != nil {
		p.t.Fatal(err)
	}
}

func TestFaultsOfThePoolCauseNoMove(t *testing.T) {
	t.Parallel()
	p := startPool(
		t,
		poolSpec{
			series: "25",
			policy: repairOnly,
			// What is killed stays down until the test has seen it missed.
			site: map[string]string{"manager": "MASTER_BACKOFF_CONSTANT = 3000"},
		},
	)
	p.pile()
	before := p.jobs()
	expect := func(fault, line string, settings ...string) {
		t.Helper()
		said, _ := p.command("balancer", append(settings, program, "run", "--once")...).CombinedOutput()
		if !strings.Contains(string(said), line) || strings.Contains(string(said), "vacating") {
			t.Errorf("with %s the balancer said\n%s", fault, said)
		}
	}
	const impatient = "_CONDOR_BALANCER_TOOL_TIMEOUT=15"
	expect("a hung tool", "condor_status did not answer within 15s", impatient, p.shim("condor_status", "exec sleep 60"))
	expect("no tools", "condor_status is not on PATH", "PATH=/nonexistent")
	expect("no collector", "cannot reach the collector", "_CONDOR_COLLECTOR_HOST=127.0.0.1:"+closedPort())
	expect("a full disk", "cannot write the journal", "prlimit", "--fsize=0")
	expect("no rights", "DAEMON authorization", "_CONDOR_SEC_TOKEN_DIRECTORY="+p.path("tokens", "alice"))

	p.signal("manager", "SchedLog", syscall.SIGSTOP)
	expect("a dead schedd", "schedd "+strings.Split(first(before).ID, "#")[0]+" did not answer", impatient)
	p.signal("manager", "SchedLog", syscall.SIGCONT)
	if !maps.Equal(p.jobs(), before) {
		t.Fatal("a job was disturbed")
	}

	// A negotiator that is busy with its cycle does not hold ours up.
	observer := p.daemon("_CONDOR_BALANCER_MODE=observe")
	observer.cycles(1)
	p.signal("manager", "NegotiatorLog", syscall.SIGSTOP)
	observer.cycles(2)
	p.signal("manager", "NegotiatorLog", syscall.SIGCONT)
	if err := observer.end(syscall.SIGTERM); err != nil || strings.Contains(observer.said(), "cannot be read") {
		t.Errorf("the daemon ended with %v, and said\n%s", err, observer.said())
	}

	// While the collector comes back, part of the pool is unknown. Whatever is moved then must still be right.
	d := p.daemon("_CONDOR_BALANCER_MAX_MOVES_PER_CYCLE=1", "_CONDOR_BALANCER_INTERVAL=1")
	p.signal("manager", "CollectorLog", syscall.SIGKILL)
	d.await("cannot reach the collector")
	p.admin("condor_on", "-daemon", "collector")
	eventually(t, "three jobs have landed", func() bool { return p.outcomes()[action.Landed] == 3 })
	d.cycles(2)
	if vacated := strings.Count(d.said(), "vacating"); vacated != 3 {
		t.Errorf("%d jobs were vacated", vacated)
	}
}

func first(jobs map[string]liveJob) (job liveJob) {
	for _, job = range jobs {
		break
	}
	return job
}

// closedPort returns a port of this host on which nothing listens.
func closedPort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}
