package index

import (
	"slices"
	"time"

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
func (ix *Index) WhyStays(object int) reason.Reason { return ix.whyStays(object, ix.Now, nil) }

// passing are the reasons to stay that time, or a drain, takes care of.
var passing = []reason.Code{
	reason.AboutToEnd,
	reason.BeingMoved,
	reason.InRetirement,
	reason.SourceInMove,
	reason.LeftToDrain,
}

// MovableFrom returns when an object may be moved at the earliest, or why it never may.
func (ix *Index) MovableFrom(object int) (time.Time, reason.Reason) {
	j := ix.Jobs[object]
	times := []time.Time{ix.Now, ix.History.SparedUntil(j.ID, j.Started, &ix.Policy.Budget)}
	if !ix.Policy.WaiveRetirement {
		times = append(times, ix.Now.Add(j.RetirementLeft(ix.Now)))
	}
	from := slices.MaxFunc(times, time.Time.Compare)
	return from, ix.whyStays(object, from, passing)
}

// whyStays goes by the cool-downs at some time, and passes over some reasons.
func (ix *Index) whyStays(object int, at time.Time, waived []reason.Code) reason.Reason {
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
	case !slices.Contains(waived, reason.AboutToEnd) && ix.Forecast.EndsWithin(j, ix.Policy.WaitTime):
		return reason.Of(reason.AboutToEnd)
	case !j.Eval(ix.Policy.Movable, ix.Now).IsTrue():
		return reason.Of(reason.NotOptedIn)
	}
	if _, isPromised := ix.Controls.Promises[j.ID]; isPromised && !slices.Contains(waived, reason.LeftToDrain) {
		return reason.Of(reason.LeftToDrain)
	}
	spared := ix.History.Spares(j.ID, at.Sub(j.Started), &ix.Policy.Budget, at)
	if spared.Applies() && !slices.Contains(waived, spared.Code) {
		return spared
	}
	if why := ix.whyRestartIsUnsafe(j, waived); why.Applies() {
		return why
	}
	return ix.whyCannotLeave(object, waived)
}

// HarmOfRestart says what a job's own rules, or its site's, would do to it after an eviction.
func (ix *Index) HarmOfRestart(j *pool.Job) reason.Reason {
	if daemon := ix.Site.UnreadFor(j.Schedd); daemon != "" {
		return reason.Named(reason.PolicyUnknown, daemon)
	}
	next := restart.Restart{Job: j, Schedd: ix.Site.Schedd(j.Schedd), Now: ix.Now, Wait: ix.Policy.MoveTimeout}
	if end := ix.Forecast.ExpectedEnd(j); !end.IsZero() {
		next.RunTime = end.Sub(j.Started)
	}
	return next.Harm()
}

func (ix *Index) whyRestartIsUnsafe(j *pool.Job, waived []reason.Code) reason.Reason {
	if why := restart.Fragile(j, ix.Now); why.Applies() {
		return why
	}
	if why := ix.HarmOfRestart(j); why.Applies() {
		return why
	}
	switch {
	case !ix.Policy.WaiveRetirement && !slices.Contains(waived, reason.InRetirement) && j.RetirementLeft(ix.Now) > 0:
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

func (ix *Index) whyCannotLeave(object int, waived []reason.Code) reason.Reason {
	home := ix.Home(object)
	if code := ix.unusable[home]; code != "" && !slices.Contains(waived, asSource[code]) {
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
