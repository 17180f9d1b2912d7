package plan

import (
	"slices"

	"condor-balancer/internal/action"
	"condor-balancer/internal/admit"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/match"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/quota"
	"condor-balancer/internal/reserve"
)

// capacity plans admission, quotas and room for wide jobs, on the pool as the rules' moves leave it.
// Each step sees what the earlier ones decided, which is why none can undo another.
type capacity struct {
	*planner
	plan      *Plan
	rehearsal *Rehearsal // nil until a job has to move
	arriving  map[*pool.Slot]bool
	usable    map[*pool.Slot]bool
	leaving   map[int]bool
}

func (p *planner) planCapacity(plan *Plan, rehearsal *Rehearsal) {
	if !p.Policy.Admission.On && !p.Policy.Wide.On && len(p.Policy.Quotas.Groups) == 0 {
		plan.Edits = admit.Everyone(p.State)
		return
	}
	c := &capacity{planner: p, plan: plan, rehearsal: rehearsal, arriving: map[*pool.Slot]bool{}, leaving: map[int]bool{}, usable: map[*pool.Slot]bool{}}
	if rehearsal != nil {
		c.note(rehearsal.made)
	}
	queue := match.NewQueue(p.State, func(place *pool.Slot) bool { return !p.stale(place) })
	gated := map[*pool.Job]bool{}
	if p.Policy.Admission.On {
		plan.Admission = admit.Decide(admit.Input{Policy: p.Policy, State: p.State, Queue: queue, Enter: p.newEntrance()})
		plan.Edits = plan.Admission.Edits(p.State, &p.Policy.Admission)
		for _, w := range plan.Admission.Waiting {
			gated[w.Job] = true
		}
	} else {
		plan.Edits = admit.Everyone(p.State)
	}
	yard := &reserve.Yard{Planner: c, Policy: p.Policy, State: p.State, Queue: queue, Gated: func(j *pool.Job) bool { return gated[j] || p.inFlight[j.ID] }}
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
		if c.leaving[s.Object] = true; s.To != c.nowhere() {
			c.arriving[c.places[s.To]] = true
		}
	}
}

func (c *capacity) Reservable(place *pool.Slot) bool {
	usable, known := c.usable[place]
	if !known {
		usable = c.unusable(c.containers[place]) == "" && c.trouble(place) == ""
		c.usable[place] = usable
	}
	return usable && !c.arriving[place]
}

func (c *capacity) Residents(place *pool.Slot) (jobs []*pool.Job) {
	for _, object := range c.residents[c.containers[place]] {
		if !c.leaving[object] {
			jobs = append(jobs, c.jobs[object])
		}
	}
	return jobs
}

func (c *capacity) Movable(j *pool.Job) bool {
	return !j.StandIn && c.reasonToSpare(c.objects[j.ID]) == ""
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
		item := rule.solver.Items[c.containers[place]]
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

// mayFit is a quick look for room for some jobs, which saves the full one on a pool that has none.
func (c *capacity) mayFit(jobs []*pool.Job, r *action.Reservation) bool {
	taken := map[*pool.Slot]pool.Resources{}
	for _, j := range jobs {
		request := j.Request(c.now)
		i := slices.IndexFunc(c.places, func(place *pool.Slot) bool {
			return place.Size.Cpus >= request.Cpus && place.Free().Minus(taken[place]).Covers(request) && place.Name != r.Site.Slot && c.closed(c.containers[place]) == ""
		})
		if i < 0 {
			return false
		}
		taken[c.places[i]] = taken[c.places[i]].Plus(request)
	}
	return true
}

func (c *capacity) Clear(r *action.Reservation, jobs []*pool.Job, evict bool) bool {
	if !evict && !c.mayFit(jobs, r) {
		return false
	}
	if c.rehearsal == nil {
		c.prepare()
		c.rehearsal = c.rehearse(c.problem)
	}
	for _, j := range jobs {
		if object := c.objects[j.ID]; c.spared[object] != "" || !c.rehearsal.makeWay(object, evict) {
			c.rehearsal.revert()
			return false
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
	return true
}

func (c *capacity) Reserved(place *pool.Slot) { c.reserved[c.containers[place]] = true }
