package tools

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// drainAttr has a drain's JSON. It is in base64, since old ClassAd syntax cannot quote every string.
const drainAttr = "Drain"

// PostDrain advertises a drain. The collector forgets it when it ends.
func (c *Client) PostDrain(ctx context.Context, d action.Drain) error {
	text, err := json.Marshal(d)
	if err != nil {
		return err
	}
	return c.advertise(ctx, "UPDATE_AD_GENERIC",
		pool.SetText("MyType", steer.DrainType),
		pool.SetText("Name", d.ID),
		pool.SetText("MyAddress", "<0.0.0.0:0>"),
		pool.SetInt("ClassAdLifetime", max(time.Until(d.Until).Seconds(), 1)),
		pool.SetText(steer.ClosedNodesAttr, strings.Join(d.ClosedNodes(), ",")),
		pool.SetInt(steer.ClosedUntilAttr, max(d.ClosedUntil.Unix(), 0)),
		pool.SetText(drainAttr, base64.StdEncoding.EncodeToString(text)),
	)
}

// Drains returns the drains that any collector has. Of one that cannot be read, it gives only the ID.
func (c *Client) Drains(ctx context.Context) (drains []action.Drain, err error) {
	err = c.eachCollector(ctx, func(options ...string) error {
		ads, err := command.Whole(c.Query(ctx, "condor_status", nil, append(options, "-subsystem", steer.DrainType)...))
		for _, ad := range ads {
			var d action.Drain
			text := base64.NewDecoder(base64.StdEncoding, strings.NewReader(steer.Text(ad, drainAttr)))
			if json.NewDecoder(text).Decode(&d) != nil {
				d = action.Drain{ID: steer.Text(ad, "Name")}
			}
			drains = append(drains, d)
		}
		return err
	})
	return drains, err
}
