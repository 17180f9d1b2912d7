package pool

import (
	"cmp"
	"math"
	"time"

	"condor-balancer/internal/classad"
)

// What a job's ad tells of its use. Only advice and the report read these.
var (
	attrCpusUsage, attrGPUsUsage  = classad.NameOf("CpusUsage"), classad.NameOf("GPUsAverageUsage")
	attrUserTime, attrSystemTime  = classad.NameOf("RemoteUserCpu"), classad.NameOf("RemoteSysCpu")
	attrMemoryUsage               = classad.NameOf("MemoryUsage")
	attrResident, attrResidentRaw = classad.NameOf("ResidentSetSize"), classad.NameOf("ResidentSetSize_RAW")
	attrLastStart                 = classad.NameOf("JobLastStartDate")
)

// Measured is what a job has used: its peak of memory, and its averages of cores and GPUs.
type Measured struct {
	Resources
	// A job that ends before it is first looked at shows none of its memory.
	HasCores, HasMemory, HasGPUs bool
}

// Measured goes by the job's ad, and by its slot's.
func (j *Job) Measured(now time.Time) (m Measured) {
	job := ViewOf(j.Ad, now)
	m.Cpus = Cores(job.Amount(attrCpusUsage))
	m.Memory = MiB(job.Amount(attrMemoryUsage))
	if m.Memory == 0 {
		m.Memory = MiB(math.Ceil(cmp.Or(job.Amount(attrResidentRaw), job.Amount(attrResident)) / 1024))
	}
	if gpus := job.Attr(attrGPUsUsage); isNumber(gpus) {
		m.GPUs, m.HasGPUs = GPUs(Amount(gpus)), true
	}
	if j.Slot != nil {
		slot := ViewOf(j.Slot.Ad, now)
		m.Cpus = max(m.Cpus, Cores(slot.Amount(attrCpusUsage)))
		m.Memory = max(m.Memory, MiB(slot.Amount(attrMemoryUsage)))
	}
	m.HasCores, m.HasMemory = m.Cpus > 0, m.Memory > 0
	if !m.HasCores && j.Status == Completed && isNumber(job.Attr(attrUserTime)) {
		if last := j.LastRun(now); last.Length() > 0 {
			m.Cpus, m.HasCores = Cores((job.Amount(attrUserTime)+job.Amount(attrSystemTime))/last.Length().Seconds()), true
		}
	}
	return m
}

// RunSpan is the time for which one start of a job had its slot.
type RunSpan struct {
	From, To time.Time
	// Lost is the part that must be done again, since the job was evicted or held.
	Lost time.Duration
}

// Length is 0 for no run.
func (s RunSpan) Length() time.Duration { return s.To.Sub(s.From) }

// LastRun returns the latest run that is over. It is zero if the job's ad tells of none.
func (j *Job) LastRun(now time.Time) RunSpan {
	if j.StandIn || j.Status == Idle && j.Starts == 0 {
		return RunSpan{}
	}
	v := ViewOf(j.Ad, now)
	if j.OnSlot() || j.Status == Running {
		return j.EvictedRun(now)
	}
	vacated, ended := v.Moment(AttrVacated), v.Moment(AttrCompletion, AttrEnteredStatus)
	switch {
	case j.Started.IsZero() || ended.Before(j.Started):
		return RunSpan{}
	case j.Status == Completed:
		return RunSpan{From: j.Started, To: ended}
	case !vacated.Before(j.Started) && j.Status != Removed:
		return j.cutShort(j.Started, vacated, now)
	}
	// It may have been idle again for a while before it was held or removed.
	ran := ended.Sub(j.Started)
	if ended = j.Started.Add(min(ran, cmp.Or(Seconds(v.Attr(AttrWallClock)), ran))); j.Status == Held {
		return j.cutShort(j.Started, ended, now)
	}
	return RunSpan{From: j.Started, To: ended}
}

// EvictedRun returns the run before the job's latest start. It is zero unless an eviction ended that.
func (j *Job) EvictedRun(now time.Time) RunSpan {
	v := ViewOf(j.Ad, now)
	started, vacated := v.Moment(attrLastStart), v.Moment(AttrVacated)
	if started.IsZero() || vacated.Before(started) || vacated.After(j.Started) {
		return RunSpan{}
	}
	return j.cutShort(started, vacated, now)
}

// cutShort takes a job that checkpoints to have lost its usual part.
func (j *Job) cutShort(from, to, now time.Time) RunSpan {
	s := RunSpan{From: from, To: to, Lost: to.Sub(from)}
	if v := ViewOf(j.Ad, now); j.LeftAtCheckpoint(now) {
		s.Lost = 0
	} else if j.Checkpoints() {
		unsaved := max(Seconds(v.Attr(AttrWallClock))-Seconds(v.Attr(AttrCommitted)), 0)
		s.Lost = min(s.Lost, unsaved/time.Duration(max(j.Starts-1, 1)))
	}
	return s
}

// EarlierRuns returns those before the LastRun as one, which ends where that begins.
func (j *Job) EarlierRuns(now time.Time) RunSpan {
	v := ViewOf(j.Ad, now)
	last := j.LastRun(now)
	ran := Seconds(v.Attr(AttrWallClock)) - last.Length()
	ends := cmp.Or(last.From, j.Started)
	if j.Starts <= 1 || ran <= 0 || ends.IsZero() {
		return RunSpan{}
	}
	s := RunSpan{From: ends.Add(-ran), To: ends, Lost: ran}
	if j.Checkpoints() {
		s.Lost = min(ran, max(Seconds(v.Attr(AttrWallClock))-Seconds(v.Attr(AttrCommitted))-last.Lost, 0))
	}
	return s
}
