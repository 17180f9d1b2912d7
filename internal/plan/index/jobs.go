package index

import (
	"slices"
	"strings"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// jobFacts is what keeps jobs where they are.
type jobFacts struct {
	// NoSteering is true if no running job has our config. The plan then assumes that all have it.
	NoSteering bool

	contested map[string]bool // the site's concurrency limits that idle jobs wait for
}

func (ix *Index) surveyJobs() {
	doubtful := ix.doubtfulObjects()
	for _, rule := range ix.Rules {
		rule.doubt = ix.doubtOf(rule, doubtful)
	}
	ix.contested = map[string]bool{}
	for _, j := range ix.State.Jobs {
		if j.Status != pool.Idle {
			continue
		}
		for _, limit := range j.ConcurrencyLimits(ix.Now) {
			ix.contested[limit] = !strings.HasPrefix(limit, steer.LimitPrefix)
		}
	}
	ix.NoSteering = !slices.ContainsFunc(ix.Jobs, func(j *pool.Job) bool { return steer.Steerable(j.Ad) })
}

// WhyStays says why an object must not be moved.
func (ix *Index) WhyStays(object int) reason.Reason {
	j := ix.Jobs[object]
	switch {
	case j.StandIn:
		return reason.Of(reason.NoJobAd)
	case ix.Home(object) == ix.Nowhere():
		return reason.Of(reason.NodeUnknown)
	case j.SetAside():
		return reason.Of(reason.SetAside)
	case ix.State.EndsWithin(j, ix.Policy.RunTime, ix.Policy.WaitTime):
		return reason.Of(reason.AboutToEnd)
	case !j.Eval(ix.Policy.Movable, ix.Now).IsTrue():
		return reason.Of(reason.NotOptedIn)
	}
	if why := ix.History.Spares(j.ID, ix.Now.Sub(j.Started), &ix.Policy.Budget, ix.Now); why.Applies() {
		return why
	}
	if why := ix.whyRestartIsUnsafe(j); why.Applies() {
		return why
	}
	return ix.whyCannotLeave(object)
}

func (ix *Index) whyRestartIsUnsafe(j *pool.Job) reason.Reason {
	if why := j.Fragile(ix.Now); why.Applies() {
		return why
	}
	isContested := func(limit string) bool { return ix.contested[limit] }
	switch {
	case !ix.Policy.WaiveRetirement && j.RetirementLeft(ix.Now) > 0:
		return reason.Of(reason.InRetirement)
	case !ix.NoSteering && !steer.Steerable(j.Ad):
		return reason.Of(reason.NotSteerable)
	case slices.ContainsFunc(j.ConcurrencyLimits(ix.Now), isContested):
		return reason.Of(reason.ContestedLimit)
	}
	return reason.None
}

// asSource turns why a slot is unusable into why its jobs stay.
var asSource = map[reason.Code]reason.Code{
	reason.Stale:     reason.SourceStale,
	reason.Draining:  reason.SourceDraining,
	reason.InMove:    reason.SourceInMove,
	reason.Unguarded: reason.SourceUnguarded,
}

func (ix *Index) whyCannotLeave(object int) reason.Reason {
	home := ix.Home(object)
	if code := ix.unusable[home]; code != "" {
		return reason.Of(asSource[code])
	}
	for _, rule := range ix.Rules {
		pair, _ := rule.PairAt(object, home)
		if rule.doubt.barsLeaving(pair) {
			return reason.Named(reason.CountUnknown, rule.Name)
		}
		if pair.Group != groupcount.None && rule.Capped() && rule.Member(pair.Group) == "" {
			return reason.Named(reason.GroupUnwritable, rule.Name)
		}
	}
	return reason.None
}
