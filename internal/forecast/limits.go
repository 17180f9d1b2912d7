package forecast

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// limit reports whether something has ended a running job by some moment.
type limit func(time.Time) bool

// actsWithin is how long HTCondor may take to act on a rule. A job that has outlived one by more is not bound by it.
const actsWithin = 10 * time.Minute

// limitsOf returns Remaining.isEnded for a running job.
func (o *Outlook) limitsOf(j *pool.Job) func(time.Duration) bool {
	now := o.state.Now
	limits := slices.DeleteFunc(append(o.rulesOf(j), slotLimitsOf(j, now)...), func(ended limit) bool {
		return ended(now.Add(-actsWithin))
	})
	if len(limits) == 0 {
		return nil
	}
	return func(later time.Duration) bool {
		return slices.ContainsFunc(limits, func(ended limit) bool { return ended(now.Add(later)) })
	}
}

// rulesOf returns the rules, a job's own and its schedd's, that remove or hold it.
func (o *Outlook) rulesOf(j *pool.Job) (limits []limit) {
	if j.StandIn {
		return nil
	}
	add := func(rule *classad.Expr) {
		if varies(rule) {
			limits = append(limits, func(at time.Time) bool { return j.Eval(rule, at).IsTrue() })
		}
	}
	add(j.Ad.Lookup(pool.AttrPeriodicRemove))
	add(j.Ad.Lookup(pool.AttrPeriodicHold))
	if o.site != nil {
		schedd := o.site.Schedd(j.Schedd)
		for _, rules := range [][]site.Rule{schedd.Remove, schedd.Hold} {
			for _, rule := range rules {
				add(rule.Expr)
			}
		}
	}
	return limits
}

func varies(e *classad.Expr) bool {
	if e == nil {
		return false
	}
	_, constant := e.Constant()
	return !constant
}

// slotLimitsOf returns the end of a glidein, and that of the retirement time of a job that its slot wants gone.
func slotLimitsOf(j *pool.Job, now time.Time) (limits []limit) {
	if j.Root == nil {
		return nil
	}
	endsAt := func(end time.Time) { limits = append(limits, func(at time.Time) bool { return !at.Before(end) }) }
	if dies := pool.ViewOf(j.Root.Ad, now).Moment(pool.AttrGlideinDies); !dies.IsZero() {
		endsAt(dies)
	}
	// A drain lets all its jobs run for as long as any of them may.
	if j.Slot != nil && j.Slot.In("Retiring") && !j.Root.Draining {
		if left := j.RetirementLeft(now); left > 0 {
			endsAt(now.Add(left + j.VacateTime(now)))
		}
	}
	return limits
}
