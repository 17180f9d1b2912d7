package tools

import (
	"context"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

const drainType = "CondorBalancerDrain"

// PostDrain advertises a drain. The collector forgets it when it ends.
func (c *Client) PostDrain(ctx context.Context, d action.Drain) error {
	return c.advertise(ctx, "UPDATE_AD_GENERIC",
		pool.SetText("MyType", drainType),
		pool.SetText("Name", d.ID),
		pool.SetText("MyAddress", "<0.0.0.0:0>"),
		pool.SetInt("ClassAdLifetime", max(time.Until(d.Until).Seconds(), 1)),
		pool.SetText("Nodes", strings.Join(d.Nodes, ",")),
		pool.SetInt("By", d.By.Unix()),
		pool.SetInt("Until", d.Until.Unix()),
		pool.Set("Cancelled", classad.BoolValue(d.Cancelled)),
	)
}

// Drains returns the drains that any collector has.
func (c *Client) Drains(ctx context.Context) (drains []action.Drain, err error) {
	err = c.eachCollector(ctx, func(options ...string) error {
		ads, err := command.Whole(c.Query(ctx, "condor_status", nil, append(options, "-subsystem", drainType)...))
		for _, ad := range ads {
			drains = append(drains, action.Drain{
				ID:        steer.Text(ad, "Name"),
				Nodes:     config.List(steer.Text(ad, "Nodes")),
				By:        steer.Moment(ad, classad.NameOf("By")),
				Until:     steer.Moment(ad, classad.NameOf("Until")),
				Cancelled: classad.Context{My: ad}.Attr(classad.NameOf("Cancelled")).IsTrue(),
			})
		}
		return err
	})
	return drains, err
}
