package doctor

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"condor-balancer/internal/act/restore"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Trace is one kind of thing that is left of the balancer in a pool.
type Trace struct {
	Code  string   `json:"code"`
	Text  string   `json:"text"`
	Where []string `json:"where"`
}

// GuardTrace is the code of guards, which take a moment to leave the collector.
const GuardTrace = "guards"

// Traces looks everywhere that a balancer or its config leaves something. A schedd that is silent counts as one.
func Traces(ctx context.Context, client *tools.Client) ([]Trace, error) {
	ads, err := client.Read(ctx, restore.Needs(), nil)
	if err != nil {
		return nil, err
	}
	state := pool.NewState(ads)
	var silent, jobs, guarded, configured []string
	for _, s := range ads.Silent {
		silent = append(silent, s.Schedd)
	}
	for _, j := range state.Jobs {
		if !j.StandIn && len(steer.Restoring(j.Ad)) > 0 {
			jobs = append(jobs, j.ID)
		}
	}
	for _, root := range state.Roots {
		if steer.HasOrders(root.Ad) {
			guarded = append(guarded, root.Machine)
		}
		if steer.Text(root.Ad, steer.ConfigAttr) != "" {
			configured = append(configured, "the startd of "+root.Machine)
		}
	}
	factories, factoriesErr := changedFactories(ctx, client, state)
	daemons, daemonsErr := configuredDaemons(ctx, client)
	posted, postedErr := postedAds(ctx, client)
	traces := []Trace{
		{"unknown", "schedds that did not answer, and may have jobs of ours", silent},
		{
			"config",
			"our config is loaded; remove the file and run condor_reconfig",
			append(daemons, slices.Compact(configured)...),
		},
		{"jobs", "jobs have our attributes; run `condor-balancer undo` once no schedd has our config", jobs},
		{"factories", "job factories have our attributes; run `condor-balancer undo`", factories},
		{GuardTrace, "nodes have a guard; run `condor-balancer undo`", slices.Compact(guarded)},
		{"collector-ads", "the collector has our ads, which go when the daemon stops after an undo", posted},
	}
	traces = slices.DeleteFunc(traces, func(t Trace) bool { return len(t.Where) == 0 })
	return traces, errors.Join(factoriesErr, daemonsErr, postedErr)
}

func changedFactories(ctx context.Context, client *tools.Client, state *pool.State) (clusters []string, err error) {
	for _, schedd := range state.Ads.Schedds {
		ads, failure := client.Factories(ctx, schedd)
		err = errors.Join(err, failure)
		for _, ad := range ads {
			if len(steer.Restoring(ad)) > 0 {
				clusters = append(clusters, schedd+"#"+strconv.Itoa(pool.NewJob(ad, state.Now).Cluster))
			}
		}
	}
	return clusters, err
}

func configuredDaemons(ctx context.Context, client *tools.Client) (names []string, err error) {
	for _, kind := range []string{"negotiator", "schedd"} {
		daemons, failure := client.Daemons(ctx, kind)
		err = errors.Join(err, failure)
		for _, d := range daemons {
			if d.Fingerprint != "" {
				names = append(names, kind+" "+d.Name)
			}
		}
	}
	return names, err
}

func postedAds(ctx context.Context, client *tools.Client) (names []string, err error) {
	claims, claimsErr := client.Claims(ctx)
	drains, drainsErr := client.Drains(ctx)
	for _, claim := range claims {
		names = append(names, "the lease of "+claim.Name)
	}
	for _, d := range drains {
		names = append(names, "drain "+d.ID)
	}
	return names, errors.Join(claimsErr, drainsErr)
}
