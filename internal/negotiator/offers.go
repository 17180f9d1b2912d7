package negotiator

import (
	"math"
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

func jobOf(j *pool.Job, now time.Time) Job { return Job{Number: j.Index, Priority: j.Priority(now)} }

func notYetOffered(j *pool.Job) reason.Reason {
	return reason.Reason{Code: reason.NotYetOffered, Name: j.Schedd, Detail: site.OfferKnob}
}

// isListed reports whether a schedd counts an idle job among those that it offers, as it does one that matches nothing.
func (a *Accounts) isListed(j *pool.Job) bool {
	now := a.state.Now
	return j.Delay(now).Code != reason.CoolingDown && holds(a.site.Negotiator.JobConstraint, j.Ad, now)
}

// findLastOffers returns the last job that is offered, of each queue that has at least as many as its schedd offers.
func (a *Accounts) findLastOffers() map[*queue]Job {
	now := a.state.Now
	listed := map[*queue][]Job{}
	for i, j := range a.state.Jobs {
		q := a.accounts[a.payerOf[i]].queue
		if q.schedd.MaxOffered < math.MaxInt && j.Status == pool.Idle && j.WantsSlot(now) && a.isListed(j) {
			listed[q] = append(listed[q], jobOf(j, now))
		}
	}
	last := map[*queue]Job{}
	for q, jobs := range listed {
		if len(jobs) >= q.schedd.MaxOffered {
			slices.SortFunc(jobs, Job.Compare)
			last[q] = jobs[q.schedd.MaxOffered-1]
		}
	}
	return last
}

// WhyNotOffered applies to a job that is, or once idle would be, too far back in its submitter's queue for the
// negotiator to hear of it. Room that is kept for such a job stays empty.
func (a *Accounts) WhyNotOffered(j *pool.Job) reason.Reason {
	q := a.accounts[a.payerOf[j.Index]].queue
	if q.schedd.MaxOffered == math.MaxInt {
		return reason.None
	}
	if last, isFull := a.lastOffers()[q]; isFull && jobOf(j, a.state.Now).Compare(last) > 0 {
		return notYetOffered(j)
	}
	return reason.None
}
