package negotiator

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/site"
)

// NoGroup is the root of the tree of groups, to which the jobs belong that name no other.
const NoGroup = "<none>"

// Group is an accounting group.
type Group struct {
	Name     string
	Parent   *Group // nil for NoGroup
	Children []*Group
	// TakesSurplus is GROUP_ACCEPT_SURPLUS, and Regroups is GROUP_AUTOREGROUP.
	TakesSurplus, Regroups bool
	// Quota is for the group together with its subgroups.
	Quota float64
	// Used is what its own jobs have, without those of subgroups.
	Used float64

	index      int
	configured float64 // a fixed quota, or else a share of the parent's
	isFixed    bool
	queues     []*queue
}

// Groups is the tree: NoGroup, and then each level in the order of the names.
type Groups struct {
	All []*Group

	byName map[string]*Group // in lower case
	// own is each group's quota for its own jobs.
	own           []float64
	oversubscribe bool
}

// NewGroups reads the tree for a pool of some size. Like the negotiator, it drops a group whose parent is not listed.
func NewGroups(n *site.Negotiator, poolSize float64) *Groups {
	knobs := n.Knobs()
	root := &Group{Name: NoGroup, TakesSurplus: true}
	t := &Groups{
		All:           []*Group{root},
		byName:        map[string]*Group{"": root},
		oversubscribe: knobs.Bool("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", true),
	}
	names := knobs.List("GROUP_NAMES")
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Or(strings.Count(a, ".")-strings.Count(b, "."), strings.Compare(classad.Fold(a), classad.Fold(b)))
	})
	for _, name := range names {
		key := classad.Fold(name)
		parent := t.byName[parentName(key)]
		if parent == nil || t.byName[key] != nil || name == NoGroup {
			continue
		}
		g := readGroup(name, knobs)
		g.Parent = parent
		g.index = len(t.All)
		parent.Children = append(parent.Children, g)
		root.Regroups = root.Regroups || g.Regroups
		t.All = append(t.All, g)
		t.byName[key] = g
	}
	root.Regroups = root.Regroups || knobs.Bool("GROUP_AUTOREGROUP", false)
	t.resize(poolSize)
	return t
}

func parentName(name string) string { return name[:max(strings.LastIndexByte(name, '.'), 0)] }

func readGroup(name string, knobs *site.Knobs) *Group {
	says := func(knob string) bool { return knobs.Bool(knob+"_"+name, knobs.Bool(knob, false)) }
	g := &Group{Name: name, TakesSurplus: says("GROUP_ACCEPT_SURPLUS"), Regroups: says("GROUP_AUTOREGROUP")}
	g.configured, g.isFixed = knobs.Number("GROUP_QUOTA_" + name)
	if !g.isFixed {
		g.configured = knobs.NumberOr("GROUP_QUOTA_DYNAMIC_"+name, 0)
	}
	g.configured = max(g.configured, 0)
	return g
}

func (t *Groups) resize(poolSize float64) {
	var whole []float64
	t.own, whole = t.quotas(poolSize, t.oversubscribe)
	for i, g := range t.All {
		g.Quota = whole[i]
	}
}

// quotas returns what each group has for its own jobs, and with its subgroups. Fixed quotas come first, and shares
// divide the rest. With oversubscribe, fixed ones are not cut to fit, and a parent keeps all beside its children's.
func (t *Groups) quotas(poolSize float64, oversubscribe bool) (own, whole []float64) {
	own = make([]float64, len(t.All))
	whole = make([]float64, len(t.All))
	whole[0] = poolSize
	for i, g := range t.All {
		if whole[i] <= 0 {
			continue
		}
		var fixed, shares float64
		for _, child := range g.Children {
			if child.isFixed {
				fixed += child.configured
			} else {
				shares += child.configured
			}
		}
		fit := 1.0
		if !oversubscribe && fixed > whole[i] {
			fit = whole[i] / fixed
		}
		left := whole[i]
		for _, child := range g.Children {
			whole[child.index] = child.configured * fit
			if !child.isFixed {
				whole[child.index] = child.configured * max(whole[i]-fixed, 0) / max(shares, 1)
			}
			left -= whole[child.index]
		}
		own[i] = max(left, 0)
		if oversubscribe && g.Parent != nil {
			own[i] = whole[i]
		}
	}
	return own, whole
}

// InOrder lists each group before its subgroups.
func (t *Groups) InOrder() (all []*Group) {
	var visit func(*Group)
	visit = func(g *Group) {
		all = append(all, g)
		for _, child := range g.Children {
			visit(child)
		}
	}
	visit(t.All[0])
	return all
}

// Of returns the group of a submitter such as physics.prod.alice: the nearest to physics.prod that is listed.
func (t *Groups) Of(submitter string) *Group {
	name := parentName(classad.Fold(submitter))
	for t.byName[name] == nil {
		name = parentName(name)
	}
	return t.byName[name]
}

// Quotas returns each listed group's quota, by its name in lower case, in a pool of some size.
func Quotas(n *site.Negotiator, poolSize float64) map[string]float64 {
	quotas := map[string]float64{}
	for _, g := range NewGroups(n, poolSize).All[1:] {
		quotas[classad.Fold(g.Name)] = g.Quota
	}
	return quotas
}

// UsedWithSubgroups adds to Used what all groups below use.
func (g *Group) UsedWithSubgroups() float64 {
	used := g.Used
	for _, child := range g.Children {
		used += child.UsedWithSubgroups()
	}
	return used
}

// tightestCap returns, of a group and those above it that take no surplus, the one with least left of its quota.
// It is nil if they all take surplus.
func (g *Group) tightestCap() (tightest *Group, left float64) {
	left = math.Inf(1)
	for ; g != nil; g = g.Parent {
		if g.TakesSurplus {
			continue
		}
		if own := max(g.Quota-g.UsedWithSubgroups(), 0); own < left {
			tightest = g
			left = own
		}
	}
	return tightest, left
}

// roundingSlack keeps a share such as 0.6 × 10 from falling a hair short of 6.
const roundingSlack = 1e-6

// wholeUnits drops the fraction of a group's limit, as the negotiator does.
func wholeUnits(limit float64) float64 { return math.Floor(limit + roundingSlack) }

// AreConfigured is false if there is only the root.
func (t *Groups) AreConfigured() bool { return len(t.All) > 1 }

// Excess is what a group's subgroups are promised together, where that is more than it has.
type Excess struct {
	Group    *Group
	Promised float64
}

// Excesses passes over a fixed quota that is far beyond the pool, by which a site gives a group strict priority.
func (t *Groups) Excesses() (all []Excess) {
	const farBeyond, rounding = 100, 1.005
	for _, g := range t.All {
		var fixed, shares float64
		for _, child := range g.Children {
			if !child.isFixed {
				shares += child.configured
			} else if child.configured < farBeyond*t.All[0].Quota {
				fixed += child.configured
			}
		}
		// Shares divide what the fixed quotas leave, so only each kind by itself can be too much.
		if promised := max(fixed, shares*g.Quota); g.Quota > 0 && promised > rounding*g.Quota {
			all = append(all, Excess{g, promised})
		}
	}
	return all
}
