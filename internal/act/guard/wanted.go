package guard

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// guards gathers the terms of each startd's guard.
type guards struct {
	keeper   *Keeper
	byStartd map[string]*steer.Guard
}

// wanted returns the guard that each startd should have, by its name. It follows from the journal alone.
func (k *Keeper) wanted() map[string]*steer.Guard {
	g := guards{keeper: k, byStartd: map[string]*steer.Guard{}}
	for _, r := range k.Journal.Unfinished() {
		if r.InFlight() {
			g.addMove(&r)
		}
	}
	controls := k.Journal.Controls()
	for _, fence := range controls.Fences {
		g.addFence(fence, fence.Until)
	}
	for i := range controls.Reservations {
		g.addReservation(&controls.Reservations[i])
	}
	for i := range controls.Kept {
		g.addKeptRoom(&controls.Kept[i])
	}
	for _, closure := range controls.Closures {
		for _, startd := range closure.Startds {
			guard := g.on(startd)
			guard.Closures = append(guard.Closures, closure.Closure)
		}
	}
	for startd, slot := range k.closed {
		g.on(startd).Vacating = slot
	}
	return g.byStartd
}

func (g guards) on(startd pool.Startd) *steer.Guard {
	g.keeper.track(startd)
	if g.byStartd[startd.Name] == nil {
		g.byStartd[startd.Name] = &steer.Guard{Declared: g.keeper.Policy().RunTimeFromSlot}
	}
	return g.byStartd[startd.Name]
}

func (g guards) addMove(r *action.Record) {
	if !r.Evicts() {
		guard := g.on(r.To.Startd)
		guard.Arrivals = append(guard.Arrivals, steer.Arrival{SlotID: r.To.SlotID, Token: r.Token, Until: r.Until})
	}
	for _, fence := range r.Fences {
		g.addFence(fence, r.Until)
	}
}

func (g guards) addFence(fence action.Fence, until time.Time) {
	member := g.keeper.member(fence.Member)
	if member == nil {
		return
	}
	for _, startd := range fence.Startds {
		g.on(startd).AddFence(steer.Fence{Member: member, Until: until})
	}
}

func (g guards) addReservation(r *action.Reservation) {
	member := g.keeper.member(r.Member)
	if member == nil {
		return
	}
	guard := g.on(r.Slot.Startd)
	guard.Reservations = append(guard.Reservations, r.Term(member))
}

func (g guards) addKeptRoom(k *action.KeptRoom) {
	if member := g.keeper.member(k.Member); member != nil {
		guard := g.on(k.Slot.Startd)
		guard.Kept = append(guard.Kept, k.Term(member))
	}
}

const maxMembers = 10_000

// member parses each text once, so that equal members are one expression. It is nil for a text that does not parse.
func (k *Keeper) member(text string) *classad.Expr {
	if len(k.members) > maxMembers {
		clear(k.members)
	}
	if _, known := k.members[text]; !known {
		k.members[text], _ = classad.Parse(text, classad.OldSyntax)
	}
	return k.members[text]
}
