package tools

import (
	"context"
	"errors"
	"strings"
	"time"

	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

const claimType = "CondorBalancer"

// claimLifetime is as long as the longest budget, so that a later holder still learns of this one.
const claimLifetime = 24 * time.Hour

// eachCollector calls ask with the options that pick each collector. One of them answering is enough, or no balancer
// could take over from a central manager that has died.
func (c *Client) eachCollector(ctx context.Context, ask func(options ...string) error) error {
	hosts, err := c.Text(ctx, "condor_config_val", "COLLECTOR_HOST")
	if err != nil {
		return err
	}
	collectors := config.List(hosts)
	if len(collectors) < 2 {
		return ask()
	}
	var failures []error
	for _, collector := range collectors {
		if err := ask("-pool", collector); err != nil {
			failures = append(failures, err)
		}
	}
	if len(failures) < len(collectors) {
		return nil
	}
	return errors.Join(failures...)
}

// Post advertises a claim to the lease.
func (c *Client) Post(ctx context.Context, claim lease.Claim) error {
	return c.advertise(ctx, "UPDATE_AD_GENERIC",
		pool.SetText("MyType", claimType),
		pool.SetText("Name", claim.Name),
		pool.SetText("MyAddress", "<0.0.0.0:0>"),
		pool.SetInt("ClassAdLifetime", (claimLifetime+claim.Term).Seconds()),
		pool.SetInt("LeaseSerial", claim.Serial),
		pool.SetInt("LeaseSeconds", claim.Term.Seconds()),
		pool.Set("Spending", classad.BoolValue(claim.Spending)),
	)
}

func (c *Client) advertise(ctx context.Context, verb string, ad ...classad.Attribute) error {
	lines, err := assignments(ad)
	if err != nil {
		return err
	}
	return c.eachCollector(ctx, func(options ...string) error {
		input := strings.Join(lines, "\n") + "\n"
		return c.Run(ctx, command.Call{Tool: "condor_advertise", Arguments: append(options, verb, "-"), Input: input})
	})
}

// Withdraw takes out of the collectors the drains, a balancer's claim to the lease, and the claims that have run out.
func (c *Client) Withdraw(ctx context.Context, balancer string) error {
	claims, claimsErr := c.Claims(ctx)
	drains, drainsErr := c.Drains(ctx)
	err := errors.Join(claimsErr, drainsErr)
	for _, claim := range claims {
		if claim.Name == balancer || time.Since(claim.Heard) >= claim.Term {
			err = errors.Join(err, c.invalidate(ctx, claimType, claim.Name))
		}
	}
	for _, d := range drains {
		err = errors.Join(err, c.invalidate(ctx, steer.DrainType, d.ID))
	}
	return err
}

var named = classad.MustParse(`Name =?= Wanted`)

func (c *Client) invalidate(ctx context.Context, kind, name string) error {
	return c.advertise(ctx, "INVALIDATE_ADS_GENERIC",
		pool.SetText("MyType", "Query"),
		pool.SetText("TargetType", kind),
		pool.SetText("Name", name),
		pool.SetText("MyAddress", "<0.0.0.0:0>"),
		classad.Attribute{Name: "Requirements", Expr: named.Fill(pool.SetText("Wanted", name))},
	)
}

// Claims returns the claims that any collector has.
func (c *Client) Claims(ctx context.Context) (claims []lease.Claim, err error) {
	err = c.eachCollector(ctx, func(options ...string) error {
		ads, err := command.Whole(c.Query(ctx, "condor_status", nil, append(options, "-subsystem", claimType)...))
		for _, ad := range ads {
			number := func(name string) int64 {
				n, _ := classad.Context{My: ad}.Attr(classad.NameOf(name)).Int()
				return n
			}
			claims = append(claims, lease.Claim{
				Name:     steer.Text(ad, "Name"),
				Serial:   number("LeaseSerial"),
				Term:     time.Duration(number("LeaseSeconds")) * time.Second,
				Spending: number("Spending") != 0,
				Heard:    time.Unix(number("LastHeardFrom"), 0),
			})
		}
		return err
	})
	return claims, err
}
