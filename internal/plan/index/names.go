package index

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// unclearName is a name in one of a rule's lists that means nothing in the pool, or more than one host.
type unclearName struct {
	reason.Reason
	list *policy.List
}

func (ix *Index) unclearNames(rule *Rule) (unclear []unclearName) {
	lists := rule.Lists()
	for i := range lists {
		list := &lists[i]
		knownOf := ix.placesOf
		if list.OfGroups {
			knownOf = ix.groupsOf
		}
		known := knownOf(rule)
		for _, name := range list.Names {
			if why := whyUnclear(list.Knob, list.Naming, name, known); why.Applies() {
				unclear = append(unclear, unclearName{why, list})
			}
		}
	}
	return unclear
}

func whyUnclear(knob string, naming policy.Naming, name string, known []string) reason.Reason {
	meant := 0
	for _, value := range known {
		if strings.EqualFold(name, value) {
			return reason.None
		}
		if naming.Means(name, value) {
			meant++
		}
	}
	switch {
	case meant == 0 && len(known) > 0:
		return reason.Reason{Code: reason.NameUnknown, Name: knob, Detail: name}
	case meant > 1 && !policy.IsPattern(name):
		return reason.Reason{Code: reason.NameAmbiguous, Name: knob, Detail: name}
	}
	return reason.None
}

// placesOf includes those that the rule leaves out, and nodes that are switched off.
func (ix *Index) placesOf(rule *Rule) []string {
	places := map[string]bool{}
	for _, root := range ix.Roots {
		if name, ok := pool.Label(rule.scopeOf(root)); ok {
			places[name] = true
		}
	}
	return slices.Collect(maps.Keys(places))
}

// groupsOf includes those whose jobs wait, or have finished.
func (ix *Index) groupsOf(rule *Rule) []string {
	groups := map[string]bool{}
	for _, j := range slices.Concat(ix.State.Jobs, ix.State.Finished()) {
		if name, governed := rule.GroupOf(j); governed {
			groups[name] = true
		}
	}
	return slices.Collect(maps.Keys(groups))
}

// whyNameSpares names a list that may have been meant to allow a violated pair. An unknown name may have meant any
// place. But owners come and go, so an unknown one casts doubt only on those whose name is like it.
func (ix *Index) whyNameSpares(number int, pair groupcount.Pair) reason.Reason {
	rule := ix.Rules[number]
	if len(rule.unclear) == 0 || pair.Item == groupcount.None || pair.Group == groupcount.None {
		return reason.None
	}
	if _, _, violation := ix.CountAt(number, pair); violation == 0 {
		return reason.None
	}
	names := rule.Names(pair)
	for _, u := range rule.unclear {
		value := names.Item
		if u.list.OfGroups {
			value = names.Group
		}
		mayBeMeant := u.list.Naming.Means(u.Detail, value)
		if u.Code == reason.NameUnknown {
			mayBeMeant = u.list.Spares && (!u.list.OfGroups || resembles(u.Detail, value))
		}
		if mayBeMeant {
			return reason.Reason{Code: reason.MayBeNamed, Name: u.Name, Detail: u.Detail}
		}
	}
	return reason.None
}

// resembles is true for a slip of the fingers, and for a name with a part left out, such as its accounting group.
// Numbered accounts are different people.
func resembles(typed, name string) bool {
	typed, name = classad.Fold(pool.WithoutDomain(typed)), classad.Fold(pool.WithoutDomain(name))
	const digits = "0123456789"
	if typed != name && strings.TrimRight(typed, digits) == strings.TrimRight(name, digits) {
		return false
	}
	hasPart := func(whole, part string) bool { return strings.Contains("."+whole+".", "."+part+".") }
	slips := min(len(name)/2, 2)
	return hasPart(name, typed) || hasPart(typed, name) || levenshtein.ComputeDistance(typed, name) <= slips
}

// nameGaps lists the names in the policy's lists that mean nothing, or too much.
func (ix *Index) nameGaps() (gaps []reason.Reason) {
	for _, rule := range ix.Rules {
		for _, u := range rule.unclear {
			if !slices.Contains(gaps, u.Reason) {
				gaps = append(gaps, u.Reason)
			}
		}
	}
	schedds := slices.Concat(ix.State.Schedds, ix.State.Ads.Schedds)
	for _, silence := range ix.State.Ads.Silent {
		schedds = append(schedds, silence.Schedd)
	}
	slices.Sort(schedds)
	schedds = slices.Compact(schedds)
	for _, name := range ix.Policy.Schedds {
		if why := whyUnclear("BALANCER_SCHEDDS", policy.ByHost, name, schedds); why.Applies() {
			gaps = append(gaps, why)
		}
	}
	return gaps
}
