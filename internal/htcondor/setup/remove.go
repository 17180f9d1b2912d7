package setup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"condor-balancer/internal/act/restore"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Remove returns what takes the balancer off this host. undo, which may be nil, takes it off the pool's jobs and nodes.
// The policy and the journal stay.
func (h *Host) Remove(ctx context.Context, undo func(context.Context) error) (*Plan, error) {
	plan, err := h.begin(ctx)
	if err != nil {
		return nil, err
	}
	if hasSystemd() && h.is(generate.Manager) {
		h.switchUnit(ctx, daemonUnit, false)
		h.switchUnit(ctx, refreshUnit, false)
	}
	if hasSystemd() && h.is(generate.Execute) {
		h.switchUnit(ctx, agentUnit, false)
	}
	// It needs the rights that go next.
	if undo != nil && h.is(generate.Manager) && exists(command.ServiceTokens) {
		plan.add("Run condor-balancer undo, unless another manager's balancer holds the lease", undo)
	}
	if err := h.removeConfig(); err != nil {
		return nil, err
	}
	if h.changed[generate.Schedd] && h.knobs.running {
		plan.add("Give this schedd's jobs their own Requirements back", h.restoreJobs)
	}
	h.removeSecrets()
	if h.is(generate.Execute) && h.delete(dropIn(droppedInto[0]), dropIn(droppedInto[1])) && hasSystemd() {
		h.systemctl("daemon-reload")
	}
	return plan, nil
}

func (h *Host) removeConfig() (err error) {
	for _, role := range h.Roles {
		h.changed[role], err = h.remove(h.configFile(role, ""))
		_, rightsErr := h.remove(h.configFile(role, rightsSuffix))
		if err := errors.Join(err, rightsErr); err != nil {
			return err
		}
	}
	// It is only emptied, since HTCondor's config may include it by name.
	kept := h.Settings.Policy.Service.NegotiatorConfig
	if h.is(generate.Manager) && kept != "" && filepath.Clean(kept) != h.configFile(generate.Manager, "") {
		_, err = h.replace(kept, "")
	}
	h.load(nil)
	return err
}

func (h *Host) removeSecrets() {
	for _, role := range keyedRoles {
		if h.is(role) {
			h.delete(filepath.Join(h.knobs.keyFolder, keyName(role)))
		}
	}
	if h.is(generate.Manager) {
		h.delete(KeyFolder, command.ServiceTokens)
	}
}

func (h *Host) delete(paths ...string) (found bool) {
	for _, path := range paths {
		if exists(path) {
			found = true
			remove := func(context.Context) error { return os.RemoveAll(path) }
			h.plan.Steps = append(h.plan.Steps, Step{Does: "Remove " + path, Path: path, do: remove})
		}
	}
	return found
}

// reconfigTime is how long a schedd may take to act on condor_reconfig.
const reconfigTime = time.Minute

func (h *Host) restoreJobs(ctx context.Context) error {
	schedd, err := h.Tools.LocalSchedd(ctx)
	if err != nil {
		return err
	}
	// Until then it adds to each new job.
	for began := time.Now(); time.Since(began) < reconfigTime && ctx.Err() == nil; time.Sleep(time.Second) {
		if fingerprint, err := h.Tools.Setting(ctx, schedd.Address, steer.ConfigAttr); err != nil || fingerprint == "" {
			break
		}
	}
	ads, err := h.Tools.Queue(ctx, schedd.Name, restore.Needs())
	if err != nil {
		return err
	}
	restore.Jobs(ctx, h.Tools, pool.NewState(ads), func(_ string, failure error) { err = errors.Join(err, failure) })
	return err
}
