package groupcount

import "slices"

const (
	// maxRisks is how many moves of a chain may be tried blind, making something worse for later moves to mend.
	maxRisks = 3
	// maxChain bounds the moves of one chain.
	maxChain = 64
)

// chain is a series of moves on trial. It is kept only if it ends valid and better than bar.
type chain struct {
	steps  []step
	bar    Score
	target trouble
}

type step struct {
	Move
	before tally
}

func (c *chain) has(object int) bool {
	return slices.ContainsFunc(c.steps, func(s step) bool { return s.Object == object })
}

func (s *search) begin(target trouble, bar Score) {
	s.chain = chain{steps: s.chain.steps[:0], bar: bar, target: target}
}

func (s *search) push(object, to int) {
	s.chain.steps = append(s.chain.steps, step{Move{object, s.at[object], to}, s.tally})
	s.move(object, to)
}

func (s *search) rollBack(length int) {
	for _, step := range slices.Backward(s.chain.steps[length:]) {
		s.move(step.Object, step.From)
		s.tally = step.before
	}
	s.chain.steps = s.chain.steps[:length]
}

// settled reports whether the chain can be kept as it is, and if so keeps it.
func (s *search) settled() bool {
	if len(s.chain.steps) == 0 || s.tally.worse > 0 || !s.better(s.tally.Score, s.chain.bar) {
		return false
	}
	if s.sequence != nil && !s.sequence.include(s.state, s.chain.steps) {
		return false
	}
	s.cursor = (s.chain.steps[len(s.chain.steps)-1].To + 1) % s.Containers
	s.chain.steps = s.chain.steps[:0]
	return true
}

// pending returns what the chain must work on next: a pair that it made worse than at the start, or else
// the violated pairs that it touched.
func (s *search) pending() []trouble {
	var violated []trouble
	note := func(t trouble) {
		wanted := s.tally.worse == 0 && t.violationOf(t.Pair) > 0 || s.tally.worse > 0 && t.worsened(t.Pair)
		if wanted && !slices.Contains(violated, t) {
			violated = append(violated, t)
		}
	}
	for _, step := range slices.Backward(s.chain.steps) {
		for _, l := range s.ledgers {
			s.work += 2
			l.eachTouched(step.Object, step.To, note)
			l.eachTouched(step.Object, step.From, note)
		}
		if s.tally.worse > 0 && len(violated) > 0 {
			return violated[:1]
		}
	}
	if s.chain.target.ledger != nil {
		note(s.chain.target)
	}
	return violated
}

// eachTouched visits the pairs that change when an object enters or leaves a container.
func (l *ledger) eachTouched(object, container int, visit func(trouble)) {
	if container == None || l.Items[container] == None {
		return
	}
	if l.use != nil {
		l.eachGroup(l.Items[container], func(p Pair) { visit(trouble{l, p}) })
	} else if group := l.Groups[object]; group != None {
		visit(trouble{l, Pair{l.Items[container], group}})
	}
}

// extend tries to finish the chain, with at most risks blind moves. If it fails, the chain is as it was.
func (s *search) extend(risks int) bool {
	length := len(s.chain.steps)
	for !s.settled() {
		if len(s.chain.steps) >= maxChain || s.spent() || !slices.ContainsFunc(s.pending(), s.mend) {
			s.rollBack(length)
			return risks > 0 && s.gamble(risks)
		}
	}
	return true
}

// mend makes one move that helps a pair and harms no other. Under ceilings, one that only shifts the violation to a
// pair that started with more does not count, or a chain would pass it back and forth until the budget is gone.
func (s *search) mend(t trouble) bool {
	before := s.tally.Score
	return slices.ContainsFunc(s.optionsFor(t), func(o option) bool {
		if !s.tryOption(t, o) {
			return false
		}
		if s.ceilings && !t.Goal && !exceeds(before.Violation, s.tally.Violation) {
			s.rollBack(len(s.chain.steps) - 1)
			return false
		}
		return true
	})
}

func (s *search) tryOption(t trouble, o option) bool {
	from := s.at[o.object]
	before := s.tally
	violation := t.violationOf(t.Pair)
	s.push(o.object, None)
	if to, _ := s.bestPlace(o, from); to != None {
		s.move(o.object, to)
		s.chain.steps[len(s.chain.steps)-1].To = to
		helps := exceeds(violation, t.violationOf(t.Pair))
		if t.ZeroAllowed || t.Bound == Multiple {
			helps = true // the way to the next good count may be level, or uphill
		}
		if helps && s.tally.worse <= before.worse {
			return true
		}
	}
	s.rollBack(len(s.chain.steps) - 1)
	return false
}

// gamble tries each move that touches a pending pair, whatever it breaks, and goes on from there. Under ceilings the
// moves that only overfill a container go first: that is easier to mend than a broken rule, and they may be few.
func (s *search) gamble(risks int) bool {
	for _, overfilling := range []bool{true, false} {
		for _, t := range s.pending() {
			if (s.ceilings || !overfilling) &&
				slices.ContainsFunc(s.optionsFor(t), func(o option) bool { return s.gambleOn(t, o, risks, overfilling) }) {
				return true
			}
		}
	}
	return false
}

func (s *search) gambleOn(t trouble, o option, risks int, overfilling bool) bool {
	length := len(s.chain.steps)
	from := s.at[o.object]
	for to := range s.destinations(o) {
		if s.spent() {
			return false
		}
		if to == from || s.ceilings && s.onlyFull(o.object, to) != overfilling || !s.allows(o.object, to) {
			continue
		}
		s.push(o.object, to)
		if s.extend(risks-1) || !s.ceilings && t.ledger != nil && s.follow(t, from, to) {
			return true
		}
		s.rollBack(length)
	}
	return false
}

// follow sends more objects the way of the last, for bounds that only a set of moves can meet.
func (s *search) follow(t trouble, from, to int) bool {
	var side []int
	if t.Items[from] == t.Item {
		side = s.occupants(t.ledger, t.Pair)
	} else if t.Items[from] != None {
		side = s.occupants(t.ledger, Pair{t.Items[from], t.Group})
	}
	for _, object := range s.byPromise(side, t) {
		if len(s.chain.steps) < maxChain && !s.spent() && !s.chain.has(object) && s.at[object] != to && s.allows(object, to) {
			s.push(object, to)
			if s.extend(0) {
				return true
			}
		}
	}
	return false
}
