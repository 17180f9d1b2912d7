package maintain

import (
	"slices"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
)

// Need is a budget that is in a drain's way.
type Need struct {
	Knob string
	// Needed will do, if the drain's other Needs are met too.
	Value, Needed int
}

// budgetKnob is a budget as a whole number.
type budgetKnob struct {
	name  string
	value int
	set   func(*policy.Budget, int)
}

// budgetKnobs are in the order in which they are tried at the values that they have.
func budgetKnobs(b *policy.Budget) []budgetKnob {
	return []budgetKnob{
		{"MAX_LOST_CORE_HOURS_PER_DAY", int(b.LostCoreHours), func(b *policy.Budget, n int) { b.LostCoreHours = float64(n) }},
		{"MAX_MOVES_PER_CYCLE", b.PerCycle, func(b *policy.Budget, n int) { b.PerCycle = n }},
		{"MAX_MOVES_IN_FLIGHT", b.InFlight, func(b *policy.Budget, n int) { b.InFlight = n }},
		{"MAX_MOVES_PER_HOUR", b.PerHour, func(b *policy.Budget, n int) { b.PerHour = n }},
		{"MAX_MOVES_PER_GROUP", b.PerGroup, func(b *policy.Budget, n int) { b.PerGroup = n }},
		{"MAX_MOVES_PER_HOST", b.PerHost, func(b *policy.Budget, n int) { b.PerHost = n }},
	}
}

// noLimit is more than any budget is asked for.
const noLimit = 1 << 30

// explainShortage says why each of the jobs that have room got no round, and what budgets would give them one.
func (d *drain) explainShortage(movable, unbooked []*resident) {
	hasNoRoom := func(r *resident) bool { return r.to == nil }
	short := slices.DeleteFunc(slices.Clone(unbooked), hasNoRoom)
	if len(short) == 0 {
		return
	}
	placed := slices.DeleteFunc(slices.Clone(movable), hasNoRoom)
	budget := d.ix.Policy.Budget
	knobs := budgetKnobs(&budget)
	for _, knob := range knobs {
		knob.set(&budget, noLimit)
	}
	possible := d.bookAll(placed, budget)
	always := budget
	always.Windows = nil
	withoutWindows := d.bookAll(placed, always)
	for _, r := range short {
		switch {
		case possible[r]:
			r.Stays = reason.Of(reason.BeyondBudget)
		case withoutWindows[r]:
			r.Stays = reason.Of(reason.NoWindowInTime)
		default:
			r.Stays = reason.Counted(reason.TooSlowToLeave, int(r.job.VacateTime(d.ix.Now).Seconds()))
		}
	}
	if slices.ContainsFunc(short, func(r *resident) bool { return possible[r] }) {
		d.Needs = d.leastBudgets(slices.DeleteFunc(placed, func(r *resident) bool { return !possible[r] }), budget)
	}
}

func (d *drain) bookAll(jobs []*resident, budget policy.Budget) map[*resident]bool {
	table, booked := d.newTimetable(budget), map[*resident]bool{}
	for _, r := range jobs {
		_, booked[r] = table.book(&r.wish)
	}
	return booked
}

// leastBudgets lowers one budget after the other, from values that give some jobs their rounds, for as long as they do.
func (d *drain) leastBudgets(jobs []*resident, budget policy.Budget) (needs []Need) {
	for _, knob := range budgetKnobs(&d.ix.Policy.Budget) {
		suffices := func(value int) bool {
			knob.set(&budget, value)
			table := d.newTimetable(budget)
			return !slices.ContainsFunc(jobs, func(r *resident) bool {
				_, found := table.book(&r.wish)
				return !found
			})
		}
		if suffices(knob.value) {
			continue
		}
		tooLittle, enough := knob.value, knob.value+1
		for enough < noLimit && !suffices(enough) {
			tooLittle, enough = enough, 2*enough
		}
		// Within a twentieth is near enough, and saves most of the work.
		for enough-tooLittle > 1+enough/20 {
			if middle := (tooLittle + enough) / 2; suffices(middle) {
				enough = middle
			} else {
				tooLittle = middle
			}
		}
		knob.set(&budget, enough)
		needs = append(needs, Need{"BALANCER_" + knob.name, knob.value, enough})
	}
	return needs
}
