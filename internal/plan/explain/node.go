package explain

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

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
	Kept         []action.KeptRoom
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
	n.Kept = slices.DeleteFunc(
		slices.Clone(reserved.Kept),
		func(k action.KeptRoom) bool { return k.Slot.Machine != n.Name },
	)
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

// countRefusals asks once for each kind of job, of the host's root slot that has most free.
func (a *Asker) countRefusals(n *Node, roots []*pool.Slot) {
	root := slices.MaxFunc(roots, func(a, b *pool.Slot) int { return cmp.Compare(a.Free().Cpus, b.Free().Cpus) })
	counter := reason.Counter{}
	for _, jobs := range a.model().Kinds() {
		why := a.now().Refusal(a.ix.State.Jobs[jobs[0].Number], root)
		switch why.Code {
		case "":
			n.Startable += len(jobs)
		case reason.Reserved:
			counter[reason.Of(why.Code)] += len(jobs)
		default:
			counter[reason.Named(why.Code, why.Name)] += len(jobs)
		}
	}
	n.Refusals = counter.Tallies()
}
