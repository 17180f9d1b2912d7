package daemon

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
)

// reserve stores the plan's reservations, from which the guards follow. While that is not allowed, they are all released.
func (d *Daemon) reserve(made *plan.Plan, allowed bool) error {
	before := d.journal.Controls().Reserved
	after := made.Reserved
	if !allowed {
		after.Reservations = nil
	}
	if len(before.Reservations)+len(after.Reservations) == 0 && len(before.Charges) == len(after.Charges) {
		return nil
	}
	var events []action.Event
	note := func(kind string, r *action.Reservation) {
		e := action.Event{Time: made.Now, Kind: kind, Subject: r.Slot.Machine, Detail: cmp.Or(r.Profile, r.Size.String()) + " for " + r.For}
		if kind == "reserved" {
			e.Detail += ": " + r.Reason
		}
		events = append(events, e)
	}
	old := map[string]*action.Reservation{}
	identity := func(r *action.Reservation) string { return r.Slot.Name + "\x00" + r.For + "\x00" + r.Job }
	for i := range before.Reservations {
		old[identity(&before.Reservations[i])] = &before.Reservations[i]
	}
	for i := range after.Reservations {
		r := &after.Reservations[i]
		if was := old[identity(r)]; was == nil {
			note("reserved", r)
		} else if was.Size != r.Size {
			note("resized", r)
		}
		delete(old, identity(r))
	}
	for i := range before.Reservations {
		if r := &before.Reservations[i]; old[identity(r)] != nil {
			note("released", r)
		}
	}
	return d.note(events, &after)
}

func (d *Daemon) note(events []action.Event, holdings *action.Reserved) error {
	if err := d.journal.Note(events, holdings); err != nil {
		return err
	}
	for _, e := range events {
		d.log.Info(e.Kind, "subject", e.Subject, "detail", e.Detail)
	}
	return nil
}

// reserved reports whether the reservation that a move clears the way for still stands.
func (d *Daemon) reserved(m *action.Record) bool {
	return slices.ContainsFunc(d.journal.Controls().Reservations, func(r action.Reservation) bool {
		return r.Slot.Name == m.From.Name && r.For == m.For.Group && r.Until.After(d.clock.Now())
	})
}

// admit edits the jobs whose verdict has changed or is running out. A schedd that fails gets the same edits next cycle.
func (d *Daemon) admit(ctx context.Context, made *plan.Plan, allowed bool) error {
	if !allowed || len(made.Edits) == 0 || d.shut() != "" {
		return nil
	}
	events := make([]action.Event, len(made.Edits))
	for i, edit := range made.Edits {
		events[i] = action.Event{Time: made.Now, Kind: "admitted", Subject: edit.Schedd, Detail: fmt.Sprintf("%d jobs, from %s", len(edit.Jobs), edit.Jobs[0].Number())}
		if edit.Verdict.Reason != "" {
			events[i].Kind = "kept waiting"
			events[i].Detail = events[i].Detail + ": " + edit.Verdict.Reason
		}
	}
	if err := d.note(events, nil); err != nil {
		return err
	}
	for _, edit := range made.Edits {
		if err := d.pool.Edit(ctx, edit); err != nil {
			d.log.Warn("cannot edit waiting jobs; they are let in by their deadline at the latest", "schedd", edit.Schedd, "error", err)
		}
	}
	return ctx.Err()
}
