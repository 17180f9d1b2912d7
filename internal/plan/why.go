package plan

import (
	"cmp"
	"fmt"
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/admit"
	"condor-balancer/internal/pool"
)

// Why says what the plan means for one job.
func (plan *Plan) Why(j *pool.Job) []string {
	p := plan.planner
	object := p.objects[j.Index]
	if object == groupcount.None {
		return append(p.whyWaiting(j), plan.whyQueued(j)...)
	}
	var lines []string
	for i := range plan.Moves {
		if m := &plan.Moves[i]; m.Job.ID == j.ID {
			lines = append(lines, fmt.Sprintf("The plan moves it from %s to %s: %s.", m.From.Machine, cmp.Or(m.To.Machine, "the queue"), m.Reason))
		}
	}
	moved := len(lines) > 0
	violating := false
	for _, b := range p.breaches {
		if pair, _ := p.rules[b.Rule].at(object, p.problem.Objects[object].Start); pair == b.Pair && !moved {
			violating = true
			lines = append(lines, "It is part of a violation: "+p.violation(b).String()+".")
			if i := slices.IndexFunc(plan.Unfixed, func(u Unfixed) bool { return u.Pair == p.violation(b).Pair }); i >= 0 {
				lines = append(lines, "The plan does not end that violation: "+plan.Unfixed[i].Reason+".")
			} else {
				lines = append(lines, "The plan ends that violation by moving other jobs.")
			}
		}
	}
	if !moved && !violating {
		lines = append(lines, "It runs on "+j.Machine()+" and breaks no rule.")
	}
	if why := p.spare(object); why != "" {
		lines = append(lines, "It is spared: it is "+why+".")
	}
	return lines
}

func (p *planner) whyWaiting(j *pool.Job) []string {
	lines := []string{"It is " + j.Status.String() + ", on no slot of this pool."}
	if j.SetAside() {
		lines = append(lines, "It is "+pool.TooCostly+".")
	}
	for i, rule := range p.rules {
		name, _ := pool.Label(j.Eval(rule.Partition, p.now))
		group, known := rule.groups.index[name]
		if j.Status != pool.Idle || !known || !rule.Prevented() {
			continue
		}
		amount := rule.amountOf(j, p)
		full := 0
		for item := range rule.items.names {
			if count, limit, _ := p.start.Standing(i, groupcount.Pair{Item: item, Group: group}); count+amount > limit {
				full++
			}
		}
		if full > 0 {
			lines = append(lines, fmt.Sprintf("Rule %s keeps it out of %d of %d items, where %s is at its limit.", rule.Name, full, len(rule.items.names), name))
		}
	}
	return lines
}

func (plan *Plan) whyQueued(j *pool.Job) (lines []string) {
	if a := plan.Admission; a != nil {
		if i := slices.IndexFunc(a.Waiting, func(w admit.Wait) bool { return w.Job == j }); i >= 0 {
			lines = append(lines, "It waits for admission: "+a.Waiting[i].Reason+".")
		} else if slices.Contains(a.Admitted, j) {
			lines = append(lines, "It is admitted to matchmaking.")
		}
	}
	quotas := &plan.planner.Policy.Quotas
	group := quotas.Group(j.AccountingGroup(plan.Now))
	for _, r := range plan.Reserved.Reservations {
		if r.Job == j.ID || r.Purpose == action.ForQuota && group >= 0 && r.For == quotas.Groups[group].Name {
			lines = append(lines, fmt.Sprintf("%s is reserved for it, and %g of %g cores there are free: %s.", r.Slot.Machine, r.Idle.Cpus, r.Unused.Cpus, r.Reason))
		}
	}
	return lines
}

// Movable counts the running jobs that could be moved, and says why the others cannot.
func (plan *Plan) Movable() (movable, running int, reasons []string) {
	p := plan.planner
	spared := tally{}
	for object, j := range p.jobs {
		if why := p.spare(object); why != "" {
			spared[why]++
		} else if !canSteer(j) {
			spared[notSteerable]++
		} else {
			movable++
		}
	}
	return movable, len(p.jobs), spared.sentences("job")
}

// ViolatingHosts names, for each host that has a job of a violated pair, the rule.
func (plan *Plan) ViolatingHosts() map[string]string {
	p := plan.planner
	hosts := map[string]string{}
	for i, rule := range p.rules {
		broken := map[groupcount.Pair]bool{}
		for _, b := range p.breaches {
			if b.Rule == i {
				broken[b.Pair] = true
			}
		}
		for object, o := range p.problem.Objects {
			if pair, _ := rule.at(object, o.Start); broken[pair] {
				hosts[p.roots[o.Start].Machine] = rule.Name
			}
		}
	}
	return hosts
}
