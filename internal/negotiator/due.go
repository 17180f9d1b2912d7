package negotiator

import (
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
)

// Dues is what each would be running if every core were free to give: their quota or fair share, plus their part of
// the surplus, and no more than they ask for.
type Dues struct {
	Groups     map[*Group]float64 // for their own jobs
	Submitters map[*Submitter]float64
	// Total is the pool that is divided.
	Total float64
	// Wanted is what each would be running in a pool without end.
	Wanted map[*Submitter]float64
}

// demand is idle jobs of one account and weight that could run.
type demand struct {
	account      *Account
	weight, jobs float64
}

// Dues counts only the jobs that could run, and the slots that are open. Unlike the negotiator's own allocation, they
// never come to more than the pool.
func (m *Matchmaker) Dues() Dues {
	var idle []demand
	for r := range m.Waiting() {
		if r.Readiness < Unmatchable {
			idle = append(idle, demand{r.Account, r.weight, float64(len(r.jobs))})
		}
	}
	free := 0.0
	for _, s := range m.Slots {
		if !s.Closed && s.Free.Cpus > 0 {
			free += sizeOfSlot(s.Free, s.Static, m.site)
		}
	}
	return m.dues(idle, free)
}

// dues divides what is in use, and what is free.
func (a *Accountant) dues(idle []demand, free float64) Dues {
	groups := a.Groups.All
	wanted := a.couldUse(idle)
	d := division{asked: make([]float64, len(groups)), capped: true}
	for _, s := range a.everyone {
		d.asked[s.Group.index] += wanted[s]
	}
	left := max(free+groups[0].UsedWithSubgroups(), 0)
	d.own, d.whole = a.Groups.quotas(left, false)
	gets := a.Groups.divide(d)

	dues := Dues{Groups: map[*Group]float64{}, Submitters: map[*Submitter]float64{}, Total: left, Wanted: wanted}
	members := make([][]*Submitter, len(groups))
	for _, s := range a.everyone {
		if wanted[s] <= 0 {
			continue
		}
		members[s.Group.index] = append(members[s.Group.index], s)
		if s.Group.Regroups && s.Group.Parent != nil {
			members[0] = append(members[0], s)
		}
	}
	for i := 1; i < len(groups); i++ {
		dues.share(gets[i], members[i])
		left -= gets[i]
	}
	if groups[0].Regroups {
		gets[0] = left
	}
	dues.share(gets[0], members[0])
	return dues
}

// share gives submitters their floors, and then the rest by their priorities.
func (d Dues) share(amount float64, submitters []*Submitter) {
	floor := func(s *Submitter) float64 { return min(s.Floor, d.Wanted[s]) }
	all := func(s *Submitter) float64 { return d.Wanted[s] }
	for _, upTo := range []func(*Submitter) float64{floor, all} {
		claimants := make([]claimant, len(submitters))
		for i, s := range submitters {
			has := d.Submitters[s]
			claimants[i] = claimant{weight: 1 / s.Priority(), has: has, room: max(upTo(s)-has, 0)}
		}
		share(max(amount, 0), claimants)
		for i, s := range submitters {
			d.Submitters[s] += claimants[i].gets
			d.Groups[s.Group] += claimants[i].gets
			amount -= claimants[i].gets
		}
	}
}

// couldUse returns what each submitter has, and would take within its ceiling and its limits.
func (a *Accountant) couldUse(idle []demand) map[*Submitter]float64 {
	wanted := map[*Submitter]float64{}
	drawn := map[*Limit]float64{}
	for _, asked := range idle {
		jobs := asked.jobs
		for _, d := range asked.account.draws {
			jobs = max(min(jobs, wholeUnits((d.Most-d.Used-drawn[d.Limit])/d.amount)), 0)
		}
		for _, d := range asked.account.draws {
			drawn[d.Limit] += jobs * d.amount
		}
		wanted[asked.account.Submitter] += jobs * asked.weight
	}
	for _, s := range a.everyone {
		wanted[s] = min(max(s.Used, 0)+wanted[s], s.Ceiling)
	}
	return wanted
}

// Dues is for the pool as it is, with the idle jobs of a queue.
func (a *Accounts) Dues(q *match.Queue) Dues {
	type likeness struct {
		class *match.Class
		payer int32
	}
	var idle []demand
	places := map[likeness]int{}
	for i, j := range q.Jobs {
		like := likeness{q.Classes[i], a.payerOf[j.Index]}
		place, known := places[like]
		if !known {
			place = -1
			if like.class.Runnable && a.isListed(j) {
				place = len(idle)
				idle = append(idle, demand{account: a.accounts[like.payer], weight: pool.Weight(like.class.Least, a.site)})
			}
			places[like] = place
		}
		if place >= 0 {
			idle[place].jobs += float64(max(a.hostsOf(j), 1))
		}
	}
	free := 0.0
	for _, root := range q.Roots {
		if room := q.Unoccupied(root); room.Cpus > 0 && !match.RefusesAll(root, a.state.Now) {
			free += sizeOfSlot(room, root.Kind != pool.Partitionable, a.site)
		}
	}
	return a.current.dues(idle, free)
}
