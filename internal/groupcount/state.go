package groupcount

import "slices"

// state is an assignment with its score, which each change updates. An object may be lifted: in no container.
type state struct {
	*Problem
	ledgers  []*ledger
	at       []int   // by object
	contents [][]int // by container
	place    []int   // by object: its index in contents
	tally    tally
	work     int64
}

func newState(p *Problem, terms []*term) *state {
	s := &state{Problem: p, at: make([]int, len(p.Objects)), place: make([]int, len(p.Objects))}
	for object, o := range p.Objects {
		s.at[object] = o.Start
	}
	s.contents = invert(s.at, p.Containers)
	for _, objects := range s.contents {
		for i, object := range objects {
			s.place[object] = i
		}
	}
	for _, t := range terms {
		s.ledgers = append(s.ledgers, newLedger(t, s.contents))
	}
	s.rescore()
	return s
}

// rescore adds the score up afresh, which sheds the rounding that updates gather.
func (s *state) rescore() {
	s.tally.Score = Score{}
	for _, l := range s.ledgers {
		l.eachViolated(func(_ Pair, violation float64) { s.tally = s.tally.plus(tally{Score: l.penalty(violation)}) })
	}
	for object, o := range s.Objects {
		if s.moved(object) {
			s.tally.Cost += o.Cost
		}
	}
}

func (s *state) moved(object int) bool { return s.at[object] != s.Objects[object].Start }

// effect is what putting an object in a container (sign 1), or taking it out (-1), would do to the tally.
// If cautious, it gives up at the first pair that would get worse.
func (s *state) effect(object, container int, sign float64, cautious bool) (d tally) {
	o := &s.Objects[object]
	if container != o.Start {
		d.Cost = sign * o.Cost
	}
	for _, l := range s.ledgers {
		s.work++
		if item := l.entry(o.Start, container); item != None {
			if l.use != nil {
				s.work += int64(len(l.groups[item]))
			}
			change := l.effect(Pair{item, l.Groups[object]}, sign*l.amount(object, container == o.Start))
			if cautious && change.worse > 0 {
				return change
			}
			d = d.plus(change)
		}
	}
	return d
}

func (s *state) count(object, container int, sign float64) {
	s.tally = s.tally.plus(s.effect(object, container, sign, false))
	start := s.Objects[object].Start
	for _, l := range s.ledgers {
		if item := l.entry(start, container); item != None {
			l.add(Pair{item, l.Groups[object]}, sign*l.amount(object, container == start))
		}
	}
}

// move puts an object in a container, or lifts it if that is None.
func (s *state) move(object, to int) {
	if from := s.at[object]; from != None {
		s.count(object, from, -1)
		objects := s.contents[from]
		last := len(s.contents[from]) - 1
		objects[s.place[object]], s.place[objects[last]] = objects[last], s.place[object]
		s.contents[from] = objects[:last]
	}
	s.at[object] = to
	if to != None {
		s.count(object, to, 1)
		s.place[object] = len(s.contents[to])
		s.contents[to] = append(s.contents[to], object)
	}
}

// adopt changes to another assignment.
func (s *state) adopt(assignment []int) {
	for object, container := range assignment {
		if s.at[object] != container {
			s.move(object, container)
		}
	}
	s.rescore()
}

func (s *state) assignment() []int { return slices.Clone(s.at) }

func (s *state) moves() (moves []Move) {
	for object, o := range s.Objects {
		if s.moved(object) {
			moves = append(moves, Move{object, o.Start, s.at[object]})
		}
	}
	return moves
}

func (p *Problem) start() []int {
	assignment := make([]int, len(p.Objects))
	for object, o := range p.Objects {
		assignment[object] = o.Start
	}
	return assignment
}

func (p *Problem) allows(object, container int) bool {
	o := &p.Objects[object]
	return container == o.Start || !o.Pinned && (p.Placement == nil || p.Placement.Allows(object, container))
}

// occupants returns the objects that are in a pair's item and group now, in no particular order.
func (s *state) occupants(l *ledger, p Pair) []int {
	var found []int
	containers := l.containers[p.Item]
	members := l.members[p.Group]
	if len(members)*s.Containers < len(containers)*len(s.Objects) {
		s.work += int64(len(members)) / 4
		for _, object := range members {
			if c := s.at[object]; c != None && l.Items[c] == p.Item {
				found = append(found, object)
			}
		}
		return found
	}
	for _, c := range containers {
		s.work += int64(len(s.contents[c])) / 4
		for _, object := range s.contents[c] {
			if l.Groups[object] == p.Group {
				found = append(found, object)
			}
		}
	}
	return found
}
