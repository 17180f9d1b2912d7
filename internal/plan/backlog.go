package plan

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// backlog is the idle jobs, and which of them enter matchmaking.
type backlog struct {
	queue     *match.Queue  // nil if no feature needs it
	admission *admit.Result // nil while admission is off
	edits     []action.Edit
}

// newBacklog asks for the rules' counts as late as it can.
func newBacklog(in Input, counted func() *planner) (b backlog) {
	p := in.Policy
	state := in.State
	if p.Admission.On || p.Wide.On || len(p.Quotas.Groups) > 0 {
		b.queue = match.NewQueue(state, func(root *pool.Slot) bool { return !root.Stale(state.Now, p.StaleAfter) })
	}
	if !p.Admission.On {
		b.edits = admit.Everyone(state)
		return b
	}
	b.admission = admit.Decide(admit.Input{Policy: p, State: state, Queue: b.queue, Enter: counted().newEntrance()})
	b.edits = b.admission.Edits(state, &p.Admission)
	return b
}

// newEntrance counts idle jobs against all that the prevented rules still let their groups start.
func (p *planner) newEntrance() func(*pool.Job) string {
	type ruleGroup struct {
		rule  int
		group string
	}
	headroom := map[ruleGroup]float64{}
	// A rule that leaves some slots alone lets any number of jobs start there.
	bounding := make([]bool, len(p.rules))
	for i, rule := range p.rules {
		bounding[i] = rule.Prevented() && !slices.Contains(rule.solver.Items[:p.nowhere()], groupcount.None)
	}
	return func(j *pool.Job) string {
		for i, rule := range p.rules {
			if !bounding[i] {
				continue
			}
			name, governed := pool.Label(j.Eval(rule.Partition, p.now))
			key := ruleGroup{i, name}
			if _, known := headroom[key]; governed && !known {
				headroom[key] = p.headroom(i, name)
			}
			if amount := rule.amountOf(j, p); governed && headroom[key] < amount {
				return rule.Name
			} else if governed {
				headroom[key] -= amount
			}
		}
		return ""
	}
}

func (p *planner) headroom(i int, name string) (room float64) {
	rule := p.rules[i]
	group, known := rule.groups.index[name]
	for item, itemName := range rule.items.names {
		if !known {
			room += rule.LimitOf(itemName, name)
			continue
		}
		count, limit, _ := p.start.Standing(i, groupcount.Pair{Item: item, Group: group})
		room += max(limit-count, 0)
	}
	return room
}
