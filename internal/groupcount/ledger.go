package groupcount

// maxDensePairs is the most pairs that get a place each. Beyond it, only pairs that were ever occupied do.
const maxDensePairs = 1 << 21

// cell is the state of one pair.
type cell struct {
	count   float64
	limit   float64
	allowed float64 // the violation at the start
}

// ledger holds one term's counts under the current assignment.
type ledger struct {
	*term
	dense    []int32 // by pair: index in cells + 1
	sparse   map[int]int32
	cells    []cell
	groups   [][]int   // by item: the groups that have a cell
	use      []float64 // by item, for ItemUse
	startUse []float64
	room     []float64 // by item, for a capacity that is a ceiling: an amount above this is sure not to fit
}

// newLedger goes by container, which in a large problem is much kinder to the processor's cache.
func newLedger(t *term, contents [][]int) *ledger {
	l := &ledger{
		term:   t,
		groups: make([][]int, t.ItemCount),
		cells:  make([]cell, 0, min(t.ItemCount*t.GroupCount, len(t.Groups))),
	}
	if pairs := t.ItemCount * t.GroupCount; pairs <= maxDensePairs {
		l.dense = make([]int32, pairs)
	} else {
		l.sparse = make(map[int]int32, len(t.Groups))
	}
	if t.Limit.Base == ItemUse {
		l.use = make([]float64, t.ItemCount)
	}
	for container, objects := range contents {
		if item := t.Items[container]; item != None {
			l.fill(item, objects)
		}
	}
	l.startUse = append(l.startUse, l.use...)
	for item, groups := range l.groups {
		for _, group := range groups {
			p := Pair{item, group}
			l.cells[l.index(p)-1].allowed = l.violationOf(p)
		}
	}
	if t.source == None && t.ceiling() {
		l.room = make([]float64, t.ItemCount)
		for item := range l.room {
			l.measureRoom(item)
		}
	}
	return l
}

// fill counts objects at their start, each run of one group at once.
func (l *ledger) fill(item int, objects []int) {
	var amount float64
	for i, object := range objects {
		amount += l.amount(object, true)
		if i+1 == len(objects) || l.Groups[objects[i+1]] != l.Groups[object] {
			l.add(Pair{item, l.Groups[object]}, amount)
			amount = 0
		}
	}
}

// measureRoom sets no bound on an item that is worse than at the start already, since more cannot make it so again.
func (l *ledger) measureRoom(item int) {
	c := l.cell(Pair{item, 0})
	most := c.limit + c.allowed
	l.room[item] = most - c.count + 4*tolerance(most, 0)
	if c.count > most {
		l.room[item] = NoLimit
	}
}

func (l *ledger) index(p Pair) int32 {
	if l.dense != nil {
		return l.dense[p.Item*l.GroupCount+p.Group]
	}
	return l.sparse[p.Item*l.GroupCount+p.Group]
}

func (l *ledger) cell(p Pair) cell {
	if i := l.index(p); i > 0 {
		return l.cells[i-1]
	}
	c := cell{limit: l.limit(p)}
	if l.scoresEmpty() {
		c.allowed = c.limit
		if l.startUse != nil {
			c.allowed *= l.startUse[p.Item]
		}
	}
	return c
}

func (l *ledger) add(p Pair, amount float64) {
	if l.use != nil {
		l.use[p.Item] = snapped(l.use[p.Item], amount)
	}
	if p.Group == None {
		return
	}
	i := l.index(p)
	if i == 0 {
		l.cells = append(l.cells, l.cell(p))
		l.groups[p.Item] = append(l.groups[p.Item], p.Group)
		i = int32(len(l.cells))
		if l.dense != nil {
			l.dense[p.Item*l.GroupCount+p.Group] = i
		} else {
			l.sparse[p.Item*l.GroupCount+p.Group] = i
		}
	}
	l.cells[i-1].count = snapped(l.cells[i-1].count, amount)
	if l.room != nil {
		l.measureRoom(p.Item)
	}
}

// snapped adds, and keeps rounding from leaving a remainder in what has been emptied.
func snapped(total, amount float64) float64 {
	if amount < 0 && equal(total, -amount) {
		return 0
	}
	return total + amount
}

// countAt is a pair's count and its limit as they are now.
func (l *ledger) countAt(p Pair) (count, limit float64) {
	c := l.cell(p)
	if l.use != nil {
		c.limit *= l.use[p.Item]
	}
	return c.count, c.limit
}

func (l *ledger) violationOf(p Pair) float64 { return l.violation(l.countAt(p)) }

func (l *ledger) worsened(p Pair) bool {
	return !l.Goal && exceeds(l.violationOf(p), l.cell(p).allowed)
}

// eachGroup visits the groups that can be violated in an item.
func (l *ledger) eachGroup(item int, visit func(Pair)) {
	if !l.scoresEmpty() {
		for _, group := range l.groups[item] {
			visit(Pair{item, group})
		}
		return
	}
	for group := 0; group < l.GroupCount && len(l.containers[item]) > 0; group++ {
		if len(l.members[group]) > 0 {
			visit(Pair{item, group})
		}
	}
}

func (l *ledger) eachViolated(visit func(p Pair, violation float64)) {
	for item := range l.ItemCount {
		l.eachGroup(item, func(p Pair) {
			if v := l.violationOf(p); v > 0 {
				visit(p, v)
			}
		})
	}
}

// effect is what add would do to the tally.
func (l *ledger) effect(p Pair, amount float64) tally {
	if l.use != nil {
		return l.effectOnItem(p, amount)
	}
	if p.Group == None {
		return tally{}
	}
	c := l.cell(p)
	return l.change(l.violation(c.count, c.limit), l.violation(snapped(c.count, amount), c.limit), c.allowed)
}

// effectOnItem rescores every group of the item, since all their limits follow its use.
func (l *ledger) effectOnItem(p Pair, amount float64) (total tally) {
	use := l.use[p.Item]
	rescore := func(q Pair, added float64) {
		c := l.cell(q)
		before := l.violation(c.count, c.limit*use)
		after := l.violation(snapped(c.count, added), c.limit*snapped(use, amount))
		total = total.plus(l.change(before, after, c.allowed))
	}
	l.eachGroup(p.Item, func(q Pair) {
		if q != p {
			rescore(q, 0)
		}
	})
	if p.Group != None {
		rescore(p, amount)
	}
	return total
}

func (l *ledger) change(before, after, allowed float64) (d tally) {
	switch {
	case before == after:
	case l.Goal:
		d.Goal = l.penalty(after).Goal - l.penalty(before).Goal
	default:
		d.Violation = after - before
		if exceeds(after, allowed) {
			d.worse++
		}
		if exceeds(before, allowed) {
			d.worse--
		}
	}
	return d
}
