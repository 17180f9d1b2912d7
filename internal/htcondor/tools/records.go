package tools

import (
	"context"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
)

// priorities asks the negotiator, since the collector has no ad of a submitter who has never run a job. During its
// cycle the negotiator answers nobody, and the collector has to do. Without either, the cores in use stand in.
func (c *Client) priorities(ctx context.Context) []*classad.Ad {
	soon, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	ads, err := c.records(soon, "condor_userprio", []string{"-negotiator", "-allusers"}, negotiator.SubmitterAttributes)
	if err == nil && len(ads) > 0 {
		return ads
	}
	a, _ := c.Query(ctx, "condor_status", negotiator.SubmitterAttributes, "-any", "-constraint", `MyType == "Accounting"`)
	return a.Ads
}

// firstWithOwnerLimits is the first schedd that obeys the MaxJobsRunning of an owner's record.
const firstWithOwnerLimits = "25.4.0"

// ownerLimits returns none if the schedd does not say.
func (c *Client) ownerLimits(ctx context.Context, d Daemon) []*classad.Ad {
	if classad.CompareVersions(d.Version, firstWithOwnerLimits) < 0 || command.CheckName(d.Name) != nil {
		return nil
	}
	selection := []string{"-name", d.Name, "-constraint", "MaxJobsRunning >= 0"}
	ads, _ := c.records(ctx, "condor_qusers", selection, negotiator.OwnerAttributes)
	for i, ad := range ads {
		ads[i] = ad.With(pool.SetText(negotiator.ScheddOfOwner, d.Name))
	}
	return ads
}

// records is for the tools that have no -json. No name that a schedd accepts has a line break in it.
func (c *Client) records(ctx context.Context, tool string, selection, attributes []string) ([]*classad.Ad, error) {
	text, err := c.Text(ctx, tool, slices.Concat(selection, []string{"-af:lrng"}, attributes)...)
	if err != nil {
		return nil, err
	}
	return classad.ReadAll(strings.NewReader(text), "the output of "+tool)
}
