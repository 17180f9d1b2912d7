package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/gpu"
)

// nvidiaLibrary builds the test library, and returns the setting that lets the loader find it.
func nvidiaLibrary(t *testing.T) string {
	t.Helper()
	folder := must(os.MkdirTemp(strings.TrimSuffix(program, "condor-balancer"), "nvml-"))
	_ = os.Chmod(folder, 0o755)
	compiler := exec.Command("cc", "-shared", "-fPIC", "-o", folder+"/libnvidia-ml.so.1", "testdata/nvml.c")
	output, err := compiler.CombinedOutput()
	if err != nil {
		unavailable(t, "the test library needs a C compiler: "+string(output))
	}
	return "LD_LIBRARY_PATH=" + folder
}

func TestAStartdAdvertisesOurGPUs(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		library := nvidiaLibrary(t)
		p := startPool(t, poolSpec{
			series: series,
			policy: "BALANCER_GPUS = true\nBALANCER_PROGRAM = /usr/bin/env " + library + " CONDOR_BALANCER_CONFIG=/dev/null " +
				program,
			layout: []string{"--nodes", "1"},
		})
		got := p.admin("condor_status", "-af", "TotalGPUs", "CUDACapability", "GPUs_DriverVersion")
		if got != "2 7.0 12.2\n" {
			t.Fatalf("the ad says %s", got)
		}
		// The device that was lost hides neither of the others.
		inventory := ask[gpu.Inventory](p.with(library), "gpus")
		if inventory.State != gpu.Failed || len(inventory.Offered()) != 2 {
			t.Errorf("%+v", inventory)
		}
		listed := string(
			must(p.with(library).with("_CONDOR_BALANCER_GPUS_OFF=2, GPU-deadbeef").balancer("gpus").CombinedOutput()),
		)
		if strings.Count(listed, "which is no GPU") != 1 || !strings.Contains(listed, "names GPU-deadbeef") {
			t.Errorf("only the name that matches no GPU should be flagged:\n%s", listed)
		}
		p.submit("bob", 1, "request_gpus = 1", "require_gpus = Capability >= 9")
		for _, form := range []string{"", "require_gpus = Capability >= 8", "requirements = CUDACapability >= 1.2"} {
			cluster := p.submit("alice", 1, "request_gpus = 1", form)
			p.settle(1)
			got := p.admin("condor_status", "-constraint", "DynamicSlot", "-af", "AssignedGPUs")
			if strings.HasPrefix(form, "require_") && got != "GPU-00010002\n" {
				t.Errorf("the job got %s", got)
			}
			p.admin("condor_rm", cluster)
			p.settle(0)
		}
	})
}

func TestOurInventoryIsThatOfHTCondorsTool(t *testing.T) {
	t.Parallel()
	v100 := gpu.Device{Name: "Tesla V100-PCIE-16GB", Major: 7, MemoryMiB: 24220, ECC: true, ClockMHz: 1380, Processors: 80}
	inventory := gpu.Inventory{Devices: []gpu.Device{v100, v100}}
	inventory.Devices[0].UUID = "GPU-a0223334-4445-5667-899a-abbccddeeff0"
	inventory.Devices[0].PCIBusID = "0000:40:00.0"
	inventory.Devices[1].UUID = "GPU-b1223334-4445-5667-899a-abbccddeeff0"
	inventory.Devices[1].PCIBusID = "0000:41:00.0"
	tool := htcondor(t, "25") + "/libexec/condor/condor_gpu_discovery"
	for flags, listing := range map[string]gpu.Listing{
		"":                  {},
		"-uuid":             {LongIDs: true},
		"-repeat 2":         {Repeat: 2},
		"-divide 2":         {Repeat: 2, Divide: true},
		"-repeat 3 -packed": {Repeat: 3, Packed: true},
	} {
		if got := gpu.ListingOf(strings.Fields(flags)); got != listing {
			t.Errorf("%q is read as %+v", flags, got)
		}
		theirs := string(must(exec.Command(tool, strings.Fields("-simulate:2,2 -extra "+flags)...).Output()))
		ours := inventory.ClassAd(listing)
		if nested, _, _ := strings.Cut(ours, "CUDACapability"); nested != theirs {
			t.Errorf("with %q ours is\n%s\nand theirs\n%s", flags, nested, theirs)
		}
		if _, err := classad.ReadAll(strings.NewReader(ours), "ours"); err != nil {
			t.Error(err)
		}
	}
}

