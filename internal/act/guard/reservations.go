package guard

import (
	"cmp"
	"slices"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/words"
)

// Reserve stores a plan's reservations, from which the guards follow.
func (k *Keeper) Reserve(after action.Reserved) error {
	before := k.Journal.Controls().Reserved
	if before.Count()+after.Count()+len(before.Delays)+len(after.Delays) == 0 &&
		len(before.Charges) == len(after.Charges) {
		return nil
	}
	events := slices.Concat(changes(before, after), keptChanges(before, after), closureChanges(before, after))
	return k.Note(events, &after)
}

// Reserved reports whether the reservation that a move clears the way for still stands.
func (k *Keeper) Reserved(m *action.Move) bool {
	if m.Purpose == action.ForDrain {
		d := action.FindDrain(k.Journal.Controls().Drains, m.For.Group)
		return d != nil && d.InForce(k.Now()) && d.Covers(m.From.Machine)
	}
	return slices.ContainsFunc(k.Journal.Controls().Reservations, func(r action.Reservation) bool {
		return r.Slot.Name == m.From.Name && r.For == m.For.Group && r.Until.After(k.Now())
	})
}

type identity struct{ slot, who string }

func identityOf(r *action.Reservation) identity { return identity{r.Slot.Name, r.For} }

func changes(before, after action.Reserved) (events []action.Event) {
	note := func(kind string, r *action.Reservation, suffix string) {
		detail := cmp.Or(r.Profile, r.Size.String()) + " for " + r.For + suffix
		events = append(events, action.Event{Time: after.Charged, Kind: kind, Subject: r.Slot.Machine, Detail: detail})
	}
	unmatched := map[identity]*action.Reservation{}
	for i := range before.Reservations {
		unmatched[identityOf(&before.Reservations[i])] = &before.Reservations[i]
	}
	for i := range after.Reservations {
		r := &after.Reservations[i]
		if was := unmatched[identityOf(r)]; was == nil {
			note("reserved", r, ": "+words.Motive(r.Motive))
		} else if was.Size != r.Size {
			note("resized", r, "")
		}
		delete(unmatched, identityOf(r))
	}
	for i := range before.Reservations {
		if r := &before.Reservations[i]; unmatched[identityOf(r)] != nil {
			note("released", r, "")
		}
	}
	return events
}

// missingFrom returns those of some items whose key none of the others has.
func missingFrom[T any, K comparable](others, items []T, keyOf func(T) K) []T {
	known := map[K]bool{}
	for _, other := range others {
		known[keyOf(other)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return known[keyOf(item)] })
}

func keptChanges(before, after action.Reserved) (events []action.Event) {
	slotOf := func(k action.KeptRoom) string { return k.Slot.Name }
	note := func(kind string, these, butNot []action.KeptRoom) {
		for _, k := range missingFrom(butNot, these, slotOf) {
			detail := words.KeptRoom(&k)
			events = append(events, action.Event{Time: after.Charged, Kind: kind, Subject: k.Slot.Machine, Detail: detail})
		}
	}
	note("kept wide", after.Kept, before.Kept)
	note("given back", before.Kept, after.Kept)
	return events
}

func closureChanges(before, after action.Reserved) (events []action.Event) {
	type closed struct {
		purpose action.Purpose
		machine string
	}
	keyOf := func(c action.Closure) closed { return closed{c.Purpose, c.Machine} }
	note := func(kind string, these, butNot []action.Closure) {
		for _, c := range missingFrom(butNot, these, keyOf) {
			events = append(events, action.Event{Time: after.Charged, Kind: kind, Subject: c.Machine, Detail: words.Closure(c)})
		}
	}
	note("closed", after.Closures, before.Closures)
	note("reopened", before.Closures, after.Closures)
	for _, job := range missingFrom(leaving(before), leaving(after), func(job string) string { return job }) {
		const detail = "it goes back to the queue at its next checkpoint, since its node is being emptied"
		events = append(events, action.Event{Time: after.Charged, Kind: "told to leave", Subject: job, Detail: detail})
	}
	return events
}

func leaving(r action.Reserved) (jobs []string) {
	for _, c := range r.Closures {
		jobs = append(jobs, c.Leaving...)
	}
	return jobs
}
