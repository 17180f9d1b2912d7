package groupcount

import (
	"cmp"
	"slices"
)

const (
	// attemptWork is the most that one chain may take, so that a hopeless pair leaves work for the rest.
	attemptWork = 200_000
	// maxTroubles bounds the pairs that one round takes from one term.
	maxTroubles = 1 << 20
)

// descend improves the state until no chain of that many risks does, or the budget is spent.
func (s *search) descend(risks int, done func() bool) {
	s.allow(chainWork)
	if risks == 0 {
		s.allow(stepWork + stepWorkPerObject*int64(len(s.Objects)))
	}
	for improved := true; improved && !s.spent() && !done(); {
		improved = false
		for _, t := range s.troubles() {
			if s.spent() || s.ctx.Err() != nil {
				return
			}
			improved = s.stepAway(t) || improved
			for t.violationOf(t.Pair) > 0 && s.attempt(t, func() bool { return s.extend(risks) }) {
				improved = true
			}
		}
		improved = !done() && (s.economize(risks) || improved)
	}
}

// troubles lists the violated pairs: constraints before goals, narrow scopes before wide, the worst first.
// A move out of a host may settle its rack too, but not the other way round.
func (s *search) troubles() []trouble {
	ledgers := slices.Clone(s.ledgers)
	slices.SortStableFunc(ledgers, func(a, b *ledger) int {
		return cmp.Or(cmp.Compare(b.penalty(1).Violation, a.penalty(1).Violation), b.ItemCount-a.ItemCount)
	})
	type rated struct {
		Pair
		violation float64
	}
	var troubles []trouble
	for _, l := range ledgers {
		var pairs []rated
		l.eachViolated(func(p Pair, violation float64) {
			if len(pairs) < maxTroubles {
				pairs = append(pairs, rated{p, violation})
			}
		})
		s.work += int64(len(l.cells))
		if l.scoresEmpty() {
			s.work += int64(l.ItemCount * l.GroupCount / 16)
		}
		slices.SortStableFunc(pairs, func(a, b rated) int { return cmp.Compare(b.violation, a.violation) })
		for _, p := range pairs {
			troubles = append(troubles, trouble{l, p.Pair})
		}
	}
	return troubles
}

// stepAway makes the single moves that help a ceiling, going once through the pair's objects.
func (s *search) stepAway(t trouble) (improved bool) {
	if !t.ceiling() || t.violationOf(t.Pair) == 0 {
		return false
	}
	stuck := map[likeness]bool{}
	for _, object := range s.helpers(t) {
		if t.violationOf(t.Pair) == 0 || s.spent() {
			break
		}
		if stuck[s.likeness(object)] {
			continue
		}
		s.begin(t, s.tally.Score)
		if s.tryOption(t, option{object: object}) && s.settled() {
			improved = true
		} else {
			s.rollBack(0)
			stuck[s.likeness(object)] = true
		}
	}
	return improved
}

// attempt runs one chain that must beat the current score, on a budget of its own.
func (s *search) attempt(target trouble, build func() bool) bool {
	return s.attemptBelow(s.tally.Score, target, build)
}

func (s *search) attemptBelow(bar Score, target trouble, build func() bool) bool {
	if s.spent() {
		return false
	}
	deadline := s.deadline
	s.allow(attemptWork)
	s.begin(target, bar)
	kept := build()
	if !kept {
		s.rollBack(0)
	}
	s.deadline = deadline
	return kept
}

// economize tries to take back each move, the dearest first, by finding a cheaper way to do its work.
func (s *search) economize(risks int) (improved bool) {
	var moved []int
	for object := range s.Objects {
		if s.moved(object) {
			moved = append(moved, object)
		}
	}
	slices.SortStableFunc(moved, func(a, b int) int { return cmp.Compare(s.Objects[b].Cost, s.Objects[a].Cost) })
	for _, object := range moved {
		takeBack := func() bool {
			s.push(object, s.Objects[object].Start)
			return s.extend(risks)
		}
		if s.moved(object) && s.ctx.Err() == nil && s.attempt(trouble{}, takeBack) {
			improved = true
		}
	}
	return improved
}
