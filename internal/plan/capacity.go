package plan

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/quota"
	"condor-balancer/internal/plan/reserve"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// capacity plans quotas and room for wide jobs, on the pool as admission and the rules' moves leave it.
// Each step sees what the earlier ones decided, which is why none can undo another.
type capacity struct {
	*planner
	plan      *Plan
	rehearsal *Rehearsal // nil until a job has to move
	usable    []bool     // by container; false once a job is to arrive
	leaving   []bool     // by object
}

func (p *planner) planCapacity(plan *Plan, queue *match.Queue, rehearsal *Rehearsal) {
	c := &capacity{planner: p, plan: plan, rehearsal: rehearsal, usable: make([]bool, p.problem.Containers), leaving: make([]bool, len(p.jobs))}
	for container, root := range p.roots {
		c.usable[container] = p.unusable[container] == "" && p.trouble(root) == ""
	}
	if rehearsal != nil {
		c.note(rehearsal.made)
	}
	gated := make([]bool, len(p.State.Jobs))
	if plan.Admission != nil {
		for _, w := range plan.Admission.Waiting {
			gated[w.Job.Index] = true
		}
	}
	yard := reserve.NewYard(c, p.Policy, p.State, queue, func(j *pool.Job) bool { return gated[j.Index] || p.inFlight[j] })
	for i := range p.Reserved.Reservations {
		if root := yard.Standing(&p.Reserved.Reservations[i]); root != nil {
			yard.Take(root)
		}
	}
	holdings := p.Reserved
	plan.Quotas = quota.Flex(yard, holdings.Reservations)
	if p.Policy.Wide.On {
		yard.ForWideJobs(&holdings, p.History.All())
	}
	holdings.Reservations = yard.Reservations
	holdings.Charged = p.now
	plan.Reserved = holdings
	plan.Notes = yard.Notes
}

func (c *capacity) note(steps []step) {
	for _, s := range steps {
		c.leaving[s.Object] = true
		c.usable[s.To] = false
	}
}

func (c *capacity) Reservable(root *pool.Slot) bool { return c.usable[root.Index] }

func (c *capacity) Residents(root *pool.Slot) []*pool.Job {
	jobs := make([]*pool.Job, 0, len(c.residents[root.Index]))
	for _, object := range c.residents[root.Index] {
		if !c.leaving[object] {
			jobs = append(jobs, c.jobs[object])
		}
	}
	return jobs
}

func (c *capacity) Movable(j *pool.Job) bool {
	return !j.StandIn && c.reasonToSpare(c.objects[j.Index]) == ""
}

// enforced reports whether a rule is one that a newly started job must not break.
func (r *indexedRule) enforced() bool { return r.FixedCeiling() && r.Kind == policy.Constraint }

func (r *indexedRule) amountOf(j *pool.Job, p *planner) float64 {
	if r.Dimension == nil {
		return 1
	}
	return pool.Amount(j.Eval(r.Dimension, p.now))
}

func (c *capacity) Permits(j *pool.Job, root *pool.Slot) bool {
	replay := c.start
	if c.rehearsal != nil {
		replay = c.rehearsal.replay
	}
	for i, rule := range c.rules {
		item := rule.solver.Items[root.Index]
		name, governed := pool.Label(j.Eval(rule.Partition, c.now))
		if !governed || item == groupcount.None {
			continue
		}
		pair := action.Pair{Rule: rule.Name, Item: rule.items.names[item], Group: name}
		if slices.ContainsFunc(c.Fences, func(f action.Fence) bool { return f.Pair == pair && f.Until.After(c.now) }) {
			return false
		}
		if !rule.enforced() {
			continue
		}
		count := 0.0
		if group, known := rule.groups.index[name]; known {
			count, _, _ = replay.Standing(i, groupcount.Pair{Item: item, Group: group})
		}
		if count+rule.amountOf(j, c.planner) > rule.LimitOf(pair.Item, name) {
			return false
		}
	}
	return true
}

// mayFit is a quick look for room for some jobs, which saves the full one on a pool that has none.
func (c *capacity) mayFit(jobs []*pool.Job, r *action.Reservation) bool {
	taken := map[*pool.Slot]pool.Resources{}
	for _, j := range jobs {
		request := j.Request(c.now)
		i := slices.IndexFunc(c.roots, func(root *pool.Slot) bool {
			return root.Size.Cpus >= request.Cpus && root.Free().Minus(taken[root]).Covers(request) && root.Name != r.Slot.Name && c.closed(root.Index) == ""
		})
		if i < 0 {
			return false
		}
		taken[c.roots[i]] = taken[c.roots[i]].Plus(request)
	}
	return true
}

func (c *capacity) Clear(r *action.Reservation, jobs []*pool.Job, evict bool) {
	if !evict && !c.mayFit(jobs, r) {
		return
	}
	if c.rehearsal == nil {
		c.prepare(nil)
		c.rehearsal = c.rehearse(c.problem)
	}
	for _, j := range jobs {
		object := c.objects[j.Index]
		c.weigh(c.problem, object)
		if c.reasonToSpare(object) != "" || !c.rehearsal.makeWay(object, evict) {
			c.rehearsal.revert()
			return
		}
	}
	before := len(c.rehearsal.made)
	c.rehearsal.accept()
	steps := c.rehearsal.made[before:]
	c.note(steps)
	// A bundle larger than a budget would never pass the gate.
	b := &c.Policy.Budget
	most := max(min(b.PerCycle, b.PerHost, b.PerGroup, b.InFlight), 1)
	for i := range steps {
		steps[i].bundle += i / most
		steps[i].clears = r
	}
	c.plan.Moves = append(c.plan.Moves, c.describe(steps)...)
}

func (c *capacity) Reserved(root *pool.Slot) { c.reserved[root.Index] = true }
