package index

import (
	"slices"
	"strings"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// doubt marks the counts of one rule that cannot be trusted. No job is moved out of such a count, or into it.
type doubt struct {
	everything bool
	groups     map[int]bool
	pairs      map[groupcount.Pair]bool
	// tooLow are the items with a job of unknown group. That only rules out moving in.
	tooLow map[int]bool
}

// doubtfulObjects returns the objects whose own ad, or whose slot's, is missing or old.
func (ix *Index) doubtfulObjects() (objects []int) {
	for container, residents := range ix.Residents {
		if container == ix.Nowhere() || ix.stale(ix.Roots[container]) {
			objects = append(objects, residents...)
		}
	}
	for object, j := range ix.Jobs {
		if j.StandIn {
			objects = append(objects, object)
		}
	}
	return objects
}

func (ix *Index) doubtOf(r *Rule, doubtful []int) doubt {
	d := doubt{groups: map[int]bool{}, pairs: map[groupcount.Pair]bool{}, tooLow: map[int]bool{}}
	// Under a fixed ceiling a pair depends on nothing but its own jobs.
	local := r.FixedCeiling()
	for _, object := range doubtful {
		j := ix.Jobs[object]
		home := ix.Home(object)
		pair, _ := r.PairAt(object, home)
		nodeUnknown := home == ix.Nowhere()
		mayHaveLeft := nodeUnknown || j.Unconfirmed || ix.stale(ix.Roots[home])
		unreadable := j.StandIn && (pair.Group == groupcount.None || r.Amount(object) == 0)
		switch {
		case unreadable && local:
			d.tooLow[pair.Item] = true
		case unreadable, mayHaveLeft && !nodeUnknown && r.Base() == groupcount.ItemUse:
			d.everything = true
		case mayHaveLeft && (!local || nodeUnknown && !r.PerHost()):
			d.groups[pair.Group] = true
		case mayHaveLeft:
			d.pairs[pair] = true
		}
	}
	return d
}

func (d *doubt) barsLeaving(pair groupcount.Pair) bool {
	if pair.Group == groupcount.None {
		return false
	}
	return d.everything || d.groups[pair.Group] || pair.Item != groupcount.None && d.pairs[pair]
}

func (d *doubt) barsEntering(pair groupcount.Pair) bool {
	counts := pair.Group != groupcount.None && pair.Item != groupcount.None
	return d.barsLeaving(pair) || counts && d.tooLow[pair.Item]
}

// UnknownCount names a rule under which an object would join, in a container, a count that cannot be trusted.
func (ix *Index) UnknownCount(object, container int) reason.Reason {
	for number, rule := range ix.Rules {
		pair, _ := rule.PairAt(object, container)
		if rule.doubt.barsEntering(pair) || !rule.Capped() && ix.whyNameSpares(number, pair).Applies() {
			return reason.Named(reason.SlotCountUnknown, rule.Name)
		}
	}
	return reason.None
}

// Gaps lists the parts of the pool that are unknown.
func (ix *Index) Gaps() (gaps []reason.Reason) {
	ads := ix.State.Ads
	if len(ads.Slots) == 0 {
		gaps = append(gaps, reason.Of(reason.NoSlotAds))
	}
	for _, u := range ix.Site.Unread {
		gaps = append(gaps, reason.Reason{Code: reason.PolicyUnread, Name: u.Daemon, Detail: u.Cause})
	}
	for _, cause := range ads.Misread {
		gaps = append(gaps, reason.Reason{Code: reason.AdsMisread, Detail: cause})
	}
	if !ads.HasJobs || ix.jobFileIsEmpty() {
		gaps = append(gaps, reason.Of(reason.NoJobAds))
	}
	for _, s := range ads.Silent {
		gaps = append(gaps, reason.Reason{Code: reason.ScheddSilent, Name: s.Schedd, Detail: s.Cause})
	}
	for _, cause := range ads.SetAside {
		gaps = append(gaps, reason.Reason{Code: reason.AdSetAside, Detail: cause})
	}
	for _, owner := range ix.State.Costly() {
		gaps = append(gaps, reason.Named(reason.CostlyOwner, owner))
	}
	stale := 0
	for _, root := range ix.Roots {
		if ix.stale(root) && !root.Offline {
			stale++
		}
	}
	if stale > 0 {
		gaps = append(gaps, reason.Counted(reason.StaleSlots, stale))
	}
	if lost := len(ix.Residents[ix.Nowhere()]); lost > 0 {
		gaps = append(gaps, reason.Counted(reason.JobsWithoutNode, lost))
	}
	return slices.Concat(gaps, ix.rulesWithoutJobs(), ix.nameGaps())
}

// jobFileIsEmpty is true of a dump with no job in it, although its slots are in use.
func (ix *Index) jobFileIsEmpty() bool {
	ads := ix.State.Ads
	inUse := func(root *pool.Slot) bool { return root.Claimed() || root.Size.Cpus < root.Total().Cpus }
	return len(ads.Jobs)+len(ads.Schedds)+len(ads.Silent) == 0 && slices.ContainsFunc(ix.Roots, inUse)
}

// rulesWithoutJobs finds the rules that count nothing although jobs run. Most likely an attribute is misspelt.
func (ix *Index) rulesWithoutJobs() (gaps []reason.Reason) {
	if len(ix.Jobs) == len(ix.Residents[ix.Nowhere()]) {
		return nil
	}
	for _, rule := range ix.Rules {
		if !ix.countsAny(rule) {
			terms := rule.Partition.String() + " and " + rule.Scope.String()
			gaps = append(gaps, reason.Reason{Code: reason.RuleGovernsNone, Name: rule.Name, Detail: terms})
		}
	}
	return gaps
}

func (ix *Index) countsAny(rule *Rule) bool {
	for object := range ix.Jobs {
		if _, counts := rule.PairAt(object, ix.Home(object)); counts && rule.Amount(object) > 0 {
			return true
		}
	}
	return false
}

// Assumptions says for which daemons the config stood in.
func (ix *Index) Assumptions() []reason.Reason {
	daemons := ix.Site.Assumed(ix.State.Schedds)
	if len(daemons) == 0 {
		return nil
	}
	return []reason.Reason{reason.Named(reason.PolicyAssumed, strings.Join(daemons, " and "))}
}
