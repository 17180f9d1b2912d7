package draft

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Choices is which jobs may move, at what cost, and to where.
type Choices struct {
	// Problem is the index's, with the costs, the capacities and Destinations.
	Problem      *groupcount.Problem
	Destinations *Destinations
	// Ending are the considered objects that are about to end.
	Ending []int

	ix       *index.Index
	verdicts []*reason.Reason // by object: why it stays; nil if it was not considered
}

// staticSlots is the capacity that follows those of the resources. It counts the jobs on a static slot.
const staticSlots = len(pool.ResourceNames)

// NewChoices looks at some objects. The others stay where they are.
func NewChoices(ix *index.Index, considered []int) *Choices {
	return newChoices(ix, considered, func(container int) bool { return !ix.WhyClosed(container).Applies() })
}

func newChoices(ix *index.Index, considered []int, isOpen func(container int) bool) *Choices {
	c := &Choices{ix: ix, Problem: ix.Problem(), verdicts: make([]*reason.Reason, len(ix.Jobs))}
	c.Problem.Capacities = c.unlimitedCapacities()
	verdicts := make([]reason.Reason, len(considered))
	pool.InParallel(len(considered), func(from, to int) {
		for i := from; i < to; i++ {
			object := considered[i]
			verdicts[i] = ix.WhyStays(object)
			c.verdicts[object] = &verdicts[i]
			if !verdicts[i].Applies() {
				c.price(object)
			}
		}
	})
	for i, object := range considered {
		if verdicts[i].Code == reason.AboutToEnd {
			c.Ending = append(c.Ending, object)
		}
	}
	c.waitForEndings()
	c.Destinations = newDestinations(ix, c.mayMove, isOpen)
	c.Problem.Placement = c.Destinations
	c.limitToWhatIsFree()
	for _, object := range considered {
		if c.mayMove(object) {
			c.unpin(object)
		}
	}
	return c
}

// WhyStays says why an object is not among the choices.
func (c *Choices) WhyStays(object int) reason.Reason {
	if c.verdicts[object] == nil {
		return reason.Of(reason.InNoViolation)
	}
	return *c.verdicts[object]
}

func (c *Choices) mayMove(object int) bool {
	return c.verdicts[object] != nil && !c.verdicts[object].Applies()
}

// price says what it costs to move an object, and what it then takes.
func (c *Choices) price(object int) {
	j := c.ix.Jobs[object]
	// No move is free, even of a job that has only just begun.
	c.Problem.Objects[object].Cost = j.LostWork(c.ix.Now) + 1
	for i, request := range j.Request(c.ix.Now).Rounded().List() {
		c.Problem.Capacities[i].Amounts[object] = request
	}
}

// unpin lets the solver move an object, and use the room that it leaves.
func (c *Choices) unpin(object int) {
	c.Problem.Objects[object].Pinned = false
	for i, size := range c.ix.Jobs[object].Size(c.ix.Now).List() {
		c.Problem.Capacities[i].StartAmounts[object] = size
		c.Problem.Capacities[i].Limits[c.ix.Home(object)] += size
	}
}

// waitForEndings leaves a violation alone if the end of one of its jobs will change it in a way that is not simple.
// A fixed ceiling needs none of this, since it can just leave such jobs out of its counts.
func (c *Choices) waitForEndings() {
	for i, rule := range c.ix.Rules {
		if rule.FixedCeiling() {
			continue
		}
		waiting := map[groupcount.Pair]bool{}
		for _, object := range c.Ending {
			if pair, counts := rule.PairAt(object, c.ix.Home(object)); counts {
				count, limit, violation := c.ix.CountAt(i, pair)
				waiting[pair] = violation > 0 && (count > limit || rule.Bound == groupcount.Multiple)
			}
		}
		for object := range c.ix.Jobs {
			if pair, _ := rule.PairAt(object, c.ix.Home(object)); waiting[pair] && c.mayMove(object) {
				*c.verdicts[object] = reason.Of(reason.BesideEndingJob)
			}
		}
	}
}

func (c *Choices) unlimitedCapacities() []groupcount.Capacity {
	capacities := make([]groupcount.Capacity, staticSlots+1)
	for i := range capacities {
		capacities[i].Limits = slices.Repeat([]float64{groupcount.NoLimit}, c.Problem.Containers)
	}
	for i := range staticSlots {
		capacities[i].Amounts = make([]float64, len(c.ix.Jobs))
		capacities[i].StartAmounts = make([]float64, len(c.ix.Jobs))
	}
	return capacities
}

func (c *Choices) limitToWhatIsFree() {
	capacities := c.Problem.Capacities
	for _, container := range c.Destinations.open {
		free := c.Destinations.vacancies[container].Free()
		if c.ix.Roots[container].Kind == pool.Static {
			jobs := float64(len(c.ix.Residents[container]))
			capacities[staticSlots].Limits[container] = jobs + min(float64(free.Cpus), 1)
			continue
		}
		// The last job in may be carved smaller than the rounding.
		for i, amount := range free.Rounded().List() {
			capacities[i].Limits[container] = amount
		}
	}
}
