package admit

import (
	"cmp"
	"iter"
	"slices"
)

// turns gives the next turn to the submitter that has the least of its due.
type turns struct {
	order []*submitter
}

func (all *submitters) inTurn() *turns {
	for _, s := range all.all {
		slices.SortFunc(s.units, byPriorityThenAge)
		s.updateShare()
	}
	slices.SortFunc(all.all, byShare)
	return &turns{order: all.all}
}

func byPriorityThenAge(a, b *unit) int {
	return cmp.Or(
		cmp.Compare(b.priority, a.priority),
		cmp.Compare(a.since.Unix(), b.since.Unix()),
		cmp.Compare(a.position, b.position),
	)
}

func byShare(a, b *submitter) int {
	return cmp.Or(cmp.Compare(a.share, b.share), cmp.Compare(a.Name, b.Name))
}

// units yields every waiting unit once. A submitter whose unit is admitted goes back in line.
func (t *turns) units() iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for len(t.order) > 0 {
			s := t.order[0]
			if len(s.units) == 0 {
				t.order = t.order[1:]
				continue
			}
			u := s.units[0]
			s.units = s.units[1:]
			if !yield(u) {
				return
			}
			if u.admitted {
				s.updateShare()
				t.requeueFirst()
			}
		}
	}
}

func (t *turns) requeueFirst() {
	first := t.order[0]
	ahead, _ := slices.BinarySearchFunc(t.order[1:], first, byShare)
	copy(t.order, t.order[1:ahead+1])
	t.order[ahead] = first
}
