package negotiator

import (
	"cmp"
	"math"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/site"
)

// cycleKnobs are the negotiator's settings that shape a cycle.
type cycleKnobs struct {
	groupOrder *classad.Expr
	rounds     int
	// step is how much a group may gain before the next has its turn.
	step                float64
	anyTakesSurplus     bool
	ignoresPriorities   bool
	considersPreempting bool
	cachesMatches       bool
}

// stockGroupOrder serves first the group that has least of its quota, and NoGroup last.
var stockGroupOrder = classad.MustParse(
	`AccountingGroup =?= "<none>" ? 3.4e38 : GroupQuota > 0 ? GroupResourcesInUse / GroupQuota : 3.3e38`)

// These bound the work, whatever the site asks for.
const (
	maxRounds        = 100
	maxStepsInARound = 1000
)

func readCycleKnobs(n *site.Negotiator, groups *Groups) cycleKnobs {
	knobs := n.Knobs()
	return cycleKnobs{
		groupOrder: cmp.Or(n.GroupOrder, stockGroupOrder),
		rounds:     int(min(max(knobs.NumberOr("GROUP_QUOTA_MAX_ALLOCATION_ROUNDS", 3), 1), maxRounds)),
		step:       max(knobs.NumberOr("GROUP_QUOTA_ROUND_ROBIN_RATE", math.Inf(1)), 1),
		anyTakesSurplus: knobs.Bool("GROUP_ACCEPT_SURPLUS", false) ||
			slices.ContainsFunc(groups.All[1:], func(g *Group) bool { return g.TakesSurplus }),
		ignoresPriorities:   knobs.Bool("NEGOTIATOR_IGNORE_USER_PRIORITIES", false),
		considersPreempting: n.Preempts,
		cachesMatches:       knobs.Bool("NEGOTIATOR_MATCHLIST_CACHING", true),
	}
}

// cycle is one negotiation cycle.
type cycle struct {
	*Matchmaker
	// open are the slots that had a core free, the last to change first. offered counts those not yet given away.
	open    []*Slot
	offered int
	// changedAt has when each of them had last changed, and began the count of changes, at the start of the cycle.
	changedAt []int
	began     int
	ranked    map[int][]scoredSlot // the same, the best first, by Request.Ranking
	// lightest is the least weight of any slot. A share that is smaller than that is not worth a turn.
	lightest float64
	// turns has, by the index of a group, the submitters that may still get something.
	turns       [][]*turn
	matches     []handover
	overcharges []overcharge
	started     int
}

// handover is a slot that the negotiator has given to a schedd.
type handover struct {
	slot *Slot
	to   *queue
}

// overcharge is the part of a slot that a submitter was charged for, but that the matched job did not take.
type overcharge struct {
	who    *Submitter
	weight float64
}

// Cycle runs one negotiation cycle, lets the schedds fill what it has given them, and returns how many jobs started.
func (m *Matchmaker) Cycle() (started int) {
	if m.quietAt == m.changes {
		return 0
	}
	c := m.newCycle()
	switch {
	case c.offered == 0:
	case !m.Groups.AreConfigured():
		c.listTurns()
		c.negotiate(m.Groups.All[0], allowance{most: math.Inf(1)})
	default:
		c.listTurns()
		c.serveGroups()
	}
	for _, o := range c.overcharges {
		o.who.use(-o.weight)
	}
	c.fillLeftovers()
	if c.started == 0 {
		m.quietAt = m.changes
	}
	return c.started
}

func (m *Matchmaker) newCycle() *cycle {
	m.cycles++
	m.Steps += len(m.Slots)
	c := &cycle{Matchmaker: m, began: m.changes, lightest: math.Inf(1)}
	for _, s := range m.Slots {
		if !s.Static || s.Free.Cpus > 0 {
			c.lightest = min(c.lightest, s.weight)
		}
		if !s.Closed && s.Free.Cpus > 0 {
			c.open = append(c.open, s)
		}
	}
	for weight := range m.claimsByWeight {
		c.lightest = min(c.lightest, weight)
	}
	slices.SortFunc(c.open, func(a, b *Slot) int { return b.changedAt - a.changedAt })
	for _, s := range c.open {
		c.changedAt = append(c.changedAt, s.changedAt)
	}
	c.offered = len(c.open)
	return c
}

