package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/htcondor/setup"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/view/admin"
)

func (a *app) setupCommand() *cobra.Command {
	var host setup.Host
	var roles []string
	var apply, remove bool
	command := &cobra.Command{
		Use:         "setup",
		Annotations: tidiesUp,
		Short:       "Show what this host needs for the policy; with --apply, put it there",
		Args:        cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			for _, role := range roles {
				if !slices.Contains(generate.Roles, generate.Role(role)) {
					return fmt.Errorf("--role is %q; use manager, schedd or execute", role)
				}
			}
			host.Roles = slices.DeleteFunc(slices.Clone(generate.Roles), func(role generate.Role) bool {
				return !slices.Contains(roles, string(role))
			})
			return nil
		},
		RunE: does(func(ctx context.Context, _ []string) error {
			if os.Geteuid() != 0 {
				return errors.New("setup looks at this host's keys and services, so run it as root")
			}
			planner := a.planInstall
			if remove {
				planner = a.planRemoval
			}
			plan, err := planner(ctx, &host)
			if err != nil {
				return err
			}
			if apply {
				err = plan.Apply(ctx)
			}
			return errors.Join(a.print(admin.Setup{Plan: plan, Applied: apply}), err)
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&apply, "apply", false, "make the changes")
	flags.BoolVar(&remove, "remove", false, "take off this host what setup put there")
	flags.Func("role", "the `ROLES`: manager, schedd or execute (default: by HTCondor's DAEMON_LIST)", listFlag(&roles))
	flags.StringVar(&host.Keys, "keys", "", "a `FOLDER` with this host's key from the central manager's "+setup.KeyFolder)
	command.AddCommand(&cobra.Command{
		Use: "refresh", Short: "Bring BALANCER_NEGOTIATOR_CONFIG up to date; a timer runs this", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error { return a.refreshNegotiator(ctx) }),
	})
	return command
}

func (a *app) planInstall(ctx context.Context, host *setup.Host) (plan *setup.Plan, err error) {
	host.Settings, err = a.loadAtSite(ctx)
	if err != nil {
		return nil, err
	}
	host.Tools = connect(host.Settings)
	return host.Install(ctx)
}

func (a *app) planRemoval(ctx context.Context, host *setup.Host) (plan *setup.Plan, err error) {
	host.Settings, err = a.loadToStop()
	if err != nil {
		return nil, err
	}
	host.Tools = connect(host.Settings)
	if _, err := os.Stat(filepath.Join(host.Settings.Policy.Service.StateDir, journal.FileName)); err != nil {
		return host.Remove(ctx, nil)
	}
	return host.Remove(ctx, func(ctx context.Context) error { return a.undoUnlessStandby(ctx, host.Settings) })
}

// undoUnlessStandby keeps the removal of a standby from undoing the work of the balancer that acts.
func (a *app) undoUnlessStandby(ctx context.Context, settings *load.Settings) error {
	claims, err := connectAsService(settings).Claims(ctx)
	if err != nil {
		warn("the pool does not answer, so what is on its jobs and nodes is left to expire: " + err.Error())
		return nil
	}
	for _, claim := range claims {
		if claim.Live(time.Now()) && !strings.HasSuffix(claim.Name, "@"+hostName()) {
			warn("the pool is left as it is, since " + claim.Name + " holds the lease")
			return nil
		}
	}
	undone, err := a.undoPool(ctx)
	if err != nil {
		return err
	}
	for _, failure := range undone.Failures {
		warn("what is on it expires by itself: " + failure)
	}
	return nil
}

// refreshNegotiator runs as root. It makes the config itself, and takes from the daemon only whether it is paused.
func (a *app) refreshNegotiator(ctx context.Context) error {
	settings, err := a.load(true)
	if err != nil || settings.Policy.Service.NegotiatorConfig == "" {
		return err
	}
	g, err := readGate(ctx, settings.Policy)
	if err != nil {
		return err
	}
	undone := g.Controls.Undone && g.Controls.Paused
	if !undone {
		if settings.Policy.Mode != policy.Act || g.Controls.Paused {
			return nil
		}
		// Config that was made without the negotiator's own policy could replace a part of it.
		settings, err = a.loadAtSite(ctx)
		if err != nil || !settings.Site.KnowsNegotiator() {
			return err
		}
	}
	plan, err := (&setup.Host{Tools: connect(settings), Settings: settings}).Refresh(ctx, undone)
	if err != nil || len(plan.Steps) == 0 {
		return err
	}
	err = plan.Apply(ctx)
	return errors.Join(a.print(admin.Setup{Plan: plan, Applied: true}), err)
}
