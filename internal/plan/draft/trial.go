package draft

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
)

// Trial makes moves on paper, against the rules and the real ads. Moves are pending until they are kept or reverted
// together, as one bundle.
type Trial struct {
	Choices *Choices
	// Steps are the moves that were kept, in order.
	Steps []Step

	ix         *index.Index
	counts     *groupcount.Replay
	breachesIn map[ruleItem][]groupcount.Breach
	vacancies  []*match.Vacancy // by container, after Steps

	pending          []Step
	pendingVacancies map[int]*match.Vacancy
}

type ruleItem struct{ rule, item int }

// Step is a move with what it achieves.
type Step struct {
	groupcount.Move
	// Helps is the violation that the move lessens. It is nil if the move only pays together with others.
	Helps  *groupcount.Breach
	Bundle int
}

// NewTrial starts with nothing moved. It counts by the rules of problem, which is c.Problem or a variant of it.
func (c *Choices) NewTrial(problem *groupcount.Problem) *Trial {
	t := &Trial{
		Choices:          c,
		ix:               c.ix,
		counts:           groupcount.NewReplay(problem, c.ix.SolverOptions()),
		breachesIn:       map[ruleItem][]groupcount.Breach{},
		vacancies:        slices.Clone(c.Destinations.vacancies),
		pendingVacancies: map[int]*match.Vacancy{},
	}
	for _, b := range c.ix.Breaches {
		at := ruleItem{b.Rule, b.Item}
		t.breachesIn[at] = append(t.breachesIn[at], b)
	}
	return t
}

// Try adds a move to the pending bundle. If it does not fit, the bundle must be reverted.
func (t *Trial) Try(m groupcount.Move) (step Step, fits bool) {
	job := t.Choices.Destinations.adOf(m.Object)
	if m.To != t.ix.Nowhere() && !t.vacancy(m.To).Takes(job) {
		return step, false
	}
	touched := t.touchedBy(m)
	before := make([]float64, len(touched))
	for i, b := range touched {
		before[i] = t.violation(b.Rule, b.Pair)
	}
	if !t.counts.Step(m) || t.prevented(m) {
		return step, false
	}
	step = Step{Move: m}
	for i, b := range touched {
		lessened := t.violation(b.Rule, b.Pair) < before[i]
		if lessened && (step.Helps == nil || t.urgency(b) > t.urgency(*step.Helps)) {
			step.Helps = &b
		}
	}
	t.pending = append(t.pending, step)
	t.change(m.To, func(v *match.Vacancy) { v.Take(job) })
	t.change(m.From, func(v *match.Vacancy) { v.Release(t.ix.Jobs[m.Object]) })
	return step, true
}

// KeepIfItPays keeps the pending bundle if it breaks no constraint and is worth its lost work.
func (t *Trial) KeepIfItPays() bool {
	if !t.counts.Keep() {
		return false
	}
	t.keep()
	return true
}

func (t *Trial) keep() {
	t.counts.Accept()
	bundle := 1
	if len(t.Steps) > 0 {
		bundle += t.Steps[len(t.Steps)-1].Bundle
	}
	for _, step := range t.pending {
		step.Bundle = bundle
		t.Steps = append(t.Steps, step)
	}
	for container, v := range t.pendingVacancies {
		t.vacancies[container] = v
	}
	t.Revert()
}

// Revert takes the pending bundle back.
func (t *Trial) Revert() {
	t.counts.Revert()
	clear(t.pendingVacancies)
	t.pending = t.pending[:0]
}

// Breaches lists the violations that the moves leave.
func (t *Trial) Breaches() []groupcount.Breach { return t.counts.Breaches() }

// Refusal says why an object could not be moved to a container, after the moves so far.
func (t *Trial) Refusal(object, container int) reason.Reason {
	destinations := t.Choices.Destinations
	if why := destinations.refusal(object, container); why.Applies() {
		return why
	}
	if why := t.vacancy(container).Refusal(destinations.adOf(object)); why.Applies() {
		return why
	}
	if _, rule := t.counts.Obstacle(object, container); rule != groupcount.None {
		return reason.Named(reason.RuleForbids, t.ix.Rules[rule].Name)
	}
	return reason.None
}

func (t *Trial) violation(rule int, pair groupcount.Pair) float64 {
	_, _, violation := t.counts.CountAt(rule, pair)
	return violation
}

func (t *Trial) vacancy(container int) *match.Vacancy {
	if v, changed := t.pendingVacancies[container]; changed {
		return v
	}
	return t.vacancies[container]
}

func (t *Trial) change(container int, edit func(*match.Vacancy)) {
	if v := t.vacancy(container); v != nil {
		changed := *v
		edit(&changed)
		t.pendingVacancies[container] = &changed
	}
}

// touchedBy returns the violations that a move can change.
func (t *Trial) touchedBy(m groupcount.Move) (touched []groupcount.Breach) {
	for i, rule := range t.ix.Rules {
		for _, container := range []int{m.From, m.To} {
			pair, _ := rule.PairAt(m.Object, container)
			for _, b := range t.breachesIn[ruleItem{i, pair.Item}] {
				if b.Group == pair.Group || rule.Base() == groupcount.ItemUse {
					touched = append(touched, b)
				}
			}
		}
	}
	return touched
}

// urgency picks the rule that a move is said to be for, when it helps several.
func (t *Trial) urgency(b groupcount.Breach) (urgency int) {
	rule := t.ix.Rules[b.Rule]
	if rule.Mode == policy.Act {
		urgency += 2
	}
	if rule.Kind == policy.Constraint {
		urgency++
	}
	return urgency
}

// prevented reports whether our own match-time limits would keep the job from restarting, as in a rack that is over
// its limit.
func (t *Trial) prevented(m groupcount.Move) bool {
	for i, rule := range t.ix.Rules {
		pair, counts := rule.PairAt(m.Object, m.To)
		if counts && rule.Prevented() && t.violation(i, pair) > 0 {
			return true
		}
	}
	return false
}
