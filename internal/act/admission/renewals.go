package admission

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/words"
)

const (
	// sparePerCycle is how many of a schedd's waiting jobs are edited in one cycle before they must be.
	sparePerCycle = 1000
	// cyclesInHand may fail, or take long, before a deadline passes.
	cyclesInHand = 4
)

// renewals moves on the deadlines of waiting jobs. A large backlog is spread evenly over the cycles that are left,
// so that its schedd never has much to do at once.
type renewals struct {
	now               time.Time
	timeout, interval time.Duration
	sentences         map[reason.Reason]string
	bySchedd          map[string][]waiter
}

type waiter struct {
	job        *pool.Job
	left       time.Duration
	reason     string
	sameReason bool
}

func newRenewals(now time.Time, p *policy.Policy) *renewals {
	return &renewals{now, p.Admission.Timeout, p.Service.Interval, map[reason.Reason]string{}, map[string][]waiter{}}
}

var reasonAttr = classad.NameOf(steer.ReasonAttr)

func (r *renewals) consider(j *pool.Job, why reason.Reason) {
	if r.sentences[why] == "" {
		r.sentences[why] = words.Reason(why)
	}
	shown, _ := classad.Context{My: j.Ad}.Attr(reasonAttr).Text()
	left := max(steer.WaitsUntil(j.Ad).Sub(r.now), 0)
	r.bySchedd[j.Schedd] = append(r.bySchedd[j.Schedd], waiter{j, left, r.sentences[why], shown == r.sentences[why]})
}

func (r *renewals) addTo(b *batches) {
	for _, schedd := range slices.Sorted(maps.Keys(r.bySchedd)) {
		waiters := r.bySchedd[schedd]
		slices.SortStableFunc(waiters, func(a, b waiter) int { return cmp.Compare(a.left, b.left) })
		due := r.due(waiters)
		edited := 0
		for i, w := range waiters {
			// More than the timeout is left once that has been lowered.
			worthwhile := !w.sameReason || w.left < r.timeout/2 || w.left > r.timeout
			if i >= due && (!worthwhile || edited >= sparePerCycle) {
				continue
			}
			edited++
			verdict := steer.Verdict{Until: r.now.Add(r.timeout), Reason: w.reason}
			b.add(w.job, action.Edit{Verdict: verdict, SameReason: w.sameReason, CanWait: i >= due})
		}
	}
}

// due returns how many must be edited in each cycle, the soonest first, for none to be late.
func (r *renewals) due(waiters []waiter) (count int) {
	// A cycle itself takes time, besides the interval.
	period := max(r.interval+r.interval/10, 5*time.Second)
	for i, w := range waiters {
		cycles := max(int(w.left/period)-cyclesInHand, 1)
		if cycles == 1 || i >= sparePerCycle {
			count = max(count, (i+cycles)/cycles)
		}
	}
	return count
}
