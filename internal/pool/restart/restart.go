// Package restart says what an eviction would do to a job, beyond losing its work.
package restart

import (
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

// Fragile says why evicting a job would do more harm than restart it, whatever the policy.
func Fragile(j *pool.Job, now time.Time) reason.Reason {
	v := pool.ViewOf(j.Ad, now)
	switch {
	case j.Parallel(now):
		return reason.Of(reason.Parallel)
	case v.Is(pool.AttrInteractive):
		return reason.Of(reason.Interactive)
	case j.Ad.Lookup(pool.AttrCommonFiles) != nil || j.Ad.Lookup(pool.AttrCommonCatalogs) != nil:
		// A schedd of 25.14.1 was seen to leave such a job blocked on its new node.
		return reason.Of(reason.SharesFiles)
	case j.Status == pool.TransferringOutput || v.Is(pool.AttrSendingOutput):
		return reason.Of(reason.TransferringOutput)
	case j.Status != pool.Running:
		return reason.Named(reason.NotRunning, j.Status.String())
	case j.Slot != nil && j.Slot.Activity != "" && !j.Slot.In("Busy"):
		return reason.Named(reason.SlotNotBusy, strings.ToLower(j.Slot.Activity))
	case j.Started.IsZero():
		return reason.Of(reason.NoStartTime)
	}
	return reason.None
}

// Restart is a running job's life after an eviction.
type Restart struct {
	Job    *pool.Job
	Schedd *site.Schedd
	Now    time.Time
	// Wait is the longest that it will be idle, and RunTime how long it is expected to run in all, or 0.
	Wait, RunTime time.Duration
}

// Harm says what the job's own rules, or its schedd's, would do to it for having been restarted.
func (r Restart) Harm() reason.Reason {
	if rule := r.firstToFire(r.withOwn("periodic_remove", pool.AttrPeriodicRemove, r.Schedd.Remove)); rule != "" {
		return reason.Named(reason.RemovedOnRestart, rule)
	}
	if rule := r.firstToFire(r.withOwn("periodic_hold", pool.AttrPeriodicHold, r.Schedd.Hold)); rule != "" {
		return reason.Named(reason.HeldOnRestart, rule)
	}
	if rule := r.firstToChange(r.withOwn("on_exit_hold", pool.AttrOnExitHold, nil), exits, true); rule != "" {
		return reason.Named(reason.HeldOnRestart, rule)
	}
	if rule := r.firstToChange(r.withOwn("on_exit_remove", pool.AttrOnExitRemove, nil), exits, true); rule != "" {
		return reason.Named(reason.LosesRetry, rule)
	}
	releases := r.withOwn("periodic_release", pool.AttrRelease, r.Schedd.Release)
	if rule := r.firstToChange(releases, holds, false); rule != "" {
		return reason.Named(reason.LosesRetry, rule)
	}
	coolDown := r.Schedd.CoolDown
	if coolDown != nil && pool.Seconds(pool.ViewOf(r.Job.Evicted(r.Now), r.Now).Eval(coolDown)) > r.Wait/2 {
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
	running := restarted(r.Job, r.Now, restart)
	moments := []*pool.View{
		pool.ViewOf(idle, r.Now), pool.ViewOf(idle, restart), pool.ViewOf(running, restart), pool.ViewOf(running, end),
	}
	for _, rule := range rules {
		if slices.ContainsFunc(moments, func(v *pool.View) bool { return v.Eval(rule.Expr).IsTrue() }) {
			return rule.Name
		}
	}
	return ""
}

func ending(attributes ...classad.Attribute) *classad.Ad {
	return classad.NewAd(append(attributes, pool.Set("ExitBySignal", classad.BoolValue(false)))...)
}

// The ways in which a run may end: well, badly, and held for a failed transfer, for memory or by a job's own rule.
var (
	exits = []*classad.Ad{ending(pool.SetInt("ExitCode", 0)), ending(pool.SetInt("ExitCode", 1))}
	holds = []*classad.Ad{heldFor(3), heldFor(12), heldFor(13), heldFor(21), heldFor(34)}
)

func heldFor(code int) *classad.Ad {
	entered := pool.SetInt("EnteredCurrentStatus", 1)
	return ending(pool.SetInt("JobStatus", pool.Held), pool.SetInt("HoldReasonCode", code), entered)
}

// firstToChange names a rule whose verdict on some ending turns to harmful only because of the restart.
func (r Restart) firstToChange(rules []site.Rule, endings []*classad.Ad, harmful bool) string {
	for _, rule := range rules {
		if _, constant := rule.Expr.Constant(); constant {
			continue
		}
		again := restarted(r.Job, r.Now, r.Now)
		for _, end := range endings {
			before := pool.ViewOf(end.Over(r.Job.Ad), r.Now).Eval(rule.Expr).IsTrue()
			after := pool.ViewOf(end.Over(again), r.Now).Eval(rule.Expr).IsTrue()
			if after == harmful && before != harmful {
				return rule.Name
			}
		}
	}
	return ""
}

// restarted returns the ad of a job's next run.
func restarted(j *pool.Job, evicted, started time.Time) *classad.Ad {
	idle := j.Evicted(evicted)
	v := pool.ViewOf(idle, evicted)
	return idle.With(
		pool.SetInt("JobStatus", pool.Running),
		pool.SetInt("LastJobStatus", pool.Idle),
		pool.SetText("RemoteHost", j.RemoteHost),
		pool.SetInt("NumJobStarts", v.Count(pool.AttrJobStarts)+1),
		pool.SetInt("NumShadowStarts", j.Starts+1),
		pool.SetInt("JobRunCount", max(v.Count(pool.AttrRunCount), j.Starts)+1),
		pool.SetInt("NumJobMatches", v.Count(pool.AttrJobMatches)+1),
		pool.SetInt("EnteredCurrentStatus", started.Unix()),
		pool.SetInt("JobCurrentStartDate", started.Unix()),
		pool.SetInt("JobCurrentStartExecutingDate", started.Unix()),
		pool.SetInt("ShadowBday", started.Unix()),
		pool.SetInt("JobLastStartDate", j.Started.Unix()),
	)
}
