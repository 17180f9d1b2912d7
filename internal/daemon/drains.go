package daemon

import (
	"context"
	"slices"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/words"
)

// DrainBoard keeps the drains in the collector, where a balancer that takes over, or a startd that restarts,
// finds them.
type DrainBoard interface {
	Drains(ctx context.Context) ([]action.Drain, error)
	PostDrain(ctx context.Context, d action.Drain) error
}

// Order stores a drain, or a change to one. It takes effect in the next cycle.
func (d *Daemon) Order(ctx context.Context, drain action.Drain) error {
	if err := d.storeDrains([]action.Drain{drain}); err != nil {
		return err
	}
	if err := d.postDrain(ctx, drain.ID); err != nil {
		d.Log.Warn("the drain is stored, but the collector does not know of it yet", "error", err)
	}
	return nil
}

// storeDrains notes in the journal what some drains tell that is new.
func (d *Daemon) storeDrains(drains []action.Drain) error {
	known := d.Journal.Controls().Drains
	var events []action.Event
	isNews := false
	for _, drain := range action.MergeDrains(nil, drains, time.Time{}) {
		if before := action.FindDrain(known, drain.ID); before == nil || drain.IsAheadOf(before) {
			isNews = true
			events = append(events, drainEvents(before, &drain, d.Now())...)
		}
	}
	if !isNews {
		return nil
	}
	if err := d.Note(events, nil); err != nil {
		return err
	}
	return d.Journal.SetControls(func(c *action.Controls) { c.Drains = action.MergeDrains(c.Drains, drains, time.Time{}) })
}

// drainEvents compares a drain with what was known of it, which may be nil.
func drainEvents(before, after *action.Drain, now time.Time) (events []action.Event) {
	note := func(kind, subject, detail string) {
		events = append(events, action.Event{Time: now, Kind: kind, Subject: subject, Detail: detail})
	}
	switch {
	case after.Cancelled && (before == nil || !before.Cancelled):
		note("drain cancelled", after.ID, words.Drain(after))
	case before == nil:
		note("drain ordered", after.ID, words.Drain(after))
	default:
		for _, node := range after.Nodes {
			if after.Turns[node].State() == action.NodeEmpty && before.Turns[node].State() == action.NodeClosed {
				note("emptied", node, "for drain "+after.ID)
			}
		}
	}
	return events
}

// postDrain gives the collector a drain as the journal has it now, so that no older copy overtakes a newer one.
func (d *Daemon) postDrain(ctx context.Context, id string) error {
	d.posting.Lock()
	defer d.posting.Unlock()
	if drain := action.FindDrain(d.Journal.Controls().Drains, id); drain != nil {
		return d.pool.PostDrain(ctx, *drain)
	}
	return nil
}

// shareDrains learns of other balancers' drains, and gives the collector those that it lacks, as after its restart.
// That comes first in a cycle, since nodes that start ask the collector whether they are closed.
func (d *Daemon) shareDrains(ctx context.Context) error {
	posted, err := d.pool.Drains(ctx)
	if err != nil {
		d.Log.Warn("cannot read the drains of other balancers", "error", err)
		return nil
	}
	current := slices.DeleteFunc(
		slices.Clone(posted),
		func(drain action.Drain) bool { return !d.Now().Before(drain.Until) },
	)
	if err := d.storeDrains(current); err != nil || !d.keepsClosures() {
		return err
	}
	for _, drain := range d.Journal.Controls().Drains {
		isOlder := func(other action.Drain) bool { return other.ID == drain.ID && drain.IsAheadOf(&other) }
		if isMissing := action.FindDrain(current, drain.ID) == nil; isMissing || slices.ContainsFunc(current, isOlder) {
			d.repost(ctx, &drain)
		}
	}
	return nil
}

func (d *Daemon) repost(ctx context.Context, drain *action.Drain) {
	if !d.Now().Before(drain.Until) {
		return
	}
	if err := d.postDrain(ctx, drain.ID); err != nil {
		d.Log.Warn("cannot tell the collector of a drain", "drain", drain.ID, "error", err)
	}
}

// keepsClosures is true through a pause and an alarm: a closed node costs nobody their work, and an open one might.
func (d *Daemon) keepsClosures() bool {
	controls := d.Journal.Controls()
	return d.Policy().Mode == policy.Act && !(controls.Undone && controls.Paused)
}

// forgetDrains drops a drain only when the pool's time agrees that it is over, so that a wrong clock erases none.
func (d *Daemon) forgetDrains(poolTime time.Time) error {
	isOver := func(drain action.Drain) bool { return !d.Now().Before(drain.Until) && !poolTime.Before(drain.Until) }
	if !slices.ContainsFunc(d.Journal.Controls().Drains, isOver) {
		return nil
	}
	return d.Journal.SetControls(func(c *action.Controls) { c.Drains = slices.DeleteFunc(slices.Clone(c.Drains), isOver) })
}

// advanceDrains stores how far a plan takes the drains, and returns the closures that may stand.
func (d *Daemon) advanceDrains(ctx context.Context, p *plan.Plan) ([]action.Closure, error) {
	if !d.keepsClosures() {
		return nil, nil
	}
	if err := d.storeDrains(p.Advanced); err != nil {
		return nil, err
	}
	for i := range p.Advanced {
		d.repost(ctx, &p.Advanced[i])
	}
	closures := slices.Clone(p.Reserved.Closures)
	if d.Shut().Applies() {
		closures = slices.DeleteFunc(closures, func(c action.Closure) bool { return c.Purpose != action.ForDrain })
	}
	if d.Gate().Stopped().Applies() {
		for i := range closures {
			closures[i].Leaving = nil
		}
	}
	return closures, nil
}

// logDrains tells of a drain that is behind when that begins, and whenever it gets worse.
func (d *Daemon) logDrains(now, last *plan.Plan) {
	for _, drain := range now.Drains {
		var told []reason.Reason
		for i := 0; last != nil && i < len(last.Drains); i++ {
			if last.Drains[i].ID == drain.ID {
				told = last.Drains[i].Behind
			}
		}
		for _, why := range drain.Behind {
			covers := func(old reason.Reason) bool {
				return old.Code == why.Code && old.Name == why.Name && old.Count >= why.Count
			}
			if !slices.ContainsFunc(told, covers) {
				d.Log.Warn("a drain is behind; see `condor-balancer drain --list`", "drain", drain.ID, "why", words.Reason(why))
			}
		}
	}
}
