package daemon

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// guards tracks what each startd has been told. What it should be told always comes from the journal.
type guards struct {
	startds map[string]*guarded
	members map[string]*classad.Expr
	closed  map[pool.Startd]time.Time
}

type guarded struct {
	startd pool.Startd
	has    string // the text of its guard; empty if unknown
	sent   time.Time
	// The guard that was last wanted, written out.
	wanted *steer.Guard
	expr   *classad.Expr
	text   string
	failed string // a guard that is not sent again in this cycle
}

func (g *guarded) render(wanted *steer.Guard) (*classad.Expr, string) {
	if g.expr == nil || !wanted.Equal(g.wanted) {
		g.expr = wanted.Expr()
		g.wanted = wanted
		g.text = g.expr.String()
	}
	return g.expr, g.text
}

// member parses each text once, so that equal members are one expression.
func (g *guards) member(text string) *classad.Expr {
	if len(g.members) > maxMembers {
		clear(g.members)
	}
	if _, known := g.members[text]; !known {
		g.members[text], _ = classad.Parse(text, classad.OldSyntax) // nil if it is wrong
	}
	return g.members[text]
}

const maxMembers = 10_000

func newGuards() *guards {
	return &guards{startds: map[string]*guarded{}, members: map[string]*classad.Expr{}, closed: map[pool.Startd]time.Time{}}
}

func (g *guards) of(startd pool.Startd) *guarded {
	if g.startds[startd.Name] == nil {
		g.startds[startd.Name] = &guarded{startd: startd}
	}
	return g.startds[startd.Name]
}

// suspect notes the startds that a move of an earlier run may have left a guard on.
func (g *guards) suspect(r *action.Record) {
	g.of(r.From.Startd)
	if !r.Evicts() {
		g.of(r.To.Startd)
	}
	for _, f := range r.Fences {
		for _, startd := range f.Startds {
			g.of(startd)
		}
	}
}

var (
	guardAttr = classad.NameOf(steer.GuardAttr)
	noGuard   = new(steer.Guard).Expr().String()
)

// observe corrects our idea of the guards from the collector's, since a startd that restarts forgets its own.
func (g *guards) observe(state *pool.State, self string) {
	for _, known := range g.startds {
		known.failed = ""
	}
	for _, root := range state.Roots {
		has := noGuard
		e := root.Ad.Lookup(guardAttr)
		if known := g.startds[root.Startd.Name]; known != nil && e == known.expr && e != nil {
			has = known.text
		} else if e != nil {
			has = e.String()
		}
		if g.startds[root.Startd.Name] == nil && (has == noGuard || steer.Text(root.Ad, steer.GuardByAttr) != self) {
			continue
		}
		// The collector may hear of a guard a moment after it was set.
		if known := g.of(root.Startd); root.Heard.After(known.sent.Add(PollEvery)) || known.startd != root.Startd {
			known.startd = root.Startd
			known.has = has
		}
	}
}

// wanted returns the guard that each startd should have.
func (d *Daemon) wanted() map[string]*steer.Guard {
	wanted := map[string]*steer.Guard{}
	on := func(startd pool.Startd) *steer.Guard {
		d.guards.of(startd)
		if wanted[startd.Name] == nil {
			wanted[startd.Name] = &steer.Guard{}
		}
		return wanted[startd.Name]
	}
	fence := func(f action.Fence, until time.Time) {
		member := d.guards.member(f.Member)
		for i := 0; member != nil && i < len(f.Startds); i++ {
			on(f.Startds[i]).AddFence(steer.Fence{Member: member, Until: until})
		}
	}
	for _, r := range d.journal.Unfinished() {
		if !r.InFlight() {
			continue
		}
		if !r.Evicts() {
			destination := on(r.To.Startd)
			destination.Arrivals = append(destination.Arrivals, steer.Arrival{SlotID: r.To.SlotID, Token: r.Token, Until: r.Until})
		}
		for _, f := range r.Fences {
			fence(f, r.Until)
		}
	}
	controls := d.journal.Controls()
	for _, f := range controls.Fences {
		fence(f, f.Until)
	}
	for i := range controls.Reservations {
		r := &controls.Reservations[i]
		if member := d.guards.member(r.Member); member != nil {
			guard := on(r.Slot.Startd)
			guard.Reservations = append(guard.Reservations, steer.Reservation{SlotID: r.Slot.SlotID, Member: member, Amount: r.Unused, Short: r.Idle != r.Unused, Until: r.Until})
		}
	}
	for startd, until := range d.guards.closed {
		on(startd).ClosedUntil = until
	}
	return wanted
}

const startdsAtOnce = 8

// reconcile sends each startd its guard, where that has changed. A move checks the guards that it relies on itself.
func (d *Daemon) reconcile(ctx context.Context) {
	if d.standby != "" {
		return
	}
	wanted := d.wanted()
	now := d.clock.Now()
	var group errgroup.Group
	group.SetLimit(startdsAtOnce)
	for _, name := range slices.Sorted(maps.Keys(d.guards.startds)) {
		known := d.guards.startds[name]
		guard, text := known.render(wanted[name])
		if text == known.has || text == known.failed {
			// What we could not clear expires by itself, and what we did clear needs watching only until the collector agrees.
			if text == noGuard && now.Sub(known.sent) > time.Minute {
				delete(d.guards.startds, name)
			}
			continue
		}
		group.Go(func() error {
			known.has = text
			known.sent = now
			known.failed = ""
			if err := d.pool.Guard(ctx, known.startd, guard, d.name); err != nil {
				known.has = ""
				known.failed = text
				d.log.Warn("cannot set a guard", "startd", name, "error", err)
			}
			return nil
		})
	}
	_ = group.Wait() // no task fails
}

// raiseFences lets a move's lasting fences stand by themselves.
func (d *Daemon) raiseFences(r *action.Record) error {
	p := d.Settings().Policy
	if p.FenceTime == 0 || !slices.ContainsFunc(r.Fences, func(f action.Fence) bool { return f.Lasting }) {
		return nil
	}
	return d.journal.SetControls(func(s *action.Controls) {
		for _, f := range r.Fences {
			f.Until = d.clock.Now().Add(p.FenceTime)
			if f.Lasting {
				s.Fences = append(slices.DeleteFunc(s.Fences, func(old action.Fence) bool { return old.Pair == f.Pair }), f)
			}
		}
	})
}

// tendFences renews a fence while its group is at the limit. Where prevention keeps the limit, it lifts one as soon as
// there is room. Elsewhere a burst could overshoot again, so the fence runs its course.
func (d *Daemon) tendFences(made *plan.Plan) error {
	p := d.current.Policy
	now := d.clock.Now()
	before := d.journal.Controls().Fences
	var after []action.Fence
	for _, f := range before {
		rule := p.Rule(f.Rule)
		full := made.Full(f.Pair)
		if rule == nil || rule.Mode != policy.Act || !now.Before(f.Until) || rule.Prevented() && !full {
			d.log.Info("fence lifted", "rule", f.Rule, "item", f.Item, "group", f.Group)
			continue
		}
		if full && f.Until.Sub(now) < p.FenceTime/2 && d.shut() == "" {
			f.Until = now.Add(p.FenceTime)
		}
		after = append(after, f)
	}
	if slices.EqualFunc(before, after, func(a, b action.Fence) bool { return a.Until.Equal(b.Until) }) {
		return nil
	}
	return d.journal.SetControls(func(s *action.Controls) { s.Fences = after })
}
