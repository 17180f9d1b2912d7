package test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

// open shows the saved plan of a pool, and returns the folder with its ads and its pool.conf.
func (b browser) open(p *pooltest.Pool, config string) (folder string) {
	b.t.Helper()
	folder = b.t.TempDir()
	slots, jobs := p.Text()
	write(b.t, folder+"/slots.ads", slots)
	write(b.t, folder+"/jobs.ads", jobs)
	write(b.t, folder+"/pool.conf", config)
	runIn(b.t, folder, program, "plan", "--config", "pool.conf", "--html", "plan.html", ".")
	b.do(chromedp.Navigate("file://" + folder + "/plan.html"))
	return folder
}

const (
	jobRows     = `[aria-label=Jobs] tbody tr`
	plannedRows = `[aria-label="Planned moves"] tbody tr`
	pastRows    = `[aria-label="Moves so far"] tbody tr`
)

func cellOf(host string) string { return fmt.Sprintf(`#map .cell[href="#host=%s"]`, host) }

// The saved pages share a browser, since one takes long to start.
func TestSavedPages(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	b.keepsTextAsText()
	b.findsAndListsEverything()
	b.marksHostsTruly()
	b.explainsWaitingJobs()
	b.explainsASimulation()
	b.givesNoAllClearForUnadmittedJobs()
	b.wordsWorkAsTheCommandsDo()
	b.showsAReport()
	b.savesALongQueueWithoutPlayingItForward()
}

func (b browser) keepsTextAsText() {
	const owner, host = `<img src=x onerror=window.hacked=1>`, `'></script><script>window.hacked=1</script>&%#`
	b.open(new(pooltest.Pool).Node(host, 8).Node("__proto__", 8).Run(6, owner, host), spread)
	for _, view := range [][2]string{{"next", ""}, {"host", host}, {"owner", owner}, {"job", "1.0"}, {"advice", ""}} {
		b.visit(view[0], view[1])
		b.expect(`location.hash + " " + document.querySelector("main").innerText`, owner)
		b.shows("main", host)
	}
	b.search("onerror")
	b.shows("#found", owner)
	b.expect(`[window.hacked, document.images.length, performance.getEntriesByType("resource").length].join()`, ",0,0")
}

func (b browser) findsAndListsEverything() {
	p := new(pooltest.Pool).Node("big", 300, pooltest.InRack("north")).Node("mid", 32, pooltest.InRack("south"))
	p.Run(260, "alice", "big").Run(28, "alice2", "mid")
	for i := range 90 {
		p.Node(fmt.Sprint("node", i), 8, pooltest.InRack(fmt.Sprint("rack", i/10)))
	}
	b.open(p, spread)
	b.search("50.0")
	b.counts("#found li", 1)
	id := b.value(textOf("#found a"))
	if !strings.Contains(id, "#50.0#") {
		b.t.Errorf("50.0 finds %s", id)
	}
	for _, c := range [][2]string{
		{id, "Job " + id},
		{"south", "Rack south"},
		{"ALICE2", "Owner alice2"},
		{"mid", "Host mid"},
	} {
		// Enter comes in the same instant as the text, while the results of another search are shown.
		b.search("node1")
		b.value(fmt.Sprintf(`(() => {
			const field = document.querySelector("#search");
			field.value = %q;
			field.dispatchEvent(new Event("input"));
			field.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
		})()`, c[0]))
		b.shows("h2", c[1])
	}
	b.counts(jobRows, 28)
	b.fits("host")

	b.visit("owner", "alice")
	b.shows("[aria-label=Jobs]", "Showing 50 of 260")
	b.press("[aria-label=Jobs] button")
	b.counts(jobRows, 260)
	b.do(chromedp.Focus(jobRows+":nth-child(200) a", chromedp.ByQuery))
	place := b.value(`"at " + scrollY + "."`)
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("h2", "#200.0")
	b.value("history.back()")
	b.counts(jobRows, 260)
	b.expect(`"at " + scrollY + "."`, place)
	b.expect(textOf("main")+`.includes("alice2")`, "false")
	b.visit("next", "")
	b.shows("main", "In all, these would lose", "Showing 50 of 2")
	b.press(`[aria-label="Planned moves"] button`)
	b.expect(fmt.Sprintf("document.querySelectorAll(%q).length > 250", plannedRows), "true")

	b.visit("overview", "")
	b.do(chromedp.Focus(`#map .cell[tabindex="0"]`, chromedp.ByQuery), chromedp.KeyEvent(kb.End+kb.ArrowUp+kb.ArrowRight))
	b.shows("#pointed", "node81: 0 of 8 cores used")
	b.narrowAndDark()
	b.do(chromedp.KeyEvent(kb.End))
	b.expect(`(() => {
		const box = document.activeElement.getBoundingClientRect();
		const onTop = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
		return [onTop === document.activeElement, box.width, box.height];
	})()`, "true,32,32")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("h2", "Host mid")
	b.wide()
}

