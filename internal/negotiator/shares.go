package negotiator

import (
	"cmp"
	"slices"
)

// Share is how a group or a submitter fares. A group's figures are for its own jobs, but for Quota.
type Share struct {
	Name string
	// Wanted is Used, and what the idle jobs ask for.
	Used, Wanted, Due float64
	// Expected is what it will use once the negotiator has given out the free cores.
	Expected float64
}

// GroupShare is a group's.
type GroupShare struct {
	Share
	Group *Group
	// Quota is with its subgroups. That of NoGroup is what the others leave.
	Quota      float64
	Submitters []SubmitterShare // those that have jobs, the best priority first
}

// SubmitterShare is a submitter's.
type SubmitterShare struct {
	Share
	Submitter *Submitter
}

// Shares lists the groups, each before its subgroups. settled is a later Projection of the same Model.
func (p *Projection) Shares(settled *Projection) []GroupShare {
	dues := p.matchmaker.Dues()
	idle := map[*Submitter]float64{}
	for r := range p.matchmaker.Waiting() {
		idle[r.Account.Submitter] += r.weight * float64(len(r.jobs))
	}
	groups, later := p.matchmaker.Groups, settled.matchmaker
	byIndex := make([]GroupShare, len(groups.All))
	for i, g := range groups.All {
		share := Share{g.Name, g.Used, g.asked(), dues.Groups[g], later.Groups.All[i].Used}
		byIndex[i] = GroupShare{Share: share, Group: g, Quota: g.Quota}
	}
	byIndex[0].Quota = groups.own[0]
	byPriority := func(a, b *Submitter) int { return cmp.Compare(a.Priority(), b.Priority()) }
	for _, s := range slices.SortedStableFunc(slices.Values(p.matchmaker.everyone), byPriority) {
		share := Share{s.Name, s.Used, s.Used + idle[s], dues.Submitters[s], later.Submitter(s.Name).Used}
		if share.Wanted > 0 {
			g := &byIndex[s.Group.index]
			g.Submitters = append(g.Submitters, SubmitterShare{share, s})
		}
	}
	var shares []GroupShare
	for _, g := range groups.InOrder() {
		shares = append(shares, byIndex[g.index])
	}
	return shares
}
