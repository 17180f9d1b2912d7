package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/view/report"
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
			return a.print(report.Setting{Name: arguments[0], Value: value})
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
			return a.print(report.NewCheck(a.source.Path(), settings.Policy, settings.Warnings))
		}),
	}
}

func (a *app) configCondorCommand() *cobra.Command {
	var role string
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
		RunE: does(func(_ context.Context, _ []string) error {
			settings, err := a.load(true)
			if err != nil {
				return err
			}
			return a.print(report.CondorConfig(generate.Config(generate.Role(role), settings.Policy, settings.Ranks)))
		}),
	}
	command.Flags().StringVar(&role, "role", "", "the kind of host: manager, schedd or execute")
	return command
}
