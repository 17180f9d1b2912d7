package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/words"
)

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "config",
		Short: "Read and check the config, and write HTCondor's",
		Args:  cobra.NoArgs,
		RunE:  needsCommand,
	}
	command.AddCommand(a.configGetCommand(), a.configCheckCommand(), a.configCondorCommand())
	return command
}

func (a *app) configGetCommand() *cobra.Command {
	return &cobra.Command{
		Use: "get NAME", Short: "Print one expanded value, as condor_config_val does", Args: cobra.ExactArgs(1),
		RunE: does(func(_ context.Context, arguments []string) error {
			c, err := a.source.Config()
			if err != nil {
				return err
			}
			for _, warning := range c.Warnings {
				warn(warning.Error())
			}
			value, err := c.Get(arguments[0])
			if err != nil {
				return err
			}
			if value == "" {
				return fmt.Errorf("%s is not defined", arguments[0])
			}
			return a.print(admin.Setting{Name: arguments[0], Value: value})
		}),
	}
}

func (a *app) configCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Validate the config, and say how each rule is kept", Args: cobra.NoArgs,
		RunE: does(func(_ context.Context, _ []string) error {
			settings, err := a.load(false)
			if err != nil {
				return err
			}
			if err := settings.Config.Loops(); err != nil {
				return err
			}
			for _, clash := range words.Reasons(settings.Policy.Clashes(settings.Site, nil)) {
				warn(clash)
				settings.Warnings = append(settings.Warnings, clash)
			}
			return a.print(admin.NewCheck(a.source.Path(), settings.Policy, settings.Warnings))
		}),
	}
}

func (a *app) configCondorCommand() *cobra.Command {
	var role string
	var diff bool
	command := &cobra.Command{
		Use:   "condor --role manager|schedd|execute",
		Short: "Print the HTCondor config that the policy needs",
		Args:  cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if !slices.Contains(generate.Roles, generate.Role(role)) {
				return fmt.Errorf("--role is %q; use manager, schedd or execute", role)
			}
			return nil
		},
		RunE: does(func(ctx context.Context, _ []string) error {
			settings, err := a.loadAtSite(ctx)
			if err != nil {
				return err
			}
			file := settings.Generated(generate.Role(role))
			if !diff {
				return a.print(admin.CondorConfig(file))
			}
			source, before := configWithoutOurs(ctx, settings, file.Role)
			changes, err := before.Changes(file.Text)
			if err != nil {
				return err
			}
			return a.print(&admin.ConfigDiff{Role: file.Role, Source: source, Changes: changes})
		}),
	}
	command.Flags().StringVar(&role, "role", "", "the kind of host: manager, schedd or execute")
	command.Flags().BoolVar(&diff, "diff", false, "show each setting that it would change, before and after")
	return command
}

// loadAtSite asks the running daemons for the site's policy. Config is also made for a pool that does not run yet.
func (a *app) loadAtSite(ctx context.Context) (*load.Settings, error) {
	settings, err := a.load(true)
	if err != nil {
		return nil, err
	}
	var recording site.Recording
	if _, err := command.Find("condor_status"); err == nil {
		recording, err = connect(settings).Site(ctx)
		if err != nil {
			warn("the pool does not answer, so this host's files stand in for the site's policy: " + err.Error())
		}
	}
	settings, err = settings.At(&recording)
	if err != nil {
		return nil, err
	}
	// The negotiator was asked only if the pool answers.
	if answers := recording.Negotiator != nil || len(recording.Unread) > 0; answers && settings.Policy.DependsOnNodes() {
		roots, err := connect(settings).Roots(ctx, plan.Needs(settings.Policy, settings.Ranks))
		if err != nil {
			return nil, fmt.Errorf("how a rule is prevented depends on the pool's nodes: %w", err)
		}
		settings = settings.ForNodes(pool.NewState(roots))
	}
	if settings.NeedsJobs() {
		if v, err := readPool(ctx, settings, nil); err == nil {
			settings = v.Settings
		}
		if settings.Ranks.PerGPU.Memory == 0 {
			warn("no GPU job tells what the rank should keep beside each GPU; " +
				"set BALANCER_RANK_CPUS_PER_GPU and BALANCER_RANK_MEMORY_PER_GPU, or do this again once some are queued")
		}
	}
	for _, clash := range settings.Policy.Clashes(settings.Site, slices.Sorted(maps.Keys(recording.Schedds))) {
		warn(words.Reason(clash))
	}
	return settings, nil
}

// configWithoutOurs prefers a running daemon's config. But once that has ours in it, only files can tell the two apart.
func configWithoutOurs(ctx context.Context, s *load.Settings, role generate.Role) (source string, c *config.Config) {
	daemon, running, err := connect(s).Config(ctx, site.Kind(role.Daemon()))
	switch {
	case err == nil && daemon.Fingerprint == "":
		return "the running " + strings.ToLower(role.Daemon()) + " " + daemon.Name, running
	case s.Files != nil:
		return "this host's config files, less the generated part", s.Config.Over(s.Files)
	}
	return "the balancer's own config", s.Config
}
