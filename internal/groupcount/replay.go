package groupcount

import "slices"

// Breach is a violated pair of a rule.
type Breach struct {
	Rule int
	Pair
	Count, Limit float64
}

// Replay applies chosen moves to a problem's start, to see what they do.
type Replay struct {
	state   *state
	ranking ranking
	kept    tally
	trial   []Move
}

// NewReplay starts with nothing moved. Of the options, only GoalPrice matters.
func NewReplay(p *Problem, options Options) *Replay {
	s := newState(p, termsOf(p))
	return &Replay{state: s, ranking: ranking{options.GoalPrice}, kept: s.tally}
}

// Score returns the score as it stands.
func (r *Replay) Score() Score { return r.state.tally.Score }

// Valid reports whether no constraint is worse than at the start.
func (r *Replay) Valid() bool { return r.state.tally.worse == 0 }

// Step makes a move on trial if it fits now.
func (r *Replay) Step(m Move) bool {
	fits := r.state.step(m)
	if fits {
		r.trial = append(r.trial, m)
	}
	return fits
}

// Keep ends the trial if its moves, together, are valid and worth their cost.
func (r *Replay) Keep() bool {
	if !r.Valid() || !r.ranking.better(r.Score(), r.kept.Score) {
		return false
	}
	r.Accept()
	return true
}

// Accept ends the trial, whatever its moves do.
func (r *Replay) Accept() {
	r.kept = r.state.tally
	r.trial = r.trial[:0]
}

// Undo takes back the last move on trial.
func (r *Replay) Undo() {
	last := r.trial[len(r.trial)-1]
	r.trial = r.trial[:len(r.trial)-1]
	r.state.move(last.Object, last.From)
}

// Revert takes back the moves on trial.
func (r *Replay) Revert() {
	for _, m := range slices.Backward(r.trial) {
		r.state.move(m.Object, m.From)
	}
	r.state.tally = r.kept
	r.trial = r.trial[:0]
}

// Breaches lists the violated pairs by rule, item and group. Under DURING_AND_AFTER a pair appears once.
func (r *Replay) Breaches() []Breach {
	var breaches []Breach
	for _, l := range r.state.ledgers {
		if l.source == None {
			continue
		}
		l.eachViolated(func(p Pair, _ float64) {
			count, limit := l.countAt(p)
			breaches = append(breaches, Breach{l.source, p, count, limit})
		})
	}
	slices.SortStableFunc(breaches, func(a, b Breach) int {
		return slices.Compare([]int{a.Rule, a.Item, a.Group}, []int{b.Rule, b.Item, b.Group})
	})
	return slices.CompactFunc(breaches, func(a, b Breach) bool { return a.Rule == b.Rule && a.Pair == b.Pair })
}

// CountAt returns a pair's count and limit as they stand, and how far the pair is from its bound.
func (r *Replay) CountAt(rule int, p Pair) (count, limit, violation float64) {
	for _, l := range r.state.ledgers {
		if l.source == rule {
			count, limit = l.countAt(p)
			violation += l.violationOf(p)
		}
	}
	return count, limit, violation
}

// Occupants returns the objects that count in a rule's pair now, in no particular order.
func (r *Replay) Occupants(rule int, p Pair) []int {
	return r.state.occupants(
		r.state.ledgers[slices.IndexFunc(r.state.ledgers, func(l *ledger) bool { return l.source == rule })],
		p,
	)
}

// Obstacle says what would get worse if an object moved to a container now: a capacity, a rule, or neither (None).
func (r *Replay) Obstacle(object, container int) (capacity, rule int) {
	s := r.state
	from := s.at[object]
	before := s.tally
	s.move(object, container)
	defer func() {
		s.move(object, from)
		s.tally = before
	}()
	for i, l := range s.ledgers {
		worse := false
		for _, c := range [2]int{container, from} {
			item := l.Items[c]
			group := l.Groups[object]
			if item != None && l.use != nil {
				l.eachGroup(item, func(p Pair) { worse = worse || l.worsened(p) })
			} else if item != None && group != None {
				worse = worse || l.worsened(Pair{item, group})
			}
		}
		if worse && l.source == None {
			return i, None
		}
		if worse {
			return None, l.source
		}
	}
	return None, None
}
