package maintain

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
)

// combine puts the drains' moves before those of the other stages, which were planned apart from them. Any of those
// that could break a promise gives way.
func (s *stage) combine(others []action.Move) []action.Move {
	if len(s.booked) == 0 {
		return others
	}
	var taken []action.Pair // the hosts and the counts that the drains' moves need
	for _, promise := range s.Promises {
		taken = append(taken, action.Pair{Item: s.ix.State.Slot(promise.Slot).Machine})
	}
	all := slices.Clone(s.Moves)
	for _, m := range s.Moves {
		taken = append(append(taken, action.Pair{Item: m.To.Machine}), m.Enters...)
	}
	isTaken := func(p action.Pair) bool { return slices.Contains(taken, p) }
	table := s.newTimetable(s.ix.Policy.Budget)
	var replaced []int // the bundles of the jobs that a drain moves now
	for _, m := range others {
		if slices.ContainsFunc(s.Moves, func(own action.Move) bool { return own.Job.ID == m.Job.ID }) {
			replaced = append(replaced, m.Bundle)
		}
	}
	isReplaced := func(bundle int) bool { return slices.Contains(replaced, bundle) }
	for _, m := range others {
		if isReplaced(m.Bundle) {
			continue
		}
		_, isPromised := s.Promises[m.Job.ID]
		m.Yields = isPromised || slices.ContainsFunc(m.Needs, isReplaced) ||
			isTaken(action.Pair{Item: m.To.Machine}) || slices.ContainsFunc(m.Enters, isTaken) ||
			!table.take(booking{
				span: s.clock.spanOf(m.VacateTime), from: classad.Fold(m.From.Machine), to: classad.Fold(m.To.Machine),
				lostCoreHours: m.LostCoreSeconds / time.Hour.Seconds(),
			})
		all = append(all, renumbered(m, len(s.Moves)))
	}
	return all
}

// renumbered returns a move as it is behind some more bundles.
func renumbered(m action.Move, bundles int) action.Move {
	m.Bundle += bundles
	m.Needs = slices.Clone(m.Needs)
	for i := range m.Needs {
		m.Needs[i] += bundles
	}
	return m
}
