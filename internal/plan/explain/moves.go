package explain

import (
	"slices"
	"time"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
)

// plannedMoves has none unless they may be made.
func (a *Asker) plannedMoves() []action.Move {
	if !a.acts() || len(a.ix.Controls.Alarms) > 0 || !a.ix.Policy.Budget.Windows.Contains(a.ix.Now) {
		return nil
	}
	return a.plan.Moves
}

// timeForMoves returns how long the budgets take to allow so many.
func (a *Asker) timeForMoves(count int) time.Duration {
	budget := &a.ix.Policy.Budget
	cycles := time.Duration(count/max(budget.PerCycle, 1) + 1)
	return max(cycles*a.ix.Policy.Service.Interval, time.Duration(count/max(budget.PerHour, 1))*time.Hour)
}

func (a *Asker) findLeaving() map[string]time.Duration {
	leaving := map[string]time.Duration{}
	for i, m := range a.plannedMoves() {
		leaving[m.Job.ID] = a.timeForMoves(i)
	}
	return leaving
}

// isLeaving is true for a job in flight that is still on the node that it leaves.
func (a *Asker) isLeaving(j *pool.Job) bool {
	object := a.ix.Object(j)
	return a.ix.InFlight(j) && j.Root != nil && object != groupcount.None && a.ix.Home(object) != j.Root.Index
}

// allowForClearing is for a wide job while jobs are being moved. A future knows only of today's reservations, so
// this takes those that are yet to come to be cleared as fast.
func (a *Asker) allowForClearing(j *pool.Job, start *Start) {
	ix := a.ix
	isWide := func(j *pool.Job) bool { return j.Status == pool.Idle && j.Eval(ix.Policy.Wide.Jobs, ix.Now).IsTrue() }
	if !a.acts() || !ix.Policy.Wide.On || !isWide(j) || a.now().Headroom(j).Jobs == 0 {
		return
	}
	moves := a.presentMoves()
	if len(moves) > 0 {
		start.Earliest = ix.Now
	}
	moves = slices.DeleteFunc(moves, func(m action.Move) bool { return m.Purpose != action.ForWide })
	nodes := map[string]bool{}
	for i := range moves {
		nodes[moves[i].From.Machine] = true
	}
	if len(nodes) == 0 {
		return
	}
	turn := 1
	for _, other := range ix.State.Jobs[:j.Index] {
		if isWide(other) {
			turn++
		}
	}
	cleared := ix.Now.Add(a.timeForMoves(turn*len(moves)/len(nodes)) + negotiator.CycleTime)
	if cleared.Before(start.Expected) {
		start.Expected = cleared
	}
}

// presentMoves are those that are planned, and those that have just been made.
func (a *Asker) presentMoves() []action.Move {
	moves := slices.Clone(a.plannedMoves())
	for _, r := range a.history.All() {
		if !r.Outcome.Failed() && a.ix.Now.Sub(r.Began) < a.ix.Policy.MoveTimeout {
			moves = append(moves, r.Move)
		}
	}
	return moves
}
