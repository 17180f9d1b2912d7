package groupcount

import (
	"cmp"
	"math"
	"slices"
)

// repack lifts the whole cover at once and puts it back elsewhere, the hardest to place first. In a full pool
// the holes that this opens are most of the room that there is. It changes nothing unless the result is better.
func (s *search) repack(cover []int) {
	start := s.tally.Score
	for _, object := range cover {
		s.move(object, None)
	}
	s.allow(stepWork + stepWorkPerObject*int64(len(s.Objects)))
	var homeless []int
	full := map[int]bool{} // by class: room only shrinks here, so one failure speaks for all
	for _, object := range s.hardestFirst(cover) {
		if full[s.classes[object]] || !s.settle(object) {
			homeless, full[s.classes[object]] = append(homeless, object), true
		}
	}
	homeless = s.squeezeAll(homeless)
	for len(homeless) > 0 {
		homeless = s.sendHome(homeless[len(homeless)-1], homeless[:len(homeless)-1])
	}
	if s.rescore(); s.tally.worse > 0 || !s.better(s.tally.Score, start) {
		s.adopt(s.start())
	}
}

// hardestFirst orders objects by size, then by how many of their class there are to spread.
func (s *search) hardestFirst(objects []int) []int {
	type rating struct {
		size  float64
		count int
	}
	ratings := map[int]rating{}
	for _, object := range objects {
		r := rating{count: ratings[s.classes[object]].count + 1}
		for _, t := range s.terms {
			if t.source == None && t.largest > 0 {
				r.size += t.amount(object, false) / t.largest
			}
		}
		ratings[s.classes[object]] = r
	}
	byClass := map[int][]int{}
	var classes []int
	for _, object := range objects {
		class := s.classes[object]
		if byClass[class] == nil {
			classes = append(classes, class)
		}
		byClass[class] = append(byClass[class], object)
	}
	slices.SortStableFunc(classes, func(a, b int) int {
		return cmp.Or(cmp.Compare(ratings[b].size, ratings[a].size), ratings[b].count-ratings[a].count)
	})
	ordered := make([]int, 0, len(objects))
	for _, class := range classes {
		ordered = append(ordered, byClass[class]...)
	}
	return ordered
}

// settle puts a lifted object where it adds no violation, if there is such a place.
func (s *search) settle(object int) bool {
	if s.spent() {
		return false
	}
	to, outcome := s.bestPlace(option{object: object}, None)
	if to == None || outcome.Violation > 0 {
		return false
	}
	s.move(object, to)
	s.cursor = (to + 1) % s.Containers
	return true
}

// squeezeAll makes room for lifted objects by moving others: first those that have moved anyway, then any.
// It returns the objects that are still lifted.
func (s *search) squeezeAll(homeless []int) []int {
	for _, paid := range []bool{false, true} {
		for risks := 1; risks < maxRisks; risks++ {
			s.allow(chainWork + stepWorkPerObject*int64(len(s.Objects)))
			hopeless := map[likeness]bool{}
			homeless = slices.DeleteFunc(homeless, func(object int) bool {
				alike := s.likeness(object)
				hopeless[alike] = hopeless[alike] || s.ctx.Err() != nil || !s.squeeze(object, paid, risks)
				return !hopeless[alike]
			})
		}
	}
	return homeless
}

func (s *search) squeeze(object int, paid bool, risks int) bool {
	bar := s.tally.Score
	if bar.Cost += s.Objects[object].Cost; paid {
		bar.Cost, bar.Goal = math.MaxFloat32, math.MaxFloat32
	} else {
		bar.Cost += 4 * tolerance(bar.Cost, 0)
	}
	return s.attemptBelow(bar, trouble{}, func() bool { return s.gambleOn(trouble{}, option{object: object}, risks) })
}

// sendHome returns a lifted object to its start, and lifts the newcomers that this crowds out.
func (s *search) sendHome(object int, homeless []int) []int {
	if s.settle(object) {
		return homeless
	}
	start := s.Objects[object].Start
	s.move(object, start)
	for _, l := range s.ledgers {
		p := Pair{l.Items[start], l.Groups[object]}
		if p.Item == None || p.Group == None || !l.ceiling() || !l.worsened(p) {
			continue
		}
		for _, other := range s.occupants(l, p) {
			if s.moved(other) && l.worsened(p) {
				s.move(other, None)
				homeless = append(homeless, other)
			}
		}
	}
	return homeless
}
