package plan

import (
	"slices"

	"condor-balancer/internal/action"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/match"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/quota"
	"condor-balancer/internal/reserve"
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
	for container, place := range p.places {
		c.usable[container] = p.unusable[container] == "" && p.trouble(place) == ""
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
	for i := range p.Holdings.Reservations {
		if place := yard.Standing(&p.Holdings.Reservations[i]); place != nil {
			yard.Take(place)
		}
	}
	holdings := p.Holdings
	plan.Quotas = quota.Flex(yard, holdings.Reservations)
	if p.Policy.Wide.On {
		yard.ForWideJobs(&holdings, p.History.All())
	}
	holdings.Reservations, holdings.Charged = yard.Reservations, p.now
	plan.Holdings, plan.Notes = holdings, yard.Notes
}

func (c *capacity) note(steps []step) {
	for _, s := range steps {
		c.leaving[s.Object], c.usable[s.To] = true, false
	}
}

func (c *capacity) Reservable(place *pool.Slot) bool { return c.usable[place.Index] }

func (c *capacity) Residents(place *pool.Slot) []*pool.Job {
	jobs := make([]*pool.Job, 0, len(c.residents[place.Index]))
	for _, object := range c.residents[place.Index] {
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

func (c *capacity) Permits(j *pool.Job, place *pool.Slot) bool {
	replay := c.start
	if c.rehearsal != nil {
		replay = c.rehearsal.replay
	}
	for i, rule := range c.rules {
		item := rule.solver.Items[place.Index]
		name, governed := pool.Label(j.Eval(rule.Partition, c.now))
		if !governed || item == groupcount.None {
			continue
		}
		pair := action.Pair{Rule: rule.Name, Item: rule.items.names[item], Group: name}
		if slices.ContainsFunc(c.Fences, func(f action.Fence) bool { return f.Pair == pair && f.Until.After(c.now) }) {
			return false
		} else if !rule.enforced() {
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
		i := slices.IndexFunc(c.places, func(place *pool.Slot) bool {
			return place.Size.Cpus >= request.Cpus && place.Free().Minus(taken[place]).Covers(request) && place.Name != r.Site.Slot && c.closed(place.Index) == ""
		})
		if i < 0 {
			return false
		}
		taken[c.places[i]] = taken[c.places[i]].Plus(request)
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
		if c.weigh(c.problem, object); c.reasonToSpare(object) != "" || !c.rehearsal.makeWay(object, evict) {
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

func (c *capacity) Reserved(place *pool.Slot) { c.reserved[place.Index] = true }
