package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/words"
)

// DrainBoard keeps the drains in the collector, where a balancer that takes over finds them.
type DrainBoard interface {
	Drains(ctx context.Context) ([]action.Drain, error)
	PostDrain(ctx context.Context, d action.Drain) error
}

// Order stores a drain, or its cancellation. It takes effect in the next cycle.
func (d *Daemon) Order(ctx context.Context, drain action.Drain) error {
	event := action.Event{Time: d.Now(), Kind: "drain ordered", Subject: drain.ID}
	event.Detail = fmt.Sprintf("%s, by %s", strings.Join(drain.Nodes, ", "), words.Moment(drain.By))
	if drain.Cancelled {
		event.Kind = "drain cancelled"
	}
	if err := errors.Join(d.Note([]action.Event{event}, nil), d.merge([]action.Drain{drain}, time.Time{})); err != nil {
		return err
	}
	if err := d.pool.PostDrain(ctx, drain); err != nil {
		d.Log.Warn("the drain is stored, but no other balancer knows of it yet", "error", err)
	}
	return nil
}

// merge stores drains, and forgets those that are over by a time.
func (d *Daemon) merge(drains []action.Drain, over time.Time) error {
	known := d.Journal.Controls().Drains
	if slices.EqualFunc(known, action.MergeDrains(known, drains, over), sameDrain) {
		return nil
	}
	return d.Journal.SetControls(func(c *action.Controls) { c.Drains = action.MergeDrains(c.Drains, drains, over) })
}

func sameDrain(a, b action.Drain) bool { return a.ID == b.ID && a.Cancelled == b.Cancelled }

// shareDrains learns of other balancers' drains, and gives the collector those that it lacks, as after its restart.
// It forgets a drain only when the pool's time agrees that it is over, so that a wrong clock erases none.
func (d *Daemon) shareDrains(ctx context.Context, poolTime time.Time) error {
	over := slices.MinFunc([]time.Time{d.Now(), poolTime}, time.Time.Compare)
	posted, err := d.pool.Drains(ctx)
	if err != nil {
		d.Log.Warn("cannot read the drains of other balancers", "error", err)
		return d.merge(nil, over)
	}
	if err := d.merge(posted, over); err != nil || d.Shut().Applies() {
		return err
	}
	for _, drain := range d.Journal.Controls().Drains {
		isPosted := slices.ContainsFunc(posted, func(other action.Drain) bool { return sameDrain(drain, other) })
		if isPosted || !d.Now().Before(drain.Until) {
			continue
		}
		if err := d.pool.PostDrain(ctx, drain); err != nil {
			d.Log.Warn("cannot tell other balancers of a drain", "drain", drain.ID, "error", err)
		}
	}
	return nil
}
