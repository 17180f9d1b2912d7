package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/sideeffect"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/steer"
)

func (h *Host) configFile(role generate.Role, suffix string) string {
	return filepath.Join(h.knobs.configFolder, "99-balancer-"+string(role)+suffix+".conf")
}

const rightsSuffix = "-rights"

func (h *Host) writeConfig(ctx context.Context) error {
	var loaded []generate.File
	for _, role := range h.Roles {
		rights := generate.Rights(role, h.Settings.Policy, identityIn("$(TRUST_DOMAIN)"))
		if _, err := h.replace(h.configFile(role, rightsSuffix), rights); err != nil {
			return err
		}
		path, err := h.placeFor(role)
		if err != nil {
			return err
		}
		if !h.needsConfig(role) && !exists(path) {
			continue
		}
		file := h.Settings.Generated(role)
		loaded = append(loaded, file)
		h.changed[role], err = h.replace(path, file.Text)
		if err != nil {
			return err
		}
	}
	if h.Settings.Policy.Mode != policy.Act {
		h.plan.note("The balancer only observes. Once BALANCER_MODE is act, run setup again on each host.")
	}
	h.load(loaded)
	return h.checkSideEffects(ctx)
}

// needsConfig keeps a pool that is only observed as it is.
func (h *Host) needsConfig(role generate.Role) bool {
	p := h.Settings.Policy
	return p.Mode == policy.Act || role == generate.Execute && (p.Node.Agent || p.Node.GPUs)
}

// placeFor returns the path of a role's generated config, and sees that there is no second copy.
func (h *Host) placeFor(role generate.Role) (string, error) {
	usual := h.configFile(role, "")
	kept := h.Settings.Policy.Service.NegotiatorConfig
	if role != generate.Manager || kept == "" || filepath.Clean(kept) == usual {
		return usual, nil
	}
	if err := OnlyRootWrites(kept); err != nil {
		return "", err
	}
	_, err := h.remove(usual)
	return kept, err
}

// OnlyRootWrites fails if another user could replace BALANCER_NEGOTIATOR_CONFIG, which HTCondor reads as root.
func OnlyRootWrites(path string) error {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		owner, ok := info.Sys().(*syscall.Stat_t)
		if ok && owner.Uid != 0 || info.Mode().Perm()&0o022 != 0 {
			return fmt.Errorf("BALANCER_NEGOTIATOR_CONFIG: root is not the only one who may write %s, "+
				"and HTCondor's config can run programs as root; name a file in /etc/condor/config.d", path)
		}
	}
	return nil
}

// checkSideEffects refuses files that would change more of the site's config than they say, before any is written.
func (h *Host) checkSideEffects(ctx context.Context) error {
	changes := map[string]string{}
	for _, step := range h.plan.Steps {
		if step.revert != nil {
			changes[filepath.Clean(step.Path)] = step.Text
		}
	}
	effects, err := sideeffect.Of(ctx, h.Tools, h.Settings, changes)
	if err != nil {
		return err
	}
	if len(effects.Unannounced) > 0 {
		message := "nothing was changed, since with our files " + strings.Join(effects.Unannounced, "\n  and ")
		if len(effects.LaterFiles) > 0 {
			message += "\nHTCondor reads these after ours: " + strings.Join(effects.LaterFiles, ", ")
		}
		return errors.New(message)
	}
	for _, change := range effects.Quotas {
		h.plan.note("For the minimums, " + change + ".")
	}
	return nil
}

// readOurs returns a file that is missing, empty or generated, and refuses any other.
func readOurs(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if !generate.IsOurs(string(data)) {
		return "", fmt.Errorf("%s has settings that are not ours; move them to another file", path)
	}
	return string(data), nil
}

func writePublic(path, text string) error {
	return renameio.WriteFile(path, []byte(text), 0o644, renameio.IgnoreUmask())
}

func (h *Host) replace(path, text string) (changed bool, err error) {
	old, err := readOurs(path)
	if err != nil || old == text {
		return false, err
	}
	step := Step{Does: "Write " + path, Path: path, Text: text}
	step.do = func(context.Context) error { return writePublic(path, text) }
	step.revert = func() error { return os.Remove(path) }
	if exists(path) {
		step.revert = func() error { return writePublic(path, old) }
	}
	h.plan.Steps = append(h.plan.Steps, step)
	return true, nil
}

func (h *Host) remove(path string) (changed bool, err error) {
	old, err := readOurs(path)
	if err != nil || !exists(path) {
		return false, err
	}
	h.plan.Steps = append(h.plan.Steps, Step{
		Does:   "Remove " + path,
		Path:   path,
		do:     func(context.Context) error { return os.Remove(path) },
		revert: func() error { return writePublic(path, old) },
	})
	return true, nil
}

// load has the daemons take the changed files, once HTCondor's own parser has found those that it must in them.
func (h *Host) load(files []generate.File) {
	if !slices.ContainsFunc(h.plan.Steps, func(s Step) bool { return s.revert != nil }) {
		return
	}
	step := Step{Does: "Check HTCondor's config", loads: true}
	if h.knobs.running {
		step.Does += ", and run condor_reconfig"
	}
	step.do = func(ctx context.Context) error {
		if err := h.check(ctx, files); err != nil || !h.knobs.running {
			return err
		}
		return h.Tools.Reconfigure(ctx)
	}
	h.plan.Steps = append(h.plan.Steps, step)
}

func (h *Host) check(ctx context.Context, files []generate.File) error {
	if _, err := h.Tools.FileSetting(ctx, "MASTER", "DAEMON_LIST"); err != nil {
		return err
	}
	for _, file := range files {
		found, err := h.Tools.FileSetting(ctx, file.Role.Daemon(), steer.ConfigAttr)
		if err != nil {
			return err
		}
		if strings.Trim(found, `"`) != file.Fingerprint {
			return fmt.Errorf("HTCondor does not read our %s config, or reads another copy after it; "+
				"`condor_config_val -config` lists its files", file.Role)
		}
	}
	return nil
}

// Refresh returns what brings BALANCER_NEGOTIATOR_CONFIG up to date. With empty, that takes our settings out.
func (h *Host) Refresh(ctx context.Context, empty bool) (*Plan, error) {
	path := h.Settings.Policy.Service.NegotiatorConfig
	h.Roles = []generate.Role{generate.Manager}
	plan, err := h.begin(ctx)
	if err := errors.Join(err, OnlyRootWrites(path)); err != nil {
		return nil, err
	}
	if empty {
		_, err = h.replace(path, "")
		h.load(nil)
		return plan, err
	}
	file := h.Settings.Generated(generate.Manager)
	_, err = h.replace(path, file.Text)
	h.load([]generate.File{file})
	if err != nil || len(plan.Steps) == 0 {
		return plan, err
	}
	return plan, h.checkSideEffects(ctx)
}
