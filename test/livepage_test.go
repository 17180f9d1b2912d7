package test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"condor-balancer/internal/plan/action"
)

// step lets a minute of the demo pass without touching the page, and waits until the page has it.
func (b browser) step() {
	b.t.Helper()
	before := b.value("connection.heartbeat.version")
	b.value(`fetch("demo/step", { method: "POST" })`)
	b.expect(fmt.Sprintf(`connection.heartbeat.version !== %q &&
		[...entries.values()].every((entry) => entry.version === connection.heartbeat.version)`, before), "true")
}

func TestTheDemo(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	command := exec.Command(program, "demo", "--listen", "127.0.0.1:0")
	output := bufio.NewReader(must(command.StdoutPipe()))
	background(t, command)
	address := regexp.MustCompile(`http\S+`).FindString(must(output.ReadString('\n')))
	var unavailable atomic.Bool
	toDemo := httputil.NewSingleHostReverseProxy(must(url.Parse(address)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if unavailable.Load() {
			http.Error(w, "down for a moment", http.StatusServiceUnavailable)
			return
		}
		toDemo.ServeHTTP(w, r)
	}))
	defer proxy.Close()

	b.do(chromedp.Navigate(proxy.URL))
	b.shows("#story", "simulated", "more than 12 jobs", "1 of 4: The problem")
	problem := b.value(textOf("#story"))
	b.fits("demo")
	unavailable.Store(true)
	b.shows("#notice", "Not live", "503")
	unavailable.Store(false)
	b.counts("#notice:empty", 1)

	b.keepsColoursAndTheReadersPlace()
	b.visit("overview", "")
	b.press("#play")
	b.shows("#story", "3 of 4", "Play")
	b.counts("#map .broken", 0)
	b.press("#play")
	b.shows("#play", "Pause")
	b.press("#play")
	b.shows("#play", "Play")
	for !strings.Contains(b.value(textOf("#story h4")), "4 of 4") {
		b.step()
	}
	b.shows("#story", "more than 12 jobs", "violations and started", "of work")
	b.fits("demo-summary")
	b.tellsWhatWasDone()

	b.press("#replay")
	b.shows("#story", problem)
}

func (b browser) keepsColoursAndTheReadersPlace() {
	b.do(chromedp.Click("#by-owner", chromedp.ByID))
	b.shows(".legend", "user1")
	const colours = `[...document.querySelectorAll(".legend span")].slice(0, ` +
		`6).map((s) => s.firstChild.className + s.innerText)`
	dealt := b.value(colours)

	b.search(b.value(`document.querySelector("#map .cell:not(.broken)").title.split(":")[0]`))
	b.shows("#found", "found. Enter")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows(jobRows, "running")
	b.value(`(() => {
		const row = [...document.querySelectorAll("[aria-label=Jobs] tr")].at(-1);
		row.querySelector("a").focus();
		getSelection().selectAllChildren(row);
	})()`)
	const place = `[location.hash, scrollY, document.activeElement.innerText, getSelection()].join()`
	before := b.value(place)
	b.step()
	b.step()
	b.expect(place, before)

	b.visit("overview", "")
	b.expect(colours, dealt)
	b.fits("by-owner")
	b.do(chromedp.Click("#by-use", chromedp.ByID))
}

func (b browser) tellsWhatWasDone() {
	b.visit("next", "")
	b.shows("[aria-label=Quotas]", "physics\t64 cores\t64 cores")
	b.shows(".reservation", "uses 64 cores of its minimum", "Of 32 reserved cores, 32 are used by physics")
	b.fits("next")

	b.visit("history", "")
	b.shows("main", "Showing 50 of")
	b.fits("history")
	owner := b.value(textOf(pastRows + ":first-child [data-heading=Owner] a"))
	b.search(owner)
	b.shows("#found", "found. Enter")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows(pastRows, "restarted on the new node")
	b.shows(jobRows, "running")
	b.expect(`"[" + [...new Set([...document.querySelectorAll("td[data-heading=Owner]")].map((e) => e.innerText))] + "]"`,
		"["+owner+"]")
	b.fits("owner")

	b.visit("rack", b.value(`entries.get("pool").data.racks[0].name`))
	b.shows(jobRows, "running")
	b.fits("rack")
	b.visit("worth", "")
	b.shows("main", "acting since", "restarted on the new node", "Estimated")
	b.fits("report")
}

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
	b.do(chromedp.Navigate("http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(d.said())))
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
