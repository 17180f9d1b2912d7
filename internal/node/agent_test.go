//go:build linux

package node_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/procfs"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/gpu"
	"condor-balancer/internal/node"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
)

// startd is a node of 1 GiB and some cores. It takes the agent's ad at once, unless it is deaf.
type startd struct {
	folder, root string
	jobs         int
	deaf         bool
	err          error
}

func (s *startd) LocalSlots(context.Context) ([]*classad.Ad, error) {
	text := "Name = \"slot1@a\"\nPartitionableSlot = true\nCpus = 1\nMemory = 500\nTotalMemory = 1024\nTotalCpus = 4\n" +
		"Requirements = START\nStart = true && (" + steer.LentClause + ")\n"
	if ad, _ := os.ReadFile(s.folder + "/" + node.AdFile); !s.deaf {
		text += string(ad)
	}
	text += s.root + "\n"
	for i := range s.jobs {
		text += fmt.Sprintf("\nName = \"slot1_%d@a\"\nDynamicSlot = true\nMemory = 100\nGlobalJobId = \"s#%[1]d.0#1\"\n"+
			"JobStart = %d\n", i, 1000+i)
	}
	ads, err := classad.ReadAll(strings.NewReader(text), "slots")
	return ads, errors.Join(err, s.err)
}

func (*startd) LocalSetting(context.Context, string) (string, error) { return "htcondor", nil }

// testNode has plain files in the shape of cgroups. test/guest has the real thing.
type testNode struct {
	*node.Agent
	startd *startd
	log    strings.Builder
}

const mib = 1 << 20

// newNode gives each job a request of 100 MiB and no overhead.
func newNode(t testing.TB, config string, jobs int, eachUsesMiB int64) *testNode {
	t.Helper()
	mount := t.TempDir()
	group := func(name string) {
		held := eachUsesMiB * mib
		for file, text := range map[string]string{
			"../cgroup.controllers": "", "memory.current": fmt.Sprint(held), "memory.low": "0", "memory.swap.max": "max",
			"memory.stat": fmt.Sprintf("anon %d\n", held) + strings.Repeat("other 1\n", 45), "memory.max": fmt.Sprint(100 * mib),
		} {
			_ = os.MkdirAll(filepath.Join(mount, name), 0o755)
			_ = os.WriteFile(filepath.Join(mount, name, file), []byte(text), 0o644)
		}
	}
	group("htcondor")
	for i := range jobs {
		group(fmt.Sprintf("htcondor/_execute_slot1_%d@a.slice", i))
	}
	p := pooltest.Settings(t, "BALANCER_MODE = act\nBALANCER_NODE_AGENT = true\nBALANCER_MEMORY_RESERVE = 1\n"+
		"BALANCER_MEMORY_OVERHEAD = 0\nBALANCER_NODE_DIR = "+mount+"/run\n"+config).Policy
	n := &testNode{startd: &startd{folder: mount + "/run", jobs: jobs}}
	log := hclog.New(&hclog.LoggerOptions{Output: &n.log})
	n.Agent = &node.Agent{Policy: p, Startd: n.startd, Log: log, Mount: mount, Tick: func() {}}
	return n
}

func (n *testNode) limitFile() string {
	return n.Mount + "/htcondor/_execute_slot1_0@a.slice/memory.max"
}

// outcome is the first job's limit, and what the agent's ad says.
type outcome struct {
	limitMiB, lentMiB int64
	lends             bool
	problem           string
}

func (n *testNode) outcome() (o outcome) {
	limit, _ := os.ReadFile(n.limitFile())
	bytes, _ := strconv.ParseInt(string(limit), 10, 64)
	text, _ := os.ReadFile(n.startd.folder + "/" + node.AdFile)
	ads, _ := classad.ReadAll(strings.NewReader(string(text)), "ad")
	ad := classad.Context{My: ads[0], Now: time.Now()}
	o.limitMiB = bytes / mib
	o.lentMiB, _ = ad.Attr(classad.NameOf(steer.LentAttr)).Int()
	o.lends = ad.Eval(classad.MustParse("BalancerLendsUntil > time()")).IsTrue()
	o.problem = steer.Text(ads[0], steer.ProblemAttr)
	return o
}

