package sim

import (
	"time"

	"condor-balancer/internal/view/status"
)

// Offers returns the settings that are tried for a site, the least intrusive first.
func Offers(hasGPUs bool) []status.Setting {
	const clears = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n"
	offers := []status.Setting{
		{Name: "packing alone", Config: "BALANCER_RANK = pack\n"},
		{Name: "clearing few nodes", Config: clears + "BALANCER_WIDE_MAX_NODES = 10%\n"},
		{Name: "clearing nodes", Config: clears},
	}
	if hasGPUs {
		offers = append(offers, status.Setting{
			Name:   "clearing nodes, ranked for GPUs",
			Config: clears + "BALANCER_RANK = gpu\n",
		})
	}
	return offers
}

// A setting must cut wide jobs' wait by this share and this time, beyond the best less intrusive one. It may make
// narrow jobs wait longer by the larger of these two.
const (
	leastGain       = 0.2
	leastTimeGained = 10 * time.Minute
	narrowFactor    = 1.5
	narrowAllowance = 2 * time.Hour
)

// Judge recommends one of the offers, or none. results has what the site runs today, and then each offer.
func Judge(offers []status.Setting, results []status.Result, jobs int) *status.Trial {
	t := &status.Trial{Jobs: jobs, Settings: append([]status.Setting{{Name: "today"}}, offers...)}
	for i := range t.Settings {
		s := &t.Settings[i]
		s.WideWait, _ = results[i].Mean(WideWait)
		s.NarrowWait, _ = results[i].Mean(func(o *status.Outcome) float64 { return o.Waits[0].P95 })
		s.WasteCoreHours, _ = results[i].Mean(Waste)
	}
	today := &t.Settings[0]
	best := today
	for i := range t.Settings {
		s := &t.Settings[i]
		gains := best.WideWait-s.WideWait >= max(leastGain*best.WideWait, leastTimeGained.Seconds())
		if gains && s.NarrowWait <= max(narrowFactor*today.NarrowWait, today.NarrowWait+narrowAllowance.Seconds()) {
			best = s
		}
	}
	if best != today {
		t.Recommended = best.Name
		t.Config = best.Config
	}
	return t
}
