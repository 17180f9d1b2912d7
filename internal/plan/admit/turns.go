package admit

import (
	"cmp"
	"iter"
	"slices"

	"condor-balancer/internal/pool"
)

// turns gives the next turn to the submitter that has the least.
type turns struct {
	order []*submitter
	total pool.Resources
}

func (all *submitters) inTurn(total pool.Resources) *turns {
	for _, s := range all.all {
		slices.SortFunc(s.units, byPriorityThenAge)
		s.updateShare(total)
	}
	slices.SortFunc(all.all, byShare)
	return &turns{order: all.all, total: total}
}

func byPriorityThenAge(a, b *unit) int {
	return cmp.Or(
		cmp.Compare(b.priority, a.priority),
		cmp.Compare(a.since.Unix(), b.since.Unix()),
		cmp.Compare(a.position, b.position),
	)
}

func byShare(a, b *submitter) int {
	return cmp.Or(cmp.Compare(a.share, b.share), cmp.Compare(a.name, b.name))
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
				s.updateShare(t.total)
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
