// Package guard keeps on each startd the guard that the journal calls for: slots kept for moving jobs, fences and
// reservations.
package guard

import (
	"context"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Startds sets guards.
type Startds interface {
	// Guard returns an error, or nil, for each of the orders.
	Guard(ctx context.Context, orders []steer.Orders) []error
}

// Keeper tracks what each startd has been told. It is for one goroutine at a time.
type Keeper struct {
	*act.Balancer
	pool    Startds
	startds map[string]*tracked
	members map[string]*classad.Expr // by their text
	closed  map[pool.Startd]steer.Vacating
}

type tracked struct {
	startd pool.Startd
	has    string // the text of its guard; empty if unknown
	sent   time.Time
	failed string // a guard that is not sent again in this cycle

	// The guard that was last wanted, and written out.
	wanted *steer.Guard
	orders steer.Orders
	text   string
}

func (t *tracked) want(guard *steer.Guard, by string) {
	if t.text == "" || !guard.Equal(t.wanted) {
		t.wanted = guard
		t.orders = guard.Orders(t.startd, by)
		t.text = t.orders.Text()
	}
	t.orders.To = t.startd // its address may have changed
}

// NewKeeper suspects that the unfinished moves of an earlier run have left guards.
func NewKeeper(b *act.Balancer, startds Startds) *Keeper {
	k := &Keeper{
		Balancer: b,
		pool:     startds,
		startds:  map[string]*tracked{},
		members:  map[string]*classad.Expr{},
		closed:   map[pool.Startd]steer.Vacating{},
	}
	for _, r := range b.Journal.Unfinished() {
		k.track(r.From.Startd)
		if !r.Evicts() {
			k.track(r.To.Startd)
		}
		for _, fence := range r.Fences {
			for _, startd := range fence.Startds {
				k.track(startd)
			}
		}
	}
	return k
}

func (k *Keeper) track(startd pool.Startd) *tracked {
	if k.startds[startd.Name] == nil {
		k.startds[startd.Name] = &tracked{startd: startd}
	}
	return k.startds[startd.Name]
}

var (
	openGuard = new(steer.Guard).Expr()
	openText  = openGuard.String()
)

// shutText stands for the closure that a startd has learned of from the collector. Any guard takes its place.
const shutText = "shut since its start"

// Observe corrects our idea of the guards from the collector's, since a startd that restarts forgets its own.
func (k *Keeper) Observe(state *pool.State) {
	// The collector still shows guards for a moment after an undo. Opening one would put an attribute back.
	if k.Journal.Controls().Undone {
		return
	}
	for _, t := range k.startds {
		t.failed = ""
	}
	acts := k.Policy().Mode == policy.Act
	for _, root := range state.Roots {
		has := k.guardOn(root)
		ours := has != openText && steer.Text(root.Ad, steer.GuardByAttr) == k.Name
		if acts && steer.IsShutSinceStart(root.Ad, state.Now) {
			has, ours = shutText, true
		}
		if k.startds[root.Startd.Name] == nil && !ours {
			continue
		}
		// The collector may hear of a guard a moment after it was set.
		if t := k.track(root.Startd); root.Heard.After(t.sent.Add(act.PollEvery)) || t.startd != root.Startd {
			t.startd = root.Startd
			t.has = has
		}
	}
}

func (k *Keeper) guardOn(root *pool.Slot) string {
	has := steer.OrdersOn(root.Ad)
	if value, constant := has.Guard.Constant(); constant && value.IsTrue() {
		return openText
	}
	if t := k.startds[root.Startd.Name]; t != nil && has.Guard == t.orders.Guard {
		return t.text
	}
	return has.Text()
}

// Reconcile sends each startd its guard, where that has changed. A move checks the guards that it relies on itself.
func (k *Keeper) Reconcile(ctx context.Context) {
	wanted := k.wanted()
	now := k.Now()
	var changed []steer.Orders
	for _, name := range slices.Sorted(maps.Keys(k.startds)) {
		t := k.startds[name]
		t.want(wanted[name], k.Name)
		if t.text != t.has && t.text != t.failed {
			orders := t.orders
			if t.has != openText {
				orders = orders.Replacing(now)
			}
			changed = append(changed, orders)
		} else if t.text == openText && now.Sub(t.sent) > time.Minute {
			// What we could not clear expires by itself. What we did clear needs watching only until the collector agrees.
			delete(k.startds, name)
		}
	}
	if len(changed) == 0 {
		return
	}
	for i, err := range k.pool.Guard(ctx, changed) {
		k.noteSent(k.startds[changed[i].To.Name], now, err)
	}
}

func (k *Keeper) noteSent(t *tracked, now time.Time, err error) {
	t.sent = now
	if err != nil {
		k.Log.Warn("cannot set a guard", "startd", t.startd.Name, "error", err)
		t.has = ""
		t.failed = t.text
		return
	}
	t.has = t.text
	t.failed = ""
}

// Verify reports whether a fresh slot ad has the guard that it should. If not, the next Reconcile sends it again.
func (k *Keeper) Verify(slot *pool.Slot, startd pool.Startd) bool {
	if steer.Guarded(slot.Ad, k.wanted()[startd.Name].Expr()) {
		return true
	}
	k.track(startd).has = ""
	return false
}

// Close has the next Reconcile keep all new jobs off one slot of a startd, in place of any that was closed before.
func (k *Keeper) Close(startd pool.Startd, slot steer.Vacating) { k.closed[startd] = slot }

// ClosedFor returns how much longer that slot is closed.
func (k *Keeper) ClosedFor(startd pool.Startd) time.Duration {
	return k.closed[startd].Until.Sub(k.Now())
}

// Reopen takes back every Close.
func (k *Keeper) Reopen() { clear(k.closed) }

// RemoveAll takes off every guard, whichever balancer set it. It tells report of each startd.
func (k *Keeper) RemoveAll(ctx context.Context, state *pool.State, report func(startd string, err error)) {
	done := map[string]bool{}
	var open []steer.Orders
	for _, root := range state.Roots {
		name := root.Startd.Name
		if !done[name] && (k.startds[name] != nil || steer.HasOrders(root.Ad) || steer.IsShutSinceStart(root.Ad, state.Now)) {
			done[name] = true
			open = append(open, steer.Removal(root, state.Now))
		}
	}
	for i, err := range k.pool.Guard(ctx, open) {
		report(open[i].To.Name, err)
	}
	clear(k.startds)
	k.Reopen()
}
