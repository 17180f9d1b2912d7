package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// maxExplaining bounds how many pairs of a job and a root slot are looked at only to word reasons.
const maxExplaining = 200_000

type explainer struct {
	*Rehearsal
	at     []int // by object, after the moves
	effort int
}

// explain says why each violation that a rehearsal leaves is still there.
func (p *planner) explain(r *Rehearsal) []Unfixed {
	e := &explainer{Rehearsal: r, at: make([]int, len(p.jobs))}
	for object, o := range p.problem.Objects {
		e.at[object] = o.Start
	}
	for _, s := range r.made {
		e.at[s.Object] = s.To
	}
	var unfixed []Unfixed
	members := make([]map[int][]int, len(p.rules))
	for _, b := range r.replay.Breaches() {
		if members[b.Rule] == nil {
			members[b.Rule] = map[int][]int{}
			for object, group := range p.rules[b.Rule].solver.Groups {
				members[b.Rule][group] = append(members[b.Rule][group], object)
			}
		}
		unfixed = append(unfixed, Unfixed{p.violation(b), e.reason(b, members[b.Rule][b.Group])})
	}
	return unfixed
}

// tally counts things by what they are.
type tally map[string]int

func (t tally) sentences(noun string) []string {
	reasons := slices.SortedFunc(maps.Keys(t), func(a, b string) int { return cmp.Or(t[b]-t[a], strings.Compare(a, b)) })
	for i, reason := range reasons {
		reasons[i] = are(t[reason], noun) + " " + reason
	}
	return reasons
}

func (e *explainer) reason(b groupcount.Breach, members []int) string {
	rule := e.rules[b.Rule]
	leaving := b.Count > b.Limit || rule.Bound == groupcount.Multiple || rule.ZeroAllowed && rule.Bound == groupcount.Min
	if leaving && (rule.Definition == groupcount.During || rule.Definition == groupcount.DuringAndAfter) {
		return "a job that leaves still counts under DURING, so only the end of a job can lower that count"
	}
	spared := tally{}
	smallest := groupcount.None
	for _, object := range members {
		switch inside := rule.solver.Items[e.at[object]] == b.Item; {
		case inside != leaving:
		case e.spared[object] != "":
			spared[e.spared[object]]++
		case e.at[object] != e.problem.Objects[object].Start:
			spared["moved by this plan already"]++
		case smallest == groupcount.None || e.jobs[object].Size(e.now).Cpus < e.jobs[smallest].Size(e.now).Cpus:
			smallest = object
		}
	}
	sentences := spared.sentences("job")
	if smallest != groupcount.None {
		sentences = append(sentences, e.destinations(b, smallest, leaving))
	}
	return cmp.Or(strings.Join(sentences, "; "), "the group has no job elsewhere to bring in")
}

// destinations says why a job that may move does not.
func (e *explainer) destinations(b groupcount.Breach, object int, leaving bool) string {
	rule := e.rules[b.Rule]
	if leaving && rule.FixedCeiling() && e.solvedByWaiting(b) {
		return "the rest may stay once those have ended"
	}
	e.effort += len(e.roots)
	if e.effort > maxExplaining {
		return "no valid move was found for the others"
	}
	refusals := tally{}
	short := false
	for container := range e.roots {
		if (rule.solver.Items[container] == b.Item) == leaving {
			continue
		}
		why := e.whyNot(object, container)
		switch {
		case why == "" && rule.Kind == policy.Goal:
			return "no further move gains enough for the work that it loses (BALANCER_GOAL_PRICE)"
		case why == "":
			return "a job could move, but no move or set of moves was found that lessens the violation"
		}
		refusals[why]++
		short = short || why == pool.InUse || strings.HasPrefix(why, pool.Lacks(""))
	}
	switch {
	case len(refusals) == 0:
		return "no room elsewhere: the pool has no other slot"
	case short && leaving:
		return "no room elsewhere: " + strings.Join(refusals.sentences("slot"), ", ")
	}
	return "no destination: " + strings.Join(refusals.sentences("slot"), ", ")
}

func (e *explainer) solvedByWaiting(b groupcount.Breach) bool {
	rule := e.rules[b.Rule]
	left := b.Count
	for _, object := range e.endings {
		if pair, _ := rule.at(object, e.at[object]); pair == b.Pair && rule.Dimension == nil {
			left--
		} else if pair == b.Pair {
			left -= rule.solver.Amounts[object]
		}
	}
	return left <= b.Limit
}

func (e *explainer) whyNot(object, container int) string {
	if container == e.at[object] {
		return "on the same host"
	}
	if why := e.placement.refusal(object, container); why != "" {
		return why
	}
	if why := e.vacancyAt(container).Refusal(e.evicted(object)); why != "" {
		return why
	}
	if _, rule := e.replay.Obstacle(object, container); rule != groupcount.None {
		return "ruled out by rule " + e.rules[rule].Name
	}
	return ""
}
