package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"condor-balancer/internal/durable"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/plan/action"
)

func (d *Daemon) keepNegotiatorConfig(ctx context.Context) error {
	if d.shut() != "" {
		return nil
	}
	return d.setNegotiatorConfig(ctx, d.current.Generate(generate.Manager).Text)
}

// setNegotiatorConfig rewrites the managed file and tells the negotiator, but only on a change.
func (d *Daemon) setNegotiatorConfig(ctx context.Context, text string) error {
	path := d.Settings().Policy.Service.NegotiatorConfig
	if path == "" {
		return nil
	}
	old, err := os.ReadFile(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("BALANCER_NEGOTIATOR_CONFIG: %w", err)
	case len(old) > 0 && !(strings.HasPrefix(string(old), generate.Begin) && strings.HasSuffix(string(old), generate.End+"\n")):
		return fmt.Errorf("%s: BALANCER_NEGOTIATOR_CONFIG names a file with settings that are not ours, and it is left alone", path)
	case string(old) != text:
		// The switch comes first, so that a crash before the reconfig does not leave the negotiator behind for good.
		if err := d.journal.SetControls(func(s *action.Controls) { s.Reconfigure = true }); err != nil {
			return err
		}
		if err := durable.Write(path, 0o644, durable.Bytes([]byte(text))); err != nil {
			return fmt.Errorf("cannot write BALANCER_NEGOTIATOR_CONFIG: %w", err)
		}
		d.log.Info("the negotiator's config was rewritten", "file", path)
	}
	if !d.journal.Controls().Reconfigure {
		return nil
	}
	if err := d.pool.ReconfigureNegotiator(ctx); err != nil {
		return err
	}
	return d.journal.SetControls(func(s *action.Controls) { s.Reconfigure = false })
}
