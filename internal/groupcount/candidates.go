package groupcount

import (
	"cmp"
	"iter"
	"slices"
)

// trouble is a pair that a search is working on.
type trouble struct {
	*ledger
	Pair
}

// option is an object that could help a pair, and where it would have to go.
type option struct {
	object int
	into   []int // nil: anywhere outside the pair's item
}

// options lists ways to help a pair, the most promising first, with one object for all that are alike.
func (s *search) optionsFor(t trouble) []option {
	var options []option
	for _, object := range s.distinct(s.helpers(t)) {
		if t.Items[s.at[object]] == t.Item {
			options = append(options, option{object: object})
		} else {
			options = append(options, option{object, t.containers[t.Item]})
		}
	}
	return options
}

// maxOutsiders bounds how many objects are considered for bringing into an item.
const maxOutsiders = 512

// helpers returns the objects whose moving could lessen a pair's violation, the cheapest for its gain first.
func (s *search) helpers(t trouble) []int {
	count, limit := t.countAt(t.Pair)
	either := t.Bound == Multiple || t.ZeroAllowed
	var objects []int
	if count > limit || either {
		objects = s.occupants(t.ledger, t.Pair)
	}
	if count < limit || either {
		objects = s.outsiders(objects, t, len(t.members[t.Group]), func(i int) int { return t.members[t.Group][i] })
	}
	if t.use != nil {
		// Other groups move the limit, from inside the item and from outside.
		for _, container := range t.containers[t.Item] {
			objects = append(objects, s.contents[container]...)
		}
		objects = s.outsiders(objects, t, len(s.Objects), func(i int) int { return i })
		slices.Sort(objects)
		objects = slices.Compact(objects)
	}
	objects = slices.DeleteFunc(objects, func(object int) bool {
		return s.Objects[object].Pinned || t.most(object) == 0 || s.chain.has(object)
	})
	return s.byPromise(objects, t)
}

// outsiders adds a sample of objects that are outside the pair's item. The sample differs from item to item.
func (s *search) outsiders(objects []int, t trouble, count int, object func(int) int) []int {
	for i := range min(count, maxOutsiders) {
		if o := object((i + t.Item*maxOutsiders) % count); s.at[o] != None && t.Items[s.at[o]] != t.Item {
			objects = append(objects, o)
		}
	}
	return objects
}

func (s *search) byPromise(objects []int, t trouble) []int {
	type rated struct {
		object, harm  int
		price, amount float64
	}
	violation := t.violationOf(t.Pair)
	ratings := make([]rated, len(objects))
	for i, object := range objects {
		leaving := s.effect(object, s.at[object], -1, false)
		amount := t.most(object)
		gain := max(min(amount, violation), -leaving.Violation, 1e-9)
		ratings[i] = rated{object, max(leaving.worse, 0), (s.Objects[object].Cost + leaving.Cost) / gain, amount}
	}
	slices.SortFunc(ratings, func(a, b rated) int {
		return cmp.Or(a.harm-b.harm, cmp.Compare(a.price, b.price), cmp.Compare(b.amount, a.amount), a.object-b.object)
	})
	for i, r := range ratings {
		objects[i] = r.object
	}
	return objects
}

// likeness is equal for objects that could stand in for each other in a move.
type likeness struct{ class, at, start int }

func (s *search) likeness(object int) likeness {
	return likeness{s.classes.of(object), s.at[object], s.Objects[object].Start}
}

func (s *search) distinct(objects []int) []int {
	seen := map[likeness]bool{}
	return slices.DeleteFunc(objects, func(object int) bool {
		known := seen[s.likeness(object)]
		seen[s.likeness(object)] = true
		return known
	})
}

// destinations yields an object's start, then its other candidates. They are not yet checked with Allows.
func (s *search) destinations(o option) iter.Seq[int] {
	return func(yield func(int) bool) {
		start := s.Objects[o.object].Start
		list := o.into
		offset := 0
		if list == nil && s.Placement != nil {
			list = s.Placement.Candidates(o.object)
		}
		if list == nil {
			// Going on from the last choice spreads objects out, and does not ask the full containers again and again.
			list = s.anywhere
			offset = s.cursor
		}
		if o.into == nil && !yield(start) {
			return
		}
		for _, part := range [2][]int{list[offset:], list[:offset]} {
			for _, container := range part {
				if (container != start || o.into != nil) && !yield(container) {
					return
				}
			}
		}
	}
}

// lookFurther is how many more containers are tried once one will do but a better one may exist.
const lookFurther = 48

// firstRoom returns what is left of the first capacity, if that is a ceiling, and what an object that moves takes of
// it.
// Most containers are ruled out by that alone.
func (s *search) firstRoom(object int) (room []float64, amount float64) {
	if len(s.ledgers) == 0 {
		return nil, 0
	}
	return s.ledgers[0].room, s.ledgers[0].amount(object, false)
}

// quickTest returns a test that rules containers out for less than it costs to score them.
func (s *search) quickTest(object int) func(container int) bool {
	room, amount := s.firstRoom(object)
	screen, _ := s.Placement.(Screen)
	return func(container int) bool {
		return room != nil && amount > room[container] || screen != nil && screen.RulesOut(object, container)
	}
}

func (s *search) beats(a, b tally) bool {
	return a.worse < b.worse || a.worse == b.worse && s.better(a.Score, b.Score)
}

// bestPlace finds where a lifted object does best without making any pair worse than at the start.
func (s *search) bestPlace(o option, avoid int) (best int, outcome tally) {
	best = None
	remaining := lookFurther
	start := s.Objects[o.object].Start
	hopeless := s.quickTest(o.object)
	for container := range s.destinations(o) {
		if container == avoid {
			continue
		}
		if container != start && hopeless(container) {
			s.work++
			continue
		}
		d := s.effect(o.object, container, 1, true)
		if d.worse > 0 {
			continue
		}
		better := best == None || s.beats(d, outcome)
		if better && s.allows(o.object, container) {
			best = container
			outcome = d
			if s.ceilings && d.Violation <= 0 && d.Goal <= 0 {
				break
			}
		}
		// Under ceilings, a place that adds no violation is worth the whole search.
		if best != None && (!s.ceilings || outcome.Violation <= 0) {
			remaining--
			if remaining == 0 {
				break
			}
		}
	}
	return best, outcome
}