// afterTurns returns how things stand while the agent still runs.
func (n *testNode) afterTurns(t *testing.T, turns int) (o outcome) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	n.Tick = func() {
		if turns--; turns < 0 {
			o = n.outcome()
			cancel()
		}
	}
	if err := n.Run(ctx); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestALimitRisesOnlyIntoMemoryThatTheStartdKeeps(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config string
		uses   int64
		change func(*testNode)
		want   outcome
	}{
		"a job near its limit": {uses: 96, want: outcome{120, 20, true, ""}},
		"one far from it":      {uses: 40, want: outcome{100, 0, true, ""}},
		"observing": {
			config: "BALANCER_MODE = observe", uses: 96, want: outcome{100, 0, false, ""},
		},
		"a startd that has not heard": {
			uses: 96, change: func(n *testNode) { n.startd.deaf = true }, want: outcome{100, 20, true, ""},
		},
		"little that is free": {uses: 96, change: root("Memory = 7"), want: outcome{107, 7, true, ""}},
		"more offered than there is": {
			uses: 96, change: root("TotalMemory = 1000000000"), want: outcome{100, 0, true, ""},
		},
		"a job that is being moved here": {
			uses: 96, change: root("SlotID = 1\nBalancerGuard = " + arrival(time.Hour)), want: outcome{100, 0, true, ""},
		},
		"or once was": {
			uses: 96, change: root("SlotID = 1\nBalancerGuard = " + arrival(-time.Hour)), want: outcome{120, 20, true, ""},
		},
		"no free core": {uses: 40, change: root("Cpus = 0"), want: outcome{600, 500, true, ""}},
		"static slots": {
			uses: 96, change: root("PartitionableSlot = false"), want: outcome{100, 0, false, "one partitionable"},
		},
		"an older config": {
			uses: 96, change: root("Start = true"), want: outcome{100, 0, false, "setup --apply"},
		},
		"a silent startd": {
			uses: 96, change: func(n *testNode) { n.startd.err = errors.New(`Failed to authenticate using "FS"`) },
			want: outcome{100, 0, false, "Failed to authenticate"},
		},
		"cgroups that are elsewhere": {
			config: "BALANCER_CGROUP = other", uses: 96, want: outcome{100, 0, false, "were not found"},
		},
		"a job without a limit": {
			uses: 96, change: func(n *testNode) { _ = os.WriteFile(n.limitFile(), []byte("max"), 0o644) },
			want: outcome{0, 0, false, "without a memory limit"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, c.config, 1, c.uses)
			if c.change != nil {
				c.change(n)
			}
			got := n.afterTurns(t, 3)
			if c.want.problem != "" && strings.Contains(got.problem, c.want.problem) &&
				strings.Contains(n.log.String(), c.want.problem) {
				got.problem = c.want.problem
			}
			if got != c.want || strings.Contains(n.log.String(), "would lend") != (name == "observing") {
				t.Errorf("got %+v, and not %+v\n%s", got, c.want, &n.log)
			}
		})
	}
}

func arrival(lasts time.Duration) string {
	guard := steer.Guard{Arrivals: []steer.Arrival{{SlotID: 1, Token: "t", Until: time.Now().Add(lasts)}}}
	return guard.Expr().String()
}

func root(line string) func(*testNode) { return func(n *testNode) { n.startd.root = line } }

func TestWhatAJobHasUsedStaysLentWithoutTheAgent(t *testing.T) {
	t.Parallel()
	n := newNode(t, "", 1, 160)
	n.startd.root = "Cpus = 0"
	Expect(t, "while it runs", n.afterTurns(t, 3), outcome{600, 500, true, ""})
	Expect(t, "once it has stopped", n.outcome(), outcome{180, 80, false, ""})

	text, _ := os.ReadFile(n.startd.folder + "/" + node.AdFile)
	for children, want := range map[string]string{"{ undefined, 1000 }": "80", "{ 2000 }": "0"} {
		ads, _ := classad.ReadAll(strings.NewReader(string(text)+"ChildJobStart = "+children+"\n"), "ad")
		later := classad.Context{My: ads[0], Now: time.Now().Add(24 * time.Hour)}
		Expect(t, "a day later, beside "+children, later.Attr(classad.NameOf(steer.LentAttr)).String(), want)
	}

	n.startd.err = errors.New("no answer")
	n.startd.root = "not an ad"
	n.Agent = &node.Agent{Policy: n.Policy, Startd: n.startd, Log: n.Log, Mount: n.Mount}
	Expect(t, "a new agent that cannot find the job", n.afterTurns(t, 2).lentMiB, 80)

	*n.startd = startd{folder: n.startd.folder}
	n.Policy.Mode = policy.Observe
	n.Agent = &node.Agent{Policy: n.Policy, Startd: n.startd, Log: n.Log, Mount: n.Mount}
	Expect(t, "one that only observes, once the job has ended", n.afterTurns(t, 2).lentMiB, 0)
}

