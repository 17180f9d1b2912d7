package test

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

func TestAPoolStopsThoughItsStartdHangs(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", layout: []string{"--nodes", "1"}, unaided: true})
	p.submit("alice", 1)
	p.settle(1)
	startd := p.processOf("node1", "StartLog")
	p.signal("node1", "StartLog", syscall.SIGSTOP)

	p.succeed(exec.Command("./testpool", "stop", p.dir))

	if commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", startd)); len(commandLine) > 0 {
		t.Errorf("%q is left running", commandLine)
	}
}
