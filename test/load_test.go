package test

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var measureFor = flag.Duration("measure", 5*time.Minute, "how long BenchmarkBusySchedd counts the schedds' CPU time")

// defaultPace takes back what makes a test pool quick.
const defaultPace = "SCHEDD_INTERVAL = 300\nSCHEDD_MIN_INTERVAL = 5\nUPDATE_INTERVAL = 300\n" +
	"NEGOTIATOR_INTERVAL = 60\nNEGOTIATOR_CYCLE_DELAY = 20\nMAX_SCHEDD_LOG = 1 Gb\n"

// scheddCPU includes the children that have answered queries.
func (p *livePool) scheddCPU() (sum time.Duration) {
	stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.processOf("manager", "SchedLog")))))
	const tick = 10 * time.Millisecond
	for _, ticks := range strings.Fields(stat[strings.LastIndexByte(stat, ')'):])[12:16] {
		sum += time.Duration(must(strconv.Atoi(ticks))) * tick
	}
	return sum
}

func timed(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}

// BenchmarkBusySchedd runs two pools with 100,000 idle jobs each. One has admission, and the other nothing of ours.
func BenchmarkBusySchedd(b *testing.B) {
	const jobs, owners = 100_000, 20
	var pools [2]*livePool
	for i := range pools {
		pools[i] = startPool(b, poolSpec{
			series:  "25",
			layout:  []string{"--nodes", "1"},
			policy:  "BALANCER_MODE = act\nBALANCER_ADMISSION = true\nBALANCER_INTERVAL = 60",
			site:    map[string]string{"manager": defaultPace, "execute": defaultPace},
			unaided: i == 0,
		})
		for owner := range owners {
			pools[i].submit(fmt.Sprint("user", owner), jobs/owners, fmt.Sprint("request_memory = ", 128+owner))
		}
	}
	stock, ours := pools[0], pools[1]
	start := ours.scheddCPU()
	d := ours.daemon()
	d.await("cycle:")
	time.Sleep(30 * time.Second)
	b.ReportMetric((ours.scheddCPU() - start).Seconds(), "first-cycle-cpu-s")

	stockBefore, oursBefore := stock.scheddCPU(), ours.scheddCPU()
	time.Sleep(*measureFor)
	b.ReportMetric(100*float64(stock.scheddCPU()-stockBefore)/float64(*measureFor), "stock-cpu-%")
	b.ReportMetric(100*float64(ours.scheddCPU()-oursBefore)/float64(*measureFor), "ours-cpu-%")

	var submits, queries [2]time.Duration
	for began := time.Now(); time.Since(began) < 3*time.Minute; time.Sleep(500 * time.Millisecond) {
		for i, p := range pools {
			submits[i] += timed(func() { p.submit("visitor", 1) })
			queries[i] += timed(func() { p.succeed(p.command("visitor", "condor_q")) })
		}
	}
	b.ReportMetric(float64(submits[1])/float64(submits[0]), "submit-ratio")
	b.ReportMetric(float64(queries[1])/float64(queries[0]), "condor_q-ratio")
	for name, p := range map[string]*livePool{"stock": stock, "ours": ours} {
		b.ReportMetric(float64(must(os.Stat(p.path("manager", "spool", "job_queue.log"))).Size())/jobs, name+"-log-B/job")
	}
	_, metrics := d.get("/metrics")
	b.Log(
		regexp.MustCompile(`(?m)^(condor_balancer_(cycle|waiting|failed)|process_resident).*`).FindAllString(metrics, -1),
	)
	if err := d.end(syscall.SIGTERM); err != nil || strings.Contains(d.said(), "did not answer") {
		b.Errorf("the daemon ended with %v, or left the schedd out", err)
	}
}

var recordedSlots = flag.String("slots", "../examples/pool/slots.ads", "the -long dump that BenchmarkLiveCycle copies")

