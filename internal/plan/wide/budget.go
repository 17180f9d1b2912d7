package wide

import (
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
)

const day = 24 * time.Hour

// chargeIdleCores returns the last day's charges, with the cores that reservations have kept idle since the last cycle.
func chargeIdleCores(ix *index.Index) []action.Charge {
	earlier := &ix.Controls.Reserved
	charges := slices.DeleteFunc(slices.Clone(earlier.Charges), func(c action.Charge) bool {
		return ix.Now.Sub(c.Hour) > day
	})
	hour := ix.Now.Truncate(time.Hour)
	for _, r := range earlier.Reservations {
		idle := r.IdleSince(earlier.Charged, ix.Now)
		if r.Purpose != action.ForWide || idle == 0 {
			continue
		}
		i := slices.IndexFunc(charges, func(c action.Charge) bool { return c.Owner == r.For && c.Hour.Equal(hour) })
		if i < 0 {
			i = len(charges)
			charges = append(charges, action.Charge{Owner: r.For, Hour: hour})
		}
		charges[i].CoreSeconds += idle
	}
	return charges
}

// budget is what each owner's wide jobs may cost others in a day, in core-seconds.
type budget struct {
	daily float64
	spent map[string]float64
}

func newBudget(ix *index.Index, charges []action.Charge) budget {
	b := budget{daily: ix.Policy.Wide.CoreHours * time.Hour.Seconds(), spent: map[string]float64{}}
	for _, c := range charges {
		b.spend(c.Owner, c.CoreSeconds)
	}
	records := ix.History.All()
	for i := range records {
		if r := &records[i]; r.Purpose == action.ForWide && r.Charged() && ix.Now.Sub(r.Began) < day {
			b.spend(r.For.Group, r.LostCoreSeconds)
		}
	}
	return b
}

func (b budget) spend(owner string, coreSeconds float64) { b.spent[owner] += coreSeconds }

func (b budget) left(owner string) float64 { return b.daily - b.spent[owner] }
