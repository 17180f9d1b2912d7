package test

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/report"
)

// awaitCause waits until so many cores have a cause, with some name behind it, and all causes add up to the pool.
func (p *livePool) awaitCause(cause explain.Cause, cores float64, naming string) {
	p.t.Helper()
	var status report.Status
	defer func() {
		if p.t.Failed() {
			p.t.Logf("%+v", status.CoreUse)
		}
	}()
	eventually(p.t, fmt.Sprintf("%g cores are %s, naming %s", cores, cause, naming), func() bool {
		status = ask[report.Status](p, "status")
		sum, isNamed := 0.0, false
		for _, use := range status.CoreUse {
			sum += use.Cores
			behind := strings.Join(slices.Concat(use.Nodes, use.Groups, use.Limits), " ")
			isNamed = isNamed || use.Cause == cause && use.Cores == cores && strings.Contains(behind, naming)
		}
		return isNamed && sum == float64(status.TotalCpus)
	})
}

func TestEachCauseIsBroughtAboutAndNamed(t *testing.T) {
	t.Parallel()
	p := startGridSite(t, poolSpec{
		series: "25",
		policy: clearsAtOnce,
		layout: fourCoreNodes(4),
		site:   map[string]string{"manager": "license_LIMIT = 1\n"},
	})
	p.awaitCause(explain.CauseNoDemand, 16, "node3.test")
	p.submit("cy", 2, onHost(1), aDay)
	p.awaitCause(explain.CauseRunning, 2, "local")

	hungry := p.submit("bo", 1, onHost(1), "request_memory = 4096")
	p.awaitCause(explain.CauseStranded, 2, "node1.test")
	p.admin("condor_rm", hungry)
	p.submit("ada", 1, onHost(1), "request_cpus = 4")
	p.awaitCause(explain.CauseFragmented, 2, "astro.multi")
	p.awaitCause(explain.CauseNoMatch, 12, "node4.test")
	p.succeed(p.balancer("run", "--once"))
	p.awaitCause(explain.CauseReserved, 2, "node1.test")

	p.submit("bo", 1, onHost(3), "concurrency_limits = license")
	p.awaitCause(explain.CauseRunning, 3, "bio")
	p.submit("bo", 1, onHost(4), "concurrency_limits = license")
	p.awaitCause(explain.CauseLimited, 1, "license")
	p.submit("di", 1, onHost(3), "arguments = 1", "keep_claim_idle = 500")
	p.awaitCause(explain.CauseClaimedIdle, 1, "node3.test")

	p.admin("condor_drain", "node2.test")
	p.awaitCause(explain.CauseDraining, 4, "node2.test")
	ask[report.Drain](p, "drain", "--nodes", "node3", "--by", "1m", "--apply")
	p.succeed(p.balancer("run", "--once"))
	p.awaitCause(explain.CauseDraining, 6, "node3.test")

	write(t, p.path("manager", "config.d", "60-slow.conf"), "NEGOTIATOR_INTERVAL = 3600\nNEGOTIATOR_CYCLE_DELAY = 3600\n")
	p.reconfigure()
	p.submit("al", 1, onHost(4))
	p.awaitCause(explain.CauseNextCycle, 1, "node4.test")

	write(t, p.path("node4", "config.d", "60-sick.conf"), "NodeHealthy = false\n")
	p.reconfigure()
	p.awaitCause(explain.CauseNodeRefuses, 4, "node4.test")
}

func TestTheReportAgreesWithTheHistoryAcrossARestart(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startUnder(t, gridSite, poolSpec{series: series, layout: fourCoreNodes(3), unaided: true})
		d := p.daemon()
		d.cycles(1)
		p.submit("ada", 2, "arguments = 25", "request_cpus = 2")
		evicted := p.submit("bo", 2, "arguments = 30")
		p.submit("cy", 12, "arguments = 12")
		eventually(t, "some jobs have ended", func() bool { return p.count("JobStatus == 4") > 0 })
		p.admin("condor_vacate_job", evicted+".0")
		d.cycles(1)
		ask[advice.Gains](p, "report") // which stores the record

		// Jobs end, and others start and end, while there is no daemon.
		d.cycles(1)
		_ = d.end(os.Kill)
		eventually(t, "more jobs have ended", func() bool { return p.count("JobStatus == 4") >= 10 })
		d = p.daemon()
		eventually(t, "the queue is empty", func() bool { return len(p.jobs()) == 0 })
		d.cycles(2)

		want := map[string]float64{}
		ran := p.admin(
			"condor_history",
			"-constraint",
			"JobStatus == 4",
			"-af",
			"AcctGroup",
			"RequestCpus * RemoteWallClockTime",
		)
		for line := range strings.Lines(ran) {
			fields := strings.Fields(line)
			want[fields[0]] += must(strconv.ParseFloat(fields[1], 64)) / 3600
		}
		history := p.path("work", "history.ads")
		write(t, history, p.admin("condor_history", "-long"))
		for _, arguments := range [][]string{{"report"}, {"report", history}} {
			period := ask[advice.Gains](p, arguments...).Period
			for _, g := range period.Groups {
				t.Logf("%s: %s had %.4f core-hours, and by the history %.4f", arguments, g.Name, g.CoreHours, want[g.Name])
				if math.Abs(g.CoreHours-want[g.Name]) > 0.02*want[g.Name] || (g.LostCoreHours > 0) != (g.Name == "bio") {
					t.Errorf("%s: %+v", arguments, g)
				}
			}
			if len(period.Groups) != len(want) {
				t.Errorf("%s: the groups are %+v", arguments, period.Groups)
			}
		}
	})
}
