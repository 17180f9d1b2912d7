package setup

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"condor-balancer/internal/htcondor/generate"
)

const (
	daemonUnit  = "condor-balancer.service"
	agentUnit   = "condor-balancer-node.service"
	refreshUnit = "condor-balancer-config.timer"
)

// droppedInto lists the units for which the package has a drop-in.
var droppedInto = []string{"condor.service", "system.slice"}

func dropIn(unit string) string { return "/etc/systemd/system/" + unit + ".d/balancer.conf" }

func hasSystemd() bool { return exists("/run/systemd/system") }

func (h *Host) systemctl(arguments ...string) {
	h.plan.add("Run systemctl "+strings.Join(arguments, " "), func(ctx context.Context) error {
		return h.Tools.Systemctl(ctx, arguments...)
	})
}

// switchUnit reports whether the unit was running.
func (h *Host) switchUnit(ctx context.Context, unit string, on bool) (active bool) {
	enabled := h.Tools.Systemctl(ctx, "is-enabled", unit) == nil
	active = h.Tools.Systemctl(ctx, "is-active", unit) == nil
	if on && !(enabled && active) {
		h.systemctl("enable", "--now", unit)
	} else if !on && (enabled || active) {
		h.systemctl("disable", "--now", unit)
	}
	return active
}

func (h *Host) startServices(ctx context.Context) error {
	if !hasSystemd() {
		h.plan.note("This host has no systemd. Run `condor-balancer run` on a manager, and `condor-balancer node` on a node.")
		return nil
	}
	p := h.Settings.Policy
	if h.is(generate.Manager) {
		h.switchUnit(ctx, daemonUnit, true)
		h.switchUnit(ctx, refreshUnit, p.Service.NegotiatorConfig != "")
	}
	if !h.is(generate.Execute) {
		return nil
	}
	if p.Node.Agent || p.Node.GPUs {
		if err := h.installDropIns(); err != nil {
			return err
		}
	}
	// The agent reads its config only when it starts.
	wasRunning := h.switchUnit(ctx, agentUnit, p.Node.Agent)
	if wasRunning && p.Node.Agent && h.changed[generate.Execute] {
		h.systemctl("restart", agentUnit)
	}
	if h.changed[generate.Execute] && h.knobs.running && (p.EnforcesMemory() || p.Node.GPUs) {
		h.plan.note("A startd counts its memory and GPUs only when it starts. " +
			"`condor_restart -peaceful -startd` restarts it once its jobs have ended.")
	}
	return nil
}

// installDropIns leaves alone a copy that is there, which the site may have edited.
func (h *Host) installDropIns() error {
	before := len(h.plan.Steps)
	for _, unit := range droppedInto {
		path := dropIn(unit)
		if exists(path) {
			continue
		}
		text, err := os.ReadFile("/usr/share/condor-balancer/" + unit + ".conf")
		if err != nil {
			return err
		}
		h.plan.Steps = append(
			h.plan.Steps,
			Step{Does: "Write " + path, Path: path, Text: string(text), do: func(context.Context) error {
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // as systemd's own folders
					return err
				}
				return writePublic(path, string(text))
			}},
		)
	}
	if len(h.plan.Steps) > before {
		h.systemctl("daemon-reload")
	}
	return nil
}
