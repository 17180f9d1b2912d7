package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/gpu"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/node"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Host is an execute node. Root is where its /proc, /sys and /dev are.
type Host struct {
	Root   string
	Policy *policy.Policy
	Startd node.Startd
	GPUs   gpu.Inventory
}

// Node examines an execute node.
func Node(ctx context.Context, h Host) (f Findings) {
	h.swap(&f)
	h.controllers(&f)
	slots, err := h.Startd.LocalSlots(ctx)
	if err != nil || len(slots) == 0 {
		f.Fail(
			"startd",
			fmt.Sprint("this host's startd does not answer: ", err),
			"Start HTCondor, and run this on an execute node.",
		)
		return f
	}
	slot := classad.Context{My: slots[0], Now: time.Now()}
	h.memoryRules(ctx, &f, slot)
	h.gpus(&f, slot)
	return f
}

func (h Host) swap(f *Findings) {
	proc, err := procfs.NewFS(filepath.Join(h.Root, "proc"))
	if err != nil {
		f.Fail("swap", err.Error(), "Mount /proc.")
	} else if swaps, _ := proc.Swaps(); len(swaps) > 0 {
		f.Warn(
			"swap",
			swaps[0].Filename+" is active, and one job that swaps slows all others",
			"Run swapoff, and take it out of /etc/fstab.",
		)
	} else {
		f.Pass("swap", "none")
	}
}

func (h Host) controllers(f *Findings) {
	mount := filepath.Join(h.Root, cgroup.Mount)
	unified, err := os.ReadFile(filepath.Join(mount, "cgroup.controllers"))
	missing := slices.DeleteFunc([]string{"memory", "cpu"}, func(controller string) bool {
		if err == nil {
			return slices.Contains(strings.Fields(string(unified)), controller)
		}
		_, err := os.Stat(filepath.Join(mount, controller, "tasks"))
		return err == nil
	})
	if len(missing) > 0 {
		f.Fail(
			"cgroups",
			"the kernel offers no "+strings.Join(missing, " or ")+" controller",
			"Boot without cgroup_disable, or with cgroup_enable=memory.",
		)
	} else {
		f.Pass("cgroups", "the memory and cpu controllers are there")
	}
}

func (h Host) memoryRules(ctx context.Context, f *Findings, slot classad.Context) {
	setting := func(knob string) string {
		value, _ := h.Startd.LocalSetting(ctx, knob) // one that is not defined is an error to the tool
		return value
	}
	before := len(*f)
	policy := setting("CGROUP_MEMORY_LIMIT_POLICY")
	if !h.Policy.EnforcesMemory() {
		if policy == "soft" {
			f.Fail(
				"memory",
				"CGROUP_MEMORY_LIMIT_POLICY is soft, which has meant no limit at all since HTCondor 10.5",
				"Use hard, or turn on BALANCER_NODE_AGENT.",
			)
		}
		return
	}
	if setting("BASE_CGROUP") == "" {
		f.Fail("memory", "BASE_CGROUP is empty, so jobs get no cgroups", "Set BASE_CGROUP = htcondor.")
	}
	if policy != "custom" || setting("CGROUP_HARD_MEMORY_LIMIT_EXPR") != generate.MemoryLimit(&h.Policy.Node) {
		f.Fail(
			"memory",
			"HTCondor does not start a job with its guarantee as its limit",
			"Run `condor-balancer setup --apply`, and have HTCondor read our file last.",
		)
	}
	for _, knob := range []string{"PREEMPT", "WANT_HOLD", "KILL"} {
		if readsMemoryUse.MatchString(setting(knob)) {
			f.Fail(
				"memory",
				knob+" stops jobs by their memory, which cancels the soft limit",
				"Remove that rule, such as `use POLICY : HOLD_IF_MEMORY_EXCEEDED`.",
			)
		}
	}
	if problem := steer.Text(slot.My, steer.ProblemAttr); problem != "" {
		f.Fail("memory", "the agent lends no memory, so jobs have hard limits: "+problem,
			"See `journalctl -u condor-balancer-node`. If that is how the node is, set BALANCER_SOFT_MEMORY = false there.")
	} else if !steer.Moment(slot.My, classad.NameOf(steer.LendsUntilAttr)).After(slot.Now) {
		f.Warn(
			"memory",
			"the startd does not hear from the agent, so jobs have hard limits",
			"Start condor-balancer-node.service.",
		)
	}
	if len(*f) == before {
		f.Pass("memory", "soft limits are in force")
	}
}

func (h Host) gpus(f *Findings, slot classad.Context) {
	const restart = "Restart HTCondor, which looks for GPUs only when it starts. " +
		"Our drop-in for condor.service makes it wait for the driver."
	advertised := pool.Amount(slot.Attr(classad.NameOf("TotalGPUs")))
	if h.GPUs.State == gpu.NoGPU && advertised > 0 {
		f.Pass("gpus", fmt.Sprintf("the ad has %g, which are not NVIDIA's and are left to HTCondor", advertised))
		return
	}
	before := len(*f)
	if h.GPUs.State == gpu.NoDriver || h.GPUs.State == gpu.Failed {
		f.Fail("gpus", h.GPUs.Detail, "See `condor-balancer gpus`, and the kernel's log.")
	}
	// The driver's device node is made as it loads.
	if device, err := os.Stat(filepath.Join(h.Root, "dev", "nvidiactl")); err == nil {
		started := steer.Moment(slot.My, classad.NameOf("DaemonStartTime"))
		if device.ModTime().After(started.Add(time.Minute)) {
			f.Fail("gpus", "the driver loaded after HTCondor started", restart)
		}
	}
	offered := len(h.GPUs.Offered())
	// A site may offer each device several times.
	if offered == 0 && advertised > 0 || offered > 0 && (advertised == 0 || int(advertised)%offered != 0) {
		f.Fail("gpus", fmt.Sprintf("the node has %d GPUs to offer, and its ad has %g", offered, advertised), restart)
	}
	if len(*f) == before {
		f.Pass("gpus", fmt.Sprintf("%d, as in the ad", offered))
	}
}

var readsMemoryUse = regexp.MustCompile(`(?i)MemoryUsage|ResidentSetSize|ImageSize`)
