package plan

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
)

// notConsidered stands for the reason to spare a job that no move was sought for.
const notConsidered = "in no violation"

// prepare adds to the problem what only moving needs: who may move, at what cost, and to where.
// Objects that are not considered stay where they are.
func (p *planner) prepare(considered []int) {
	problem := *p.problem
	problem.Objects = slices.Clone(problem.Objects)
	problem.Capacities = p.newCapacities()
	p.spared = slices.Repeat([]string{notConsidered}, len(p.jobs))
	p.evictedAds = make([]*classad.Ad, len(p.jobs))
	pool.InParallel(len(considered), func(from, to int) {
		for _, object := range considered[from:to] {
			p.spared[object] = p.spare(object)
			if p.spared[object] == "" {
				p.weigh(&problem, object)
			}
		}
	})
	p.endings = slices.DeleteFunc(slices.Clone(considered), func(object int) bool { return p.spared[object] != aboutToEnd })
	p.waitForEndings()
	p.placement = p.newPlacement()
	p.limit(problem.Capacities)
	for _, object := range considered {
		o := &problem.Objects[object]
		o.Pinned = p.spared[object] != ""
		if !o.Pinned {
			for i, size := range p.jobs[object].Size(p.now).List() {
				problem.Capacities[i].StartAmounts[object] = size
				problem.Capacities[i].Limits[o.Start] += size
			}
		}
	}
	problem.Placement = p.placement
	p.problem = &problem
}

// weigh says what it costs to move an object, and what it then takes.
func (p *planner) weigh(problem *groupcount.Problem, object int) {
	j := p.jobs[object]
	// No move is free, even of a job that has only just begun.
	problem.Objects[object].Cost = j.LostWork(p.now) + 1
	for i, request := range j.Request(p.now).Rounded().List() {
		problem.Capacities[i].Amounts[object] = request
	}
}

// waitForEndings leaves a violation alone if the end of one of its jobs will change it in a way that is not simple.
// A fixed ceiling can just leave such jobs out of its counts.
func (p *planner) waitForEndings() {
	for i, rule := range p.rules {
		if rule.FixedCeiling() {
			continue
		}
		waiting := map[groupcount.Pair]bool{}
		for _, object := range p.endings {
			if pair, counts := rule.at(object, p.problem.Objects[object].Start); counts {
				count, limit, violation := p.start.Standing(i, pair)
				waiting[pair] = violation > 0 && (count > limit || rule.Bound == groupcount.Multiple)
			}
		}
		for object, o := range p.problem.Objects {
			if pair, _ := rule.at(object, o.Start); waiting[pair] && p.spared[object] == "" {
				p.spared[object] = "beside a job that is about to end (BALANCER_WAIT_TIME)"
			}
		}
	}
}

// staticSlots follows the resources in a problem's capacities.
const staticSlots = len(pool.ResourceNames)

func (p *planner) newCapacities() []groupcount.Capacity {
	capacities := make([]groupcount.Capacity, staticSlots+1)
	for i := range capacities {
		capacities[i].Limits = slices.Repeat([]float64{groupcount.NoLimit}, p.problem.Containers)
	}
	for i := range staticSlots {
		capacities[i].Amounts = make([]float64, len(p.jobs))
		capacities[i].StartAmounts = make([]float64, len(p.jobs))
	}
	return capacities
}

// limit sets the capacities to what is free.
func (p *planner) limit(capacities []groupcount.Capacity) {
	for container, v := range p.placement.vacancies {
		switch {
		case v == nil:
		case p.roots[container].Kind == pool.Static:
			capacities[staticSlots].Limits[container] = float64(len(p.residents[container])) + min(float64(v.Free().Cpus), 1)
		default:
			// The last job in may be carved smaller than the rounding.
			for i, free := range v.Free().Rounded().List() {
				capacities[i].Limits[container] = free
			}
		}
	}
}
