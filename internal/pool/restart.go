package pool

import (
	"cmp"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool/reason"
)

// The universes whose nodes die together.
const mpiUniverse, parallelUniverse = 8, 11

// Evicted returns the job's ad as it will be while it waits to start again.
func (j *Job) Evicted(now time.Time) *classad.Ad { return j.later(Idle, 0, now) }

// RestartAttributes are those that Evicted derives others from.
var RestartAttributes = map[classad.Name][]classad.Name{
	classad.NameOf("LastRemoteHost"): {attrRemoteHost},
	attrJobStarts:                    {attrShadowStarts},
}

var laterTemplate = classad.Template(
	"JobStatus",
	"EnteredCurrentStatus",
	"NumJobStarts",
	"NumShadowStarts",
	"JobRunCount",
	"LastRemoteHost",
	"RemoteHost",
)

func (j *Job) later(status Status, starts int, now time.Time) *classad.Ad {
	v := viewOf(j.Ad, now)
	return laterTemplate.Like(
		whole(
			status,
		),
		whole(now.Unix()),
		whole(max(v.count(attrJobStarts), j.Starts, 1)+starts),
		whole(j.Starts+starts),
		whole(v.count(attrRunCount)+starts),
		classad.Literal(classad.StringValue(j.RemoteHost)),
		classad.Literal(classad.Value{}),
	).Over(j.Ad)
}

// Fragile says why evicting the job would do more harm than restart it.
func (j *Job) Fragile(now time.Time) reason.Reason {
	v := viewOf(j.Ad, now)
	switch {
	case j.Parallel(now):
		return reason.Of(reason.Parallel)
	case v.is(attrInteractive):
		return reason.Of(reason.Interactive)
	case j.Status == TransferringOutput || v.is(attrSendingOutput):
		return reason.Of(reason.TransferringOutput)
	case j.Status != Running:
		return reason.Named(reason.NotRunning, j.Status.String())
	case j.Slot != nil && j.Slot.Activity != "" && !j.Slot.In("Busy"):
		return reason.Named(reason.SlotNotBusy, strings.ToLower(j.Slot.Activity))
	case j.Started.IsZero():
		return reason.Of(reason.NoStartTime)
	case j.endsIfRestarted(attrPeriodicRemove, now):
		return reason.Named(reason.RemovedOnRestart, "periodic_remove")
	case j.endsIfRestarted(attrPeriodicHold, now):
		return reason.Named(reason.HeldOnRestart, "periodic_hold")
	}
	return reason.None
}

// Parallel reports whether the job's nodes live and die together.
func (j *Job) Parallel(now time.Time) bool {
	v := viewOf(j.Ad, now)
	universe := v.count(attrUniverse)
	return universe == parallelUniverse || universe == mpiUniverse || v.is(attrParallel)
}

func (j *Job) endsIfRestarted(policy classad.Name, now time.Time) bool {
	e := j.Ad.Lookup(policy)
	if e == nil {
		return false
	}
	if value, constant := e.Constant(); constant {
		return value.IsTrue()
	}
	return viewOf(j.Evicted(now), now).is(policy) || viewOf(j.later(Running, 1, now), now).is(policy)
}

var anySlot = classad.NewAd(SetText("Machine", ""))

// ConcurrencyLimits returns the names of the limits that the job draws on wherever it runs, in lower case.
func (j *Job) ConcurrencyLimits(now time.Time) []string {
	if j.Ad.Lookup(attrLimits) == nil {
		return nil
	}
	limits := config.List(
		classad.Fold((&view{classad.Context{My: j.Ad, Target: cmp.Or(j.host(), anySlot), Now: now}}).text(attrLimits)),
	)
	for i, limit := range limits {
		limits[i], _, _ = strings.Cut(limit, ":")
	}
	return limits
}
