package draft

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
)

// Clear takes all of some jobs off a reserved slot, or none of them, and returns their moves. With evict, a job that
// has nowhere to go is sent back to the queue.
func (d *Draft) Clear(r *action.Reservation, jobs []*pool.Job, evict bool) []action.Move {
	if !evict && !d.mayFitElsewhere(jobs) {
		return nil
	}
	if !d.tryAll(jobs, evict) {
		return nil
	}
	return d.keepFor(r)
}

// keepFor makes moves of the pending ones.
func (d *Draft) keepFor(r *action.Reservation) []action.Move {
	first := len(d.trial.Steps)
	d.trial.keep()
	steps := d.trial.Steps[first:]
	d.splitToFitBudgets(steps)

	moves := make([]action.Move, len(steps))
	for i, step := range steps {
		moves[i] = d.record(step, false)
		moves[i].Serve(r)
	}
	return moves
}

// tryAll adds a pending move for each of some jobs, or for none.
func (d *Draft) tryAll(jobs []*pool.Job, evict bool) bool {
	for _, j := range jobs {
		if !d.Movable(j) || d.tryToMoveTo(j, anywhere) == nil && !(evict && d.tryToEvict(j)) {
			if d.trial != nil {
				d.trial.Revert()
			}
			return false
		}
	}
	return true
}

func anywhere(*pool.Slot) bool { return true }

// splitToFitBudgets cuts a bundle up, since one that is larger than a budget would never pass the gate.
func (d *Draft) splitToFitBudgets(steps []Step) {
	b := &d.ix.Policy.Budget
	largest := max(min(b.PerCycle, b.PerHost, b.PerGroup, b.InFlight), 1)
	for i := range steps {
		steps[i].Bundle += i / largest
	}
}

// mayFitElsewhere is a quick look for room, which saves the full one on a pool that has none.
func (d *Draft) mayFitElsewhere(jobs []*pool.Job) bool {
	taken := map[*pool.Slot]pool.Resources{}
	for _, j := range jobs {
		request := j.Request(d.ix.Now)
		i := slices.IndexFunc(d.ix.Roots, func(root *pool.Slot) bool {
			return root.Size.Cpus >= request.Cpus &&
				root.Free().Minus(taken[root]).Covers(request) &&
				!d.reserved[root.Index] &&
				!d.ix.WhyClosed(root.Index).Applies()
		})
		if i < 0 {
			return false
		}
		root := d.ix.Roots[i]
		taken[root] = taken[root].Plus(request)
	}
	return true
}

// tryToMoveTo adds a pending move to the best root slot that suits, has room, and that no rule minds. It returns that
// slot, or nil.
func (d *Draft) tryToMoveTo(j *pool.Job, suits func(*pool.Slot) bool) *pool.Slot {
	if d.trial == nil {
		choices := NewChoices(d.ix, nil)
		d.trial = choices.NewTrial(choices.Problem)
	}
	object := d.ix.Object(j)
	d.trial.Choices.price(object)
	request := j.Request(d.ix.Now)
	destinations := d.trial.Choices.Destinations
	for _, to := range destinations.Candidates(object) {
		if destinations.vacancies[to].Free().Cpus == 0 {
			break // the full ones come last
		}
		root := d.ix.Roots[to]
		if d.reserved[to] || !d.trial.vacancy(to).Free().Covers(request) || !suits(root) || !destinations.Allows(object, to) {
			continue
		}
		if d.tryIfHarmless(groupcount.Move{Object: object, From: d.ix.Home(object), To: to}) {
			return root
		}
	}
	return nil
}

func (d *Draft) tryToEvict(j *pool.Job) bool {
	object := d.ix.Object(j)
	return d.tryIfHarmless(groupcount.Move{Object: object, From: d.ix.Home(object), To: d.ix.Nowhere()})
}

// roundingSlack is how much a score may grow by the rounding of sums alone.
const roundingSlack = 1e-9

// tryIfHarmless adds a pending move if the rules fare no worse for it. A goal that got worse would buy the move back.
func (d *Draft) tryIfHarmless(m groupcount.Move) bool {
	counts := d.trial.counts
	before := counts.Score()
	if !counts.Step(m) {
		return false
	}
	after := counts.Score()
	noWorse := after.Violation <= before.Violation+roundingSlack && after.Goal <= before.Goal+roundingSlack
	harmless := noWorse && counts.Valid() && !d.trial.prevented(m)
	counts.Undo()
	if !harmless {
		return false
	}
	_, fits := d.trial.Try(m)
	return fits
}