// advertiseCopies fills the collector with copies of recorded slot ads. All get the address of the pool's own node.
func (p *livePool) advertiseCopies(count int) {
	address := strings.TrimSpace(p.admin("condor_status", "-af", "MyAddress"))
	own := regexp.MustCompile(`(?m)^(Name|Machine|MyAddress|StartdIpAddr|AddressV1|GlobalJobId|LastHeardFrom) = .*\n`)
	recorded := strings.Split(
		strings.TrimSpace(own.ReplaceAllString(string(must(os.ReadFile(*recordedSlots))), "")),
		"\n\n",
	)
	const perCall = 1000
	for first := 0; first < count; first += perCall {
		var ads strings.Builder
		for i := first; i < first+perCall; i++ {
			fmt.Fprintf(&ads, "%s\nName = \"slot1@n%d.test\"\nMachine = \"n%[2]d.test\"\nMyAddress = %q\n"+
				"ClassAdLifetime = 3600\n\n", recorded[i%len(recorded)], i, address)
		}
		write(p.t, p.path("copies.ads"), ads.String())
		p.admin("condor_advertise", "-tcp", "-multiple", "UPDATE_STARTD_AD", p.path("copies.ads"))
	}
	eventually(p.t, "the collector has them", func() bool {
		return strings.Count(p.admin("condor_status", "-af", "Name"), "\n") > count
	})
}

func (d *process) metric(name string) float64 {
	_, metrics := d.get("/metrics")
	_, value, _ := strings.Cut(metrics, "\ncondor_balancer_"+name+" ")
	return must(strconv.ParseFloat(strings.Fields(value)[0], 64))
}

// BenchmarkLiveCycle times the daemon's cycles, and between them the two queries that it has just made.
func BenchmarkLiveCycle(b *testing.B) {
	p := startPool(b, poolSpec{
		series: "25",
		layout: []string{"--nodes", "1"},
		policy: repairOnly + "BALANCER_INTERVAL = 45",
		site:   map[string]string{"manager": defaultPace + "NEGOTIATOR_INTERVAL = 3600"},
	})
	p.submit("alice", 5000, "hold = true")
	p.advertiseCopies(20_000)
	// Of each tool's calls, the ones that list Requirements read the slots and the jobs.
	const note = `case "$*" in *Requirements*) printf '%s\0' "$@" >$tool.call;; esac; exec $tool "$@"`
	d := p.daemon(p.shims(map[string]string{"condor_status": note, "condor_q": note}))
	var cycles, bare time.Duration
	const rounds = 4
	for round := range rounds + 1 {
		eventually(b, "a cycle has ended", func() bool { return d.metric("cycles_total") > float64(round) })
		cycle := time.Duration(d.metric("cycle_duration_seconds") * float64(time.Second))
		if round == 0 {
			b.ReportMetric(cycle.Seconds(), "first-cycle-s")
			continue
		}
		cycles += cycle
		for _, tool := range []string{"condor_status", "condor_q"} {
			arguments := strings.TrimSuffix(string(must(os.ReadFile(p.path("work", tool+".call")))), "\x00")
			command := p.command("balancer", append([]string{tool}, strings.Split(arguments, "\x00")...)...)
			bare += timed(func() { must(0, command.Run()) })
		}
	}
	if d.metric("failed_cycles_total") > 0 || d.metric("nodes") <= 20_000 {
		b.Error("a cycle failed, or did not see every node")
	}
	b.ReportMetric(cycles.Seconds()/rounds, "cycle-s")
	b.ReportMetric(bare.Seconds()/rounds, "bare-s")
	b.ReportMetric(float64(cycles)/float64(bare), "ratio")
}

