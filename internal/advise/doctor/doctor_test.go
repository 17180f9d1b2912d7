package doctor_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/advise/doctor"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/gpu"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
)

type startd struct{ ad, config string }

func (s startd) LocalSlots(context.Context) ([]*classad.Ad, error) {
	return classad.ReadAll(strings.NewReader(s.ad), "slot")
}

func (s startd) LocalSetting(_ context.Context, knob string) (string, error) {
	_, rest, _ := strings.Cut(s.config, "\n"+knob+" = ")
	value, _, _ := strings.Cut(rest, "\n")
	return value, nil
}

func TestANodesFaultsAreEachReported(t *testing.T) {
	t.Parallel()
	const (
		swaps  = "Filename Type Size Used Priority\n"
		config = "\nBASE_CGROUP = htcondor\nCGROUP_MEMORY_LIMIT_POLICY = custom\n" +
			"CGROUP_HARD_MEMORY_LIMIT_EXPR = MY.Memory + 32\n"
	)
	now := time.Now().Unix()
	for wanted, fault := range map[string]struct{ file, text, ad, config string }{
		"":                          {},
		"/dev/sda2 is active":       {file: "proc/swaps", text: swaps + "/dev/sda2 partition 100 0 -2\n"},
		"no memory controller":      {file: "sys/fs/cgroup/cgroup.controllers", text: "cpu io"},
		"PREEMPT stops jobs":        {config: "PREEMPT = MemoryUsage > Memory"},
		"driver loaded after":       {ad: fmt.Sprint("DaemonStartTime = ", now-600)},
		"2 GPUs to offer, and its":  {ad: "TotalGPUs = 1"},
		"does not hear from the ag": {ad: "BalancerLendsUntil = 0"},
	} {
		root := t.TempDir()
		for file, text := range map[string]string{
			"proc/swaps":                       swaps,
			"sys/fs/cgroup/cgroup.controllers": "cpu memory",
			"dev/nvidiactl":                    "",
		} {
			if file == fault.file {
				text = fault.text
			}
			_ = os.MkdirAll(filepath.Dir(filepath.Join(root, file)), 0o755)
			_ = os.WriteFile(filepath.Join(root, file), []byte(text), 0o644)
		}
		var problems []string
		for _, f := range doctor.Node(t.Context(), doctor.Host{
			Root: root, Policy: pooltest.Settings(t, "BALANCER_MODE = act\nBALANCER_NODE_AGENT = true").Policy,
			Startd: startd{fmt.Sprintf("DaemonStartTime = %d\nBalancerLendsUntil = %d\nTotalGPUs = 2\n%s\n", now, now+
				600, fault.ad), config + fault.config},
			GPUs: gpu.Inventory{State: gpu.Ready, Devices: make([]gpu.Device, 2)},
		}) {
			if f.Level != doctor.OK {
				problems = append(problems, f.Message)
			}
		}
		if len(problems) != min(len(wanted), 1) || !strings.Contains(strings.Join(problems, ""), wanted) {
			t.Errorf("wanted %q, and got %q", wanted, problems)
		}
	}
}

func TestJobsThatMisjudgeTheirMemory(t *testing.T) {
	t.Parallel()
	p := new(pooltest.Pool).Node("a", 8).Run(1, "alice", "", "Requirements = TARGET.Memory > 9000").
		Run(1, "alice", "", "Requirements = Memory > 4000").
		Run(1, "bob", "a", "MemoryUsage = 3000").Run(1,
		"bob",
		"a",
		"MemoryUsage = 100",
	).Run(
		1,
		"bob",
		"a",
		"MemoryUsage = 900",
	)
	var got []string
	for _, f := range doctor.Memory(pool.NewState(p.Ads(t))) {
		got = append(got, fmt.Sprint(len(f.Jobs), " ", f.Jobs[0][:10]))
	}
	if fmt.Sprint(got) != "[1 schedd#1.0 1 schedd#3.0 1 schedd#4.0]" {
		t.Error(got)
	}
}
