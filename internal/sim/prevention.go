package sim

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// prevention stands for the match-time limits of the generated config, and takes them to hold exactly.
type prevention struct {
	rules       []*policy.Rule
	counts      map[pair]float64
	noLeftovers bool
	rollout     policy.Rollout
}

type pair struct {
	rule        int
	item, group string
}

// group is a job's place in one rule. Its name is empty if the rule does not govern the job.
type group struct {
	name   string
	amount float64
}

func (v *prevention) configure(p *Pool) {
	v.counts = map[pair]float64{}
	for i := 0; p.setup.Policy != nil && i < len(p.setup.Policy.Rules); i++ {
		rule := &p.setup.Policy.Rules[i]
		v.rollout = p.setup.Policy.Rollout
		way, _ := rule.Prevention()
		if way != policy.PreventNone {
			v.rules = append(v.rules, rule)
		}
		if way == policy.PreventByLimits {
			v.noLeftovers = true
			p.setup.DepthFirst = false
		}
	}
}

func nameOf(v classad.Value) string {
	name, _ := pool.Label(v)
	return name
}

func (v *prevention) itemsOf(n *node, now time.Time) (items []string) {
	for _, rule := range v.rules {
		item := nameOf(classad.Context{My: n.Ad, Now: now}.Eval(rule.Scope))
		if !rule.Scores(item) || !v.rollout.HasNode(n.Ad, now) {
			item = ""
		}
		items = append(items, item)
	}
	return items
}

func (v *prevention) groupsOf(j *job, now time.Time) (groups []group) {
	for _, rule := range v.rules {
		c := classad.Context{My: j.base(), Now: now}
		g := group{nameOf(c.Eval(rule.Partition)), 1}
		if !v.rollout.HasJob(j.base(), now) {
			g.name = ""
		}
		if rule.Dimension != nil {
			g.amount = pool.Amount(c.Eval(rule.Dimension))
		}
		groups = append(groups, g)
	}
	return groups
}

func (v *prevention) count(j *job, n *node, sign float64) {
	for i, g := range j.groups {
		key := pair{i, n.items[i], g.name}
		v.counts[key] += sign * g.amount
		if v.counts[key] < 1e-9 {
			delete(v.counts, key)
		}
	}
}

func (v *prevention) allows(j *job, n *node) bool {
	for i, g := range j.groups {
		if item := n.items[i]; item != "" && g.name != "" &&
			v.counts[pair{i, item, g.name}]+g.amount > v.rules[i].LimitOf(item, g.name) {
			return false
		}
	}
	return true
}