// listTurns lets a group that regroups compete once more, with the jobs that are in no group.
func (c *cycle) listTurns() {
	c.turns = make([][]*turn, len(c.Groups.All))
	for i, g := range c.Groups.All {
		c.Steps += len(g.queues)
		for _, q := range g.queues {
			if q.running == 0 && len(q.requests) == 0 {
				continue
			}
			t := &turn{queue: q, hadIdleJobs: len(q.requests) > 0}
			c.turns[i] = append(c.turns[i], t)
			if g.Regroups && i > 0 {
				c.turns[0] = append(c.turns[0], t)
			}
		}
	}
}

// serveGroups divides the pool by what the groups ask for.
func (c *cycle) serveGroups() {
	var asked []float64
	for _, g := range c.Groups.All {
		asked = append(asked, g.asked())
	}
	for quotas, allocated := range c.Groups.rounds(c.knobs.rounds, asked, func(g *Group) float64 { return g.Used }) {
		if c.serveRound(quotas, allocated); c.isOver() {
			return
		}
	}
}

func (c *cycle) isOver() bool { return c.offered == 0 || c.GaveUp() }

// serveRound lets each group rise to what it is allocated, or to its quota if that is more. They rise together, in
// steps, if the site has set a step.
func (c *cycle) serveRound(quotas, allocated []float64) {
	groups := c.Groups.All
	before := make([]float64, len(groups))
	widestGap := 0.0
	for i, g := range groups {
		before[i] = g.Used
		if c.knobs.anyTakesSurplus {
			widestGap = max(widestGap, allocated[i]-g.Used)
		} else {
			widestGap = max(widestGap, quotas[i]-g.Used)
		}
	}
	order := c.groupsInOrder(quotas, allocated)
	step := max(c.knobs.step, widestGap/maxStepsInARound)
	for risen := 0.0; risen < widestGap && !c.isOver(); {
		risen = min(risen+step, widestGap)
		c.Steps += len(order)
		for _, g := range order {
			i := g.index
			hasEnough := before[i] >= allocated[i] && !c.knobs.considersPreempting
			if allocated[i] <= 0 || hasEnough {
				continue
			}
			gain := (max(allocated[i], quotas[i]) - before[i]) * risen / widestGap
			if c.capsBind {
				_, left := g.tightestCap()
				gain = min(gain, left)
			}
			c.negotiate(g, allowance{most: wholeUnits(before[i] + gain), binds: !(i == 0 && g.Regroups)})
		}
	}
}

var groupAd = classad.Template("AccountingGroup", "GroupQuota", "GroupResourcesAllocated", "GroupResourcesInUse")

// groupsInOrder goes by GROUP_SORT_EXPR.
func (c *cycle) groupsInOrder(quotas, allocated []float64) []*Group {
	number := func(f float64) *classad.Expr { return classad.Literal(classad.RealValue(f)) }
	keys := make([]float64, len(c.Groups.All))
	for i, g := range c.Groups.All {
		name := classad.Literal(classad.StringValue(g.Name))
		ad := groupAd.Like(name, number(quotas[i]), number(allocated[i]), number(g.Used))
		key, isNumber := classad.Context{My: ad}.Eval(c.knobs.groupOrder).Float()
		switch {
		case i == 0 && g.Regroups:
			key = math.Inf(1)
		case !isNumber:
			key = math.MaxFloat32
		}
		keys[i] = key
	}
	return slices.SortedStableFunc(slices.Values(c.Groups.All), func(a, b *Group) int {
		return cmp.Compare(keys[a.index], keys[b.index])
	})
}
