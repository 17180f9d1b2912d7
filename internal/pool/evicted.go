package pool

import (
	"time"

	"condor-balancer/internal/classad"
)

// What a schedd adds to at an eviction or a start. A query asks for these only if an expression names them.
var (
	AttrSlotSecs   = classad.NameOf("CumulativeSlotTime")
	AttrVacates    = classad.NameOf("NumVacates")
	AttrJobMatches = classad.NameOf("NumJobMatches")
)

// RestartAttributes are those that Evicted derives others from.
var RestartAttributes = map[classad.Name][]classad.Name{
	AttrLastHost:  {AttrRemoteHost},
	AttrJobStarts: {AttrShadowStarts},
}

var evictedTemplate = classad.Template(
	"JobStatus", "LastJobStatus", "EnteredCurrentStatus", "LastVacateTime", "NumVacates", "NumJobStarts",
	"RemoteWallClockTime", "CumulativeSlotTime", "LastRemoteHost", "RemoteHost", "ShadowBday",
)

// Evicted returns the job's ad as it will be while it waits to start again.
func (j *Job) Evicted(now time.Time) *classad.Ad {
	v := ViewOf(j.Ad, now)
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
		whole(v.Count(AttrVacates)+1),
		whole(max(v.Count(AttrJobStarts), j.Starts, 1)), // a schedd may learn of a start only when the run ends
		whole(v.Amount(AttrWallClock)+ran),
		whole(v.Amount(AttrSlotSecs)+ran*float64(j.Size(now).Cpus)),
		classad.Literal(classad.StringValue(j.RemoteHost)),
		undefined,
		undefined,
	).Over(j.Ad)
}
