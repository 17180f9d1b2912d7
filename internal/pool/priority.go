package pool

import (
	"cmp"
	"time"

	"condor-balancer/internal/classad"
)

// AccountingAttributes are all that is read of a submitter's ad.
var AccountingAttributes = []string{"MyType", "Name", "Priority"}

var attrUserPriority = classad.NameOf("Priority")

// Submitter returns whom the negotiator charges a job to, without a domain.
func (j *Job) Submitter(now time.Time) string {
	return cmp.Or(viewOf(j.Ad, now).text(attrAccounting), j.Owner)
}

// Priorities are the submitters' effective priorities. The lowest is served first.
type Priorities struct {
	bySubmitter map[string]float64
	// Estimated is true if the negotiator's figures are missing, so that the cores in use stand in for them.
	Estimated bool
}

// A submitter starts with these, by default.
const bestPriority, usualFactor = 0.5, 1000

// Priorities reads the accounting ads.
func (s *State) Priorities() Priorities {
	p := Priorities{bySubmitter: map[string]float64{}, Estimated: len(s.Ads.Accounting) == 0}
	for _, ad := range s.Ads.Accounting {
		v := viewOf(ad, s.Now)
		p.bySubmitter[classad.Fold(WithoutDomain(v.text(attrName)))] = v.amount(attrUserPriority)
	}
	for _, j := range s.Jobs {
		if p.Estimated && j.Root != nil {
			p.bySubmitter[classad.Fold(j.Submitter(s.Now))] += usualFactor * float64(j.Size(s.Now).Cpus)
		}
	}
	return p
}

// Of returns a submitter's priority.
func (p Priorities) Of(submitter string) float64 {
	return cmp.Or(p.bySubmitter[classad.Fold(submitter)], bestPriority*usualFactor)
}
