package plan

import (
	"context"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// prepare adds to the problem what only moving needs: who may move, at what cost, and to where.
func (p *planner) prepare() {
	problem := *p.problem
	problem.Objects, problem.Capacities = slices.Clone(problem.Objects), p.newCapacities()
	p.spared, p.evictedAds = make([]string, len(p.jobs)), make([]*classad.Ad, len(p.jobs))
	pool.InParallel(len(p.jobs), func(from, to int) {
		for object := from; object < to; object++ {
			if p.spared[object] = p.spare(object); p.spared[object] == "" {
				p.weigh(&problem, object)
			}
		}
	})
	for object, why := range p.spared {
		if why == aboutToEnd {
			p.endings = append(p.endings, object)
		}
	}
	p.waitForEndings()
	p.placement = p.newPlacement()
	p.limit(problem.Capacities)
	for object := range p.jobs {
		o := &problem.Objects[object]
		o.Pinned = p.spared[object] != ""
		for _, c := range problem.Capacities[:staticSlots] {
			c.Limits[o.Start] += c.StartAmounts[object]
		}
	}
	problem.Placement, p.problem = p.placement, &problem
}

// weigh says what it costs to move an object, what that frees, and what it then takes.
func (p *planner) weigh(problem *groupcount.Problem, object int) {
	j := p.jobs[object]
	// No move is free, even of a job that has only just begun.
	problem.Objects[object].Cost = j.LostWork(p.now) + 1
	size, request := j.Size(p.now).List(), j.Request(p.now).Rounded().List()
	for i, c := range problem.Capacities[:staticSlots] {
		c.StartAmounts[object], c.Amounts[object] = size[i], request[i]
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
		capacities[i].Amounts, capacities[i].StartAmounts = make([]float64, len(p.jobs)), make([]float64, len(p.jobs))
	}
	return capacities
}

// limit sets the capacities to what is free.
func (p *planner) limit(capacities []groupcount.Capacity) {
	for container, v := range p.placement.vacancies {
		switch {
		case v == nil:
		case p.places[container].Kind == pool.Static:
			capacities[staticSlots].Limits[container] = float64(len(p.residents[container])) + min(float64(v.Free().Cpus), 1)
		default:
			// The last job in may be carved smaller than the rounding.
			for i, free := range v.Free().Rounded().List() {
				capacities[i].Limits[container] = free
			}
		}
	}
}

// hoped returns the problem as it will be once the jobs that are about to end have.
func (p *planner) hoped() *groupcount.Problem {
	hoped := *p.problem
	hoped.Rules, hoped.Capacities = slices.Clone(hoped.Rules), slices.Clone(hoped.Capacities)
	for i, rule := range p.rules {
		if !rule.FixedCeiling() || len(p.endings) == 0 {
			continue
		}
		groups := slices.Clone(rule.solver.Groups)
		for _, object := range p.endings {
			groups[object] = groupcount.None
		}
		hoped.Rules[i].Groups = groups
	}
	return &hoped
}

// maxRounds bounds how often the solver is asked again because the ads refused one of its moves.
const maxRounds = 8

// solve finds moves, and checks each against the real ads as they will be when its turn comes.
func (p *planner) solve(ctx context.Context) (*Rehearsal, error) {
	problem, banned := p.hoped(), &bans{p.placement, map[classAt]bool{}}
	problem.Placement = banned
	// What is known of a place only when a job arrives, such as a site's own resources, ends up as a cap on arrivals.
	arrivals := groupcount.Capacity{
		Limits: slices.Repeat([]float64{groupcount.NoLimit}, problem.Containers), StartAmounts: make([]float64, len(p.jobs)),
		Amounts: slices.Repeat([]float64{1}, len(p.jobs)),
	}
	for round := 1; ; round++ {
		result, err := groupcount.Solve(ctx, problem, p.options())
		if err != nil {
			return nil, err
		}
		r := p.rehearse(p.problem)
		refused := r.play(result.Moves)
		if len(refused) == 0 || round == maxRounds {
			return r, nil
		}
		if round == 1 {
			problem.Capacities = append(problem.Capacities, arrivals)
		}
		for _, m := range refused {
			if m.arrived > 0 {
				arrivals.Limits[m.To] = float64(m.arrived)
			} else {
				banned.at[classAt{p.placement.Kind(m.Object), m.To}] = true
			}
		}
	}
}

// bans is a placement less the moves that a rehearsal refused.
type bans struct {
	*placement
	at map[classAt]bool
}

func (b *bans) Allows(object, container int) bool {
	return (len(b.at) == 0 || !b.at[classAt{b.Kind(object), container}]) && b.placement.Allows(object, container)
}

// Rehearse starts a rehearsal that counts only the rules that act. The plan must have moves.
func (plan *Plan) Rehearse() *Rehearsal {
	p := plan.planner
	acting := *p.problem
	acting.Rules = slices.Clone(acting.Rules)
	for i, rule := range p.rules {
		if rule.Mode == policy.Observe {
			acting.Rules[i].Items = slices.Repeat([]int{groupcount.None}, acting.Containers)
		}
	}
	return p.rehearse(&acting)
}
