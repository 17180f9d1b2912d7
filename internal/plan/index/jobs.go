package index

import (
	"slices"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/restart"
	"condor-balancer/internal/pool/steer"
)

// jobFacts is what keeps jobs where they are.
type jobFacts struct {
	// NoSteering is true if no running job has our config. The plan then assumes that all have it.
	NoSteering bool
}

func (ix *Index) surveyJobs() {
	doubtful := ix.doubtfulObjects()
	for _, rule := range ix.Rules {
		rule.doubt = ix.doubtOf(rule, doubtful)
		rule.unclear = ix.unclearNames(rule)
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
	case !ix.Policy.Governs(j.Schedd):
		return reason.Of(reason.NotGoverned)
	case !ix.Policy.Rollout.HasJob(j.Ad, ix.Now):
		return reason.Of(reason.JobOutsideRollout)
	case j.SetAside():
		return reason.Of(reason.SetAside)
	case ix.Forecast.EndsWithin(j, ix.Policy.WaitTime):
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
	if why := restart.Fragile(j, ix.Now); why.Applies() {
		return why
	}
	if daemon := ix.Site.UnreadFor(j.Schedd); daemon != "" {
		return reason.Named(reason.PolicyUnknown, daemon)
	}
	next := restart.Restart{Job: j, Schedd: ix.Site.Schedd(j.Schedd), Now: ix.Now, Wait: ix.Policy.MoveTimeout}
	if end := ix.Forecast.ExpectedEnd(j); !end.IsZero() {
		next.RunTime = end.Sub(j.Started)
	}
	if why := next.Harm(); why.Applies() {
		return why
	}
	switch {
	case !ix.Policy.WaiveRetirement && j.RetirementLeft(ix.Now) > 0:
		return reason.Of(reason.InRetirement)
	case !ix.NoSteering && !steer.Steerable(j.Ad):
		return reason.Of(reason.NotSteerable)
	}
	return ix.Accounts().WhyNotRematched(j, ix.Policy.Budget.InFlight)
}

// asSource turns why a slot is unusable into why its jobs stay.
var asSource = map[reason.Code]reason.Code{
	reason.OutsideRollout: reason.SourceOutsideRollout,
	reason.Stale:          reason.SourceStale,
	reason.Draining:       reason.SourceDraining,
	reason.InMove:         reason.SourceInMove,
	reason.Unguarded:      reason.SourceUnguarded,
}

func (ix *Index) whyCannotLeave(object int) reason.Reason {
	home := ix.Home(object)
	if code := ix.unusable[home]; code != "" {
		return reason.Of(asSource[code])
	}
	for number, rule := range ix.Rules {
		pair, _ := rule.PairAt(object, home)
		if why := ix.whyNameSpares(number, pair); why.Applies() {
			return why
		}
		if rule.doubt.barsLeaving(pair) {
			return reason.Named(reason.CountUnknown, rule.Name)
		}
		if pair.Group != groupcount.None && rule.Capped() && rule.Member(pair.Group) == "" {
			return reason.Named(reason.GroupUnwritable, rule.Name)
		}
	}
	return reason.None
}
