package action

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/reason"
)

// History is the moves begun so far, the oldest first. A nil History is empty.
type History struct {
	Records []Record
	Events  []Event
	byJob   map[string][]*Record
}

// NewHistory indexes records.
func NewHistory(records []Record) *History {
	h := &History{Records: records, byJob: map[string][]*Record{}}
	for i := range records {
		h.byJob[records[i].Job.ID] = append(h.byJob[records[i].Job.ID], &records[i])
	}
	return h
}

// All returns every record.
func (h *History) All() []Record {
	if h == nil {
		return nil
	}
	return h.Records
}

// InFlight returns the moves whose outcome is open.
func (h *History) InFlight() []*Record {
	var open []*Record
	records := h.All()
	for i := range records {
		if records[i].InFlight() {
			open = append(open, &records[i])
		}
	}
	return open
}

// retryAfter is the cool-down of a job that was not vacated after all.
const retryAfter = 5 * time.Minute

// Spares says why a budget protects a job that has run for that long.
func (h *History) Spares(job string, age time.Duration, b *policy.Budget, now time.Time) reason.Reason {
	moves := 0
	for _, r := range h.of(job) {
		switch {
		case r.Stage != Done:
			return reason.Of(reason.BeingMoved)
		case r.Charged() && now.Sub(r.Ended) < b.CoolDown:
			return reason.Of(reason.CoolDown)
		case r.Charged():
			moves++
		case now.Sub(r.Ended) < min(retryAfter, b.CoolDown):
			return reason.Of(reason.RecentlyCalledOff)
		}
	}
	switch {
	case moves >= b.PerJob:
		return reason.Counted(reason.MoveLimit, b.PerJob)
	case max(age, 0) < b.MinJobAge:
		return reason.Of(reason.TooYoung)
	}
	return reason.None
}

// SparedUntil returns when a job's age and its cool-downs no longer protect it.
func (h *History) SparedUntil(job string, started time.Time, b *policy.Budget) time.Time {
	ends := []time.Time{started.Add(b.MinJobAge)}
	for _, r := range h.of(job) {
		rest := min(retryAfter, b.CoolDown)
		if r.Charged() {
			rest = b.CoolDown
		}
		ends = append(ends, r.Ended.Add(rest))
	}
	return slices.MaxFunc(ends, time.Time.Compare)
}

func (h *History) of(job string) []*Record {
	if h == nil {
		return nil
	}
	return h.byJob[job]
}

// BreakerCloses returns until when the moves that have failed since a resume stop all others. It is zero unless the
// latest have all failed.
func (h *History) BreakerCloses(resumed time.Time, b *policy.Budget) time.Time {
	var newestFirst []*Record
	records := h.All()
	for i := range records {
		r := &records[i]
		if (r.Outcome.Failed() || r.Outcome.Succeeded()) && r.Ended.After(resumed) && !r.IsForced() {
			newestFirst = append(newestFirst, r)
		}
	}
	slices.SortStableFunc(newestFirst, func(a, b *Record) int { return b.Ended.Compare(a.Ended) })
	succeeded := func(r *Record) bool { return r.Outcome.Succeeded() }
	if len(newestFirst) < b.BreakerFailures || slices.ContainsFunc(newestFirst[:b.BreakerFailures], succeeded) {
		return time.Time{}
	}
	return newestFirst[0].Ended.Add(b.BreakerTime)
}

// Distrusted returns the hosts, in lower case, that failed to start a moved job within the cool-down.
func (h *History) Distrusted(coolDown time.Duration, now time.Time) map[string]bool {
	hosts := map[string]bool{}
	records := h.All()
	for i := range records {
		r := &records[i]
		missed := r.Outcome == Stuck || r.Outcome == Elsewhere || r.Outcome == Returned
		if missed && now.Sub(r.Ended) < coolDown {
			hosts[classad.Fold(r.To.Machine)] = true
		}
	}
	return hosts
}
