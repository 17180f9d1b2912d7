package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
	"condor-balancer/internal/pool/reason"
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
	var kinds [][]*pool.Job
	numbers := map[*match.Class]int{} // held jobs have no class
	for _, j := range a.ix.State.Jobs {
		if j.Owner != name {
			continue
		}
		o.count(j, a.ix.Now)
		if class := a.classes[j]; class != nil || j.Status == pool.Held {
			if _, known := numbers[class]; !known {
				numbers[class] = len(kinds)
				kinds = append(kinds, nil)
			}
			kinds[numbers[class]] = append(kinds[numbers[class]], j)
		}
	}
	slices.SortStableFunc(kinds, func(a, b []*pool.Job) int { return len(b) - len(a) })
	for i, jobs := range kinds {
		if i >= maxKinds {
			o.Others += len(jobs)
			continue
		}
		first := slices.MinFunc(jobs, a.inOrder)
		o.Kinds = append(o.Kinds, Kind{len(jobs), Explanation{Job: first.ID, Owner: name, Queued: a.queued(first)}})
	}
	o.Planned = slices.DeleteFunc(slices.Clone(a.plan.Moves), func(m action.Move) bool { return m.Owner != name })
	o.History = slices.DeleteFunc(slices.Clone(a.history.All()), func(r action.Record) bool { return r.Owner != name })
	if o.Running+o.Idle+o.Held+len(o.History) == 0 {
		return o, unknown{fmt.Errorf("there is no job of an owner %.100q", name)}
	}
	return o, nil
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

// Node is what a plan says of one host.
type Node struct {
	Name        string
	Total, Free pool.Resources
	// Closed says why it takes no job, or no moved one.
	Closed []reason.Reason
	Jobs   []Resident
	// EmptyAt is when its last job should end.
	EmptyAt      time.Time
	Violations   []action.Violation
	Reservations []action.Reservation
	Closures     []action.Closure
	// Refusals counts the idle jobs by why they do not start there, and Startable those that could.
	Refusals  []reason.Tally
	Startable int
	Planned   []action.Move
}

// Resident is a job on a node.
type Resident struct {
	ID, Owner string
	Cores     pool.Cores
	End       time.Time
}

// Node explains the host that a person's name means.
func (a *Asker) Node(name string) (Node, error) {
	found, err := a.ix.State.FindNode(name)
	if err != nil {
		return Node{}, unknown{err}
	}
	n := Node{Name: found.Name}
	roots := slices.DeleteFunc(slices.Clone(found.Slots), func(slot *pool.Slot) bool { return !slot.IsRoot() })
	for _, root := range roots {
		a.addRoot(&n, root)
	}
	reserved := a.plan.Reserved
	n.Reservations = slices.DeleteFunc(slices.Clone(reserved.Reservations), func(r action.Reservation) bool {
		return r.Slot.Machine != n.Name
	})
	n.Closures = slices.DeleteFunc(slices.Clone(reserved.Closures), func(c action.Closure) bool {
		return c.Machine != n.Name
	})
	n.Planned = slices.DeleteFunc(slices.Clone(a.plan.Moves), func(m action.Move) bool {
		return m.From.Machine != n.Name && m.To.Machine != n.Name
	})
	a.countRefusals(&n, roots)
	return n, nil
}

func (a *Asker) addRoot(n *Node, root *pool.Slot) {
	ix := a.ix
	n.Total = n.Total.Plus(root.Total())
	n.Free = n.Free.Plus(root.Free())
	if why := ix.WhyClosed(root.Index); why.Applies() && !slices.Contains(n.Closed, why) {
		n.Closed = append(n.Closed, why)
	}
	for _, object := range ix.Residents[root.Index] {
		j := ix.Jobs[object]
		end := ix.Now.Add(ix.Forecast.Remaining(j).Median()).Truncate(time.Second)
		n.Jobs = append(n.Jobs, Resident{j.ID, j.Owner, j.Size(ix.Now).Cpus, end})
		if end.After(n.EmptyAt) {
			n.EmptyAt = end
		}
	}
	for _, b := range ix.Breaches {
		if v := ix.Violation(b); ix.Rules[b.Rule].Solver.Items[root.Index] == b.Item && !slices.Contains(n.Violations, v) {
			n.Violations = append(n.Violations, v)
		}
	}
}

// countRefusals asks once for each class, of the host's root slot that has most free.
func (a *Asker) countRefusals(n *Node, roots []*pool.Slot) {
	root := slices.MaxFunc(roots, func(a, b *pool.Slot) int { return cmp.Compare(a.Free().Cpus, b.Free().Cpus) })
	vacancy := pool.NewVacancy(root, steer.Unguarded, a.ix.Now)
	refusals := map[*match.Class]reason.Reason{}
	counter := reason.Counter{}
	for i, j := range a.queue.Jobs {
		class := a.queue.Classes[i]
		why, known := refusals[class]
		if !known {
			why = vacancy.Refusal(steer.Unsteered.Over(j.Ad))
			if bar, isBarred := a.barOn(j, root); isBarred && !why.Applies() {
				why = reason.Of(reason.Reserved)
				if bar.Code == Rule {
					why = reason.Named(reason.RuleForbids, bar.Name)
				}
			}
			refusals[class] = why
		}
		if why.Applies() {
			counter[why]++
		} else {
			n.Startable++
		}
	}
	n.Refusals = counter.Tallies()
}
