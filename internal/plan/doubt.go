package plan

import (
	"fmt"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
)

// doubt marks the counts of one rule that cannot be trusted. No job is moved out of such a count, or into it.
type doubt struct {
	everything bool
	groups     map[int]bool
	pairs      map[groupcount.Pair]bool
	// blind are the items with a job of unknown group. Their counts are too low, which only rules out moving in.
	blind map[int]bool
}

func (p *planner) stale(root *pool.Slot) bool { return root.Stale(p.now, p.Policy.StaleAfter) }

// doubtful returns the objects whose own ad, or whose place's, is missing or old.
func (p *planner) doubtful() (objects []int) {
	for container, residents := range p.residents {
		if container == p.nowhere() || p.stale(p.roots[container]) {
			objects = append(objects, residents...)
		}
	}
	for object, j := range p.jobs {
		if j.StandIn {
			objects = append(objects, object)
		}
	}
	return objects
}

func (p *planner) doubtOf(r *indexedRule, doubtful []int) doubt {
	d := doubt{groups: map[int]bool{}, pairs: map[groupcount.Pair]bool{}, blind: map[int]bool{}}
	// Under a fixed ceiling a pair depends on nothing but its own jobs.
	local := r.FixedCeiling()
	for _, object := range doubtful {
		j := p.jobs[object]
		container := p.problem.Objects[object].Start
		pair, _ := r.at(object, container)
		lost := container == p.nowhere()
		unsure := lost || j.Unconfirmed || p.stale(p.roots[container])
		unread := j.StandIn && (pair.Group == groupcount.None || r.Dimension != nil && r.solver.Amounts[object] == 0)
		switch {
		case unread && local:
			d.blind[pair.Item] = true
		case unread, unsure && !lost && r.Base() == groupcount.ItemUse:
			d.everything = true
		case unsure && (!local || lost && !r.PerHost()):
			d.groups[pair.Group] = true
		case unsure:
			d.pairs[pair] = true
		}
	}
	return d
}

func (d *doubt) covers(pair groupcount.Pair) bool {
	return pair.Group != groupcount.None && (d.everything || d.groups[pair.Group] || pair.Item != groupcount.None && d.pairs[pair])
}

func (d *doubt) bars(pair groupcount.Pair) bool {
	return d.covers(pair) || pair.Group != groupcount.None && pair.Item != groupcount.None && d.blind[pair.Item]
}

func (p *planner) gaps() []string {
	var gaps []string
	ads := p.State.Ads
	if !ads.HasJobs {
		gaps = append(gaps, "there are no job ads, so jobs are counted from their slots and none can be moved")
	}
	for _, s := range ads.Silent {
		gaps = append(gaps, fmt.Sprintf("schedd %s did not answer (%s), so its jobs are counted from their slots and stay put", s.Schedd, s.Cause))
	}
	for _, cause := range ads.SetAside {
		gaps = append(gaps, "an ad was set aside: "+cause)
	}
	for _, owner := range p.State.Costly() {
		gaps = append(gaps, fmt.Sprintf("the jobs of %q are set aside, since their ads take too much work to evaluate: none is moved or admitted, and no node is cleared for them", owner))
	}
	stale := 0
	for _, root := range p.roots {
		if p.stale(root) && !root.Offline {
			stale++
		}
	}
	if stale > 0 {
		gaps = append(gaps, fmt.Sprintf("%s older than BALANCER_STALE_AFTER, and left alone", are(stale, "slot ad")))
	}
	if lost := len(p.residents[p.nowhere()]); lost > 0 {
		gaps = append(gaps, are(lost, "job")+" running on a node that has no slot ad")
	}
	return gaps
}

// are starts a sentence about some things.
func are(count int, noun string) string {
	if count == 1 {
		return "1 " + noun + " is"
	}
	return fmt.Sprintf("%d %ss are", count, noun)
}