func TestABacklogIsReadOnlyWhereItHasChanged(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		const policy = "BALANCER_MODE = act\nBALANCER_ADMISSION = true\nBALANCER_SCHEDD_LOAD = 1\n"
		p := startPool(t, poolSpec{series: series, layout: []string{"--node", "1:1024"}, policy: policy})
		const tooLarge = "request_cpus = 2"
		p.submit("alice", 2100, tooLarge)
		few := p.submit("bob", 20, tooLarge, `+Colour = "red"`)
		d := p.daemon(p.shims(map[string]string{
			"condor_q": `$tool "$@" >q.$$; s=$?; grep -c '"ProcId"' q.$$ >>read; grep '"Colour"' q.$$ >>colours; ` +
				`cat q.$$; rm q.$$; exit $s`,
			"condor_history": `echo "$*" >history; exec $tool "$@"`,
			// A job leaves the queue between the reading and the edit.
			"condor_qedit": `[ -e removed ] || condor_rm ` + few + `.7 >removed; echo "$*" >>edits; exec $tool "$@"`,
		}))
		noted := func(file string) string { text, _ := os.ReadFile(p.path("work", file)); return string(text) }
		waiting := func(count float64) {
			t.Helper()
			eventually(t, fmt.Sprint(count, " jobs wait"), func() bool { return d.metric("waiting_jobs") == count })
		}
		eventually(t, "every job says why it waits", func() bool {
			return !strings.Contains(p.admin("condor_q", "-allusers", "-af", "BalancerWaitReason"), "undefined")
		})
		waiting(2119)
		// Each cycle renews a few deadlines, and the next reads those jobs.
		fewAds := regexp.MustCompile(`(\n\d\d?){4}\n$`)
		eventually(t, "cycles read under 100 ads", func() bool { return fewAds.MatchString(noted("read")) })

		// A job names an attribute that was never asked for. Only the jobs that have it are read again.
		readBefore := len(noted("read"))
		p.submit("erin", 1, tooLarge, "requirements = Colour =!= 1")
		eventually(t, "the attribute is read", func() bool { return strings.Count(noted("colours"), "red") >= 19 })
		if since := noted("read")[readBefore:]; regexp.MustCompile(`\d{4}`).MatchString(since) {
			t.Errorf("one new attribute led to readings of %v ads", strings.Fields(since))
		}
		waiting(2120)

		p.admin("condor_rm", few+".0", few+".1")
		waiting(2118)
		p.admin("condor_hold", few+".2")
		waiting(2117)
		p.admin("condor_release", few+".2")
		waiting(2118)
		p.submit("carol", 1, tooLarge, "+EnteredCurrentStatus = 1")
		waiting(2119)
		p.submit("dave", 1)
		eventually(t, "a job that fits runs", func() bool { return total(p.running("dave")) == 1 })

		// These deadlines are earlier than the remembered ones, and too many for one cycle.
		p.configure(policy + "BALANCER_ADMISSION_TIMEOUT = 12m")
		eventually(t, "every deadline has been brought forward", func() bool {
			return p.admin("condor_q", "-allusers", "-constraint", "BalancerWaitUntil > time() + 720", "-af", "ProcId") == ""
		})

		if strings.Contains(noted("edits"), "-constraint") || d.metric("failed_edits_total") > 0 {
			t.Error("an edit failed, or went by a constraint")
		}
		if !strings.Contains(noted("history"), "-since") {
			t.Errorf("the history is read with %s", noted("history"))
		}
	})
}

func TestAScheddIsLeftAloneOnceItsBudgetIsSpent(t *testing.T) {
	t.Parallel()
	p := startPool(t, poolSpec{series: "25", layout: []string{"--nodes", "1"}, policy: "BALANCER_SCHEDD_LOAD = 0.001"})
	d := p.daemon(p.shim("condor_q", `echo >>asked; sleep 1; exec $tool "$@"`))
	d.await("used up BALANCER_SCHEDD_LOAD")
	d.cycles(2)
	if asked := len(must(os.ReadFile(p.path("work", "asked")))); asked != 1 {
		t.Errorf("the schedd was asked %d times", asked)
	}
}
