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
	if len(before.Reservations)+len(after.Reservations) == 0 && len(before.Charges) == len(after.Charges) {
		return nil
	}
	return k.Note(changes(before, after), &after)
}

// Reserved reports whether the reservation that a move clears the way for still stands.
func (k *Keeper) Reserved(m *action.Move) bool {
	return slices.ContainsFunc(k.Journal.Controls().Reservations, func(r action.Reservation) bool {
		return r.Slot.Name == m.From.Name && r.For == m.For.Group && r.Until.After(k.Now())
	})
}

type identity struct{ slot, who, job string }

func identityOf(r *action.Reservation) identity { return identity{r.Slot.Name, r.For, r.Job} }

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
			note("reserved", r, ": "+words.Motive(r.Why()))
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
