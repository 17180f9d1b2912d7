package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/anonymize"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/view/admin"
)

func (a *app) snapshotCommand() *cobra.Command {
	var from string
	var anonymous bool
	command := &cobra.Command{
		Use: "snapshot OUT", Short: "Record the pool in a folder, or a .tar, .tar.gz or .tar.zst", Args: cobra.ExactArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error {
			if err := snapshot.CheckTarget(arguments[0]); err != nil {
				return err
			}
			settings, err := a.load(from == "")
			if err != nil {
				return err
			}
			var ads *pool.Ads
			if from == "" {
				ads, err = readLive(ctx, settings, nil, plan.HistoryNeeds(settings.Policy))
			} else {
				ads, err = snapshot.Read(from)
			}
			if err != nil {
				return err
			}
			return a.record(ctx, arguments[0], ads, settings, anonymous)
		}),
	}
	command.Flags().StringVar(&from, "from", "", "copy this `SNAPSHOT` instead of the live pool")
	command.Flags().BoolVar(&anonymous, "anonymize", false, "keep only what the plan depends on, under pseudonyms")
	return command
}

func (a *app) record(ctx context.Context, path string, ads *pool.Ads, settings *load.Settings, anonymous bool) error {
	config := ""
	if anonymous {
		needs := plan.Needs(settings.Policy, settings.Ranks)
		result := anonymize.Pool(ads, needs, settings.Expanded(), settings.Policy.StandIn)
		if same, err := samePlan(ctx, ads, settings, result); err != nil {
			return err
		} else if !same {
			warn("the anonymized pool gives another plan; most likely an expression matches part of a name")
		}
		ads = result.Ads
		config = result.Config
	}
	if err := snapshot.Write(path, ads, config); err != nil {
		return err
	}
	r := &admin.Recorded{
		Path:          path,
		SlotAds:       len(ads.Slots),
		JobAds:        len(ads.Jobs),
		SilentSchedds: []string{},
		Anonymized:    anonymous,
	}
	for _, s := range ads.Silent {
		r.SilentSchedds = append(r.SilentSchedds, s.Schedd)
	}
	return a.print(r)
}

func samePlan(ctx context.Context, ads *pool.Ads, settings *load.Settings, result anonymize.Result) (bool, error) {
	renamed, err := load.Source{File: snapshot.ConfigFile, Text: result.Config}.Load()
	if err != nil {
		return false, err
	}
	before, err := planOf(ctx, ads, settings)
	if err != nil {
		return false, err
	}
	after, err := planOf(ctx, result.Ads, renamed)
	if err != nil {
		return false, err
	}
	sameMove := func(a, b action.Move) bool {
		return result.Rename(a.Job.ID) == b.Job.ID && result.Rename(a.To.Name) == b.To.Name
	}
	return len(before.Violations) == len(after.Violations) && slices.EqualFunc(before.Moves, after.Moves, sameMove), nil
}

func planOf(ctx context.Context, ads *pool.Ads, settings *load.Settings) (*plan.Plan, error) {
	settings, err := settings.At(&ads.Site)
	if err != nil {
		return nil, err
	}
	return plan.Make(ctx, daemon.PlanInput(settings, pool.NewState(ads), &gate.Gate{}))
}
