package groupcount

import "slices"

// sequence keeps the moves of the current assignment in an order that can be carried out.
type sequence struct {
	terms   []*term
	scratch *state // at the start, between uses; nil until a chain needs it
	moves   []Move
}

// include finds an order for the assignment that a chain has led to, and reports whether there is one.
func (q *sequence) include(s *state, steps []step) bool {
	first := steps[0]
	if len(steps) == 1 && first.From == s.Objects[first.Object].Start {
		q.moves = append(q.moves, first.Move)
		return true
	}
	inChain := (&chain{steps: steps}).has
	wanted := slices.DeleteFunc(slices.Clone(q.moves), func(m Move) bool { return inChain(m.Object) })
	// The later steps of a chain make room for the earlier.
	for _, step := range slices.Backward(steps) {
		if s.moved(step.Object) {
			wanted = append(wanted, Move{step.Object, s.Objects[step.Object].Start, step.To})
		}
	}
	return q.arrange(s, wanted)
}

// arrange makes each move as soon as it fits, and charges the work to s.
func (q *sequence) arrange(s *state, waiting []Move) bool {
	if q.scratch == nil {
		q.scratch = newState(s.Problem, q.terms)
	}
	r := q.scratch
	ordered := make([]Move, 0, len(waiting))
	for before := -1; len(ordered) > before; {
		before = len(ordered)
		waiting = slices.DeleteFunc(waiting, func(m Move) bool {
			if !r.step(m) {
				return false
			}
			ordered = append(ordered, m)
			return true
		})
	}
	for _, m := range ordered {
		r.move(m.Object, m.From)
	}
	s.work += r.work
	r.work = 0
	if len(waiting) == 0 {
		q.moves = ordered
	}
	return len(waiting) == 0
}

// step makes a move if the destination has room for it now: no ceiling there gets worse than at the start.
func (s *state) step(m Move) bool {
	s.move(m.Object, m.To)
	for _, l := range s.ledgers {
		if p := (Pair{l.Items[m.To], l.Groups[m.Object]}); l.ceiling() && p.Item != None && p.Group != None && l.worsened(p) {
			s.move(m.Object, m.From)
			return false
		}
	}
	return true
}
