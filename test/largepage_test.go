package test

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/daemon/web"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/page"
)

// stepper is a demo with no story, in which any button lets a minute pass.
type stepper struct {
	sync.Mutex
	*sim.Driver
}

func (*stepper) Story() *page.Story { return nil }

func (s *stepper) Press(ctx context.Context, _ string) error {
	return s.RunUntil(ctx, s.Uptime()+time.Minute)
}

// serveSimulated serves the page of a pool that has had one cycle.
func serveSimulated(t testing.TB, scenario *workload.Scenario, config string, paused bool) (*stepper, string) {
	t.Helper()
	pool := &stepper{
		Driver: sim.NewDriver(scenario, sim.Balanced("", pooltest.Settings(t, config)), hclog.NewNullLogger()),
	}
	pool.Daemon.RecordInMemory()
	if paused {
		daemontest.Check(t, pool.Daemon.Pause(""))
	}
	daemontest.Check(t, pool.Press(t.Context(), ""))
	always := func() bool { return true }
	address, stop, err := web.Serve(t.Context(), "127.0.0.1:0", web.Source{
		Daemon: func() *daemon.Daemon { return pool.Daemon }, Alive: always, ConfigOK: always, Demo: pool,
	})
	daemontest.Check(t, err)
	t.Cleanup(stop)
	return pool, address
}

// BenchmarkLargePage has 10,000 nodes and 100,000 jobs, of which so many end that a refresh changes every rack.
func BenchmarkLargePage(b *testing.B) {
	const nodes = 10_000
	scenario := workload.NewPool(nodes, false)
	var classes []*workload.Class
	for owner := range 300 {
		classes = append(classes, workload.NewClass(fmt.Sprint("user", owner), daemontest.Size(1)))
	}
	for node := range nodes {
		for i := range 5 {
			scenario.Place(classes[(node+7*i)%len(classes)], 2, node, 0, time.Duration(1+(node+i)%20)*time.Minute)
		}
	}
	_, address := serveSimulated(b, scenario, repairOnly+"BALANCER_MODE = observe", false)

	page := newBrowser(b)
	report := func(unit, script string) { b.ReportMetric(must(strconv.ParseFloat(page.value(script), 64)), unit) }
	for b.Loop() {
		page.do(chromedp.Navigate("http://" + address))

		page.search("n")
		page.shows("#found", "10,000 found")
		report("ms-until-searched", "performance.now()")
		page.counts("#map .cell", nodes)
		report("ms-until-all-drawn", "performance.now()")
		report("bytes/page", `performance.getEntriesByType("navigation")[0].transferSize`)

		page.search("node9876")
		page.value(`new PerformanceObserver((tasks) => tasks.getEntries().forEach((task) => {
			window.longest = Math.max(window.longest ?? 0, task.duration);
		})).observe({ type: "longtask" })`)
		for range 5 {
			page.step()
		}
		report("ms-longest-task", "window.longest ?? 0")
		const latest = `performance.getEntriesByType("resource").findLast((r) => r.name.endsWith(%q)).transferSize`
		report("bytes/cycle", fmt.Sprintf(latest, "pool"))
		report("bytes/heartbeat", fmt.Sprintf(latest, "heartbeat"))
	}
	page.picture("large")
}
