package plan

import (
	"context"
	"slices"
	"sync"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
)

// hoped returns the problem as it will be once the jobs that are about to end have.
func (p *planner) hoped() *groupcount.Problem {
	hoped := *p.problem
	hoped.Rules = slices.Clone(hoped.Rules)
	hoped.Capacities = slices.Clone(hoped.Capacities)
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

// repair first tries to move only the jobs that break a rule, which is nearly always best, and much less to look at.
func (p *planner) repair(ctx context.Context) (*Rehearsal, error) {
	if violators, enough := p.violators(); enough {
		p.prepare(violators)
		if r, err := p.solve(ctx, true); r != nil || err != nil {
			return r, err
		}
	}
	everyone := make([]int, len(p.jobs))
	for object := range everyone {
		everyone[object] = object
	}
	p.prepare(everyone)
	return p.solve(ctx, false)
}

// violators returns the objects in violated pairs, and whether those alone can prove a repair to be the best.
func (p *planner) violators() (objects []int, enough bool) {
	if slices.ContainsFunc(p.rules, func(r *indexedRule) bool { return r.Bound != groupcount.Max || r.Base() == groupcount.ItemUse }) {
		return nil, false
	}
	for _, b := range p.breaches {
		objects = append(objects, p.start.Occupants(b.Rule, b.Pair)...)
	}
	slices.Sort(objects)
	return slices.Compact(objects), true
}

// solve finds moves, and checks each against the real ads as they will be when its turn comes.
// A quick one returns nil unless its moves are proven to be the best.
func (p *planner) solve(ctx context.Context, quick bool) (*Rehearsal, error) {
	options := p.options()
	options.Quick = quick
	problem := p.hoped()
	banned := &bans{p.placement, map[classAt]bool{}}
	problem.Placement = banned
	// What is known of a root slot only when a job arrives, such as a site's own resources, ends up as a cap on arrivals.
	arrivals := groupcount.Capacity{
		Limits: slices.Repeat([]float64{groupcount.NoLimit}, problem.Containers), StartAmounts: make([]float64, len(p.jobs)),
		Amounts: slices.Repeat([]float64{1}, len(p.jobs)),
	}
	for round := 1; ; round++ {
		// What checking and describing the moves need is made meanwhile.
		var r *Rehearsal
		var beside sync.WaitGroup
		beside.Go(func() {
			r = p.rehearse(p.problem)
			for _, rule := range p.rules {
				if !rule.PerHost() {
					rule.idle()
				}
			}
		})
		result, err := groupcount.Solve(ctx, problem, options)
		beside.Wait()
		if err != nil || quick && !result.Optimal {
			return nil, err
		}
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