// BenchmarkAgent leaves out the kernel's cost of filling in a cgroup's files.
func BenchmarkAgent(b *testing.B) {
	const span = 30 * time.Second
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	agent := newNode(b, "", 256, 1)
	ended := make(chan error)
	go func() { ended <- agent.Run(b.Context()) }()
	// The agent writes as it stops, so its folder must outlast it.
	b.Cleanup(func() {
		if err := <-ended; err != nil {
			b.Error(err)
		}
	})
	time.Sleep(3 * time.Second)
	before := used()
	time.Sleep(span)
	b.ReportMetric(100*float64(used()-before)/float64(span), "%core")
}

func TestHealth(t *testing.T) {
	t.Parallel()
	const calm, roomy = "full avg10=0.00 avg60=1.00 avg300=0.00 total=1\n", "SwapTotal: 2048 kB\nSwapFree: 2048 kB\n"
	for trouble, files := range map[string][2]string{
		"":                   {calm, roomy},
		"stalling on memory": {strings.Replace(calm, "1.00", "31.00", 1), roomy},
		"deep in swap":       {calm, "SwapTotal: 4096 kB\nSwapFree: 0 kB\n"},
	} {
		root := t.TempDir()
		_ = os.Mkdir(root+"/pressure", 0o755)
		_ = os.WriteFile(root+"/pressure/memory", []byte(files[0]), 0o644)
		_ = os.WriteFile(root+"/meminfo", []byte(files[1]), 0o644)
		proc, _ := procfs.NewFS(root)
		var h node.Health
		h.Measure(proc, &policy.Default().Node, time.Now())
		if h.Trouble != trouble || h.SwapMiB == 0 {
			t.Errorf("wanted %q, and got %+v", trouble, h)
		}
	}
}

func TestTheLimitOnMemoryPressure(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	_ = os.Mkdir(root+"/pressure", 0o755)
	_ = os.WriteFile(root+"/pressure/memory", []byte("full avg10=0.00 avg60=31.00 avg300=0.00 total=1\n"), 0o644)
	proc, _ := procfs.NewFS(root)
	for config, trouble := range map[string]string{
		"BALANCER_MAX_MEMORY_PRESSURE = 30": "stalling on memory",
		"BALANCER_MAX_MEMORY_PRESSURE = 31": "",
	} {
		var h node.Health
		h.Measure(proc, &pooltest.Settings(t, config).Policy.Node, time.Now())
		if h.Trouble != trouble {
			t.Errorf("%s: %+v", config, h)
		}
	}
}

func TestASiteMayNameTheJobsCgroup(t *testing.T) {
	t.Parallel()
	named := &pooltest.Settings(t, "BALANCER_CGROUP = batch/jobs").Policy.Node
	if got, err := node.Candidates(t.Context(), new(startd), named); fmt.Sprint(got) != "[{batch/jobs *}]" {
		t.Errorf("got %v: %v", got, err)
	}
}

func TestAGPUThatTheSiteTurnedOffIsNotOffered(t *testing.T) {
	t.Parallel()
	found := gpu.Inventory{Devices: []gpu.Device{{Index: 0, UUID: "GPU-aa"}, {Index: 1, UUID: "GPU-bb"}}}
	offered := node.Offer(found, &pooltest.Settings(t, "BALANCER_GPUS_OFF = 1").Policy.Node)
	if offered.Devices[1].Off == "" {
		t.Errorf("%+v", offered)
	}
}

func TestALoanGoesByTheMostThatAJobHasUsed(t *testing.T) {
	t.Parallel()
	n := newNode(t, "", 1, 160)
	n.startd.root = "Cpus = 0"
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	turns := 0
	n.Tick = func() {
		switch turns++; turns {
		case 3:
			group := filepath.Dir(n.limitFile())
			_ = os.WriteFile(group+"/memory.current", fmt.Append(nil, 10*mib), 0o644)
			_ = os.WriteFile(group+"/memory.stat", fmt.Appendf(nil, "anon %d\n", 10*mib), 0o644)
		case 6:
			cancel()
		}
	}
	Expect(t, "running", n.Run(ctx), nil)
	Expect(t, "what stays lent", n.outcome(), outcome{180, 80, false, ""})
}
