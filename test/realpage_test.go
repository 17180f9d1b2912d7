package test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"condor-balancer/internal/plan/action"
)

func TestThePageOfARealPool(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{
		series: "25", layout: []string{"--nodes", "3", "--schedds", "2"},
		policy: repairOnly + "BALANCER_LEASE_TIME = 40\nBALANCER_BREAKER_FAILURES = 1\nBALANCER_VACATE = job\n" +
			"BALANCER_MOVE_TIMEOUT = 30\nBALANCER_MAX_MOVES_PER_HOUR = 1",
	})
	host := p.pile()
	submit := p.command("bob", "CONDOR_CONFIG="+p.path("submit2", "condor_config"), "condor_submit", "-")
	submit.Stdin = strings.NewReader(sleeper(3000, 1, `requirements = OpSys == "PLAN9"`))
	p.succeed(submit)
	d := p.daemon(p.shim("condor_vacate_job", "exit 1"))
	eventually(t, "a move has failed", func() bool {
		outcomes := p.outcomes()
		return outcomes[action.Aborted]+outcomes[action.Stayed] > 0
	})

	b := newBrowser(t)
	b.do(pageOf(d))
	b.shows("#state", "No job is moved now", "breaker is open")
	b.shows("#troubles", "1 move failed", "1 violation")
	b.fits("real-overview")
	b.visit("host", host)
	b.shows(pastRows, "Failed: ")
	b.counts(jobRows, 6)
	b.fits("real-host")

	// Each schedd's first job is 1.0.
	b.search("1.0")
	b.shows("#found", "2 found", "alice, running", "bob, idle")
	b.visit("job", "1.0")
	b.shows("#why", "give one of")
	b.press(`[aria-label=Jobs] a[href*=submit2]`)
	b.shows("#why", "no-match", `OpSys == "PLAN9"`)

	p.succeed(p.balancer("drain", "--nodes", host, "--by", "+2m", "--apply"))
	b.visit("next", "")
	b.shows(".drain", "empty by", host, "alice")
	b.fits("real-drain")

	signal := func(daemon *process, s syscall.Signal) {
		if err := daemon.Process.Signal(s); err != nil {
			t.Fatal(err)
		}
	}
	signal(d, syscall.SIGSTOP)
	b.shows("#notice", "Not live", "does not answer")
	b.fits("real-suspended")
	other := p.daemon("_CONDOR_BALANCER_STATE_DIR=" + p.path("other"))
	eventually(t, "the other daemon has taken over", func() bool {
		status, heartbeat := other.get("/data/heartbeat")
		return status == http.StatusOK && !strings.Contains(heartbeat, "lease")
	})
	// Of two that both claim the lease either may give way, so this one is kept from it.
	signal(other, syscall.SIGSTOP)
	signal(d, syscall.SIGCONT)
	b.shows("#state", "holds the lease")
	b.counts("#notice:empty", 1)
}

func pageOf(d *process) chromedp.Action {
	return chromedp.Navigate("http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(d.said()))
}

// Alice's jobs fail once they have been moved, and take until the test says so to leave.
func TestThePageFollowsADrainThatGoesWrong(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{
		series: "25", layout: fourCoreNodes(3), policy: "BALANCER_MODE = act\nBALANCER_MAX_MOVES_PER_HOST = 1\n",
		site: map[string]string{"execute": "MachineMaxVacateTime = 120\n"},
	})
	script := p.path("work", "lingers")
	write(t, script, fmt.Sprintf("trap '' TERM\nuntil [ -e %s ]; do sleep 1; done\n", p.path("work", "leave")))
	write(
		t,
		p.path("work", "once"),
		fmt.Sprintf("[ $1 = node1.test ] || exit 1\ntrap '. %s; exit' TERM\nsleep 3000 & wait\n", script),
	)
	p.submit(
		"alice",
		3,
		optIn,
		aDay,
		startsOn(1),
		"executable = /bin/sh",
		"arguments = "+p.path("work", "once")+" $$(Machine)",
	)
	p.settle(3)
	for _, why := range []string{"first reason", "second reason"} {
		p.admin("condor_hold", "-reason", why, p.submit("bob", 1, `requirements = OpSys == "PLAN9"`))
	}
	breaksOnDemand := p.shim(
		"condor_status",
		fmt.Sprintf(`[ -e %s ] && exit 1; exec $tool "$@"`, p.path("work", "broken")),
	)
	d := p.daemon(breaksOnDemand)
	d.cycles(2)
	b := newBrowser(t)
	b.do(pageOf(d))
	b.visit("owner", "bob")
	b.shows(".card", "first reason", "second reason")
	b.press(`[aria-label=Jobs] tr:last-child a`)
	b.shows("#why", "second reason")

	p.succeed(p.balancer("drain", "--nodes", "node1,node3", "--by", "30m", "--apply", "--reopen-when", "false"))
	b.visit("overview", "")
	b.shows("#troubles", "2 jobs of alice may still be running", "BALANCER_MAX_MOVES_PER_HOST is 1")
	b.fits("real-behind")
	b.visit("history", "")
	b.counts(pastRows, 1)
	b.press(pastRows + " [data-heading=Job] a")
	b.shows("#why", "It is being moved from node1.test to node2.test")
	b.visit("next", "")
	b.shows(".drain", "1 closed, 1 empty", "node3.test\tempty")
	b.shows(`[aria-label="At risk, by owner"]`, "alice\t2")
	b.fits("real-large-drain")

	p.touch("leave")
	b.visit("overview", "")
	b.shows("#troubles", "Alarm:")
	p.succeed(p.balancer("pause"))
	b.shows("#state", "paused")
	d.cycles(2)
	b.counts("#map .closed", 2)
	b.fits("real-alarm")
	p.touch("broken")
	b.shows("#notice", "The last cycle failed")

	_ = d.end(os.Interrupt)
	d = p.daemon()
	d.cycles(1)
	b.do(pageOf(d))
	b.visit("history", "")
	b.shows(pastRows, "alice\tnode1.test\tnode2.test")
}
