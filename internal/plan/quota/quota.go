// Package quota keeps each accounting group's minimum, by reserving nodes for it while it has the demand.
package quota

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/reserve"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// Standing is how one group fares.
type Standing struct {
	Group string `json:"group"`
	// Minimum is as configured, and Effective what is left of it in a pool that cannot meet them all.
	Minimum   pool.Resources `json:"minimum"`
	Effective pool.Resources `json:"effective"`
	Used      pool.Resources `json:"used"`
	Demand    pool.Resources `json:"demand"` // of its idle jobs
	Reserved  pool.Resources `json:"reserved"`
	Nodes     int            `json:"nodes"`
	Note      string         `json:"note,omitempty"`
}

// tenant is a group with its jobs, and those of the groups nested in it.
type tenant struct {
	*Standing
	index    int
	nodes    int         // its minimum of nodes, scaled
	classes  []idleClass // the largest first
	widestOn []int       // by the index of a root slot: the first of classes that it could start, or -1, or notAsked
	usedOn   []pool.Resources
}

const notAsked = -2

type idleClass struct {
	*match.Class
	job *pool.Job
}

type flexer struct {
	*reserve.Yard
	quotas  *policy.Quotas
	tenants []*tenant
	groups  []int // by the index of a job; -1 for none
}

// Flex keeps, resizes, adds and releases the groups' reservations.
func Flex(y *reserve.Yard, earlier []action.Reservation) []Standing {
	f := &flexer{Yard: y, quotas: &y.Policy.Quotas, groups: slices.Repeat([]int{-1}, len(y.State.Jobs))}
	standings := make([]Standing, len(f.quotas.Groups))
	for i, g := range f.quotas.Groups {
		standings[i] = Standing{Group: g.Name, Minimum: g.Minimum, Effective: g.Minimum}
		f.tenants = append(f.tenants, &tenant{Standing: &standings[i], index: i, nodes: g.Nodes})
	}
	if len(f.tenants) == 0 {
		return standings
	}
	f.scale()
	f.count()
	// The innermost groups go first, since what they get counts for their parents. Then the least served.
	order := slices.Clone(f.tenants)
	slices.SortStableFunc(order, func(a, b *tenant) int {
		if depth := strings.Count(b.Group, ".") - strings.Count(a.Group, "."); depth != 0 {
			return depth
		}
		return int(1e6 * (a.Used.ShareOf(a.Effective) - b.Used.ShareOf(b.Effective)))
	})
	for _, t := range order {
		f.flex(t, earlier)
	}
	return standings
}

// within reports whether a group is another, or nested in it.
func (f *flexer) within(group, ancestor int) bool {
	for group > ancestor {
		group = f.quotas.Parent(group)
	}
	return group == ancestor
}

func (f *flexer) count() {
	groupOf := f.quotas.Finder()
	each := func(j *pool.Job, add func(*tenant)) {
		group := groupOf(j.AccountingGroup(f.State.Now))
		for f.groups[j.Index] = group; group >= 0; group = f.quotas.Parent(group) {
			add(f.tenants[group])
		}
	}
	for _, j := range f.State.Jobs {
		if j.Root != nil || j.Starting(f.State.Now) {
			each(j, func(t *tenant) { t.Used = t.Used.Plus(j.Size(f.State.Now)) })
		}
	}
	for i, j := range f.Queue.Jobs {
		if class := f.Queue.Classes[i]; class.Runnable && !f.Gated(j) {
			each(j, func(t *tenant) {
				t.Demand = t.Demand.Plus(class.Request.Times(float64(j.Hosts(f.State.Now))))
				if len(t.classes) < maxClasses && !slices.ContainsFunc(t.classes, func(c idleClass) bool { return c.Class == class }) {
					t.classes = append(t.classes, idleClass{class, j})
				}
			})
		}
	}
}

// maxClasses bounds how many kinds of a group's idle jobs are tried on a node.
const maxClasses = 16

// scale shrinks minimums that the pool cannot meet, each by the share of its scarcest resource.
func (f *flexer) scale() {
	var promised pool.Resources
	for _, t := range f.tenants {
		if f.quotas.Parent(t.index) < 0 {
			promised = promised.Plus(t.Minimum)
		}
	}
	for _, t := range f.tenants {
		share := 1.0
		scarce := ""
		for i, total := range f.Queue.Total.List() {
			if t.Minimum.List()[i] > 0 && total/promised.List()[i] < share {
				share = total / promised.List()[i]
				scarce = pool.ResourceNames[i]
			}
		}
		if fit := f.nodeShare(t); fit < share {
			share = fit
			scarce = "nodes of that profile"
		}
		if share == 1 {
			continue
		}
		t.Effective = t.Minimum.Times(share)
		if t.nodes > 0 {
			t.nodes = int(math.Floor(float64(t.nodes)*share + 1e-9))
			t.Effective = f.floor(t).Times(float64(t.nodes))
		}
		t.Note = fmt.Sprintf("the pool has too few %s for all minimums, so this one is scaled to %.0f%%", scarce, 100*share)
	}
}

// nodeShare compares the nodes that are large enough for a group with the claims of all who need as much or more.
func (f *flexer) nodeShare(t *tenant) float64 {
	own := &f.quotas.Groups[t.index]
	if own.Nodes == 0 {
		return 1
	}
	wanted := 0
	have := 0
	for _, other := range f.quotas.Groups {
		if other.Profile >= own.Profile {
			wanted += other.Nodes
		}
	}
	for _, root := range f.Queue.Roots {
		if f.Queue.Size(root).Covers(f.floor(t)) {
			have++
		}
	}
	return float64(have) / float64(wanted)
}

// floor is the least that a group holds on a node.
func (f *flexer) floor(t *tenant) pool.Resources {
	if g := &f.quotas.Groups[t.index]; g.Nodes > 0 {
		return f.quotas.Profiles[g.Profile].Size
	}
	return pool.Resources{}
}

var memberTemplate = classad.MustParse(`regexp(Pattern, TARGET.AccountingGroup, "i")`)

// Pattern matches the AccountingGroup of a group's jobs, and of the groups nested in it.
func Pattern(group string) string { return "^" + regexp.QuoteMeta(group+".") }

func member(group string) string {
	text, _ := memberTemplate.Fill(pool.SetText("Pattern", Pattern(group))).OldSyntax()
	return text
}
