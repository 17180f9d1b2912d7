package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// dump returns the knobs of a running daemon that match a pattern, or all, with their macros expanded.
// The daemon is asked for each by itself, so all of them cost it a quarter of a second.
func (c *Client) dump(ctx context.Context, address string, pattern ...string) (string, error) {
	if err := command.CheckAddress(address); err != nil {
		return "", err
	}
	return c.Text(ctx, "condor_config_val", append([]string{"-address", address, "-dump", "-expand"}, pattern...)...)
}

func (c *Client) knobs(ctx context.Context, kind site.Kind, address string) (*site.Knobs, error) {
	text, err := c.dump(ctx, address, site.Pattern(kind))
	if err != nil {
		return nil, err
	}
	return site.ParseDump(kind, "its config", text)
}

// ScheddKnobs asks a schedd for its policy.
func (c *Client) ScheddKnobs(ctx context.Context, name string) (*site.Knobs, error) {
	schedds, err := c.Daemons(ctx, "schedd")
	if err != nil {
		return nil, err
	}
	for _, schedd := range schedds {
		if schedd.Name == name {
			return c.knobs(ctx, site.OfSchedd, schedd.Address)
		}
	}
	return nil, fmt.Errorf("the collector knows no schedd %s", name)
}

// Site asks the daemons for their policy, without reading the queues.
func (c *Client) Site(ctx context.Context) (r site.Recording, err error) {
	schedds, err := c.Daemons(ctx, "schedd")
	if err != nil {
		return r, err
	}
	for _, schedd := range schedds {
		knobs, err := c.knobs(ctx, site.OfSchedd, schedd.Address)
		recordSchedd(&r, schedd.Name, knobs, err)
	}
	c.recordNegotiator(ctx, &r)
	slots, err := c.Query(ctx, "condor_status", []string{"MyAddress"}, "-limit", "100")
	c.recordStartd(ctx, &r, slots.Ads)
	return r, err
}

func recordSchedd(r *site.Recording, name string, knobs *site.Knobs, err error) {
	if err != nil {
		r.Unread = append(r.Unread, site.Unread{Daemon: name, Cause: err.Error()})
		return
	}
	r.SetSchedd(name, knobs)
}

// recordNegotiator wants exactly one answer. The ad of a negotiator that has gone may linger, so each is asked.
func (c *Client) recordNegotiator(ctx context.Context, r *site.Recording) {
	negotiators, failure := c.Daemons(ctx, "negotiator")
	if failure == nil {
		failure = errors.New("the collector knows none")
	}
	var answered []string
	for _, n := range negotiators {
		if n.Started.After(r.NegotiatorStarted) {
			r.NegotiatorStarted = n.Started
		}
		knobs, err := c.negotiatorKnobs(ctx, n)
		if err != nil {
			failure = err
			continue
		}
		answered = append(answered, n.Name)
		r.Negotiator = knobs
	}
	if len(answered) == 1 {
		return
	}
	if len(answered) > 1 {
		r.Negotiator = nil
		failure = fmt.Errorf("several run, and which one matches a job is unknown: %s", strings.Join(answered, ", "))
	}
	r.Unread = append(r.Unread, site.Unread{Daemon: site.NegotiatorName, Cause: failure.Error()})
}

// lastAnswer is what a negotiator last said of its config.
type lastAnswer struct {
	daemon Daemon
	knobs  *site.Knobs
	when   time.Time
}

// A negotiator answers nobody during its cycle, which can take minutes. So while its ad shows no restart and no
// reconfig, its last answer stands in for a while, and it is not waited for.
const (
	answerLasts = 15 * time.Minute
	briefly     = 2 * time.Second
)

func (c *Client) negotiatorKnobs(ctx context.Context, n Daemon) (*site.Knobs, error) {
	last := c.negotiator.Load()
	standsIn := last != nil && last.daemon == n && time.Since(last.when) < answerLasts
	if standsIn {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, briefly)
		defer cancel()
	}
	knobs, err := c.knobs(ctx, site.OfNegotiator, n.Address)
	if err == nil {
		c.negotiator.Store(&lastAnswer{n, knobs, time.Now()})
	} else if standsIn {
		return last.knobs, nil
	}
	return knobs, err
}

// startdsTried bounds the time lost on nodes that are down.
const startdsTried = 3

// recordStartd takes the config of the first node that answers.
func (c *Client) recordStartd(ctx context.Context, r *site.Recording, slots []*classad.Ad) {
	tried := map[string]bool{"": true}
	for _, slot := range slots {
		address := steer.Text(slot, "MyAddress")
		if r.Startd != nil || len(tried) > startdsTried {
			return
		}
		if !tried[address] && slot.Lookup(classad.NameOf("Offline")) == nil {
			tried[address] = true
			// Without any, the defaults are assumed.
			_ = c.onStartd(ctx, address, func(ctx context.Context) (err error) {
				r.Startd, err = c.knobs(ctx, site.OfStartd, address)
				return err
			})
		}
	}
}

// Config returns the name and the whole config of the first daemon of a kind.
func (c *Client) Config(ctx context.Context, kind site.Kind) (Daemon, *config.Config, error) {
	daemons, err := c.Daemons(ctx, strings.ToLower(string(kind)))
	if err != nil || len(daemons) == 0 {
		return Daemon{}, nil, cmp.Or(err, errors.New("the collector knows none"))
	}
	text, err := c.dump(ctx, daemons[0].Address)
	if err != nil {
		return Daemon{}, nil, err
	}
	running, err := config.ParseExpanded(text, string(kind))
	return daemons[0], running, err
}