func TestHTCondorsListIsScreened(t *testing.T) {
	t.Parallel()
	tool := htcondor(t, "25") + "/libexec/condor/condor_gpu_discovery"
	known := gpu.Inventory{Devices: []gpu.Device{
		{Index: 1, UUID: "GPU-a0223334-4445-5667-899a-abbccddeeff0", Fault: "it has fallen off the bus"},
		{Index: 0, UUID: "GPU-b1223334-4445-5667-899a-abbccddeeff0"},
	}}
	for flags, left := range map[string]string{
		"":            "GPU-b1223334",
		"-divide 2":   "GPU-b1223334, GPU-b1223334",
		"-by-index":   "CUDA1",
		"-not-nested": "GPU-b1223334",
	} {
		theirs := string(must(exec.Command(tool, strings.Fields("-simulate:2,2 -extra "+flags)...).Output()))
		ours := known.Screen(theirs)
		if !strings.Contains(ours, `DetectedGPUs="`+left+`"`) || strings.Contains(ours, "a0223334") ||
			strings.Count(ours, "CUDACapability=7.0\n") != 1 {
			t.Errorf("with %q\n%s\nbecomes\n%s", flags, theirs, ours)
		}
		if unknown := new(gpu.Inventory).Screen(theirs); unknown != theirs {
			t.Errorf("with %q, devices that NVML cannot see become\n%s", flags, unknown)
		}
	}
}

// The simulated devices are unknown to NVML, as AMD's are.
func TestTheSitesOwnSettingsForANodeAreKept(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{
			series: series,
			layout: []string{"--nodes", "2"},
			site: map[string]string{
				"execute": "GPU_DISCOVERY_EXTRA = -simulate:2,2 -divide 3\nRESERVED_MEMORY = 2 * 2048",
				"node2":   "use FEATURE : GPUs",
			},
			policy: "BALANCER_MODE = act\nBALANCER_GPUS = true\nBALANCER_NODE_AGENT = true\nBALANCER_PROGRAM = " + program,
		})
		got := p.admin("condor_status", "-af", "TotalGPUs", "16384 - 32 * DetectedCpus - TotalMemory")
		// The second node has HTCondor's own discovery. A startd of 23.9.6 counts a repeated device once.
		if got != map[string]string{"23": "2 4096\n2 4096\n", "25": "6 4096\n6 4096\n"}[series] {
			t.Errorf("the GPUs and the reserved memory are %s", got)
		}
	})
}

// The older series sends no slot ad for a cron job at all.
func TestOnlyNewsFromTheAgentUpdatesTheCollector(t *testing.T) {
	t.Parallel()
	folder := must(os.MkdirTemp(filepath.Dir(program), "node-"))
	_ = os.Chmod(folder, 0o755)
	const rarely = "UPDATE_INTERVAL = 3000\n"
	p := startPool(t, poolSpec{
		series: "25",
		layout: []string{"--nodes", "2"},
		site:   map[string]string{"node1": rarely + "STARTD_CRON_AUTOPUBLISH = If_Changed", "node2": rarely},
		policy: "BALANCER_NODE_AGENT = true\nBALANCER_PROGRAM = " + program + "\nBALANCER_NODE_DIR = " + folder,
	})
	publish := func(until int64, trouble string) {
		write(t, folder+"/new", fmt.Sprintf("BalancerLendsUntil = %d\nBalancerTrouble = %q\n", until, trouble))
		_ = os.Rename(folder+"/new", folder+"/node.ad")
		for _, node := range []string{"node1.test", "node2.test"} {
			eventually(t, "the startd has the ad", func() bool {
				return p.admin("condor_status", "-direct", node, "-af", "BalancerLendsUntil") == fmt.Sprintln(until)
			})
		}
	}
	collected := func(attribute string) string { return p.admin("condor_status", "-af", attribute) }
	hears := func(trouble string) {
		eventually(t, "the collector hears of it", func() bool {
			return strings.HasPrefix(collected("BalancerTrouble"), trouble)
		})
	}
	now := time.Now().Unix()
	publish(now, "first")
	hears("first")
	p.cycles(5)
	before := collected("UpdateSequenceNumber")
	for beat := range int64(3) {
		publish(now+1+beat, "first")
		p.cycles(3)
	}
	if after := collected("UpdateSequenceNumber"); after != before {
		t.Errorf("heartbeats took the count of updates from %q to %q", before, after)
	}
	publish(now+9, "second")
	hears("second")
}

