package pool

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/pool/reason"
)

// The universes whose jobs never take a slot.
const (
	SchedulerUniverse = 7
	gridUniverse      = 9
	LocalUniverse     = 12
)

// Universe returns the job's JobUniverse.
func (j *Job) Universe(now time.Time) int { return ViewOf(j.Ad, now).Count(AttrUniverse) }

// WantsSlot reports whether the job is of a kind that is matched to slots.
func (j *Job) WantsSlot(now time.Time) bool {
	return !slices.Contains([]int{SchedulerUniverse, gridUniverse, LocalUniverse}, j.Universe(now))
}

// Hosts returns how many slots the job needs at once.
func (j *Job) Hosts(now time.Time) int { return max(ViewOf(j.Ad, now).Count(AttrMinHosts), 1) }

// Cores returns how many cores the job asks for.
func (j *Job) Cores(now time.Time) Cores {
	return Cores(max(ViewOf(j.Ad, now).Amount(AttrRequestCpus), 1))
}

// Submitted returns when the job was queued.
func (j *Job) Submitted(now time.Time) time.Time { return ViewOf(j.Ad, now).Moment(AttrSubmitted) }

// IdleSince returns when the job took its present status.
func (j *Job) IdleSince(now time.Time) time.Time {
	return ViewOf(j.Ad, now).Moment(AttrEnteredStatus, AttrSubmitted)
}

// Priority returns the job's place among its owner's, the higher the sooner.
func (j *Job) Priority(now time.Time) float64 {
	priority, _ := ViewOf(j.Ad, now).Attr(AttrPriority).Float()
	return priority
}

// AccountingGroup returns, in lower case, the group that the negotiator charges the job to, or "".
func (j *Job) AccountingGroup(now time.Time) string {
	submitter := strings.ToLower(ViewOf(j.Ad, now).Text(AttrAccounting))
	return submitter[:max(strings.LastIndexByte(submitter, '.'), 0)]
}

// Requests returns what each job asks for.
func (s *State) Requests() []Resources {
	requests := make([]Resources, len(s.Jobs))
	for i, j := range s.Jobs {
		requests[i] = j.Request(s.Now)
	}
	return requests
}

// Submitter returns whom the negotiator charges a job to, without a domain.
func (j *Job) Submitter(now time.Time) string {
	return cmp.Or(ViewOf(j.Ad, now).Text(AttrAccounting), j.Owner)
}

// UsesSlot reports whether a job has, or is about to have, a slot of this pool.
func (j *Job) UsesSlot(now time.Time) bool {
	return j.StandIn || j.OnSlot() && !j.Flocked || j.Starting(now)
}

// Delay says why an idle job is not matched before some time, which is the reason's UnixTime.
func (j *Job) Delay(now time.Time) reason.Reason {
	v := ViewOf(j.Ad, now)
	delay := reason.Reason{Code: reason.CoolingDown, UnixTime: v.Moment(AttrCoolDown).Unix()}
	if deferred := v.Moment(AttrDeferral); !deferred.IsZero() {
		matched := deferred.Add(-Seconds(v.Attr(AttrDeferralPrep)) - Seconds(v.Attr(AttrScheddInterval)))
		if matched.Unix() > delay.UnixTime {
			delay = reason.Reason{Code: reason.Deferred, UnixTime: matched.Unix()}
		}
	}
	if delay.UnixTime <= now.Unix() {
		return reason.None
	}
	return delay
}

// The universes whose nodes die together.
const mpiUniverse, parallelUniverse = 8, 11

// Parallel reports whether the job's nodes live and die together.
func (j *Job) Parallel(now time.Time) bool {
	v := ViewOf(j.Ad, now)
	universe := v.Count(AttrUniverse)
	return universe == parallelUniverse || universe == mpiUniverse || v.Is(AttrParallel)
}
