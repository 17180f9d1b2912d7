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
	var homeless []int
	for _, b := range s.hardestFirst(cover) {
		left := s.settleAll(b.objects)
		if b.scarce {
			// There will never be more room than now, and their own places are still free.
			s.sendHome(s.squeezeAll(left, 1))
		} else {
			homeless = append(homeless, left...)
		}
	}
	s.sendHome(s.squeezeAll(homeless, maxRisks-1))
	s.rescore()
	if s.tally.worse > 0 || !s.better(s.tally.Score, start) {
		s.adopt(s.start())
	}
}

// batch is the lifted objects of one class.
type batch struct {
	objects []int
	size    float64
	scarce  bool // they need a good part of all the places that they could take
}

// hardestFirst puts the batches that need room on most containers first, and then the widest.
func (s *search) hardestFirst(objects []int) []*batch {
	var batches []*batch
	byClass := map[int]*batch{}
	for _, object := range objects {
		b := byClass[s.classes.of(object)]
		if b == nil {
			b = &batch{}
			batches = append(batches, b)
			byClass[s.classes.of(object)] = b
		}
		b.objects = append(b.objects, object)
	}
	for _, b := range batches {
		for _, t := range s.terms {
			if t.source == None && t.largest > 0 {
				b.size += t.amount(b.objects[0], false) / t.largest
			}
		}
		b.scarce = len(b.objects) > s.Containers/2
	}
	slices.SortStableFunc(batches, func(a, b *batch) int {
		if a.scarce || b.scarce {
			return len(b.objects) - len(a.objects)
		}
		return cmp.Or(cmp.Compare(b.size, a.size), len(b.objects)-len(a.objects))
	})
	return batches
}

// settleAll places alike objects until one finds no room, and returns the rest.
func (s *search) settleAll(objects []int) []int {
	s.allow(stepWork + stepWorkPerObject*int64(len(objects)))
	for len(objects) > 0 && s.ctx.Err() == nil && s.settle(objects[0]) {
		objects = objects[1:]
	}
	return objects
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
func (s *search) squeezeAll(homeless []int, mostRisks int) []int {
	for risks := 1; risks <= mostRisks; risks++ {
		for _, paid := range []bool{false, true} {
			s.allow(chainWork + stepWorkPerObject*int64(len(homeless)))
			hopeless := map[int]bool{}
			homeless = slices.DeleteFunc(homeless, func(object int) bool {
				class := s.classes.of(object)
				hopeless[class] = hopeless[class] || s.ctx.Err() != nil || !s.squeeze(object, paid, risks)
				return !hopeless[class]
			})
		}
	}
	return homeless
}

func (s *search) squeeze(object int, paid bool, risks int) bool {
	bar := s.tally.Score
	bar.Cost += s.Objects[object].Cost
	if paid {
		bar.Cost = math.MaxFloat32
		bar.Goal = math.MaxFloat32
	} else {
		bar.Cost += 4 * tolerance(bar.Cost, 0)
	}
	return s.attemptBelow(bar, trouble{}, func() bool {
		// A plain fit may have opened since. After that, a full container is easier to mend than a broken rule.
		if s.settle(object) {
			return true
		}
		for to := range s.destinations(option{object: object}) {
			if s.spent() {
				break
			}
			if (risks > 1 || to == s.Objects[object].Start && !paid || s.onlyFull(object, to)) && s.allows(object, to) {
				s.push(object, to)
				if s.extend(risks - 1) {
					s.cursor = to
					return true
				}
				s.rollBack(0)
			}
		}
		return false
	})
}

// onlyFull reports whether no rule, but at most a capacity, keeps an object out of a container.
func (s *search) onlyFull(object, container int) bool {
	start := s.Objects[object].Start
	at := s.at[object]
	return !slices.ContainsFunc(s.ledgers, func(l *ledger) bool {
		s.work++
		item := l.entry(start, container)
		countedAlready := at != None && item == l.entry(start, at)
		return l.source != None && item != None && !countedAlready &&
			l.effect(Pair{item, l.Groups[object]}, l.amount(object, false)).Violation > 0
	})
}

// sendHome returns lifted objects to their starts. The newcomers that this crowds out must find another place.
func (s *search) sendHome(homeless []int) {
	s.allow(stepWork)
	for given := len(homeless); len(homeless) > 0; given-- {
		object := homeless[0]
		homeless = homeless[1:]
		if given <= 0 && s.settle(object) {
			continue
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
	}
}
