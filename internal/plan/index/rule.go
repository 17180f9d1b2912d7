package index

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Rule is a rule with its items and groups numbered.
type Rule struct {
	*policy.Rule
	Solver        groupcount.Rule
	Items, Groups *Labels
	// IdleGroups returns the names of the groups that have idle jobs.
	IdleGroups func() map[string]bool

	now     time.Time
	startds [][]pool.Startd          // by item
	members []atomic.Pointer[string] // by group, once asked for
	doubt   doubt
	unclear []unclearName
}

func (ix *Index) newRule(rule *policy.Rule) *Rule {
	r := &Rule{Rule: rule, Items: newLabels(), now: ix.Now}
	r.IdleGroups = sync.OnceValue(func() map[string]bool { return r.idleGroups(ix.State) })
	r.Solver = groupcount.Rule{
		Bound:       rule.Bound,
		ZeroAllowed: rule.ZeroAllowed,
		Definition:  rule.Definition,
		Goal:        rule.Kind == policy.Goal,
		Weight:      rule.Weight,
		Squares:     rule.Squares,
	}
	for _, root := range ix.Roots {
		r.Solver.Items = append(r.Solver.Items, r.addItem(root))
	}
	r.Solver.Items = append(r.Solver.Items, groupcount.None) // for Nowhere
	r.Solver.Groups, r.Groups = ix.partition(rule.Partition)
	if rule.Dimension != nil {
		for _, j := range ix.Jobs {
			r.Solver.Amounts = append(r.Solver.Amounts, r.AmountOf(j))
		}
	}
	r.Solver.ItemCount = len(r.Items.Names)
	r.Solver.GroupCount = len(r.Groups.Names)
	r.Solver.Limit = r.limits()
	r.members = make([]atomic.Pointer[string], r.Solver.GroupCount)
	return r
}

// partition gives each object its group. Rules often have the same groups.
func (ix *Index) partition(e *classad.Expr) ([]int, *Labels) {
	for _, earlier := range ix.Rules {
		if earlier.Partition.String() == e.String() {
			return earlier.Solver.Groups, earlier.Groups
		}
	}
	groups := make([]int, len(ix.Jobs))
	labels := newLabels()
	for object, j := range ix.Jobs {
		groups[object] = labels.add(j.Eval(e, ix.Now))
	}
	return groups, labels
}

func (r *Rule) scopeOf(root *pool.Slot) classad.Value {
	if r.PerHost() {
		return classad.StringValue(root.Machine)
	}
	return classad.Context{My: root.Ad, Now: r.now}.Eval(r.Scope)
}

func (r *Rule) addItem(root *pool.Slot) int {
	scope := r.scopeOf(root)
	if name, ok := pool.Label(scope); !ok || root.Offline || !r.Scores(name) {
		return groupcount.None
	}
	item := r.Items.add(scope)
	if item == len(r.startds) {
		r.startds = append(r.startds, nil)
	}
	// The slots of one startd come one after the other.
	if known := r.startds[item]; len(known) == 0 || known[len(known)-1].Name != root.Startd.Name {
		r.startds[item] = append(known, root.Startd)
	}
	return item
}

func (r *Rule) limits() groupcount.Limit {
	l := groupcount.Limit{
		Base:    r.Base(),
		Global:  r.Limit.Number,
		ByItem:  map[int]float64{},
		ByGroup: map[int]float64{},
		ByPair:  map[groupcount.Pair]float64{},
	}
	for _, o := range slices.Backward(r.Overrides) {
		items := r.Items.meant(r.ItemNaming(), o.Item)
		groups := r.Groups.meant(r.GroupNaming(), o.Group)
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

func (r *Rule) idleGroups(state *pool.State) map[string]bool {
	groups := map[string]bool{}
	for _, j := range state.Jobs {
		if j.Status != pool.Idle {
			continue
		}
		if name, governed := r.GroupOf(j); governed {
			groups[name] = true
		}
	}
	return groups
}

// GroupOf names the group of any job, running or not.
func (r *Rule) GroupOf(j *pool.Job) (name string, governed bool) {
	return pool.Label(j.Eval(r.Partition, r.now))
}

// AmountOf returns what any job adds to its count.
func (r *Rule) AmountOf(j *pool.Job) float64 {
	if r.Dimension == nil {
		return 1
	}
	return pool.Amount(j.Eval(r.Dimension, r.now))
}

// Amount returns what an object adds to its count.
func (r *Rule) Amount(object int) float64 {
	if r.Dimension == nil {
		return 1
	}
	return r.Solver.Amounts[object]
}

// PairAt returns the pair that an object counts in when it is in a container.
func (r *Rule) PairAt(object, container int) (pair groupcount.Pair, counts bool) {
	pair = groupcount.Pair{Item: r.Solver.Items[container], Group: r.Solver.Groups[object]}
	return pair, pair.Item != groupcount.None && pair.Group != groupcount.None
}

// Names spells a pair.
func (r *Rule) Names(p groupcount.Pair) action.Pair {
	return action.Pair{Rule: r.Name, Item: r.Items.Names[p.Item], Group: r.Groups.Names[p.Group]}
}

// Capped reports whether one more job can break the rule.
func (r *Rule) Capped() bool { return r.Bound != groupcount.Min }

// maxMemberBytes keeps a user's choice of group name from bloating every slot ad of a node.
const maxMemberBytes = 4096

// Member returns the test that a fence around a group makes, or "" if the group's name cannot be written in one.
func (r *Rule) Member(group int) string {
	if text := r.members[group].Load(); text != nil {
		return *text
	}
	text, ok := steer.Member(r.Partition, r.Groups.values[group]).OldSyntax()
	if !ok || len(text) > maxMemberBytes {
		text = ""
	}
	r.members[group].Store(&text)
	return text
}
