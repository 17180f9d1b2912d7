//go:build linux

package node_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/procfs"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/gpu"
	"condor-balancer/internal/node"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/pooltest"
)

type startd string

func (s startd) LocalSlots(context.Context) ([]*classad.Ad, error) {
	return classad.ReadAll(strings.NewReader(string(s)), "slots")
}

func (startd) LocalSetting(context.Context, string) (string, error) { return "htcondor", nil }

// newAgent watches plain files in the shape of cgroups, each job with a request of 1 MiB.
// test/guest has the real thing.
func newAgent(t testing.TB, config string, jobs int, eachHolds int64) *node.Agent {
	t.Helper()
	mount := t.TempDir()
	slots := ""
	group := func(name string, held int64) {
		for file, text := range map[string]string{
			"../cgroup.controllers": "", "memory.current": fmt.Sprint(held), "memory.stat": fmt.Sprintf("anon %d\n", held) +
				strings.Repeat("other 1\n", 45),
			"memory.events": "", "memory.low": "0", "memory.max": "max", "memory.swap.max": "max", "cgroup.procs": "",
		} {
			_ = os.MkdirAll(filepath.Join(mount, name), 0o755)
			_ = os.WriteFile(filepath.Join(mount, name, file), []byte(text), 0o644)
		}
	}
	group("htcondor", int64(jobs)*eachHolds)
	for i := range jobs {
		group(fmt.Sprintf("htcondor/_execute_slot1_%d@a.slice", i), eachHolds)
		slots += fmt.Sprintf("Name = \"slot1_%d@a\"\nMemory = 1\nGlobalJobId = \"s#%[1]d.0#1\"\nJobStart = 1\n\n", i)
	}
	p := pooltest.Settings(
		t,
		"BALANCER_NODE_AGENT = true\nBALANCER_MEMORY_RESERVE = 1\nBALANCER_NODE_DIR = "+mount+"/run\n"+config,
	).Policy
	return &node.Agent{Policy: p, Startd: startd(slots), Log: hclog.NewNullLogger(), Mount: mount, Tick: func() {}}
}

func TestObservingOnlyReports(t *testing.T) {
	t.Parallel()
	for mode, acts := range map[string]bool{"observe": false, "act": true} {
		var log strings.Builder
		agent := newAgent(t, "BALANCER_MODE = "+mode, 1, 1<<50)
		ctx, cancel := context.WithCancel(t.Context())
		agent.Log = hclog.New(&hclog.LoggerOptions{Output: &log})
		agent.Tick = cancel
		if err := agent.Run(ctx); err != nil {
			t.Fatal(err)
		}
		ad, _ := os.ReadFile(agent.Mount + "/run/" + node.AdFile)
		limit, _ := os.ReadFile(agent.Mount + "/htcondor/_execute_slot1_0@a.slice/memory.max")
		if strings.Contains(string(ad), "asked for 1 MiB") != acts || (string(limit) != "max") != acts ||
			strings.Contains(log.String(), "would hold") == acts {
			t.Errorf("%s: the limit is %s, and the ad\n%s\n%s", mode, limit, ad, &log)
		}
	}
}

type deafStartd struct{ startd }

func (deafStartd) LocalSlots(context.Context) ([]*classad.Ad, error) {
	return nil, errors.New(`AUTHENTICATE:1004:Failed to authenticate using "FS"`)
}

// firstAd returns what the agent publishes in its first turn, and what it logs.
func firstAd(t *testing.T, agent *node.Agent) (ad classad.Context, logged string) {
	t.Helper()
	var log strings.Builder
	agent.Log = hclog.New(&hclog.LoggerOptions{Output: &log})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	agent.Tick = func() {
		if text, err := os.ReadFile(agent.Mount + "/run/" + node.AdFile); err == nil {
			ads, _ := classad.ReadAll(bytes.NewReader(text), "ad")
			ad = classad.Context{My: ads[0], Now: time.Now()}
			cancel()
		}
	}
	_ = agent.Run(ctx) // a blind agent also fails to release
	return ad, log.String()
}

func TestABlindAgentLendsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	for problem, blind := range map[string]func(*node.Agent){
		"":                       func(*node.Agent) {},
		"Failed to authenticate": func(a *node.Agent) { a.Startd = deafStartd{} },
		"shows no slots":         func(a *node.Agent) { a.Startd = startd("") },
		"were not found":         func(a *node.Agent) { a.Policy.Node.Cgroup = "elsewhere" },
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			agent := newAgent(t, "BALANCER_MODE = act", 1, 1<<20)
			blind(agent)
			ad, log := firstAd(t, agent)
			lends := ad.Eval(classad.MustParse("BalancerLendsUntil > time()")).IsTrue()
			said, _ := ad.Attr(classad.NameOf("BalancerAgentProblem")).Text()
			if lends != (problem == "") || !strings.Contains(said, problem) || !strings.Contains(log, problem) {
				t.Errorf("the ad is %s, and the log\n%s", ad.My, log)
			}
		})
	}
}

func TestTheCeilingKeepsToWhatTheSiteOffers(t *testing.T) {
	t.Parallel()
	agent := newAgent(t, "BALANCER_MODE = act\nBALANCER_MEMORY_OVERHEAD = 10", 0, 0)
	agent.Startd = startd("Name = \"slot1@a\"\nTotalMemory = 300\nTotalCpus = 2\nDetectedCpus = 4\n")
	ad, _ := firstAd(t, agent)
	limit, _ := os.ReadFile(agent.Mount + "/htcondor/memory.max")
	if !ad.Eval(classad.MustParse("BalancerMemoryCeiling == 340")).IsTrue() || string(limit) != fmt.Sprint(340<<20) {
		t.Errorf("the limit is %s, and the ad %s", limit, ad.My)
	}
}

// A startd that finds a limit on its cgroup as it starts takes that for the node's memory.
func TestTheStartdsOwnCgroupHasNoCeilingUntilItAnswers(t *testing.T) {
	t.Parallel()
	slots := startd("Name = \"slot1@a\"\nTotalMemory = 300\n")
	for answering, limited := range map[node.Startd]bool{deafStartd{}: false, slots: true} {
		agent := newAgent(t, "BALANCER_MODE = act", 0, 0)
		agent.Startd = answering
		base := agent.Mount + "/system.slice/condor.service/STARTD_for_a.slice"
		if err := errors.Join(os.MkdirAll(filepath.Dir(base), 0o755), os.Rename(agent.Mount+"/htcondor", base)); err != nil {
			t.Fatal(err)
		}
		firstAd(t, agent)
		if limit, _ := os.ReadFile(base + "/memory.max"); (string(limit) != "max") != limited {
			t.Errorf("with a %T the limit is %s", answering, limit)
		}
	}
}

// BenchmarkAgent leaves out the kernel's cost of filling in a cgroup's files.
func BenchmarkAgent(b *testing.B) {
	const span = 30 * time.Second
	used := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	agent := newAgent(b, "BALANCER_MODE = act", 256, 1<<20)
	go agent.Run(b.Context()) //nolint:errcheck // it ends with the benchmark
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
	if got, err := node.Candidates(t.Context(), startd(""), named); fmt.Sprint(got) != "[{batch/jobs * false}]" {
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
