package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/plan/action"
)

// setNegotiatorConfig rewrites BALANCER_NEGOTIATOR_CONFIG and tells the negotiator, but only on a change.
// The packaged service may not write there: root's timer does, through `setup refresh`.
func (d *Daemon) setNegotiatorConfig(ctx context.Context, text string) error {
	path := d.Policy().Service.NegotiatorConfig
	if path == "" {
		return nil
	}
	if err := unix.Access(filepath.Dir(path), unix.W_OK); errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
		return nil
	}
	if err := d.rewrite(path, text); err != nil {
		return fmt.Errorf("BALANCER_NEGOTIATOR_CONFIG: %w", err)
	}
	if !d.Journal.Controls().Reconfigure {
		return nil
	}
	if err := d.pool.ReconfigureNegotiator(ctx); err != nil {
		return err
	}
	return d.Journal.SetControls(func(c *action.Controls) { c.Reconfigure = false })
}

func (d *Daemon) rewrite(path, text string) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old := string(data)
	if old == text {
		return nil
	}
	if !generate.IsOurs(old) {
		return fmt.Errorf("%s has settings that are not ours, and is left alone", path)
	}
	// This comes first, so that a crash before the reconfig does not leave the negotiator behind for good.
	if err := d.Journal.SetControls(func(c *action.Controls) { c.Reconfigure = true }); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, []byte(text), 0o644, renameio.IgnoreUmask()); err != nil {
		return err
	}
	d.Log.Info("the negotiator's config was rewritten", "file", path)
	return nil
}
