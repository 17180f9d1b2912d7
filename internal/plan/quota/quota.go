// Package quota is the stage that keeps each accounting group's minimum, by reserving nodes while it has the demand.
package quota

import (
	"cmp"
	"slices"
	"strings"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Result is what the stage adds to a plan.
type Result struct {
	Groups       []GroupState
	Reservations []action.Reservation
	Moves        []action.Move
}

// GroupState is how one group fares.
type GroupState struct {
	Group string
	// Minimum is as configured, and Effective what is left of it in a pool that cannot meet them all.
	Minimum, Effective pool.Resources
	Used               pool.Resources
	Demand             pool.Resources // of its idle jobs
	Reserved           pool.Resources
	Nodes              int
	Note               reason.Reason
}

// group is a quota with its jobs, and those of the groups nested in it.
type group struct {
	*GroupState
	quota    *policy.Quota
	number   int // among the policy's groups
	minNodes int // scaled to the pool; 0 if its minimum is not in nodes
	idle     []idleClass

	// By the index of a root slot.
	usedOn   []pool.Resources
	widestOn []int // the first of idle that could start there, or none, or notAsked
}

const (
	none     = -1
	notAsked = -2
)

// idleClass is a kind of idle job, with one of them.
type idleClass struct {
	*match.Class
	job *pool.Job
}

type stage struct {
	Result
	ix      *index.Index
	draft   *draft.Draft
	nodes   *clearing.Nodes
	quotas  *policy.Quotas
	groups  []*group
	groupOf []int // by the index of a job: its innermost group, or none
}

// Plan keeps, resizes, adds and releases the groups' reservations.
func Plan(ix *index.Index, d *draft.Draft, nodes *clearing.Nodes) Result {
	s := &stage{ix: ix, draft: d, nodes: nodes, quotas: ix.Policy.Quotas.In(nodes.Queue.Total)}
	if len(s.quotas.Groups) == 0 {
		return Result{}
	}
	s.Groups = make([]GroupState, len(s.quotas.Groups))
	for i := range s.quotas.Groups {
		q := &s.quotas.Groups[i]
		s.Groups[i] = GroupState{Group: q.Name, Minimum: q.Minimum, Effective: q.Minimum}
		s.groups = append(s.groups, &group{
			GroupState: &s.Groups[i],
			quota:      q,
			number:     i,
			minNodes:   q.Nodes,
			usedOn:     make([]pool.Resources, len(ix.Roots)),
			widestOn:   slices.Repeat([]int{notAsked}, len(ix.Roots)),
		})
	}
	s.scaleToPool()
	s.countJobs()
	for _, g := range slices.SortedStableFunc(slices.Values(s.groups), innermostThenLeastServed) {
		s.flex(g)
	}
	return s.Result
}

// innermostThenLeastServed puts nested groups first, since what they get counts for their parents.
func innermostThenLeastServed(a, b *group) int {
	return cmp.Or(
		cmp.Compare(strings.Count(b.Group, "."), strings.Count(a.Group, ".")),
		cmp.Compare(a.Used.ShareOf(a.Effective), b.Used.ShareOf(b.Effective)),
	)
}

// within reports whether a group is another, or nested in it. Parents have the lower numbers.
func (s *stage) within(number int, ancestor *group) bool {
	for number > ancestor.number {
		number = s.quotas.Parent(number)
	}
	return number == ancestor.number
}

// maxIdleClasses bounds how many kinds of a group's idle jobs are tried on a node.
const maxIdleClasses = 16

func (s *stage) countJobs() {
	now := s.ix.Now
	s.groupOf = slices.Repeat([]int{none}, len(s.ix.State.Jobs))
	find := s.quotas.Finder()
	eachGroupOf := func(j *pool.Job, visit func(*group)) {
		s.groupOf[j.Index] = find(j.AccountingGroup(now))
		for number := s.groupOf[j.Index]; number != none; number = s.quotas.Parent(number) {
			visit(s.groups[number])
		}
	}
	for _, j := range s.ix.State.Jobs {
		if j.Root != nil || j.Starting(now) {
			eachGroupOf(j, func(g *group) { g.addRunning(j, j.Size(now)) })
		}
	}
	// A limit or a quota of the site's may let only some of a class start. No room is kept for the rest.
	startable := map[*match.Class]float64{}
	for i, j := range s.nodes.Queue.Jobs {
		class := s.nodes.Queue.Classes[i]
		if !class.Runnable || !s.draft.Competes(j) || !s.ix.Policy.Rollout.HasJob(j.Ad, now) {
			continue
		}
		if _, known := startable[class]; !known {
			startable[class] = s.ix.Accounts().Headroom(j).Jobs
			if s.ix.Accounts().WhyNotOffered(j).Applies() {
				startable[class] = 0
			}
		}
		if startable[class] > 0 {
			startable[class]--
			eachGroupOf(j, func(g *group) { g.addIdle(j, class, j.Hosts(now)) })
		}
	}
	for _, g := range s.groups {
		slices.SortStableFunc(g.idle, func(a, b idleClass) int {
			return cmp.Compare(b.Request.ShareOf(g.Minimum), a.Request.ShareOf(g.Minimum))
		})
	}
}

func (g *group) addRunning(j *pool.Job, size pool.Resources) {
	g.Used = g.Used.Plus(size)
	if j.Root != nil {
		g.usedOn[j.Root.Index] = g.usedOn[j.Root.Index].Plus(size)
	}
}

func (g *group) addIdle(j *pool.Job, class *match.Class, hosts int) {
	g.Demand = g.Demand.Plus(class.Request.Times(float64(hosts)))
	known := slices.ContainsFunc(g.idle, func(c idleClass) bool { return c.Class == class })
	if !known && len(g.idle) < maxIdleClasses {
		g.idle = append(g.idle, idleClass{class, j})
	}
}
