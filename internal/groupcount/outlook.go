package groupcount

// outlook says how well one term can still turn out while some objects are open: lifted and undecided.
type outlook struct {
	*ledger
	open    []float64 // by group
	openAll float64
	atStart []float64 // by pair: the open amount that started there
	closed  bool      // every open object must end up in one of the items
}

func newOutlook(l *ledger) *outlook {
	return &outlook{
		ledger: l, open: make([]float64, l.GroupCount), atStart: make([]float64, l.ItemCount*l.GroupCount),
		closed: l.Definition == After && l.startAmounts == nil && l.covering,
	}
}

func (o *outlook) markOpen(object, start int, sign float64) {
	o.openAll = snapped(o.openAll, sign*o.most(object))
	group := o.Groups[object]
	if group == None {
		return
	}
	o.open[group] = snapped(o.open[group], sign*o.most(object))
	if item := o.entry(start, start); item != None {
		i := item*o.GroupCount + group
		o.atStart[i] = snapped(o.atStart[i], sign*o.amount(object, true))
	}
}

// least returns a floor on the term's penalty, and on the moves that reaching that floor takes.
// possible is false if some pair must end worse than it started.
func (o *outlook) least() (penalty Score, moves int, possible bool) {
	var total, ifAllStay float64
	for group, members := range o.members {
		if len(members) == 0 {
			continue
		}
		g, ok := o.ofGroup(group)
		if !ok {
			return penalty, 0, false
		}
		// What the group cannot avoid as a whole is at best spread evenly over the items.
		extra := above(g.together, g.apart)
		if o.Goal && o.Squares {
			penalty.Goal += o.Weight * max(g.squares+extra*extra/g.items, g.together*g.together/max(g.items, 1))
		}
		total = total + g.apart + extra
		ifAllStay += g.ifAllStay
	}
	if o.Goal && o.Squares {
		return penalty, 0, true
	}
	if step := o.largest; step > 0 && o.use == nil && o.Bound != Multiple && !o.ZeroAllowed && (!o.Goal || o.Weight > 0) {
		if o.Bound == Exact {
			step *= 2
		}
		moves = wholeSteps(above(ifAllStay, total), step)
	}
	return o.penalty(total), moves, true
}

type groupOutlook struct {
	apart     float64 // the sum of each pair's least violation
	squares   float64 // and of their squares
	together  float64 // the least sum, given that the pairs share the open amount
	ifAllStay float64
	items     float64
}

func (o *outlook) ofGroup(group int) (g groupOutlook, possible bool) {
	var short, over float64
	for item, containers := range o.containers {
		if len(containers) == 0 {
			continue
		}
		c := o.cell(Pair{item, group})
		home := o.atStart[item*o.GroupCount+group]
		reach := o.open[group]
		if o.Definition == Stayed {
			reach = home
		}
		low := c.limit
		high := c.limit
		if o.use != nil {
			low = c.limit * o.use[item]
			high = c.limit * (o.use[item] + o.openAll)
		}
		least := o.leastViolation(c.count, c.count+reach, low, high)
		if !o.Goal && exceeds(least, c.allowed) {
			return g, false
		}
		g.apart += least
		g.squares += least * least
		g.items++
		g.ifAllStay += o.violation(c.count+home, low)
		over += above(c.count, low)
		if o.Bound == Multiple && exceeds(low, 0) {
			short += o.violation(c.count, low)
		} else {
			short += above(low, c.count)
		}
	}
	if o.use == nil && !o.ZeroAllowed {
		g.together = o.leastTogether(short, over, o.open[group])
	}
	g.items = max(g.items, 1)
	return g, true
}

// leastTogether is the least sum of violations when pairs that are short, and over, by so much share open.
func (o *outlook) leastTogether(short, over, open float64) float64 {
	unfilled := above(short, open)
	if o.closed {
		over += above(open, short)
	}
	switch o.Bound {
	case Max:
		return over
	case Exact:
		return over + unfilled
	default:
		return unfilled
	}
}

// leastViolation is a floor on the violation of any count and limit within these ranges.
func (o *outlook) leastViolation(fewest, most, lowLimit, highLimit float64) float64 {
	switch {
	case o.Bound == Max:
		return above(fewest, highLimit)
	case o.Bound == Exact:
		return above(fewest, highLimit) + above(lowLimit, most)
	case o.ZeroAllowed && !exceeds(fewest, 0):
		return 0
	case o.Bound == Min:
		return o.violation(most, lowLimit)
	case lowLimit != highLimit:
		return 0
	case equal(lowLimit, 0):
		return above(fewest, 0)
	}
	return above(o.violation(fewest, lowLimit), most-fewest)
}
