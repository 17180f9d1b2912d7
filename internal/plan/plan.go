// Package plan decides what to do about a pool. It does no I/O and reads no clock: equal inputs give an equal plan.
package plan

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/plan/quota"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/rank"
)

// Input is all that a plan depends on.
type Input struct {
	Policy   *policy.Policy
	Ranks    rank.Ranks
	State    *pool.State
	History  *action.History
	Reserved action.Reserved
	Fences   []action.Fence
	Finisher groupcount.Finisher // may be nil
}

// Plan is what is wrong with a pool, and the whole repair.
type Plan struct {
	Now        time.Time
	Violations []Violation
	Moves      []action.Move // each fits once those before it are made
	Unfixed    []Unfixed

	Admission *admit.Result // nil while admission is off
	Edits     []action.Edit
	Quotas    []quota.Standing
	Reserved  action.Reserved // as they should be after this cycle
	Notes     []string

	// Prerequisites must be installed before any of the moves can be made.
	Prerequisites []string
	// Gaps are the parts of the pool that are unknown.
	Gaps []string

	planner *planner
}

// Violation is a pair whose count is on the wrong side of its limit.
type Violation struct {
	action.Pair
	Count, Limit float64
	Bound        groupcount.Bound
	Kind         policy.Kind
	Mode         policy.Mode
}

func (v Violation) String() string {
	wanted := [...]string{"at most", "at least", "exactly", "a multiple of"}[v.Bound]
	return fmt.Sprintf("%s has %.6g in %s, and rule %s wants %s %.6g", v.Group, v.Count, v.Item, v.Rule, wanted, v.Limit)
}

// Unfixed is a violation that remains after the moves.
type Unfixed struct {
	Violation
	Reason string
}

// planner numbers the pool for the solver: places are its containers, and the jobs on them its objects.
type planner struct {
	Input
	now       time.Time
	roots     []*pool.Slot
	jobs      []*pool.Job
	objects   []int // by the index of a job; None if it takes no root slot
	inFlight  map[*pool.Job]bool
	residents [][]int // by container
	rules     []*indexedRule
	problem   *groupcount.Problem
	breaches  []groupcount.Breach
	start     *groupcount.Replay // with nothing moved

	*obstacles
	spared     []string               // by object; empty for one that may move
	evictedAds []*classad.Ad          // by object, once asked for
	arrived    map[int]pool.Resources // by container, of all the moves described so far
	endings    []int
	placement  *placement
}

// Make plans. It fails only if ctx ends or the Finisher fails. It may set jobs of in.State aside.
func Make(ctx context.Context, in Input) (plan *Plan, err error) {
	err = in.State.Bounded(func() error {
		plan, err = attempt(ctx, in)
		return err
	})
	return plan, err
}

func attempt(ctx context.Context, in Input) (*Plan, error) {
	counted := sync.OnceValue(func() *planner { return newPlanner(in) })
	// Who is admitted does not depend on the moves, so that is worked out on another core.
	var idle backlog
	var beside sync.WaitGroup
	beside.Go(func() { idle = newBacklog(in, counted) })
	defer beside.Wait()
	p := counted()
	plan := &Plan{Now: p.now, Gaps: p.gaps(), planner: p}
	for _, b := range p.breaches {
		plan.Violations = append(plan.Violations, p.violation(b))
	}
	var rehearsal *Rehearsal
	if len(p.breaches) > 0 {
		var err error
		rehearsal, err = p.repair(ctx)
		if err != nil {
			return nil, err
		}
		plan.Moves = p.describe(rehearsal.made)
		plan.Unfixed = p.explain(rehearsal)
	}
	beside.Wait()
	plan.Admission = idle.admission
	plan.Edits = idle.edits
	if idle.queue != nil {
		p.planCapacity(plan, idle.queue, rehearsal)
	}
	plan.Prerequisites = p.prerequisites(plan)
	return plan, nil
}

// Violations counts the pairs that break a constraint, without planning anything.
func Violations(p *policy.Policy, state *pool.State) (count int) {
	planner := newPlanner(Input{Policy: p, State: state})
	for _, b := range planner.breaches {
		if planner.rules[b.Rule].Kind == policy.Constraint {
			count++
		}
	}
	return count
}

func newPlanner(in Input) *planner {
	p := &planner{
		Input: in, now: in.State.Now, roots: in.State.Roots, inFlight: map[*pool.Job]bool{},
		jobs: make([]*pool.Job, 0, len(in.State.Jobs)), objects: slices.Repeat([]int{groupcount.None}, len(in.State.Jobs)),
		arrived: map[int]pool.Resources{},
	}
	p.problem = &groupcount.Problem{Containers: len(p.roots) + 1, Objects: make([]groupcount.Object, 0, len(in.State.Jobs))}
	p.residents = make([][]int, p.problem.Containers)
	// A job in flight counts where it is going.
	arrivals := map[*pool.Job]*pool.Slot{}
	for _, r := range in.History.InFlight() {
		j := in.State.Job(r.Job.ID)
		p.inFlight[j] = true
		if !r.Evicts() {
			arrivals[j] = in.State.Slot(r.To.Name)
		}
	}
	for _, j := range in.State.Jobs {
		root, moving := arrivals[j]
		if !moving {
			root = j.Root
		}
		if moving || j.StandIn || j.OnSlot() && !j.Flocked {
			p.add(j, root)
		}
	}
	for i := range in.Policy.Rules {
		rule := p.index(&in.Policy.Rules[i])
		p.rules = append(p.rules, rule)
		p.problem.Rules = append(p.problem.Rules, rule.solver)
	}
	p.start = groupcount.NewReplay(p.problem, p.options())
	p.breaches = p.start.Breaches()
	p.obstacles = p.survey()
	return p
}

// nowhere is the container of jobs whose node is unknown. They still count in the size of their group.
func (p *planner) nowhere() int { return len(p.roots) }

// container is nowhere for a slot that is nil, or no root slot.
func (p *planner) container(slot *pool.Slot) int {
	if slot == nil || slot.Root != slot {
		return p.nowhere()
	}
	return slot.Index
}

func (p *planner) add(j *pool.Job, root *pool.Slot) {
	container := p.container(root)
	p.objects[j.Index] = len(p.jobs)
	p.residents[container] = append(p.residents[container], len(p.jobs))
	p.jobs = append(p.jobs, j)
	p.problem.Objects = append(p.problem.Objects, groupcount.Object{Start: container, Pinned: true})
}

func (p *planner) options() groupcount.Options {
	s := p.Policy.Solver
	return groupcount.Options{Effort: s.Effort, GoalPrice: s.GoalPrice * time.Hour.Seconds(), Ordered: true, Finisher: p.Finisher}
}

func (p *planner) violation(b groupcount.Breach) Violation {
	rule := p.rules[b.Rule]
	return Violation{rule.pair(b.Pair), b.Count, b.Limit, rule.Bound, rule.Kind, rule.Mode}
}

// Full reports whether one more job would put a pair over its limit.
func (plan *Plan) Full(pair action.Pair) bool {
	p := plan.planner
	for i, rule := range p.rules {
		item, hasItem := rule.items.index[pair.Item]
		group, hasGroup := rule.groups.index[pair.Group]
		if rule.Name == pair.Rule && hasItem && hasGroup {
			count, limit, _ := p.start.Standing(i, groupcount.Pair{Item: item, Group: group})
			return count+1 > limit
		}
	}
	return false
}
