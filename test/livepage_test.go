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
	"testing"

	"condor-balancer/internal/daemon/daemontest"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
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
	b.shows("#story", "simulated", "1 of 4: A starved group", "uses 0 cores")
	problem := b.value(textOf("#story"))
	b.shows(`[aria-label="Where the cores are"]`, "running\t768")
	b.shows("[aria-label=Groups]", "physics.simulation\t192\t0\t192\t", "physics\t384\t3")
	b.shows("#troubles", "physics.simulation uses 0, under half of its due")
	b.fits("demo")
	unavailable.Store(true)
	b.shows("#notice", "Not live", "503")
	unavailable.Store(false)
	b.counts("#notice:empty", 1)
	b.press(`[aria-label=Groups] a[href$=simulation]`)
	b.shows("main", "Its own jobs use 0 and are due 192", "These have more than their due", "no-room")
	b.fits("group")
	b.visit("advice", "")
	b.shows(".card", "below their due: physics.simulation")
	b.press(".card button")
	b.expect(`getSelection()`, "BALANCER_CLEAR_FOR_WIDE_JOBS = true")

	b.step()
	b.startsAJobWithinItsRange()
	b.showsOneMomentWithoutRefreshing()
	b.press("#play")
	b.shows("#story", "3 of 4", "Play")
	b.step()
	b.visit("next", "")
	b.shows(".drain", "3 at a time", "5 waiting for its turn", "node1-8")
	b.counts(".drain .notes", 0)
	b.fits("roll")
	b.visit("overview", "")
	b.counts("#map .closed", 3)
	b.fits("demo-roll")
	for !strings.Contains(b.value(textOf("#story h4")), "4 of 4") {
		b.step()
	}
	b.shows("#story", "The rack is patched", "0 moves")
	b.fits("demo-summary")
	b.visit("worth", "")
	b.shows("#conclusion", "0 moves lost", "Starts of 4-15 cores went from 0.0 to")
	b.shows("main", "acting since", "physics.simulation", "Starts an hour", "Estimated")
	b.fits("report")

	b.press("#replay")
	b.shows("#story", problem)
}

func (b browser) startsAJobWithinItsRange() {
	b.visit("owner", "user4")
	b.shows(".card", "It should start")
	b.press(".card h4 a")
	b.shows("#why", "most likely between")
	moments := regexp.MustCompile(`[\d-]+ [\d:]+ UTC`).FindAllString(b.value(textOf("#why > p:last-of-type")), -1)
	for !strings.Contains(b.value(textOf(jobRows)), "running") {
		b.step()
	}
	if started := b.value(textOf(jobRows + " [data-heading=Started]")); started < moments[1] || started > moments[2] {
		b.t.Errorf("it started at %s, and the page had said %v", started, moments)
	}
}

func (b browser) showsOneMomentWithoutRefreshing() {
	b.do(chromedp.Click("#refresh", chromedp.ByID))
	b.shows("#notice", "Refreshing is off")
	before := b.value("connection.heartbeat.time")
	b.value(`fetch("demo/step", { method: "POST" }).then(() => (location.hash = "next="))`)
	b.expect(
		`entries.get("next")?.data?.time === connection.heartbeat.time && connection.heartbeat.time > "`+before+`"`,
		"true",
	)
	b.do(chromedp.Click("#refresh", chromedp.ByID))
	b.counts("#notice:empty", 1)
}

func TestThePageOfARepair(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	pool, address := serveSimulated(t, daemontest.Untidy(), "BALANCER_MODE = act\n"+daemontest.UntidyConfig, true)
	b.do(chromedp.Navigate("http://" + address))
	b.shows("#troubles", "the plan would end")
	b.visit("next", "")
	b.shows("main", "Nothing: ", "paused", "would be reserved for")
	b.fits("paused")
	pool.Lock()
	daemontest.Check(t, pool.Daemon.Resume(t.Context(), false))
	pool.Unlock()

	b.visit("overview", "")
	b.keepsColoursAndTheReadersPlace()
	for b.value(`entries.get("pool").data.usage.idleJobs`) != "0" {
		b.step()
	}
	b.counts("#map .broken", 0)
	b.tellsWhatWasDone()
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
}
