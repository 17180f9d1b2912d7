package draft

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// slotReuseRisk is how near its end a job must be for its slot's name to be unsafe to vacate by.
const slotReuseRisk = 15 * time.Minute

// Adopt makes the steps of a repair the draft's first moves. It returns them without their motives.
func (d *Draft) Adopt(repair *Trial) []action.Move {
	d.trial = repair
	moves := make([]action.Move, len(repair.Steps))
	for i, step := range repair.Steps {
		moves[i] = d.record(step, true)
	}
	return moves
}

// record notes a step, and turns it into a move that can be carried out. A reserved source needs no fence.
func (d *Draft) record(step Step, fenceSource bool) action.Move {
	ix := d.ix
	d.leaving[step.Object] = true
	d.receiving[step.To] = true

	j := ix.Jobs[step.Object]
	m := action.Move{
		Job:             j.Run,
		Owner:           j.Owner,
		From:            action.RefOf(ix.Roots[step.From]),
		LostCoreSeconds: j.LostWork(ix.Now),
		Preparation: action.Preparation{
			Bundle:       step.Bundle,
			Age:          ix.Now.Sub(j.Started),
			VacateTime:   j.VacateTime(ix.Now),
			InRetirement: j.RetirementLeft(ix.Now) > 0,
			EndsSoon:     ix.Forecast.EndsWithin(j, slotReuseRisk),
		},
	}
	m.Leaves = []action.Pair{{Item: m.From.Machine}}
	if step.To != ix.Nowhere() {
		m.To = action.RefOf(ix.Roots[step.To])
		arrival := classad.Context{My: j.Ad, Target: ix.Roots[step.To].Ad, Now: ix.Now}
		d.arrived[step.To] = d.arrived[step.To].Plus(pool.Carved(arrival, ix.Site.Startd))
		if !d.arrivalsFit(step.To, pool.Resources{}) {
			m.Enters = []action.Pair{{Item: m.To.Machine}}
		}
	}
	m.Needs = d.order.add(step, func(freed pool.Resources) bool { return d.arrivalsFit(step.To, freed) })
	for i, rule := range ix.Rules {
		if rule.Mode == policy.Act && rule.Capped() {
			d.guardCounts(&m, step, i, fenceSource)
		}
	}
	return m
}

// arrivalsFit reports whether all the jobs moved to a container so far are sure to fit, once some room is freed there.
func (d *Draft) arrivalsFit(container int, freed pool.Resources) bool {
	root := d.ix.Roots[container]
	if root.Kind == pool.Static || len(pool.CustomResources(root.Ad)) > 0 {
		return false
	}
	free := d.trial.Choices.Destinations.vacancies[container].Free()
	return free.Plus(freed).Covers(d.arrived[container])
}

// guardCounts says which counts of a rule a move changes, and fences those that the group's idle jobs could spoil.
func (d *Draft) guardCounts(m *action.Move, step Step, ruleNumber int, fenceSource bool) {
	rule := d.ix.Rules[ruleNumber]
	from, leaves := rule.PairAt(step.Object, step.From)
	to, enters := rule.PairAt(step.Object, step.To)
	if leaves && from != to {
		m.Leaves = append(m.Leaves, rule.Names(from))
		count, limit, violation := d.ix.CountAt(ruleNumber, from)
		makesRoomInFullPair := step.Helps == nil && count+1 > limit
		if fenceSource && (violation > 0 || makesRoomInFullPair) {
			fence := d.fence(rule, from)
			fence.Lasting = violation > 0 && rule.Kind == policy.Constraint && rule.Bound != groupcount.Multiple
			m.Fences = append(m.Fences, fence)
		}
	}
	if enters {
		m.Enters = append(m.Enters, rule.Names(to))
		// The destination host is kept for the job anyway, but not the rest of its rack.
		if !rule.PerHost() && rule.IdleGroups()[rule.Groups.Names[to.Group]] {
			m.Fences = append(m.Fences, d.fence(rule, to))
		}
	}
}

func (d *Draft) fence(rule *index.Rule, pair groupcount.Pair) action.Fence {
	return action.Fence{
		Pair:        rule.Names(pair),
		Member:      rule.Member(pair.Group),
		Startds:     d.ix.Fenceable(rule, pair.Item),
		Preemptable: d.ix.Preemptable(rule, pair.Item),
	}
}
