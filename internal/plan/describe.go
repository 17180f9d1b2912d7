package plan

import (
	"slices"
	"time"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// slotReuseRisk is how near its end a job must be for its slot's name to be unsafe to vacate by.
const slotReuseRisk = 15 * time.Minute

// describe turns the steps of a rehearsal into moves that can be carried out.
func (p *planner) describe(steps []step) []action.Move {
	moving := map[int]bool{}
	purposes := map[int]*groupcount.Breach{}
	for _, s := range steps {
		moving[s.Object] = true
		if s.helps != nil {
			purposes[s.bundle] = s.helps
		}
	}
	moves := make([]action.Move, len(steps))
	for i, s := range steps {
		j := p.jobs[s.Object]
		m := action.Move{
			Job: j.Run, Owner: j.Owner, From: action.RefOf(p.roots[s.From]), Purpose: action.ForRule, LostCoreSeconds: j.LostWork(p.now),
			Preparation: action.Preparation{
				Bundle: s.bundle, Age: p.now.Sub(j.Started), VacateTime: j.VacateTime(p.now), InRetirement: j.RetirementLeft(p.now) > 0,
				EndsSoon: p.State.EndsWithin(j, p.Policy.RunTime, slotReuseRisk),
			},
		}
		if s.To != p.nowhere() {
			p.arrive(&m, s)
		}
		if r := s.clears; r != nil {
			m.For = action.Pair{Rule: string(r.Purpose), Item: r.Slot.Machine, Group: r.For}
			m.Purpose = r.Purpose
			m.Reason = r.Reason
		} else {
			p.motivate(&m, s, purposes[s.bundle], moving)
		}
		p.fence(&m, s)
		moves[i] = m
	}
	return moves
}

// arrive gives a move its destination. Only a move that needs the room of an earlier one waits for it.
func (p *planner) arrive(m *action.Move, s step) {
	root := p.roots[s.To]
	m.To, p.arrived[s.To] = action.RefOf(root), p.arrived[s.To].Plus(p.jobs[s.Object].Request(p.now).Rounded())
	if root.Kind == pool.Static || len(pool.CustomResources(root.Ad)) > 0 || !p.placement.vacancies[s.To].Free().Covers(p.arrived[s.To]) {
		m.Enters = []action.Pair{{Item: m.To.Machine}}
	}
}

func (p *planner) motivate(m *action.Move, s step, purpose *groupcount.Breach, moving map[int]bool) {
	switch {
	case s.helps != nil:
		purpose = s.helps
	case purpose == nil:
		// The bundle pays through a pair that it broke and mended on the way. Any violation names a rule.
		purpose = &p.breaches[0]
	}
	v := p.violation(*purpose)
	m.For = v.Pair
	m.Reason = v.String()
	if s.helps == nil {
		m.Reason = "clears the way for another move: " + m.Reason
		return
	}
	rule := p.rules[purpose.Rule]
	for _, object := range p.residents[s.From] {
		if pair, _ := rule.at(object, s.From); pair == purpose.Pair && !moving[object] && p.spared[object] != aboutToEnd && p.jobs[object].Slot != nil {
			if id := p.jobs[object].Slot.JobID; id != "" {
				m.Stayers = append(m.Stayers, id)
			}
		}
	}
}

// idleGroups returns the groups of a rule that have idle jobs.
func (p *planner) idleGroups(rule *policy.Rule) map[string]bool {
	groups := map[string]bool{}
	for _, j := range p.State.Jobs {
		if j.Status == pool.Idle {
			if name, ok := pool.Label(j.Eval(rule.Partition, p.now)); ok {
				groups[name] = true
			}
		}
	}
	return groups
}

// fence says which counts a move changes, and guards those that the group's idle jobs could spoil.
func (p *planner) fence(m *action.Move, s step) {
	m.Leaves = []action.Pair{{Item: m.From.Machine}}
	for i, rule := range p.rules {
		if rule.Mode == policy.Observe || !rule.capped() {
			continue
		}
		fence := func(pair groupcount.Pair, lasting bool) {
			m.Fences = append(m.Fences, action.Fence{
				Pair: rule.pair(pair), Member: rule.member(pair.Group), Startds: p.guarded(rule.startds[pair.Item]), Lasting: lasting,
			})
		}
		from, leaves := rule.at(s.Object, s.From)
		to, enters := rule.at(s.Object, s.To)
		if leaves && from != to {
			m.Leaves = append(m.Leaves, rule.pair(from))
			if count, limit, violation := p.start.Standing(i, from); s.clears == nil && (violation > 0 || s.helps == nil && count+1 > limit) {
				fence(from, violation > 0 && rule.Kind == policy.Constraint && rule.Bound != groupcount.Multiple)
			}
		}
		if enters {
			m.Enters = append(m.Enters, rule.pair(to))
			if !rule.PerHost() && rule.idle()[rule.groups.names[to.Group]] {
				fence(to, false)
			}
		}
	}
}

// guarded leaves out the startds that a fence cannot reach.
func (p *planner) guarded(startds []pool.Startd) []pool.Startd {
	return slices.DeleteFunc(slices.Clone(startds), func(s pool.Startd) bool { return !p.reachable[s.Name] })
}
