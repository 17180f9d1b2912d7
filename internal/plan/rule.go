package plan

import (
	"sync"
	"sync/atomic"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// indexedRule is a rule with its items and groups numbered.
type indexedRule struct {
	*policy.Rule
	solver        groupcount.Rule
	items, groups labels
	startds       [][]pool.Startd          // by item
	members       []atomic.Pointer[string] // by group
	idle          func() map[string]bool   // the groups with idle jobs
}

// labels numbers the values of an expression in the order in which they appear.
type labels struct {
	names      []string
	values     []classad.Value
	index      map[string]int
	last       classad.Value // neighbours often share a value
	lastNumber int
}

func (l *labels) number(v classad.Value) int {
	name, ok := pool.Label(v)
	if !ok {
		return groupcount.None
	}
	if v == l.last {
		return l.lastNumber
	}
	number, known := l.index[name]
	if !known {
		number = len(l.names)
		l.index[name] = number
		l.names = append(l.names, name)
		l.values = append(l.values, v)
	}
	l.last = v
	l.lastNumber = number
	return number
}

// like returns the numbers of the labels that differ from name only in case.
func (l *labels) like(name string) (numbers []int) {
	for number, label := range l.names {
		if len(label) == len(name) && classad.Fold(label) == classad.Fold(name) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func (p *planner) index(rule *policy.Rule) *indexedRule {
	r := &indexedRule{Rule: rule, items: labels{index: map[string]int{}}}
	r.idle = sync.OnceValue(func() map[string]bool { return p.idleGroups(rule) })
	s := groupcount.Rule{
		Bound: rule.Bound, ZeroAllowed: rule.ZeroAllowed, Definition: rule.Definition,
		Goal: rule.Kind == policy.Goal, Weight: rule.Weight, Squares: rule.Squares,
	}
	for _, root := range p.roots {
		s.Items = append(s.Items, r.itemOf(root, classad.Context{My: root.Ad, Now: p.now}.Eval(rule.Scope)))
	}
	s.Items = append(s.Items, groupcount.None)
	s.Groups, r.groups = p.partition(rule.Partition)
	for i := 0; rule.Dimension != nil && i < len(p.jobs); i++ {
		s.Amounts = append(s.Amounts, pool.Amount(p.jobs[i].Eval(rule.Dimension, p.now)))
	}
	s.ItemCount = len(r.items.names)
	s.GroupCount = len(r.groups.names)
	s.Limit = r.limit()
	r.solver = s
	r.members = make([]atomic.Pointer[string], s.GroupCount)
	return r
}

// partition gives each object its group. Rules often have the same groups.
func (p *planner) partition(e *classad.Expr) ([]int, labels) {
	for _, earlier := range p.rules {
		if earlier.Partition.String() == e.String() {
			return earlier.solver.Groups, earlier.groups
		}
	}
	groups := make([]int, len(p.jobs))
	names := labels{index: map[string]int{}}
	for object, j := range p.jobs {
		groups[object] = names.number(j.Eval(e, p.now))
	}
	return groups, names
}

func (r *indexedRule) itemOf(root *pool.Slot, scope classad.Value) int {
	if r.PerHost() {
		scope = classad.StringValue(root.Machine)
	}
	if name, ok := pool.Label(scope); !ok || root.Offline || !r.Scores(name) {
		return groupcount.None
	}
	item := r.items.number(scope)
	if item == len(r.startds) {
		r.startds = append(r.startds, nil)
	}
	if known := r.startds[item]; len(known) == 0 || known[len(known)-1].Name != root.Startd.Name {
		r.startds[item] = append(known, root.Startd)
	}
	return item
}

func (r *indexedRule) limit() groupcount.Limit {
	l := groupcount.Limit{
		Base: r.Base(), Global: r.Limit.Number,
		ByItem: map[int]float64{}, ByGroup: map[int]float64{}, ByPair: map[groupcount.Pair]float64{},
	}
	for _, o := range r.Overrides {
		items := r.items.like(o.Item)
		groups := r.groups.like(o.Group)
		switch {
		case o.Group == "":
			for _, item := range items {
				l.ByItem[item] = o.Number
			}
		case o.Item == "":
			for _, group := range groups {
				l.ByGroup[group] = o.Number
			}
		default:
			for _, item := range items {
				for _, group := range groups {
					l.ByPair[groupcount.Pair{Item: item, Group: group}] = o.Number
				}
			}
		}
	}
	return l
}

// at returns the pair that an object counts in when it is in a container.
func (r *indexedRule) at(object, container int) (pair groupcount.Pair, counts bool) {
	pair = groupcount.Pair{Item: r.solver.Items[container], Group: r.solver.Groups[object]}
	return pair, pair.Item != groupcount.None && pair.Group != groupcount.None
}

func (r *indexedRule) pair(p groupcount.Pair) action.Pair {
	return action.Pair{Rule: r.Name, Item: r.items.names[p.Item], Group: r.groups.names[p.Group]}
}

// capped reports whether one more job can break the rule.
func (r *indexedRule) capped() bool { return r.Bound != groupcount.Min }

// member returns the text of a fence around a group, or "" if the group's name cannot be written in one.
func (r *indexedRule) member(group int) string {
	if text := r.members[group].Load(); text != nil {
		return *text
	}
	text, ok := steer.Member(r.Partition, r.groups.values[group]).OldSyntax()
	if !ok || len(text) > maxMemberBytes {
		text = ""
	}
	r.members[group].Store(&text)
	return text
}

// maxMemberBytes keeps a user's choice of group name from bloating every slot ad of a node.
const maxMemberBytes = 4096
