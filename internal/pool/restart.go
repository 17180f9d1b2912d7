package pool

import (
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

// The universes whose nodes die together.
const mpiUniverse, parallelUniverse = 8, 11

// Fragile says why evicting the job would do more harm than restart it, whatever the policy.
func (j *Job) Fragile(now time.Time) reason.Reason {
	v := viewOf(j.Ad, now)
	switch {
	case j.Parallel(now):
		return reason.Of(reason.Parallel)
	case v.is(attrInteractive):
		return reason.Of(reason.Interactive)
	case j.Ad.Lookup(attrCommonFiles) != nil || j.Ad.Lookup(attrCommonCatalogs) != nil:
		// A schedd of 25.14.1 was seen to leave such a job blocked on its new node.
		return reason.Of(reason.SharesFiles)
	case j.Status == TransferringOutput || v.is(attrSendingOutput):
		return reason.Of(reason.TransferringOutput)
	case j.Status != Running:
		return reason.Named(reason.NotRunning, j.Status.String())
	case j.Slot != nil && j.Slot.Activity != "" && !j.Slot.In("Busy"):
		return reason.Named(reason.SlotNotBusy, strings.ToLower(j.Slot.Activity))
	case j.Started.IsZero():
		return reason.Of(reason.NoStartTime)
	}
	return reason.None
}

// Parallel reports whether the job's nodes live and die together.
func (j *Job) Parallel(now time.Time) bool {
	v := viewOf(j.Ad, now)
	universe := v.count(attrUniverse)
	return universe == parallelUniverse || universe == mpiUniverse || v.is(attrParallel)
}

// Restart is a running job's life after an eviction.
type Restart struct {
	Job    *Job
	Schedd *site.Schedd
	Now    time.Time
	// Wait is the longest that it will be idle, and RunTime how long it is expected to run in all, or 0.
	Wait, RunTime time.Duration
}

// Harm says what the job's own rules, or its schedd's, would do to it for having been restarted.
func (r Restart) Harm() reason.Reason {
	if rule := r.firstToFire(r.withOwn("periodic_remove", attrPeriodicRemove, r.Schedd.Remove)); rule != "" {
		return reason.Named(reason.RemovedOnRestart, rule)
	}
	if rule := r.firstToFire(r.withOwn("periodic_hold", attrPeriodicHold, r.Schedd.Hold)); rule != "" {
		return reason.Named(reason.HeldOnRestart, rule)
	}
	if rule := r.firstToChange(r.withOwn("on_exit_hold", attrOnExitHold, nil), exits, true); rule != "" {
		return reason.Named(reason.HeldOnRestart, rule)
	}
	if rule := r.firstToChange(r.withOwn("on_exit_remove", attrOnExitRemove, nil), exits, true); rule != "" {
		return reason.Named(reason.LosesRetry, rule)
	}
	if rule := r.firstToChange(r.withOwn("periodic_release", attrRelease, r.Schedd.Release), holds, false); rule != "" {
		return reason.Named(reason.LosesRetry, rule)
	}
	if r.Schedd.CoolDown != nil && Seconds(viewOf(r.Job.Evicted(r.Now), r.Now).Eval(r.Schedd.CoolDown)) > r.Wait/2 {
		return reason.Of(reason.CoolsDown)
	}
	return reason.None
}

// withOwn puts the job's own rule before its schedd's, unless that is the usual false.
func (r Restart) withOwn(command string, attribute classad.Name, system []site.Rule) []site.Rule {
	own := r.Job.Ad.Lookup(attribute)
	if own == nil {
		return system
	}
	if value, constant := own.Constant(); constant && !value.IsTrue() {
		return system
	}
	return slices.Concat([]site.Rule{{Name: command, Expr: own}}, system)
}

// firstToFire names a rule that is true at some moment from the eviction to the end of the next run.
func (r Restart) firstToFire(rules []site.Rule) string {
	if len(rules) == 0 {
		return ""
	}
	restart := r.Now.Add(r.Wait)
	// The job is sure to need as long again as it has had.
	end := restart.Add(max(r.RunTime, r.Now.Sub(r.Job.Started)))
	idle := r.Job.Evicted(r.Now)
	running := r.Job.restarted(r.Now, restart)
	moments := []*view{viewOf(idle, r.Now), viewOf(idle, restart), viewOf(running, restart), viewOf(running, end)}
	for _, rule := range rules {
		if slices.ContainsFunc(moments, func(v *view) bool { return v.Eval(rule.Expr).IsTrue() }) {
			return rule.Name
		}
	}
	return ""
}

func ending(attributes ...classad.Attribute) *classad.Ad {
	return classad.NewAd(append(attributes, Set("ExitBySignal", classad.BoolValue(false)))...)
}

// The ways in which a run may end: well, badly, and held for a failed transfer, for memory or by a job's own rule.
var (
	exits = []*classad.Ad{ending(SetInt("ExitCode", 0)), ending(SetInt("ExitCode", 1))}
	holds = []*classad.Ad{heldFor(3), heldFor(12), heldFor(13), heldFor(21), heldFor(34)}
)

func heldFor(code int) *classad.Ad {
	return ending(SetInt("JobStatus", Held), SetInt("HoldReasonCode", code), SetInt("EnteredCurrentStatus", 1))
}

// firstToChange names a rule whose verdict on some ending turns to harmful only because of the restart.
func (r Restart) firstToChange(rules []site.Rule, endings []*classad.Ad, harmful bool) string {
	for _, rule := range rules {
		if _, constant := rule.Expr.Constant(); constant {
			continue
		}
		restarted := r.Job.restarted(r.Now, r.Now)
		for _, end := range endings {
			before := viewOf(end.Over(r.Job.Ad), r.Now).Eval(rule.Expr).IsTrue()
			after := viewOf(end.Over(restarted), r.Now).Eval(rule.Expr).IsTrue()
			if after == harmful && before != harmful {
				return rule.Name
			}
		}
	}
	return ""
}
