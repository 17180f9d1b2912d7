package node

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"

	"condor-balancer/internal/gpu"
	"condor-balancer/internal/policy"
)

// Health is the state of a node.
type Health struct {
	Bogomips       float64
	MemoryPressure float64 // the percentage of the last minute in which all tasks stalled on memory
	SwapMiB        uint64
	SwapUsedMiB    uint64
	GPUs           gpu.Inventory
	Trouble        string

	probed time.Time
}

// probeEvery spaces out the slow readings.
const probeEvery = 5 * time.Minute

// Inventory returns the host's GPUs, with those marked that the site has turned off.
func Inventory(n *policy.Node) gpu.Inventory { return Offer(gpu.Discover(), n) }

// Offer marks the GPUs that the site has turned off.
func Offer(inventory gpu.Inventory, n *policy.Node) gpu.Inventory {
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		inventory.TurnOff(n.GPUsOff, &visible)
	} else {
		inventory.TurnOff(n.GPUsOff, nil)
	}
	return inventory
}

// Measure updates the readings. One that the kernel does not offer stays 0.
func (h *Health) Measure(proc procfs.FS, n *policy.Node, now time.Time) {
	if now.Sub(h.probed) > probeEvery {
		h.Bogomips = bogomips(proc)
		h.GPUs = Inventory(n)
		h.probed = now
	}
	if stalls, err := proc.PSIStatsForResource("memory"); err == nil && stalls.Full != nil {
		h.MemoryPressure = stalls.Full.Avg60
	}
	if memory, err := proc.Meminfo(); err == nil && memory.SwapTotal != nil && memory.SwapFree != nil {
		h.SwapMiB = *memory.SwapTotal >> 10
		h.SwapUsedMiB = (*memory.SwapTotal - *memory.SwapFree) >> 10
	}
	switch faulty := h.GPUs.Faulty(); {
	case h.MemoryPressure > n.MaxPressure:
		h.Trouble = "stalling on memory"
	case h.SwapUsedMiB > h.SwapMiB/2:
		h.Trouble = "deep in swap"
	case len(faulty) > 0:
		h.Trouble = fmt.Sprintf("GPU %d has failed", faulty[0].Index)
	default:
		h.Trouble = ""
	}
}

func (a *Agent) measure(now time.Time) {
	before := a.health.Trouble
	if proc, err := procfs.NewDefaultFS(); err == nil {
		a.health.Measure(proc, &a.Policy.Node, now)
	}
	if a.health.Trouble != before {
		a.Log.Warn("the node's health has changed", "trouble", a.health.Trouble)
	}
}