func TestFairSharePreemptsOnlyWhatItMay(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		p := startPool(t, poolSpec{
			series: series,
			layout: []string{"--node", "2:4096", "--node", "2:4096"},
			policy: "BALANCER_MODE = act\nBALANCER_DEFAULT_REQUESTS = true\nBALANCER_PREEMPTION_PROTECTION = 70\n" +
				`BALANCER_PREEMPTIBLE_NODES = Machine == "node1.test"`,
		})
		old := p.submit("alice", 1, optIn, onHost(1), "request_memory =")
		p.submit("alice", 1, optIn, onHost(2))
		p.submit("alice", 3)
		p.settle(3)
		if got := p.admin("condor_q", old, "-af", "RequestMemory"); got != "250\n" {
			t.Errorf("the default request is %s", got)
		}
		time.Sleep(60 * time.Second)
		p.submit("alice", 1, optIn, onHost(1))
		p.settle(4)
		before := p.jobs()
		p.admin("condor_userprio", "-setprio", "alice@test", "100")
		p.submit("bob", 4, optIn)
		eventually(t, "bob runs", func() bool { return total(p.running("bob")) > 0 })
		p.cycles(2)
		for id, j := range p.jobs() {
			if was := before[id]; was.Status == 2 && (j == was) == (j.number() == old+".0") {
				t.Errorf("%+v became %+v", was, j)
			}
		}
	})
}

// A test pool has no cgroups, so the agent's ad is written here. The guests test the agent.
func TestLentMemoryGoesToNoNewJob(t *testing.T) {
	onBothSeries(t, func(t *testing.T, series string) {
		folder := must(os.MkdirTemp(filepath.Dir(program), "node-"))
		_ = os.Chmod(folder, 0o755)
		p := startPool(t, poolSpec{
			series: series,
			layout: []string{"--nodes", "1"},
			policy: "BALANCER_MODE = act\nBALANCER_NODE_AGENT = true\nBALANCER_MEMORY_RESERVE = 0\nBALANCER_PROGRAM = " +
				program + "\nBALANCER_NODE_DIR = " + folder,
		})
		borrower := p.submit("alice", 1)
		p.settle(1)
		start := strings.TrimSpace(p.admin("condor_status", "-constraint", "DynamicSlot", "-af", "JobStart"))
		// The agent is long dead, and has left 1 GiB for new jobs.
		left := fmt.Sprintf("BalancerLoans = 7\nBalancerLentMiB = sum({0, ifThenElse(time() < 1 || "+
			"identicalMember(%s, MY.ChildJobStart ?: {}), TotalMemory - 128 - 1024, 0)})\n", start)
		write(t, folder+"/node.ad", left)
		eventually(t, "the startd has the loan", func() bool {
			return strings.HasPrefix(p.admin("condor_status", "-direct", "node1.test", "-af", "BalancerLoans"), "7")
		})
		write(t, p.path("forged.ad"), "BalancerLentMiB = 0\n")
		p.succeed(p.command("mallory", "condor_update_machine_ad", "-name", "node1.test", p.path("forged.ad")))
		p.submit("bob", 4, "request_memory = 512")
		p.watch("bob", 2, func(hosts map[string]int) bool { return total(hosts) <= 2 })

		p.admin("condor_rm", borrower)
		eventually(t, "the loan has ended with its job", func() bool { return total(p.running("bob")) == 4 })
		p.submit("alice", 1, `requirements = Memory > 40000`)
		if output, _ := p.balancer("doctor").Output(); !strings.Contains(string(output), "1 idle jobs can never start") {
			t.Errorf("%s", output)
		}
	})
}

// with returns the same pool, with one more setting in the balancer's environment.
func (p *livePool) with(setting string) *livePool {
	p.balancer()
	return &livePool{
		t:        p.t,
		dir:      p.dir,
		user:     p.user,
		environs: map[string][]string{"balancer": append(slices.Clone(p.environs["balancer"]), setting)},
	}
}
