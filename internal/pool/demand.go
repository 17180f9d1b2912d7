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
func (j *Job) Universe(now time.Time) int { return viewOf(j.Ad, now).count(attrUniverse) }

// WantsSlot reports whether the job is of a kind that is matched to slots.
func (j *Job) WantsSlot(now time.Time) bool {
	return !slices.Contains([]int{SchedulerUniverse, gridUniverse, LocalUniverse}, j.Universe(now))
}

// Hosts returns how many slots the job needs at once.
func (j *Job) Hosts(now time.Time) int { return max(viewOf(j.Ad, now).count(attrMinHosts), 1) }

// Cores returns how many cores the job asks for.
func (j *Job) Cores(now time.Time) Cores {
	return Cores(max(viewOf(j.Ad, now).amount(attrRequestCpus), 1))
}

// Submitted returns when the job was queued.
func (j *Job) Submitted(now time.Time) time.Time { return viewOf(j.Ad, now).moment(attrSubmitted) }

// IdleSince returns when the job took its present status.
func (j *Job) IdleSince(now time.Time) time.Time {
	return viewOf(j.Ad, now).moment(attrEnteredStatus, attrSubmitted)
}

// Priority returns the job's place among its owner's, the higher the sooner.
func (j *Job) Priority(now time.Time) float64 {
	priority, _ := viewOf(j.Ad, now).Attr(attrPriority).Float()
	return priority
}

// AccountingGroup returns, in lower case, the group that the negotiator charges the job to, or "".
func (j *Job) AccountingGroup(now time.Time) string {
	submitter := strings.ToLower(viewOf(j.Ad, now).text(attrAccounting))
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
	return cmp.Or(viewOf(j.Ad, now).text(attrAccounting), j.Owner)
}

// UsesSlot reports whether a job has, or is about to have, a slot of this pool.
func (j *Job) UsesSlot(now time.Time) bool {
	return j.StandIn || j.OnSlot() && !j.Flocked || j.Starting(now)
}

// Delay says why an idle job is not matched before some time, which is the reason's UnixTime.
func (j *Job) Delay(now time.Time) reason.Reason {
	v := viewOf(j.Ad, now)
	delay := reason.Reason{Code: reason.CoolingDown, UnixTime: v.moment(attrCoolDown).Unix()}
	if deferred := v.moment(attrDeferral); !deferred.IsZero() {
		matched := deferred.Add(-Seconds(v.Attr(attrDeferralPrep)) - Seconds(v.Attr(attrScheddInterval)))
		if matched.Unix() > delay.UnixTime {
			delay = reason.Reason{Code: reason.Deferred, UnixTime: matched.Unix()}
		}
	}
	if delay.UnixTime <= now.Unix() {
		return reason.None
	}
	return delay
}
