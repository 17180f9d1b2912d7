package plan

import (
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// obstacles is what keeps jobs where they are, and keeps them from some root slots.
type obstacles struct {
	doubts     []doubt // by rule
	reserved   []bool  // by container
	distrusted map[string]bool
	contested  map[string]bool // concurrency limits that idle jobs wait for
	// A pool without any of our config is planned as if it had it.
	assumeSteering, assumeGuards bool
	unusable                     []string        // by container: why it can be neither end of a move, or ""
	reachable                    map[string]bool // startds that a guard would work on
	shared                       map[string]bool // hosts with several root slots
}

func (p *planner) survey() *obstacles {
	o := &obstacles{
		distrusted: p.History.Distrusted(p.Policy.Budget.CoolDown, p.now),
		contested:  map[string]bool{}, reachable: map[string]bool{}, shared: map[string]bool{}, reserved: make([]bool, p.problem.Containers),
	}
	doubtful := p.doubtful()
	for _, rule := range p.rules {
		o.doubts = append(o.doubts, p.doubtOf(rule, doubtful))
	}
	for _, r := range p.Reserved.Reservations {
		if container := p.container(p.State.Slot(r.Slot.Name)); container != p.nowhere() && r.Until.After(p.now) {
			o.reserved[container] = true
		}
	}
	for _, j := range p.State.Jobs {
		if j.Status == pool.Idle {
			for _, limit := range j.ConcurrencyLimits(p.now) {
				o.contested[limit] = !strings.HasPrefix(limit, steer.LimitPrefix)
			}
		}
	}
	guardable := make([]bool, len(p.roots))
	for container, root := range p.roots {
		guardable[container] = steer.Guardable(root.Ad)
		if guardable[container] && !p.stale(root) {
			o.reachable[root.Startd.Name] = true
		}
		if container > 0 && p.roots[container-1].Machine == root.Machine {
			o.shared[root.Machine] = true
		}
	}
	o.assumeSteering = !slices.ContainsFunc(p.jobs, canSteer)
	o.assumeGuards = !slices.Contains(guardable, true)
	o.unusable = p.whyUnusable(func(container int) bool { return o.assumeGuards || guardable[container] })
	return o
}

func canSteer(j *pool.Job) bool { return steer.Steerable(j.Ad) }

func (o *obstacles) prerequisites(plan *Plan) (missing []string) {
	if a := plan.Admission; a != nil && a.Assumed && len(a.Admitted)+len(a.Waiting) > 0 {
		missing = append(missing, "No job waits for admission. Install `condor-balancer config condor --role schedd`, made in act mode, on each schedd.")
	}
	if o.assumeSteering && len(plan.Moves) > 0 {
		missing = append(missing, "No running job can be steered. Install `condor-balancer config condor --role schedd` on each schedd; "+
			"it covers jobs submitted from then on.")
	}
	if o.assumeGuards && len(plan.Moves)+len(plan.Reserved.Reservations) > 0 {
		missing = append(missing, "No node can be held for a job. Install `condor-balancer config condor --role execute` on each execute node.")
	}
	return missing
}

const (
	aboutToEnd   = "about to end, and worth waiting for (BALANCER_WAIT_TIME)"
	notSteerable = "not steerable, without the Requirements clause that `config condor --role schedd` adds at submission"
)

// reasonToSpare is spare, without working it out a second time.
func (p *planner) reasonToSpare(object int) string {
	if p.spared != nil && p.spared[object] != notConsidered {
		return p.spared[object]
	}
	return p.spare(object)
}

// spare says why an object must stay where it is, as the end of "the job is", or returns "".
func (p *planner) spare(object int) string {
	j := p.jobs[object]
	container := p.problem.Objects[object].Start
	switch {
	case j.StandIn:
		return "known only from a slot ad, without a job ad"
	case container == p.nowhere():
		return "on a node that has no slot ad"
	case j.SetAside():
		return pool.TooCostly
	case p.ending(j):
		return aboutToEnd
	case !j.Eval(p.Policy.Movable, p.now).IsTrue():
		return "not opted in (BALANCER_MOVABLE)"
	}
	if why := p.History.Spares(j.ID, p.now.Sub(j.Started), &p.Policy.Budget, p.now); why != "" {
		return why
	}
	if why := j.Fragile(p.now); why != "" {
		return why
	}
	switch {
	case !p.Policy.WaiveRetirement && j.RetirementLeft(p.now) > 0:
		return "inside the retirement time that the slot promised (see BALANCER_WAIVE_RETIREMENT)"
	case !p.assumeSteering && !canSteer(j):
		return notSteerable
	case slices.ContainsFunc(j.ConcurrencyLimits(p.now), func(limit string) bool { return p.contested[limit] }):
		return "under a concurrency limit that an idle job could take over"
	}
	if why := p.unusable[container]; why != "" {
		return "on a node that is " + why
	}
	return p.spareForRules(object, container)
}

func (p *planner) spareForRules(object, container int) string {
	for i, rule := range p.rules {
		pair, _ := rule.at(object, container)
		if p.doubts[i].covers(pair) {
			return "in a count of rule " + rule.Name + " that is unknown, since some of its ads are stale or missing"
		}
		if pair.Group != groupcount.None && rule.capped() && rule.member(pair.Group) == "" {
			return "in a group of rule " + rule.Name + " whose name cannot be written into a START expression"
		}
	}
	return ""
}

func (p *planner) ending(j *pool.Job) bool {
	return p.State.EndsWithin(j, p.Policy.RunTime, p.Policy.WaitTime)
}

func (p *planner) whyUnusable(obeysGuards func(container int) bool) []string {
	reasons := make([]string, len(p.roots))
	busy := map[string]bool{}
	for _, r := range p.History.InFlight() {
		busy[classad.Fold(r.From.Machine)], busy[classad.Fold(r.To.Machine)] = true, true
	}
	for container, root := range p.roots {
		switch why := &reasons[container]; {
		case p.stale(root):
			*why = "silent for too long (BALANCER_STALE_AFTER)"
		case root.Draining:
			*why = "draining"
		case busy[classad.Fold(root.Machine)]:
			*why = "at one end of a move in flight"
		case !obeysGuards(container):
			*why = "without the START clause of `config condor --role execute`"
		}
	}
	return reasons
}

var troubleAttr = classad.NameOf(steer.TroubleAttr)

func (p *planner) trouble(root *pool.Slot) string {
	trouble, _ := classad.Context{My: root.Ad, Now: p.now}.Attr(troubleAttr).Text()
	return trouble
}

// closed says why no job may be moved to a root slot, or returns "".
func (p *planner) closed(container int) string {
	root := p.roots[container]
	if why := root.Closed(); why != "" {
		return why
	}
	if trouble := p.trouble(root); trouble != "" {
		return "in trouble (" + trouble + ")"
	}
	if p.reserved[container] {
		return "reserved"
	}
	if p.distrusted[classad.Fold(root.Machine)] {
		return "avoided after a failed move (BALANCER_COOL_DOWN)"
	}
	return p.unusable[container]
}
