package pool

import (
	"time"

	"condor-balancer/internal/classad"
)

// What a schedd adds to at an eviction or a start. A query asks for these only if an expression names them.
var (
	attrSlotSecs   = classad.NameOf("CumulativeSlotTime")
	attrVacates    = classad.NameOf("NumVacates")
	attrJobMatches = classad.NameOf("NumJobMatches")
)

// RestartAttributes are those that Evicted derives others from.
var RestartAttributes = map[classad.Name][]classad.Name{
	attrLastHost:  {attrRemoteHost},
	attrJobStarts: {attrShadowStarts},
}

var evictedTemplate = classad.Template(
	"JobStatus", "LastJobStatus", "EnteredCurrentStatus", "LastVacateTime", "NumVacates", "NumJobStarts",
	"RemoteWallClockTime", "CumulativeSlotTime", "LastRemoteHost", "RemoteHost", "ShadowBday",
)

// Evicted returns the job's ad as it will be while it waits to start again.
func (j *Job) Evicted(now time.Time) *classad.Ad {
	v := viewOf(j.Ad, now)
	ran := 0.0
	if !j.Started.IsZero() {
		ran = max(now.Sub(j.Started).Seconds(), 0)
	}
	undefined := classad.Literal(classad.Value{})
	return evictedTemplate.Like(
		whole(Idle),
		whole(Running),
		whole(now.Unix()),
		whole(now.Unix()),
		whole(v.count(attrVacates)+1),
		whole(max(v.count(attrJobStarts), j.Starts, 1)), // a schedd may learn of a start only when the run ends
		whole(v.amount(attrWallClock)+ran),
		whole(v.amount(attrSlotSecs)+ran*float64(j.Size(now).Cpus)),
		classad.Literal(classad.StringValue(j.RemoteHost)),
		undefined,
		undefined,
	).Over(j.Ad)
}

// restarted returns the ad of the job's next run.
func (j *Job) restarted(evicted, started time.Time) *classad.Ad {
	idle := j.Evicted(evicted)
	v := viewOf(idle, evicted)
	return idle.With(
		SetInt("JobStatus", Running),
		SetInt("LastJobStatus", Idle),
		SetText("RemoteHost", j.RemoteHost),
		SetInt("NumJobStarts", v.count(attrJobStarts)+1),
		SetInt("NumShadowStarts", j.Starts+1),
		SetInt("JobRunCount", max(v.count(attrRunCount), j.Starts)+1),
		SetInt("NumJobMatches", v.count(attrJobMatches)+1),
		SetInt("EnteredCurrentStatus", started.Unix()),
		SetInt("JobCurrentStartDate", started.Unix()),
		SetInt("JobCurrentStartExecutingDate", started.Unix()),
		SetInt("ShadowBday", started.Unix()),
		SetInt("JobLastStartDate", j.Started.Unix()),
	)
}
