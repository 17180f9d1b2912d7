package plan

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// Rehearsal makes moves on paper, against the rules and the real ads.
type Rehearsal struct {
	*planner
	replay     *groupcount.Replay
	breachesIn map[ruleItem][]groupcount.Breach

	kept   []*pool.Vacancy // by container
	trial  map[int]*pool.Vacancy
	made   []step
	bundle []step
}

type ruleItem struct{ rule, item int }

// step is a move with what it achieves.
type step struct {
	groupcount.Move
	helps  *groupcount.Breach  // nil if it only pays together with others
	clears *action.Reservation // if that is what it is for
	bundle int
}

func (p *planner) rehearse(problem *groupcount.Problem) *Rehearsal {
	r := &Rehearsal{
		planner: p, replay: groupcount.NewReplay(problem, p.options()), breachesIn: map[ruleItem][]groupcount.Breach{},
		kept: slices.Clone(p.placement.vacancies), trial: map[int]*pool.Vacancy{},
	}
	for _, b := range p.breaches {
		r.breachesIn[ruleItem{b.Rule, b.Item}] = append(r.breachesIn[ruleItem{b.Rule, b.Item}], b)
	}
	return r
}

// Try makes a bundle of the plan's moves, if they fit and pay after the bundles made so far.
func (r *Rehearsal) Try(bundle []action.Move) bool {
	before := r.replay.Score()
	for i := range bundle {
		m := groupcount.Move{Object: r.objects[r.State.Job(bundle[i].Job.ID).Index], To: r.nowhere()}
		m.From = r.problem.Objects[m.Object].Start
		if !bundle[i].Evicts() {
			m.To = r.container(r.State.Slot(bundle[i].To.Name))
		}
		if !r.step(m) {
			r.revert()
			return false
		}
	}
	if bundle[0].Purpose != action.ForRule && r.harmless(before) {
		r.accept()
		return true
	}
	kept := bundle[0].Purpose == action.ForRule && r.keep()
	r.revert()
	return kept
}

// harmless reports whether the rules fare no worse than they did. A goal that got worse would buy the move back.
func (r *Rehearsal) harmless(before groupcount.Score) bool {
	const slack = 1e-9
	after := r.replay.Score()
	return r.replay.Valid() && after.Violation <= before.Violation+slack && after.Goal <= before.Goal+slack
}

// makeWay puts on trial a move of an object to the best place that has room and that no rule minds.
func (r *Rehearsal) makeWay(object int, evict bool) bool {
	from := r.problem.Objects[object].Start
	before := r.replay.Score()
	request := r.jobs[object].Request(r.now)
	try := func(to int) bool {
		m := groupcount.Move{Object: object, From: from, To: to}
		if !r.replay.Step(m) {
			return false
		}
		harmless := r.harmless(before) && !r.prevented(m)
		r.replay.Undo()
		return harmless && r.step(m)
	}
	for _, to := range r.placement.Candidates(object) {
		if r.placement.vacancies[to].Free().Cpus == 0 {
			break
		}
		if !r.reserved[to] && to != from && r.vacancyAt(to).Free().Covers(request) && r.placement.Allows(object, to) && try(to) {
			return true
		}
	}
	return evict && try(r.nowhere())
}

// refusal is a move that did not fit, after some others to the same place that did.
type refusal struct {
	groupcount.Move
	arrived int
}

// play makes moves in the smallest bundles that pay. It drops a bundle in which a move does not fit.
func (r *Rehearsal) play(moves []groupcount.Move) (refused []refusal) {
	arrived := map[int]int{}
	notBefore := 0
	for i, m := range moves {
		if !r.step(m) {
			refused = append(refused, refusal{m, arrived[m.To]})
			notBefore = 0
			r.revert()
			continue
		}
		arrived[m.To]++
		if r.bundle[len(r.bundle)-1].helps == nil {
			// A move that only makes room belongs with the move that uses the room.
			notBefore = max(notBefore, i+1+slices.IndexFunc(moves[i+1:], func(later groupcount.Move) bool { return later.To == m.From }))
		}
		if i >= notBefore {
			r.keep()
		}
	}
	r.revert()
	return refused
}

func (r *Rehearsal) vacancyAt(container int) *pool.Vacancy {
	if v, changed := r.trial[container]; changed {
		return v
	}
	return r.kept[container]
}

func (r *Rehearsal) change(container int, edit func(*pool.Vacancy)) {
	if v := r.vacancyAt(container); v != nil {
		changed := *v
		edit(&changed)
		r.trial[container] = &changed
	}
}

// step puts a move on trial. If it returns false, the trial must be reverted.
func (r *Rehearsal) step(m groupcount.Move) bool {
	job := r.evicted(m.Object)
	if m.To != r.nowhere() && r.vacancyAt(m.To).Refusal(job) != "" {
		return false
	}
	touched := r.touched(m)
	before := make([]float64, len(touched))
	for i, b := range touched {
		_, _, before[i] = r.replay.Standing(b.Rule, b.Pair)
	}
	if !r.replay.Step(m) || r.prevented(m) {
		return false
	}
	s := step{Move: m}
	for i, b := range touched {
		if _, _, after := r.replay.Standing(b.Rule, b.Pair); after < before[i] && (s.helps == nil || r.urgency(b) > r.urgency(*s.helps)) {
			s.helps = &b
		}
	}
	r.bundle = append(r.bundle, s)
	r.change(m.To, func(v *pool.Vacancy) { v.Take(job) })
	r.change(m.From, func(v *pool.Vacancy) { v.Release(r.jobs[m.Object].Size(r.now)) })
	return true
}

// touched returns the violations that a move can change.
func (r *Rehearsal) touched(m groupcount.Move) (touched []groupcount.Breach) {
	for i, rule := range r.rules {
		for _, container := range []int{m.From, m.To} {
			pair, _ := rule.at(m.Object, container)
			for _, b := range r.breachesIn[ruleItem{i, pair.Item}] {
				if b.Group == pair.Group || rule.Base() == groupcount.ItemUse {
					touched = append(touched, b)
				}
			}
		}
	}
	return touched
}

// urgency picks the rule that a move is said to be for, when it helps several.
func (r *Rehearsal) urgency(b groupcount.Breach) (urgency int) {
	if r.rules[b.Rule].Mode == policy.Act {
		urgency += 2
	}
	if r.rules[b.Rule].Kind == policy.Constraint {
		urgency++
	}
	return urgency
}

// prevented reports whether our own match-time limits would keep a job from restarting, as in a rack that is over its limit.
func (r *Rehearsal) prevented(m groupcount.Move) bool {
	for i, rule := range r.rules {
		if pair, counts := rule.at(m.Object, m.To); counts && rule.Prevented() {
			if _, _, violation := r.replay.Standing(i, pair); violation > 0 {
				return true
			}
		}
	}
	return false
}

func (r *Rehearsal) keep() bool {
	if !r.replay.Keep() {
		return false
	}
	r.accept()
	return true
}

// accept ends the trial, whether it pays or not.
func (r *Rehearsal) accept() {
	r.replay.Accept()
	number := 1
	if len(r.made) > 0 {
		number += r.made[len(r.made)-1].bundle
	}
	for _, s := range r.bundle {
		s.bundle = number
		r.made = append(r.made, s)
	}
	for container, v := range r.trial {
		r.kept[container] = v
	}
	r.revert()
}

func (r *Rehearsal) revert() {
	r.replay.Revert()
	clear(r.trial)
	r.bundle = r.bundle[:0]
}
