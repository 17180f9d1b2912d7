package gate

import (
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
)

// Spending is what counts against each budget.
type Spending struct {
	Cycle, Hour, InFlight int
	LostCoreHours         float64 // in the last day

	byHost  map[string]int
	byGroup map[action.Pair]int
}

func newSpending() *Spending {
	return &Spending{byHost: map[string]int{}, byGroup: map[action.Pair]int{}}
}

// Spending adds up the history. A move dated in the future, after the clock was set back, counts as recent.
func (g *Gate) Spending() *Spending {
	s := newSpending()
	records := g.History.All()
	for i := range records {
		r := &records[i]
		if r.InFlight() {
			s.InFlight++
		}
		age := min(g.Now.Sub(r.Began), g.Now.Sub(r.Vacated))
		if r.Charged() && age < time.Hour {
			s.addToHour(&r.Move)
		}
		if r.Charged() && age < day {
			s.LostCoreHours += r.LostCoreSeconds / time.Hour.Seconds()
		}
	}
	return s
}

func (s *Spending) addToHour(m *action.Move) {
	s.Hour++
	s.byHost[m.From.Machine]++
	s.byGroup[action.Pair{Rule: m.For.Rule, Group: m.For.Group}]++
}

func (s *Spending) add(moves []action.Move) {
	for i := range moves {
		s.addToHour(&moves[i])
		s.Cycle++
		s.InFlight++
		s.LostCoreHours += moves[i].LostCoreSeconds / time.Hour.Seconds()
	}
}

// exceeded names the first budget that cannot pay for more, or returns "".
func (s *Spending) exceeded(more *Spending, b *policy.Budget) string {
	switch {
	case s.Cycle+more.Cycle > b.PerCycle:
		return "MAX_MOVES_PER_CYCLE"
	case s.Hour+more.Hour > b.PerHour:
		return "MAX_MOVES_PER_HOUR"
	case s.InFlight+more.InFlight > b.InFlight:
		return "MAX_MOVES_IN_FLIGHT"
	case s.LostCoreHours+more.LostCoreHours > b.LostCoreHours:
		return "MAX_LOST_CORE_HOURS_PER_DAY"
	case anyOver(s.byHost, more.byHost, b.PerHost):
		return "MAX_MOVES_PER_HOST"
	case anyOver(s.byGroup, more.byGroup, b.PerGroup):
		return "MAX_MOVES_PER_GROUP"
	}
	return ""
}

func anyOver[K comparable](spent, more map[K]int, limit int) bool {
	for key, count := range more {
		if spent[key]+count > limit {
			return true
		}
	}
	return false
}
