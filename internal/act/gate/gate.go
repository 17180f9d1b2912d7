// Package gate decides which of a plan's actions may be taken now. Every action passes it.
package gate

import (
	"slices"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
)

// Gate is the budgets with what has been drawn on them.
type Gate struct {
	Policy   *policy.Policy
	History  *action.History
	Controls action.Controls
	Now      time.Time
}

// Refusal is a move that must wait.
type Refusal struct {
	Move   action.Move
	Reason reason.Reason
}

// Decision divides a plan's actions.
type Decision struct {
	Admitted []action.Move
	Refused  []Refusal
	// Evictions are those at a hard deadline. No budget, window or breaker holds them back.
	Evictions []action.Move
	// Capacity is true if the plan's admissions and reservations may be made. The plan has kept to their budgets.
	Capacity bool
}

// RefuseAll makes the admitted moves wait too.
func (d *Decision) RefuseAll(why reason.Reason) {
	d.refuse(d.Admitted, why)
	d.Admitted = nil
	d.Evictions = nil
}

func (d *Decision) refuse(moves []action.Move, why reason.Reason) {
	for _, m := range moves {
		d.Refused = append(d.Refused, Refusal{m, why})
	}
}

const day = 24 * time.Hour

// Shut says why no action at all may be taken.
func (g *Gate) Shut() reason.Reason {
	switch {
	case g.Policy.Mode != policy.Act:
		return reason.Of(reason.ObserveMode)
	case g.Controls.Paused:
		return reason.Reason{Code: reason.Paused, Detail: g.Controls.PauseReason}
	}
	return reason.None
}

// Stopped says why no job may be evicted.
func (g *Gate) Stopped() reason.Reason {
	spentUntil := g.Controls.SpentUntil()
	switch {
	case g.Shut().Applies():
		return g.Shut()
	case len(g.Controls.Alarms) > 0:
		return reason.Named(reason.Alarmed, string(g.Controls.Alarms[0].Code))
	case g.BreakerOpen():
		return reason.Counted(reason.BreakerOpen, g.Policy.Budget.BreakerFailures)
	case g.Now.Before(spentUntil):
		return reason.Reason{Code: reason.BudgetsSpent, Detail: g.Controls.SpentReason, UnixTime: spentUntil.Unix()}
	case !g.Policy.Budget.Windows.Contains(g.Now):
		return reason.Of(reason.OutsideWindows)
	}
	return reason.None
}

// BreakerOpen reports whether the latest moves have all failed. Once its time is up, one more failure opens it again.
func (g *Gate) BreakerOpen() bool {
	return len(g.Controls.Alarms) > 0 || g.Now.Before(g.History.BreakerCloses(g.Controls.Resumed, &g.Policy.Budget))
}

// Decide admits the plan's moves in order, in whole bundles, for as long as the budgets last.
func (g *Gate) Decide(p *plan.Plan) Decision {
	d := Decision{Capacity: !g.Shut().Applies() && len(p.Prerequisites) == 0}
	if !g.Shut().Applies() {
		d.Evictions = p.Evictions
	}
	if len(p.Moves) == 0 {
		return d
	}
	stopped := g.Stopped()
	if !stopped.Applies() && len(p.Prerequisites) > 0 {
		stopped = reason.Of(reason.LacksConfig)
	}
	if stopped.Applies() {
		d.refuse(p.Moves, stopped)
		return d
	}
	spent := g.Spending()
	waiting := map[int]bool{} // by bundle
	for bundle := range action.Bundles(p.Moves) {
		why := g.whyUnaffordable(bundle, spent)
		if !why.Applies() {
			why = whyPointless(bundle, waiting)
		}
		if why.Applies() {
			waiting[bundle[0].Bundle] = true
			d.refuse(bundle, why)
			continue
		}
		d.Admitted = append(d.Admitted, bundle...)
		spent.add(bundle)
	}
	return d
}

func (g *Gate) whyUnaffordable(bundle []action.Move, spent *Spending) reason.Reason {
	for i := range bundle {
		m := &bundle[i]
		if rule := g.Policy.Rule(m.For.Rule); m.Purpose == action.ForRule && rule != nil && rule.Mode != policy.Act {
			return reason.Named(reason.RuleObserved, rule.Name)
		}
		if why := g.History.Spares(m.Job.ID, m.Age, &g.Policy.Budget, g.Now); why.Applies() {
			return why
		}
	}
	wanted := newSpending()
	wanted.add(bundle)
	if knob := spent.exceeded(wanted, &g.Policy.Budget); knob != "" {
		return reason.Named(reason.OverBudget, "BALANCER_"+knob)
	}
	return reason.None
}

// whyPointless says why a bundle could lose work and gain nothing, given the bundles that wait.
func whyPointless(bundle []action.Move, waiting map[int]bool) reason.Reason {
	for i := range bundle {
		if slices.ContainsFunc(bundle[i].Needs, func(earlier int) bool { return waiting[earlier] }) {
			return reason.Of(reason.NeedsEarlierMove)
		}
	}
	if slices.ContainsFunc(bundle, func(m action.Move) bool { return m.Yields }) {
		return reason.Of(reason.YieldsToDrain)
	}
	if bundle[0].OnlyForObserved {
		return reason.Of(reason.OnlyForObserved)
	}
	return reason.None
}
