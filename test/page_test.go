package test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"condor-balancer/internal/pool/pooltest"
)

var screenshots = flag.String("screenshots", "", "a folder for a picture of each view")

type browser struct {
	t   *testing.T
	ctx context.Context //nolint:containedctx // it is the browser's handle
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	needs(t, "chromium")
	options := append(
		chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(must(exec.LookPath("chromium"))),
		chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	t.Cleanup(func() { cancel(); closeTab(); stop() })
	b := browser{t, ctx}
	b.do(chromedp.EmulateViewport(1200, 800))
	return b
}

func (b browser) do(actions ...chromedp.Action) {
	b.t.Helper()
	if err := chromedp.Run(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) value(script string) (text string) {
	b.t.Helper()
	b.do(chromedp.Evaluate("String("+script+")", &text))
	return text
}

func (b browser) expect(script, wanted string) {
	b.t.Helper()
	if got := b.value(script); !strings.Contains(got, wanted) {
		b.t.Errorf("%s is %.300q, without %q", script, got, wanted)
	}
}

func (b browser) picture(name string) {
	b.t.Helper()
	if *screenshots != "" {
		var png []byte
		b.do(chromedp.FullScreenshot(&png, 100))
		write(b.t, filepath.Join(*screenshots, name+".png"), string(png))
	}
}

func (b browser) open(p *pooltest.Pool) {
	b.t.Helper()
	folder := b.t.TempDir()
	slots, jobs := p.Text()
	write(b.t, folder+"/slots.ads", slots)
	write(b.t, folder+"/jobs.ads", jobs)
	write(b.t, folder+"/pool.conf", spread)
	runIn(b.t, folder, program, "plan", "--config", "pool.conf", "--html", "plan.html", ".")
	b.do(chromedp.Navigate("file://" + folder + "/plan.html"))
}

// Unlike a keyboard, the driver types the slash even though the page has taken the key.
const toSearch = "/" + kb.Backspace

const detail = `document.querySelector("#detail").textContent`

func TestThePages(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	const owner, host = `<img src=x onerror=window.hacked=1>`, `'><script>window.hacked=1</script>`
	b.open(
		new(pooltest.Pool).Node(host, 8).Node("b", 8).Node("c", 8).Run(5, owner, host).Run(2, "bob", "b").Run(1, "carol", ""),
	)
	b.expect(`document.querySelector("main").innerText`, owner+" runs 5 jobs on "+host)
	b.do(chromedp.KeyEvent(toSearch + "7.0"))
	b.expect(detail, "Nodes: 1. Rows: 0. b: ")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Backspace, 3)), chromedp.KeyEvent("carol"))
	b.expect(detail, "Nodes: 0. Rows: 1.")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Backspace, 5)), chromedp.KeyEvent(kb.Tab+kb.Tab+kb.ArrowRight))
	b.expect(detail, host+": 3 of 8 cores free; "+owner+" 5. Breaks rule spread")
	b.expect(
		`[window.hacked, document.images.length, document.scripts.length, `+
			`performance.getEntriesByType("resource").length].join()`,
		",0,1,0",
	)

	b.do(
		chromedp.EmulateViewport(360, 700),
		emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}),
	)
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(18, 23, 28)")
	b.expect(`document.documentElement.scrollWidth <= 360`, "true")
	b.picture("narrow-dark")
	b.do(chromedp.EmulateViewport(1200, 800), emulation.SetEmulatedMedia())

	large := new(pooltest.Pool)
	for i := range 10_000 {
		large.Node(
			fmt.Sprint("node", i),
			4,
			fmt.Sprint("Rack = ", i/20),
		).Run(
			min(i%97, 1+i%3)+3*(i%500/499),
			fmt.Sprint("user", i/300%9),
			fmt.Sprint("node", i),
		)
	}
	b.open(large)
	b.do(chromedp.Click("#by-group", chromedp.ByID))
	b.picture("large-by-group")
	b.do(chromedp.KeyEvent(toSearch + "node9876"))
	b.expect(detail, "Nodes: 1.")

	folder := t.TempDir()
	runIn(
		t,
		folder,
		program,
		"simulate",
		"--config",
		"/dev/null",
		"--nodes",
		"20",
		"--days",
		"1",
		"--seeds",
		"2",
		"--html",
		"out.html",
	)
	b.do(chromedp.Navigate("file://" + folder + "/out.html"))
	b.expect(`document.querySelector("table").innerText + document.querySelectorAll("polyline").length`, "Core-hours lost")
	b.picture("simulation")
}

func TestTheDemoRepairsItsPool(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	command := exec.Command(program, "demo", "--listen", "127.0.0.1:0")
	output := bufio.NewReader(must(command.StdoutPipe()))
	background(t, command)
	b.do(chromedp.Navigate(regexp.MustCompile(`http\S+`).FindString(must(output.ReadString('\n')))))
	const violations = `document.querySelector("#violations").textContent`
	if b.value(violations) == "0" {
		t.Fatal("there is nothing to repair")
	}
	b.do(chromedp.Click("#by-violation", chromedp.ByID))
	b.picture("demo-by-violation")
	b.do(chromedp.Click("#by-fill", chromedp.ByID), chromedp.Sleep(4*time.Second))
	b.picture("demo")
	eventually(t, "the page shows the repair", func() bool {
		return b.value(violations) == "0" && b.value(`document.querySelectorAll("#map .f4").length >= 18`) == "true"
	})
	// The page's clock, of which a second is a minute.
	b.expect(`document.querySelector("main p").textContent`, "2026-01-05 00:")
	b.picture("demo-repaired")
}
