package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/report"
)

// manualsRoll returns the script of the manual's complete example.
func manualsRoll(t testing.TB) string {
	t.Helper()
	page := must(os.ReadFile("../docs/draining.md"))
	script := regexp.MustCompile("(?s)```sh\n(#!/bin/sh\n.*?)```").FindSubmatch(page)
	if script == nil {
		t.Fatal("the manual has no script")
	}
	return string(script[1])
}

// rollingPool is a pool that the manual's script patches. Its ssh only notes the node, which the test then reboots.
type rollingPool struct {
	*livePool
	// closed has from when to when no job may start on each node.
	closed map[string][2]time.Time
}

func (p *rollingPool) startScript(kernel string) *exec.Cmd {
	write(p.t, p.path("work", "ssh"), "#!/bin/sh\necho \"${2#root@}\" >>"+p.path("work", "asked")+"\n")
	write(p.t, p.path("work", "roll"), manualsRoll(p.t))
	if err := errors.Join(
		os.Chmod(p.path("work", "ssh"), 0o755),
		os.Symlink(program, p.path("work", "condor-balancer")),
	); err != nil {
		p.t.Fatal(err)
	}
	path := strings.TrimSpace(p.admin("printenv", "PATH"))
	script := p.command("balancer", "PATH="+p.path("work")+":"+path, "sh", "roll", kernel, "2")
	script.Stderr = p.t.Output()
	if err := script.Start(); err != nil {
		p.t.Fatal(err)
	}
	// A roll that is cancelled ends the script, if the test has failed before that.
	p.t.Cleanup(func() {
		if script.ProcessState == nil && p.balancer("drain", "--cancel").Run() == nil {
			_ = script.Wait()
		}
	})
	return script
}

// next returns the next node that the script wants to reboot.
func (p *rollingPool) next() (node string) {
	p.t.Helper()
	eventually(p.t, "the script names another node", func() bool {
		asked, _ := os.ReadFile(p.path("work", "asked")) // there may be none yet
		if nodes := strings.Fields(string(asked)); len(nodes) > len(p.closed) {
			node = nodes[len(p.closed)]
		}
		return node != ""
	})
	p.closed[node] = [2]time.Time{time.Now()}
	return node
}

// reboot restarts a node's startd with a kernel, and kills whatever runs there.
func (p *rollingPool) reboot(node, kernel string) {
	p.t.Helper()
	p.closed[node] = [2]time.Time{p.closed[node][0], time.Now()}
	p.restartStartd(node, fmt.Sprintf("RunningKernel = %q\n", kernel))
}

// restartStartd returns once the collector has the new startd's ad, with what that has learned from it.
func (p *livePool) restartStartd(node, config string) {
	p.t.Helper()
	folder := strings.TrimSuffix(node, ".test")
	write(p.t, p.path(folder, "config.d", "60-booted.conf"), config)
	rebooted := fmt.Sprintf("Machine == %q && BalancerAsked && DaemonStartTime >= %d", node, time.Now().Unix())
	p.admin("CONDOR_CONFIG="+p.path(folder, "condor_config"), "condor_restart", "-fast", "-daemon", "startd")
	eventually(p.t, node+" is back", func() bool { return p.countSlots(rebooted) > 0 })
}

func (p *rollingPool) down() (nodes []string) {
	for _, drain := range ask[report.Drains](p.livePool, "drain", "--list").Drains {
		for _, n := range drain.Schedule {
			if n.State == action.NodeClosed || n.State == action.NodeEmpty {
				nodes = append(nodes, n.Node)
			}
		}
	}
	if len(nodes) > 2 {
		p.t.Errorf("%v are down at once", nodes)
	}
	return nodes
}

func TestTheManualsScriptRollsAPool(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		spec := poolSpec{series: series, policy: "BALANCER_MODE = act", site: map[string]string{
			"execute": "RunningKernel = \"old\"\nSTARTD_ATTRS = $(STARTD_ATTRS) RunningKernel\n",
		}}
		for range 6 {
			spec.layout = append(spec.layout, "--node", "2:2048")
		}
		p := &rollingPool{startGridSite(t, spec), map[string][2]time.Time{}}
		p.submit("cy", 600, "arguments = 12", "+MaxRuntime = 60", "max_idle = 20")
		eventually(t, "the pool is full", func() bool { return total(p.running("")) == 12 })
		d := p.daemon()
		d.cycles(1)
		script := p.startScript("new")

		// Both come back with the old kernel, the first while there is no balancer.
		first, second := p.next(), p.next()
		_ = d.end(os.Kill)
		p.reboot(first, "old")
		p.cycles(4)
		d = p.daemon()
		d.cycles(1)
		p.succeed(p.balancer("pause"))
		p.reboot(second, "old")
		p.reboot(first, "new")
		d.cycles(3)
		if down := p.down(); !slices.Contains(down, first) || !slices.Contains(down, second) {
			t.Fatalf("during the pause, %v are down", down)
		}
		p.closed[first] = [2]time.Time{p.closed[first][0], time.Now()}
		p.succeed(p.balancer("resume"))

		// The bad node keeps its place until it is mended.
		p.reboot(p.next(), "new")
		if down := p.down(); !slices.Contains(down, second) {
			t.Fatalf("%s has a bad kernel, and %v are down", second, down)
		}
		p.reboot(second, "new")
		for len(p.closed) < 6 {
			node := p.next()
			p.down()
			p.reboot(node, "new")
		}
		if err := script.Wait(); err != nil {
			t.Errorf("the script: %v", err)
		}
		eventually(t, "all nodes run jobs again", func() bool { return len(p.running("")) == 6 })
		p.checkNoFalseStart()
		for node, closed := range p.closed {
			const ranThen = `regexp("@%s$", RemoteHost ?: LastRemoteHost) && JobCurrentStartDate < %d && ` +
				`(JobStatus == 2 || CompletionDate > %d)`
			if count := p.count(fmt.Sprintf(ranThen, node, closed[1].Unix(), closed[0].Unix())); count > 0 {
				t.Errorf("%d jobs ran on %s while it was closed", count, node)
			}
		}
	})
}

func TestANodeThatHasRestartedOpensWhenItsDrainEnds(t *testing.T) {
	t.Parallel()
	p := startGridSite(t, poolSpec{series: "23", policy: "BALANCER_MODE = act", layout: fourCoreNodes(3)})
	ask[report.Drain](p, "drain", "--constraint", "true", "--by", "1h", "--apply")
	p.succeed(p.balancer("run", "--once"))
	p.submit("cy", 12)
	for _, node := range []string{"node1.test", "node2.test", "node3.test"} {
		p.restartStartd(node, "")
	}
	p.cycles(3)
	if running := p.running(""); len(running) > 0 {
		t.Fatalf("after the restarts, these run: %v", running)
	}
	p.succeed(p.balancer("drain", "--release", "node1"))
	d := p.daemon()
	p.settle(4)
	_ = d.end(os.Interrupt)
	p.restartStartd("node3.test", "")
	if running := p.running(""); running["node1.test"] != 4 || len(running) > 1 {
		t.Fatalf("after the release of node1, these run: %v", running)
	}
	p.succeed(p.balancer("undo"))
	eventually(t, "all nodes run jobs", func() bool { return total(p.running("")) == 12 })
}
