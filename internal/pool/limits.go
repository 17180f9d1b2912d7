package pool

import (
	"cmp"
	"time"

	"condor-balancer/internal/classad"
)

var anySlot = classad.NewAd(SetText("Machine", ""))

// ConcurrencyLimits returns, in lower case, the list of what the job draws on wherever it runs.
func (j *Job) ConcurrencyLimits(now time.Time) string {
	if j.Ad.Lookup(AttrLimits) == nil {
		return ""
	}
	v := View{classad.Context{My: j.Ad, Target: cmp.Or(j.host(), anySlot), Now: now}}
	return classad.Fold(v.Text(AttrLimits))
}
