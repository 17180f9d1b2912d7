package action

import (
	"fmt"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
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
	for i := 0; h != nil && i < len(h.Records); i++ {
		if h.Records[i].InFlight() {
			open = append(open, &h.Records[i])
		}
	}
	return open
}

// retryAfter is the cool-down of a job that was not vacated after all.
const retryAfter = 5 * time.Minute

// Spares says why a budget protects a job, as the end of "the job is", or returns "".
func (h *History) Spares(job string, age time.Duration, b *policy.Budget, now time.Time) string {
	var records []*Record
	if h != nil {
		records = h.byJob[job]
	}
	moves := 0
	for _, r := range records {
		switch {
		case r.Stage != Done:
			return "being moved already"
		case r.Charged() && now.Sub(r.Ended) < b.CoolDown:
			return "in the cool-down after a move (BALANCER_COOL_DOWN)"
		case r.Charged():
			moves++
		case now.Sub(r.Ended) < min(retryAfter, b.CoolDown):
			return "resting after a move that was called off"
		}
	}
	switch {
	case moves >= b.PerJob:
		return fmt.Sprintf("at the limit of %d moves (BALANCER_MAX_MOVES_PER_JOB)", b.PerJob)
	case max(age, 0) < b.MinJobAge:
		return "too young (BALANCER_MIN_JOB_AGE)"
	}
	return ""
}

// Distrusted returns the hosts, in lower case, that failed to start a moved job within the cool-down.
func (h *History) Distrusted(coolDown time.Duration, now time.Time) map[string]bool {
	hosts := map[string]bool{}
	for i := 0; h != nil && i < len(h.Records); i++ {
		r := &h.Records[i]
		if (r.Outcome == Stuck || r.Outcome == Elsewhere || r.Outcome == Returned) && now.Sub(r.Ended) < coolDown {
			hosts[classad.Fold(r.To.Machine)] = true
		}
	}
	return hosts
}
