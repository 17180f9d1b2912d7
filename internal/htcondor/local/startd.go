package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/pool/steer"
)

// LocalSetting returns a knob as this host's startd would read it.
func (h *Host) LocalSetting(ctx context.Context, knob string) (string, error) {
	return h.Text(ctx, "condor_config_val", "-subsystem", "STARTD", knob)
}

var localAttributes = []string{
	"Name",
	"Cpus",
	"Memory",
	"GlobalJobId",
	"JobStart",
	"DaemonStartTime",
	"TotalGPUs",
	"TotalMemory",
	"TotalCpus",
	"DetectedCpus",
	"DynamicSlot",
	"PartitionableSlot",
	"Start",
	"Requirements",
	"SlotID",
	steer.GuardAttr,
	steer.LoansAttr,
	steer.LendsUntilAttr,
	steer.ProblemAttr,
}

// brokered is the part of an address that sends a client through CCB, which a host does not need to reach itself.
var brokered = regexp.MustCompile(`CCBID=[^&>]*&|[?&]CCBID=[^&>]*(>)`)

// LocalSlots asks this host's startd, with no need for a collector.
func (h *Host) LocalSlots(ctx context.Context) ([]*classad.Ad, error) {
	if h.addressFile.Load() == nil {
		file, err := h.LocalSetting(ctx, "STARTD_ADDRESS_FILE")
		if err != nil {
			return nil, err
		}
		h.addressFile.Store(&file)
	}
	text, err := os.ReadFile(*h.addressFile.Load())
	if err != nil {
		return nil, fmt.Errorf("the startd is not running: %w", err)
	}
	address, _, _ := strings.Cut(string(text), "\n")
	if err := command.CheckAddress(address); err != nil {
		return nil, err
	}
	direct := brokered.ReplaceAllString(address, "$1")
	return command.Whole(h.Query(ctx, "condor_status", localAttributes, "-direct", direct))
}

// GPUOptions returns the site's options for HTCondor's discovery of GPUs.
func (h *Host) GPUOptions(ctx context.Context) []string {
	extra, _ := h.LocalSetting(ctx, "GPU_DISCOVERY_EXTRA") // one that is not defined is an error to the tool
	return strings.Fields(extra)
}

// DiscoverGPUs returns what HTCondor's own discovery prints.
func (h *Host) DiscoverGPUs(ctx context.Context, options []string) (string, error) {
	folder, err := h.LocalSetting(ctx, "LIBEXEC")
	if err != nil {
		return "", err
	}
	tool := filepath.Join(folder, "condor_gpu_discovery")
	return h.Text(ctx, tool, append([]string{"-properties", "-extra"}, options...)...)
}
