package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/command"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// A startd has little to do, so one that is slow to answer hangs. It is then left alone for a while, or each of a
// cycle's calls would wait for it in turn.
const (
	startdPatience = 15 * time.Second
	shortestHang   = 30 * time.Second
	longestHang    = 10 * time.Minute
)

// onStartd makes a call to the startd at an address, unless that hangs.
func (c *Client) onStartd(ctx context.Context, address string, call func(context.Context) error) error {
	if err := command.CheckAddress(address); err != nil {
		return err
	}
	c.mutex.Lock()
	last := c.hung[address]
	c.mutex.Unlock()
	if last.lasts() {
		return fmt.Errorf("the startd hangs, and is not called again before %s", last.until.Format(time.RFC3339))
	}
	patience := min(startdPatience, c.Timeout())
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := call(limited)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err == nil || limited.Err() == nil || ctx.Err() != nil {
		delete(c.hung, address)
		return err
	}
	c.hung[address] = last.renewed(shortestHang, longestHang)
	return fmt.Errorf("the startd did not answer within %v", patience)
}

// Slots asks a startd itself, whose answer is fresh.
func (c *Client) Slots(ctx context.Context, startd pool.Startd) ([]*classad.Ad, error) {
	return c.slotsOf(ctx, startd, nil)
}

func (c *Client) slotsOf(ctx context.Context, startd pool.Startd, attributes []string) (ads []*classad.Ad, err error) {
	err = c.onStartd(ctx, startd.Address, func(ctx context.Context) (err error) {
		ads, err = command.Whole(c.Query(ctx, "condor_status", attributes, "-direct", startd.Address))
		return err
	})
	return ads, err
}

// startdsAtOnce is high, since the tool takes one startd, and mostly waits for it.
const startdsAtOnce = 32

// Guard gives every slot of some startds their orders, side by side. It returns an error, or nil, for each.
func (c *Client) Guard(ctx context.Context, orders []steer.Orders) []error {
	failures := make([]error, len(orders))
	var group errgroup.Group
	group.SetLimit(startdsAtOnce)
	for i := range orders {
		group.Go(func() error {
			failures[i] = c.updateSlots(ctx, orders[i].To, orders[i].Attributes())
			return nil
		})
	}
	_ = group.Wait() // no task fails
	return failures
}

func (c *Client) updateSlots(ctx context.Context, startd pool.Startd, attributes []classad.Attribute) error {
	lines, err := assignments(attributes)
	if err != nil {
		return err
	}
	return c.onStartd(ctx, startd.Address, func(ctx context.Context) error {
		return c.Run(ctx, command.Call{
			Tool:      "condor_update_machine_ad",
			Arguments: []string{"-name", startd.Address},
			Input:     strings.Join(lines, "\n") + "\n",
		})
	})
}

// Mark asks a startd itself for its mark of the lease.
func (c *Client) Mark(ctx context.Context, startd pool.Startd) (steer.Mark, error) {
	slots, err := c.slotsOf(ctx, startd, append([]string{"Name"}, steer.MarkAttributes...))
	if err != nil || len(slots) == 0 {
		return steer.Mark{}, cmp.Or(err, errors.New("it shows no slots"))
	}
	return steer.MarkOn(slots[0]), nil
}

// SetMark puts a mark of the lease on a startd.
func (c *Client) SetMark(ctx context.Context, startd pool.Startd, mark steer.Mark) error {
	return c.updateSlots(ctx, startd, mark.Attributes())
}

// SetBidder notes on a startd which balancer is about to mark it.
func (c *Client) SetBidder(ctx context.Context, startd pool.Startd, name string) error {
	return c.updateSlots(ctx, startd, []classad.Attribute{pool.SetText(steer.LeaseBidAttr, name)})
}
