package explain

import (
	"fmt"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Asker answers questions about one plan. It is for one goroutine.
type Asker struct {
	// SkipsStarts leaves out when a blocked job should start, which takes longest to tell.
	SkipsStarts bool

	ix      *index.Index
	plan    *plan.Plan
	history *action.History

	model func() *negotiator.Model
	// now is the pool as it is, and settled as it will be once the free cores have been given out.
	now, settled func() *negotiator.Projection
	shares       func() []negotiator.GroupShare
	caveats      func() []reason.Reason
	futures      []*negotiator.Future
	remaining    map[*pool.Job]forecast.Remaining
	leaving      func() map[string]time.Duration // when each job that is moved should be gone, by GlobalJobId
	waits        func() map[string]reason.Reason // for admission, by GlobalJobId
}

// NewAsker takes the index that the plan was made from. history may be newer.
func NewAsker(ix *index.Index, p *plan.Plan, history *action.History) *Asker {
	a := &Asker{ix: ix, plan: p, history: history, remaining: map[*pool.Job]forecast.Remaining{}}
	a.leaving = sync.OnceValue(a.findLeaving)
	a.waits = sync.OnceValue(a.admissionWaits)
	a.model = sync.OnceValue(func() *negotiator.Model { return ix.Negotiator(a.plannedHolds(), a.isKeptWaiting) })
	a.now = sync.OnceValue(func() *negotiator.Projection { return a.model().Now() })
	a.settled = sync.OnceValue(func() *negotiator.Projection { return a.model().Now().Settle() })
	a.shares = sync.OnceValue(func() []negotiator.GroupShare { return a.now().Shares(a.settled()) })
	a.caveats = sync.OnceValue(func() []reason.Reason { return caveats(ix, a.settled()) })
	return a
}

func (a *Asker) admissionWaits() map[string]reason.Reason {
	waits := map[string]reason.Reason{}
	if admission := a.plan.Admission; admission != nil {
		for _, w := range admission.Waiting {
			waits[w.Job] = w.Reason
		}
	}
	return waits
}

// isKeptWaiting goes by the job's own deadline too, which counts whatever this config says.
func (a *Asker) isKeptWaiting(j *pool.Job) bool {
	return steer.AwaitsAdmission(j.Ad, a.ix.Now) || a.ix.Policy.Mode == policy.Act && a.waits()[j.ID].Applies()
}

// acts reports whether the plan is carried out.
func (a *Asker) acts() bool { return a.ix.Policy.Mode == policy.Act && !a.ix.Controls.Paused }

func (a *Asker) plannedHolds() (holds []negotiator.Hold) {
	if !a.acts() {
		return nil
	}
	declared := a.ix.Policy.RunTimeFromSlot
	for i := range a.plan.Reserved.Reservations {
		r := &a.plan.Reserved.Reservations[i]
		member, err := classad.Parse(r.Member, classad.OldSyntax)
		if err != nil {
			continue
		}
		guard := steer.Guard{Declared: declared, Reservations: []steer.Reservation{r.Term(member)}}
		hold := negotiator.Hold{Root: a.ix.State.Slot(r.Slot.Name), Purpose: string(r.Purpose), Guard: guard.Expr()}
		if r.Job != "" {
			hold.Cores = r.Size.Cpus
		}
		holds = append(holds, hold)
	}
	for i := range a.plan.Reserved.Kept {
		k := &a.plan.Reserved.Kept[i]
		if member, err := classad.Parse(k.Member, classad.OldSyntax); err == nil {
			guard := steer.Guard{Kept: []steer.KeptRoom{k.Term(member)}}
			root := a.ix.State.Slot(k.Slot.Name)
			holds = append(holds, negotiator.Hold{Root: root, Purpose: string(action.ForWide), Guard: guard.Expr()})
		}
	}
	closures := map[string][]action.Closure{}
	for _, c := range a.plan.Reserved.Closures {
		closures[c.Machine] = append(closures[c.Machine], c)
	}
	for _, root := range a.ix.Roots {
		for _, c := range closures[root.Machine] {
			guard := steer.Guard{Declared: declared, Closures: []steer.Closure{c.Closure}}
			holds = append(holds, negotiator.Hold{Root: root, Purpose: string(c.Purpose), Guard: guard.Expr(), Opens: c.Until})
		}
	}
	return holds
}

// Question is what is asked about. One is set, but a Job may have a Node too. A Name may be of any of the last three.
type Question struct{ Job, Node, Owner, Group, Name string }

// Answer has one of the four.
type Answer struct {
	Job   *Explanation
	Node  *Node
	Owner *Owner
	Group *Group
}

// Ask answers a question. With an error, the answer has none of the four.
func (a *Asker) Ask(q Question) (Answer, error) {
	answer, err := a.ask(q)
	if err != nil {
		return Answer{}, err
	}
	return answer, nil
}

func (a *Asker) ask(q Question) (Answer, error) {
	switch {
	case q.Job != "":
		e, err := a.Job(q.Job)
		if err == nil && q.Node != "" {
			e.OnNode, err = a.onNode(e.Job, q.Node)
		}
		return Answer{Job: &e}, err
	case q.Node != "":
		n, err := a.Node(q.Node)
		return Answer{Node: &n}, err
	case q.Owner != "":
		o, err := a.Owner(q.Owner)
		return Answer{Owner: &o}, err
	case q.Group != "":
		g, err := a.Group(q.Group)
		return Answer{Group: &g}, err
	}
	for _, meant := range []Question{{Node: q.Name}, {Owner: q.Name}, {Group: q.Name}} {
		if q.Name == "" {
			break
		}
		if answer, err := a.Ask(meant); err == nil {
			return answer, nil
		}
	}
	return Answer{}, unknown{fmt.Errorf("there is no job of an owner %.100q, and no such job, node or group", q.Name)}
}
