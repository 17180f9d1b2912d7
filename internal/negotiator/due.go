package negotiator

// Dues is what each would be running if every core were free to give: their quota or fair share, plus their part of
// the surplus, and no more than they ask for.
type Dues struct {
	Groups     map[*Group]float64 // for their own jobs
	Submitters map[*Submitter]float64
}

// Dues counts only the jobs that could run, and the slots that are open. Unlike the negotiator's own allocation, they
// never come to more than the pool.
func (m *Matchmaker) Dues() Dues {
	groups := m.Groups.All
	wanted := m.couldUse()
	d := division{asked: make([]float64, len(groups)), capped: true}
	for _, s := range m.everyone {
		d.asked[s.Group.index] += wanted[s]
	}
	left := m.usableSize()
	d.own, d.whole = m.Groups.quotas(left, false)
	gets := m.Groups.divide(d)

	dues := Dues{Groups: map[*Group]float64{}, Submitters: map[*Submitter]float64{}}
	members := make([][]*Submitter, len(groups))
	for _, s := range m.everyone {
		if wanted[s] <= 0 {
			continue
		}
		members[s.Group.index] = append(members[s.Group.index], s)
		if s.Group.Regroups && s.Group.Parent != nil {
			members[0] = append(members[0], s)
		}
	}
	for i := 1; i < len(groups); i++ {
		dues.share(gets[i], members[i], wanted)
		left -= gets[i]
	}
	if groups[0].Regroups {
		gets[0] = left
	}
	dues.share(gets[0], members[0], wanted)
	return dues
}

// share gives submitters their floors, and then the rest by their priorities.
func (d Dues) share(amount float64, submitters []*Submitter, wanted map[*Submitter]float64) {
	floor := func(s *Submitter) float64 { return min(s.Floor, wanted[s]) }
	all := func(s *Submitter) float64 { return wanted[s] }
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
func (m *Matchmaker) couldUse() map[*Submitter]float64 {
	wanted := map[*Submitter]float64{}
	drawn := map[*Limit]float64{}
	for r := range m.Waiting() {
		if r.Readiness >= Unmatchable {
			continue
		}
		jobs := float64(len(r.jobs))
		for _, d := range r.Account.draws {
			jobs = max(min(jobs, wholeUnits((d.Most-d.Used-drawn[d.Limit])/d.amount)), 0)
		}
		for _, d := range r.Account.draws {
			drawn[d.Limit] += jobs * d.amount
		}
		wanted[r.Account.Submitter] += jobs * r.weight
	}
	for _, s := range m.everyone {
		wanted[s] = min(max(s.Used, 0)+wanted[s], s.Ceiling)
	}
	return wanted
}

// usableSize leaves out what is free on the slots that are closed.
func (m *Matchmaker) usableSize() (size float64) {
	for _, g := range m.Groups.All {
		size += g.Used
	}
	for _, s := range m.Slots {
		if !s.Closed && s.Free.Cpus > 0 {
			size += sizeOfSlot(s.Free, s.Static, m.site)
		}
	}
	return max(size, 0)
}
