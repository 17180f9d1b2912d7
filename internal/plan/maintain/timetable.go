package maintain

import (
	"slices"
	"time"

	"condor-balancer/internal/policy"
)

const day = 24 * time.Hour

// booking is a move's claim on the budgets.
type booking struct {
	// It begins in round, and is in flight for span of them.
	round, span   int
	drain         string
	from, to      string // in lower case
	lostCoreHours float64
	isBegun       bool // by an earlier cycle
}

// timetable tells which rounds the gate would let another move begin in.
type timetable struct {
	clock  rounds
	budget policy.Budget

	all, lost        tally
	byHost, byDrain  map[string]tally
	begins, inFlight map[int]int          // by round
	flights          map[string][]booking // by the host at either end
}

// newTimetable has the past moves, and those that earlier drains have booked.
func (s *stage) newTimetable(budget policy.Budget) *timetable {
	t := &timetable{
		clock: s.clock, budget: budget, byHost: map[string]tally{}, byDrain: map[string]tally{},
		begins: map[int]int{}, inFlight: map[int]int{}, flights: map[string][]booking{},
	}
	for _, b := range slices.Concat(s.past, s.booked) {
		t.add(b)
	}
	return t
}

func (t *timetable) add(b booking) {
	t.all = t.all.with(b.round, 1)
	t.lost = t.lost.with(b.round, b.lostCoreHours)
	t.byHost[b.from] = t.byHost[b.from].with(b.round, 1)
	if b.drain != "" {
		t.byDrain[b.drain] = t.byDrain[b.drain].with(b.round, 1)
	}
	if !b.isBegun {
		t.begins[b.round]++
	}
	for round := max(b.round, 0); round < min(b.round+b.span, maxRounds+1); round++ {
		t.inFlight[round]++
	}
	for _, host := range []string{b.from, b.to} {
		isAlike := func(other booking) bool {
			return other.round == b.round && other.span == b.span && other.isBegun == b.isBegun
		}
		if b.span > 0 && host != "" && !slices.ContainsFunc(t.flights[host], isAlike) {
			t.flights[host] = append(t.flights[host], b)
		}
	}
}

// book finds a round for a wish, and takes it.
func (t *timetable) book(w *wish) (round int, found bool) {
	for round = min(w.best, w.last); round >= w.first; {
		blocked, isBlocked := t.obstacle(w.in(round))
		if !isBlocked {
			t.add(w.in(round))
			return round, true
		}
		round = blocked.first - 1
	}
	for round = w.best + 1; round <= w.last; {
		blocked, isBlocked := t.obstacle(w.in(round))
		if !isBlocked {
			t.add(w.in(round))
			return round, true
		}
		round = blocked.last + 1
	}
	return 0, false
}

// take adds a booking if it fits.
func (t *timetable) take(b booking) bool {
	_, isBlocked := t.obstacle(b)
	if !isBlocked {
		t.add(b)
	}
	return !isBlocked
}

// stretch is some rounds in a row.
type stretch struct{ first, last int }

// obstacle returns rounds, with that of a booking among them, in which it cannot begin.
func (t *timetable) obstacle(b booking) (blocked stretch, isBlocked bool) {
	own := stretch{b.round, b.round}
	if t.begins[b.round] >= t.budget.PerCycle || !t.clock.isOpen(b.round, t.budget.Windows) {
		return own, true
	}
	// A move may begin at any time in its round, so an hour touches one more.
	hourly, daily := t.clock.countIn(time.Hour)+1, t.clock.countIn(day)+1
	for _, limit := range []struct {
		spent  tally
		rounds int
		left   float64
	}{
		{t.byHost[b.from], hourly, float64(t.budget.PerHost - 1)},
		{t.byDrain[b.drain], hourly, float64(t.budget.PerGroup - 1)},
		{t.all, hourly, float64(t.budget.PerHour - 1)},
		{t.lost, daily, t.budget.LostCoreHours - b.lostCoreHours},
	} {
		if blocked, isBlocked := limit.spent.exceeds(limit.left, limit.rounds, b.round); isBlocked {
			return blocked, true
		}
	}
	for round := b.round; round < min(b.round+b.span, maxRounds+1); round++ {
		if t.inFlight[round] >= t.budget.InFlight {
			return stretch{round - b.span + 1, round}, true
		}
	}
	// A host takes part in the moves of one cycle at a time.
	for _, other := range slices.Concat(t.flights[b.from], t.flights[b.to]) {
		overlaps := other.round < b.round+b.span && b.round < other.round+other.span
		if overlaps && (other.isBegun || other.round != b.round) {
			return own, true
		}
	}
	return own, false
}

// tally is what is spent in some rounds, the earliest first.
type tally []spending

type spending struct {
	round  int
	amount float64
}

func (t tally) find(round int) (int, bool) {
	return slices.BinarySearchFunc(t, round, func(s spending, round int) int { return s.round - round })
}

func (t tally) with(round int, amount float64) tally {
	i, isKnown := t.find(round)
	if !isKnown {
		t = slices.Insert(t, i, spending{round: round})
	}
	t[i].amount += amount
	return t
}

// exceeds looks for so many rounds in a row, with one among them, in which more than a limit is spent.
func (t tally) exceeds(limit float64, rounds, among int) (over stretch, found bool) {
	if limit < 0 {
		return stretch{among, among}, true
	}
	first, _ := t.find(among - rounds + 1)
	sum := 0.0
	for last := first; last < len(t) && t[last].round < among+rounds; last++ {
		sum += t[last].amount
		for ; t[last].round-t[first].round >= rounds; first++ {
			sum -= t[first].amount
		}
		if sum > limit {
			return stretch{t[last].round - rounds + 1, t[first].round + rounds - 1}, true
		}
	}
	return over, false
}
