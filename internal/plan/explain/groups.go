package explain

import (
	"fmt"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Shares is how the negotiator divides a pool.
type Shares struct {
	Groups []negotiator.GroupShare
	// Caveats are what is unknown, assumed or not modelled.
	Caveats []reason.Reason
}

// AccountFor is for a pool for which no plan is made.
func AccountFor(in index.Input) *Account {
	account, _ := pool.Bounded(
		in.State,
		func() (*Account, error) { return AccountOf(index.New(in)), nil },
	) // which cannot fail
	return account
}

func caveats(ix *index.Index, settled *negotiator.Projection) []reason.Reason {
	bearing := []reason.Code{reason.NoJobAds, reason.ScheddSilent, reason.PolicyUnread, reason.CostlyOwner}
	all := slices.DeleteFunc(ix.Gaps(), func(gap reason.Reason) bool { return !slices.Contains(bearing, gap.Code) })
	if settled.GaveUp() {
		all = append(all, reason.Of(reason.TooVaried))
	}
	return append(all, negotiator.LeftOut(ix.State, ix.Site)...)
}

// Group is how one accounting group fares.
type Group struct {
	negotiator.GroupShare
	// Subgroups are all that are nested in it.
	Subgroups []negotiator.GroupShare
	// Holders are the groups that use more than their due, if this one has less than its own.
	Holders []negotiator.GroupShare
	// Kinds has the first of each kind of job that waits, for the largest kinds. Others counts the jobs of the rest.
	Kinds   []Kind
	Others  int
	Caveats []reason.Reason
}

// Group explains an accounting group.
func (a *Asker) Group(name string) (Group, error) {
	shares := a.shares()
	at := slices.IndexFunc(shares, func(g negotiator.GroupShare) bool { return strings.EqualFold(g.Name, name) })
	if at < 0 {
		return Group{}, unknown{fmt.Errorf("the negotiator's GROUP_NAMES has no group %.100q; `status` lists them", name)}
	}
	g := Group{GroupShare: shares[at], Caveats: a.caveats()}
	for _, other := range shares {
		if strings.HasPrefix(classad.Fold(other.Name), classad.Fold(g.Name)+".") {
			g.Subgroups = append(g.Subgroups, other)
		}
		if g.Used+1 <= g.Due+slack && other.Used >= other.Due+1-slack {
			g.Holders = append(g.Holders, other)
		}
	}
	g.Kinds, g.Others = a.kinds(func(j *pool.Job) bool { return a.now().Submitter(j).Group == g.Group })
	return g, nil
}
