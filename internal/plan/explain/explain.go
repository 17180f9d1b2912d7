// Package explain says what a plan means for a job, an owner or a node. It decides nothing.
package explain

import (
	"errors"
	"fmt"
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/plan/repair"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Explanation is what a plan and the journal say of one job.
type Explanation struct {
	Job, Owner string
	History    []action.Record
	// One of these is set, or none for a job that only the journal knows.
	Moving  *action.Record
	Running *Running
	Queued  *Queued
	// OnNode is set if the question named one.
	OnNode *OnNode
}

// Running explains a job that takes a slot.
type Running struct {
	Machine string
	Move    *action.Move // nil if it stays
	// Violations are those that it is part of, unless it moves.
	Violations []Violation
	Stays      reason.Reason // why it may not be moved
}

// Violation is a violation, and what is left of it after the plan.
type Violation struct {
	action.Violation
	Unfixed *repair.Unfixed // nil if the plan ends it
}

// Queued explains a job that takes no slot of this pool.
type Queued struct {
	Status       pool.Status
	SetAside     bool
	KeptOut      []KeptOut
	Admitted     bool
	Waits        reason.Reason // for admission
	Reservations []action.Reservation
	// Acts is false if those are only planned.
	Acts     bool
	Blockers []Blocker
	Start    *Start // nil if it cannot be told
	// Caveats are what the blockers and the start take no account of.
	Caveats []reason.Reason
}

// KeptOut says in how many of a prevented rule's items a group is at its limit.
type KeptOut struct {
	Rule, Group string
	Full, Items int
}

// ErrUnknown is in the error for a job, an owner or a node that the pool does not have.
var ErrUnknown = errors.New("not in the pool")

// Job explains the job that a person's id means.
func (a *Asker) Job(id string) (Explanation, error) {
	ix, p, history := a.ix, a.plan, a.history
	j, notQueued := ix.State.Find(id)
	if errors.Is(notQueued, pool.ErrAmbiguous) {
		return Explanation{}, notQueued
	}
	if j == nil {
		return fromJournal(id, history, notQueued)
	}
	e := Explanation{Job: j.ID, Owner: j.Owner}
	for _, r := range history.All() {
		if r.Job.ID == j.ID {
			e.History = append(e.History, r)
		}
	}
	// The journal may be newer than the ads, which then do not show where a move has got to.
	last := len(e.History) - 1
	switch {
	case last >= 0 && (e.History[last].InFlight() || ix.InFlight(j) || !e.History[last].Began.Before(ix.Now)):
		e.Moving = &e.History[last]
	case ix.Object(j) == groupcount.None:
		e.Queued = a.queued(j)
	default:
		e.Running = running(j, ix, p)
	}
	return e, nil
}

func fromJournal(id string, history *action.History, notQueued error) (e Explanation, err error) {
	for _, r := range history.All() {
		if !r.Job.Named(id) {
			continue
		}
		if e.Job != "" && e.Job != r.Job.ID {
			return Explanation{}, fmt.Errorf("several jobs were %s; give a GlobalJobId", id)
		}
		e.Job = r.Job.ID
		e.Owner = r.Owner
		e.History = append(e.History, r)
	}
	if e.Job == "" {
		return e, unknown{notQueued}
	}
	return e, nil
}

// unknown is ErrUnknown, in other words.
type unknown struct{ error }

func (unknown) Is(target error) bool { return target == ErrUnknown }

func running(j *pool.Job, ix *index.Index, p *plan.Plan) *Running {
	object := ix.Object(j)
	r := &Running{Machine: j.Machine(), Stays: ix.WhyStays(object)}
	if i := slices.IndexFunc(p.Moves, func(m action.Move) bool { return m.Job.ID == j.ID }); i >= 0 {
		r.Move = &p.Moves[i]
		return r
	}
	for _, b := range ix.Breaches {
		if pair, _ := ix.Rules[b.Rule].PairAt(object, ix.Home(object)); pair != b.Pair {
			continue
		}
		v := Violation{Violation: ix.Violation(b)}
		if i := slices.IndexFunc(p.Unfixed, func(u repair.Unfixed) bool { return u.Pair == v.Pair }); i >= 0 {
			v.Unfixed = &p.Unfixed[i]
		}
		r.Violations = append(r.Violations, v)
	}
	return r
}

func (a *Asker) queued(j *pool.Job) *Queued {
	ix, p := a.ix, a.plan
	q := &Queued{Status: j.Status, SetAside: j.SetAside(), Acts: a.acts()}
	if j.Status == pool.Idle {
		q.KeptOut = keptOut(j, ix)
		q.Caveats = a.caveats()
	}
	if admission := p.Admission; admission != nil {
		q.Admitted = slices.Contains(admission.Already, j.ID) || slices.Contains(admission.New, j.ID)
		q.Waits = a.waits()[j.ID]
	}
	q.Blockers = a.blockers(j)
	q.Start = a.expectedStart(j, q.Blockers)
	quotas := &ix.Policy.Quotas
	group := quotas.Group(j.AccountingGroup(ix.Now))
	for _, r := range p.Reserved.Reservations {
		forItsGroup := r.Purpose == action.ForQuota && group >= 0 && r.For == quotas.Groups[group].Name
		if r.Job == j.ID || forItsGroup {
			q.Reservations = append(q.Reservations, r)
		}
	}
	return q
}

func keptOut(j *pool.Job, ix *index.Index) (all []KeptOut) {
	for i, rule := range ix.Rules {
		name, _ := rule.GroupOf(j)
		group, known := rule.Groups.Number(name)
		if !known || !rule.Prevented() {
			continue
		}
		k := KeptOut{Rule: rule.Name, Group: name, Items: len(rule.Items.Names)}
		amount := rule.AmountOf(j)
		for item := range rule.Items.Names {
			if count, limit, _ := ix.CountAt(i, groupcount.Pair{Item: item, Group: group}); count+amount > limit {
				k.Full++
			}
		}
		if k.Full > 0 {
			all = append(all, k)
		}
	}
	return all
}

// Movable counts the running jobs that could be moved, and says why the others cannot.
func Movable(ix *index.Index) (movable int, stay []reason.Tally) {
	counter := reason.Counter{}
	for object, j := range ix.Jobs {
		why := ix.WhyStays(object)
		switch {
		case why.Applies():
			counter[why]++
		case !steer.Steerable(j.Ad):
			counter[reason.Of(reason.NotSteerable)]++
		default:
			movable++
		}
	}
	return movable, counter.Tallies()
}