func (b browser) marksHostsTruly() {
	const rules = spread + `BALANCER_RULES = spread few everywhere
BALANCER_RULE_few_SCOPE = Machine
BALANCER_RULE_few_PARTITION = Owner
BALANCER_RULE_few_LIMIT = 4
BALANCER_RULE_everywhere_SCOPE = Rack
BALANCER_RULE_everywhere_PARTITION = Owner
BALANCER_RULE_everywhere_BOUND = MIN
BALANCER_RULE_everywhere_LIMIT = 1
`
	here := pooltest.InRack("here")
	p := new(pooltest.Pool).Node("both", 8, here).Node("bare", 8, pooltest.InRack("there")).Run(5, "alice", "both")
	p.Node(
		"sick",
		8,
		here,
		"Start = false",
	).Node(
		"hidden",
		8,
		here,
	).Node(
		"silent",
		8,
		here,
		pooltest.Ago("LastHeardFrom", time.Hour),
	)
	b.open(
		p.Node("drained", 8, here, "Draining = true").Node("asleep", 8, here, "Offline = true"),
		rules+`NEGOTIATOR_SLOT_CONSTRAINT = Machine != "hidden"`,
	)
	b.counts(cellOf("sick")+".ails, "+cellOf("hidden")+".ails, "+cellOf("silent")+".ails", 3)
	b.shows("#troubles", "No job can start on 3 hosts")
	b.counts(cellOf("drained")+".closed.f0, "+cellOf("asleep")+".closed.f0, "+cellOf("bare")+".broken", 3)
	b.expect(fmt.Sprintf("document.querySelector(%q).title", cellOf("both")), "breaks rules spread and few")
	for _, colouring := range []string{"owner", "violation", "use"} {
		b.do(chromedp.Click("#by-"+colouring, chromedp.ByID))
		b.expect(`"[" + [...document.querySelectorAll("#map .cell")].flatMap((cell) => [...cell.classList])
			.filter((mark) => !document.querySelector(".legend ." + mark)) + "]"`, "[]")
	}
	b.fits("marks")
	b.visit("host", "both")
	b.shows("main .notes", "rule spread wants", "rule few wants")
}

func (b browser) explainsWaitingJobs() {
	p := new(pooltest.Pool).Node("a", 8).Node("b", 8)
	p.Run(3, "alice", "a", "AllowPreemption = false", "MaxRuntime = 7200")
	p.Run(4, "alice", "b", "AllowPreemption = false", "MaxRuntime = 36000")
	p.Wait(1, "bob", 8, pooltest.Ago("QDate", 5*time.Hour)).Wait(2, "carol", 1, "MaxRuntime = 600")
	folder := b.open(p, "BALANCER_CLEAR_FOR_WIDE_JOBS = true")
	var why report.Why
	said := runIn(b.t, folder, program, "why", "--json", "--config", "pool.conf", "8.0", ".")
	if err := json.Unmarshal([]byte(said), &why); err != nil || why.ExpectedStart == nil {
		b.t.Fatalf("%v: %s", err, said)
	}
	b.visit("job", why.Job)
	b.shows("#why", append(why.Reasons, why.Blockers[0].Text, why.Blockers[0].Remedy, words.Moment(*why.ExpectedStart))...)
	b.shows("#why", "a would be reserved for it")
	b.fits("job")
	b.visit("next", "")
	b.shows(".reservation", "a would be reserved for bob", "5 stand free and 3 have yet", "should be free at", "of carol")
	b.counts(".timeline .runs", 3)
	b.fits("timeline")

	b.open(p, "")
	b.visit("advice", "")
	b.press(".card button")
	b.expect(`getSelection()`, "BALANCER_CLEAR_FOR_WIDE_JOBS = true")
	b.fits("advice")
}

