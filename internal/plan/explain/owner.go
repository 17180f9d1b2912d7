package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Owner is what a plan and the journal say of one user's jobs.
type Owner struct {
	Name                string
	Running, Idle, Held int
	Cores               pool.Cores // in use
	// Kinds has the first of each kind of job that waits, for the largest kinds. Others counts the jobs of the rest.
	Kinds   []Kind
	Others  int
	Planned []action.Move
	History []action.Record
}

// Kind is some jobs that wait alike.
type Kind struct {
	Count int
	First Explanation
}

// maxKinds bounds the work, and what a person has to read.
const maxKinds = 10

// Owner explains a user's jobs.
func (a *Asker) Owner(name string) (Owner, error) {
	if !slices.ContainsFunc(a.ix.State.Jobs, func(j *pool.Job) bool { return j.Owner == name }) {
		name = pool.WithoutDomain(name)
	}
	o := Owner{Name: name}
	for _, j := range a.ix.State.Jobs {
		if j.Owner == name {
			o.count(j, a.ix.Now)
		}
	}
	if o.Idle+o.Held > 0 {
		o.Kinds, o.Others = a.kinds(func(j *pool.Job) bool { return j.Owner == name })
	}
	o.Planned = slices.DeleteFunc(slices.Clone(a.plan.Moves), func(m action.Move) bool { return m.Owner != name })
	o.History = slices.DeleteFunc(slices.Clone(a.history.All()), func(r action.Record) bool { return r.Owner != name })
	if o.Running+o.Idle+o.Held+len(o.History) == 0 {
		return o, unknown{fmt.Errorf("there is no job of an owner %.100q", name)}
	}
	return o, nil
}

// kinds explains the first of each of the largest kinds among some waiting jobs, and counts the jobs of the others.
func (a *Asker) kinds(isMeant func(*pool.Job) bool) (largest []Kind, others int) {
	type likeness struct {
		class          *match.Class // nil for a job that is held, or that its schedd runs itself
		isHeld, starts bool
		heldFor        string
	}
	var kinds [][]*pool.Job
	numbers := map[likeness]int{}
	for _, j := range a.ix.State.Jobs {
		_, starts := a.settled().StartOf(j)
		like := likeness{a.model().Class(j), j.Status == pool.Held, starts, ""}
		if like.isHeld {
			like.heldFor = steer.Text(j.Ad, "HoldReason")
		}
		waits := like.class != nil || like.isHeld || j.Status == pool.Idle && negotiator.RunsAtSchedd(j, a.ix.Now)
		if !waits || !isMeant(j) {
			continue
		}
		if _, known := numbers[like]; !known {
			numbers[like] = len(kinds)
			kinds = append(kinds, nil)
		}
		kinds[numbers[like]] = append(kinds[numbers[like]], j)
	}
	slices.SortStableFunc(kinds, func(a, b []*pool.Job) int { return len(b) - len(a) })
	for i, jobs := range kinds {
		if i >= maxKinds {
			others += len(jobs)
			continue
		}
		first := slices.MinFunc(jobs, a.inOrder)
		largest = append(largest, Kind{len(jobs), Explanation{Job: first.ID, Owner: first.Owner, Queued: a.queued(first)}})
	}
	return largest, others
}

// inOrder compares two jobs as their schedd does.
func (a *Asker) inOrder(first, second *pool.Job) int {
	return cmp.Or(cmp.Compare(second.Priority(a.ix.Now), first.Priority(a.ix.Now)), first.Index-second.Index)
}

func (o *Owner) count(j *pool.Job, now time.Time) {
	switch {
	case j.Status == pool.Idle:
		o.Idle++
	case j.Status == pool.Held:
		o.Held++
	case j.Status == pool.Running || j.OnSlot():
		o.Running++
		o.Cores += j.Size(now).Cpus
	}
}
