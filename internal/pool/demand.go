package pool

import (
	"slices"
	"strings"
	"time"
)

// The universes whose jobs never take a slot.
const schedulerUniverse, gridUniverse, localUniverse = 7, 9, 12

// WantsSlot reports whether the job is of a kind that is matched to slots.
func (j *Job) WantsSlot(now time.Time) bool {
	return !slices.Contains([]int{schedulerUniverse, gridUniverse, localUniverse}, viewOf(j.Ad, now).count(attrUniverse))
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