func (b browser) explainsASimulation() {
	folder := b.t.TempDir()
	runIn(b.t, folder, program, "simulate", "--config=/dev/null", "--nodes=20", "--days=1", "--seeds=2", "--html=out.html")
	b.do(chromedp.Navigate("file://" + folder + "/out.html"))
	b.shows("table", "Total cost", "Jobs started", "Jobs finished an hour", "Never started")
	b.shows("#verdict", "Shortest wait for wide jobs: ")
	b.shows(".terms dt", "Wide job", "±", "stock", "depth-first", "defrag", "atlas", "balancer")
	const figures, policies = 4, 5
	b.counts("figure canvas", figures*policies)
	b.fits("simulation")

	// One job has all of the only node for good, and another waits for it.
	write(
		b.t,
		folder+"/two.swf",
		"1 0 0 900000 32 -1 -1 32 -1 -1 1 1 -1 -1 -1 -1 -1 -1\n2 60 0 60 1 -1 -1 1 -1 -1 1 1 -1 -1 -1 -1 -1 -1\n",
	)
	runIn(
		b.t,
		folder,
		program,
		"simulate",
		"--config=/dev/null",
		"--nodes=1",
		"--days=1",
		"--seeds=1",
		"--policy=stock",
		"--workload=two.swf",
		"--html=two.html",
	)
	b.do(chromedp.Navigate("file://" + folder + "/two.html"))
	b.shows(
		"table",
		"Median wait, 1-3 cores, min\tover 1439",
		"Never started, 1-3 cores\t1",
		"Median wait, 4-15 cores, min\t-",
	)
}

func (b browser) givesNoAllClearForUnadmittedJobs() {
	p := new(pooltest.Pool).Node("a", 4).Run(2, "alice", "a").Wait(3, "bob", 4, pooltest.Gated)
	b.open(p, "BALANCER_ADMISSION = true")
	b.visit("advice", "")
	b.shows("main", "what would keep 3 jobs waiting, once admitted", "not the whole pool")
}

func (b browser) wordsWorkAsTheCommandsDo() {
	for _, coreSeconds := range []float64{1, 119, 121, 3599, 3600, 7000, 9e6} {
		b.expect(fmt.Sprintf(`"[" + work(%g) + "]"`, coreSeconds), "["+words.Work(coreSeconds)+"]")
	}
}

func (b browser) showsAReport() {
	folder := b.t.TempDir()
	write(b.t, folder+"/jobs.csv", "Owner,AccountingGroup,RequestCpus,QDate,RemoteWallClockTime\n"+
		"ada,lab.ada,2,1700000000,36000\n<img src=x>,art.bo,1,1700010000,7200\n")
	runIn(b.t, folder, program, "report", "--config=/dev/null", "--html=out.html", "jobs.csv")
	b.do(chromedp.Navigate("file://" + folder + "/out.html"))
	b.shows("main", "Jobs ran for 22.0 core-hours", "lab\t20.0\t-\t-\t-\t-\t0\t0\t-")
	b.counts("figure canvas", 2)
	b.counts("img", 0)
	b.fits("saved-report")
}

func (b browser) savesALongQueueWithoutPlayingItForward() {
	b.open(new(pooltest.Pool).Node("a", 2).Run(2, "alice", "a").Wait(2500, "bob", 1), "")
	b.visit("owner", "bob")
	b.shows(".card", "2,500 jobs like", "no-room", "only condor-balancer why says when")
}
