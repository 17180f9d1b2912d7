package negotiator

import (
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// WhyNotRematched says why a running job might not be matched again, whichever slot were kept for it. What it gives
// back under a bound, an idle job may take first. together is how many jobs may be evicted at a time.
func (a *Accounts) WhyNotRematched(j *pool.Job, together int) reason.Reason {
	now := a.state.Now
	if constraint := a.site.Negotiator.JobConstraint; constraint != nil && !holds(constraint, j.Evicted(now), now) {
		return reason.Of(reason.NotNegotiated)
	}
	account := a.accounts[a.payerOf[j.Index]]
	for _, d := range account.draws {
		switch isWanted := a.wantedLimits[d.Limit]; {
		case isWanted && d.Why.Code == reason.OverLimit:
			return reason.Of(reason.ContestedLimit)
		case d.Used > d.Most+roundingSlack, isWanted && d.Used+d.amount > d.Most:
			return d.Why
		}
	}
	s := account.Submitter
	if s.Used > s.Ceiling || a.wanting[s] && s.Used+a.weightOf(j) > s.Ceiling {
		return reason.Named(reason.AtCeiling, s.Name)
	}
	for g := s.Group; g != nil && !s.Group.Regroups; g = g.Parent {
		if !g.TakesSurplus && (a.wantingGroups[g] || g.UsedWithSubgroups() > g.Quota+roundingSlack) {
			return reason.Named(reason.OverQuota, g.Name)
		}
	}
	if !s.Group.Regroups && !a.getsBack(s.Group, a.weightOf(j), together) {
		return reason.Named(reason.OverQuota, s.Group.Name)
	}
	return a.WhyNotOffered(j)
}

// groupAt is a group that is down to some use.
type groupAt struct {
	group *Group
	used  float64
}

// getsBack reports whether a group that gives up so many jobs of some weight may start them all again. One that lives
// on surplus may not, though the cores stand idle: they are set aside for other groups until its turns are over.
func (a *Accounts) getsBack(g *Group, weight float64, jobs int) bool {
	if !a.current.Groups.AreConfigured() {
		return true
	}
	from := groupAt{g, max(g.Used-weight*float64(max(jobs, 1)), 0)}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if _, known := a.risesTo[from]; !known {
		a.risesTo[from] = a.rise(from)
	}
	// Its own idle jobs may come first. If it could have more already, those that have had their turn fit nowhere.
	before := g.Used - weight
	if idle := a.idleByGroup()[g.index]; idle.all > 0 {
		before = max(g.Used, before+idle.untried)
	}
	return a.risesTo[from] > before
}

// rise returns what a group may have after one cycle. No other group's idle job starts, since it would have by now.
func (a *Accounts) rise(from groupAt) float64 {
	groups := a.current.Groups
	var asked []float64
	for i, g := range groups.All {
		asked = append(asked, g.Used+a.idleByGroup()[i].all)
	}
	has := from.used
	used := func(g *Group) float64 {
		if g == from.group {
			return has
		}
		return g.Used
	}
	i := from.group.index
	for quotas, allocated := range groups.rounds(readCycleKnobs(a.site.Negotiator, groups).rounds, asked, used) {
		has = max(has, wholeUnits(max(allocated[i], quotas[i])))
	}
	return has
}

// idleWeight is what a group's idle jobs ask for, and the part of that which no cycle may have seen yet.
type idleWeight struct{ all, untried float64 }

func (a *Accounts) sumIdleJobs() []idleWeight {
	now := a.state.Now
	byGroup := make([]idleWeight, len(a.current.Groups.All))
	for i, j := range a.state.Jobs {
		if j.Status != pool.Idle || !j.WantsSlot(now) || !a.isListed(j) {
			continue
		}
		idle := &byGroup[a.accounts[a.payerOf[i]].Submitter.Group.index]
		idle.all += a.weightOf(j)
		if now.Sub(j.IdleSince(now)) < 2*CycleTime {
			idle.untried += a.weightOf(j)
		}
	}
	return byGroup
}
