package action

import (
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
	var records []*Record
	if h != nil {
		records = h.byJob[job]
	}
	moves := 0
	for _, r := range records {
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
