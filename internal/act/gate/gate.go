// Package gate decides which of a plan's actions may be taken now. Every action passes it.
package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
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
	Reason string
}

// Decision divides a plan's actions.
type Decision struct {
	Admitted []action.Move
	Refused  []Refusal
	// Capacity is true if the plan's edits and reservations may be made. The plan has kept to their budgets.
	Capacity bool
}

const day = 24 * time.Hour

// Shut says why no action at all may be taken, or returns "".
func (g *Gate) Shut() string {
	switch {
	case g.Policy.Mode != policy.Act:
		return "BALANCER_MODE is observe"
	case g.Controls.Paused:
		return "paused: " + cmp.Or(g.Controls.PauseReason, "by `condor-balancer pause`")
	}
	return ""
}

// Stopped says why no job may be evicted, or returns "".
func (g *Gate) Stopped() string {
	switch {
	case g.Shut() != "":
		return g.Shut()
	case g.BreakerOpen():
		return fmt.Sprintf("the breaker is open after %d failed moves in a row; see `condor-balancer history`, then `resume`", g.Policy.Budget.BreakerFailures)
	case g.Now.Sub(g.Controls.Spent) < day:
		return fmt.Sprintf("the budgets count as spent until %s, since %s; `resume --fresh-budgets` overrides that",
			g.Controls.Spent.Add(day).Format(time.DateTime), g.Controls.SpentReason)
	case !g.Policy.Budget.Windows.Contains(g.Now):
		return "it is outside BALANCER_WINDOWS"
	}
	return ""
}

// BreakerOpen reports whether the latest moves have all failed. Once its time is up, one more failure opens it again.
func (g *Gate) BreakerOpen() bool {
	var verdicts []*action.Record
	for i := range g.History.Records {
		if r := &g.History.Records[i]; (r.Outcome.Failed() || r.Outcome.Succeeded()) && r.Ended.After(g.Controls.Resumed) {
			verdicts = append(verdicts, r)
		}
	}
	slices.SortStableFunc(verdicts, func(a, b *action.Record) int { return b.Ended.Compare(a.Ended) })
	b := &g.Policy.Budget
	return len(verdicts) >= b.BreakerFailures && g.Now.Sub(verdicts[0].Ended) < b.BreakerTime &&
		!slices.ContainsFunc(verdicts[:b.BreakerFailures], func(r *action.Record) bool { return r.Outcome.Succeeded() })
}

// Decide admits the plan's moves in order, in whole bundles, for as long as the budgets last.
func (g *Gate) Decide(p *plan.Plan) (d Decision) {
	d.Capacity = g.Shut() == "" && len(p.Prerequisites) == 0
	if len(p.Moves) == 0 {
		return d
	}
	stopped := g.Stopped()
	if stopped == "" && len(p.Prerequisites) > 0 {
		stopped = "the pool lacks config that moves need; see `condor-balancer doctor`"
	}
	spent := g.Spending()
	rehearsal := p.Rehearse()
	for moves := p.Moves; len(moves) > 0; {
		size := slices.IndexFunc(moves, func(m action.Move) bool { return m.Bundle != moves[0].Bundle })
		if size < 0 {
			size = len(moves)
		}
		bundle := moves[:size]
		why := stopped
		moves = moves[size:]
		if why == "" {
			why = g.refusal(bundle, spent)
		}
		if why == "" && !rehearsal.Try(bundle) {
			why = "it needs an earlier move that must wait"
		}
		for _, m := range bundle {
			if why != "" {
				d.Refused = append(d.Refused, Refusal{m, why})
				continue
			}
			d.Admitted = append(d.Admitted, m)
			spent.add(&m)
		}
	}
	return d
}

func (g *Gate) refusal(bundle []action.Move, spent *Spending) string {
	wanted := newSpending()
	for i := range bundle {
		m := &bundle[i]
		if rule := g.Policy.Rule(m.For.Rule); m.Purpose == action.ForRule && rule != nil && rule.Mode != policy.Act {
			return "rule " + rule.Name + " is only observed"
		}
		if why := g.History.Spares(m.Job.ID, m.Age, &g.Policy.Budget, g.Now); why != "" {
			return "the job is " + why
		}
		wanted.add(m)
	}
	if knob := spent.exceeded(wanted, &g.Policy.Budget); knob != "" {
		return "it would exceed BALANCER_" + knob
	}
	return ""
}
