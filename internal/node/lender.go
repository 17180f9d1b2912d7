package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/pool"
)

// lender raises jobs' hard limits into memory that no job has, and none will be given.
//
// The limits of all jobs, with all that the startd can still hand out, never add up to more than the node has. So a job
// can only run into its own limit, however slow the agent is. For that, a limit goes up only once the startd is seen to
// keep the loan from new jobs, and comes down before the startd is told to let go.
type lender struct {
	*Agent
	base    *cgroup.Base
	jobs    []*job
	foreign map[cgroup.Job]time.Time // groups that are no slot's, and when each was first seen
	problem string

	guaranteed cgroup.Bytes
	lastEnd    time.Time // of a job
}

var errBaseGone = errors.New("HTCondor's cgroup is gone")

func newLender(a *Agent, base *cgroup.Base) *lender {
	return &lender{Agent: a, base: base, guaranteed: -1, foreign: map[cgroup.Job]time.Time{}}
}

// isBusy reports whether a job waits for a loan, or may soon need one.
func (l *lender) isBusy(now time.Time) bool {
	mayNeedOne := func(j *job) bool { return j.isGrowing(now) && j.peak+2*ahead*j.growth > j.limit }
	return l.anyWaits() && now.Sub(l.loans.changed) < confirmationTime || slices.ContainsFunc(l.jobs, mayNeedOne)
}

func (l *lender) turn(ctx context.Context, now time.Time) error {
	groups, err := l.base.Jobs()
	if err != nil {
		return errors.Join(errBaseGone, err)
	}
	newcomers := l.forgetEnded(groups, now)
	if l.mustLook(newcomers, now) {
		l.look(ctx, now)
	}
	if l.sight.when.Equal(now) {
		err = l.enrol(newcomers, now)
	}
	l.problem = ""
	for _, j := range l.jobs {
		err = errors.Join(err, unlessGone(j.measure(now)))
		if j.limit == cgroup.Unlimited {
			l.problem = "job " + j.slot.JobID + " started without a memory limit"
		}
	}
	if !l.Policy.EnforcesMemory() {
		l.observe(now)
		return err
	}
	return errors.Join(err, l.protect(), l.lend(now))
}

// forgetEnded returns the groups that are not known as jobs.
func (l *lender) forgetEnded(groups []cgroup.Job, now time.Time) (newcomers []cgroup.Job) {
	unknown := make(map[cgroup.Job]bool, len(groups))
	for _, group := range groups {
		unknown[group] = true
	}
	l.jobs = slices.DeleteFunc(l.jobs, func(j *job) bool {
		hasEnded := !unknown[j.Job]
		delete(unknown, j.Job)
		if hasEnded {
			l.lastEnd = now
		}
		return hasEnded
	})
	maps.DeleteFunc(l.foreign, func(group cgroup.Job, _ time.Time) bool { return !unknown[group] })
	return slices.DeleteFunc(groups, func(group cgroup.Job) bool { return !unknown[group] })
}

// slotLag is how long the startd's slots may differ from the cgroups, after a job has started or ended.
const slotLag = 30 * time.Second

func (l *lender) mustLook(newcomers []cgroup.Job, now time.Time) bool {
	if l.sight.when.Equal(now) {
		return false
	}
	mayBeAJob := func(group cgroup.Job) bool { return now.Sub(cmp.Or(l.foreign[group], now)) < slotLag }
	isUnsettled := now.Sub(l.lastEnd) < slotLag
	since := now.Sub(l.sight.when)
	switch {
	case l.anyWaits():
		return now.Sub(l.loans.changed) < confirmationTime || since >= 2*calmWait
	case slices.ContainsFunc(newcomers, mayBeAJob), l.sight.awaitsMove:
		return since >= calmWait
	}
	return isUnsettled && since >= 2*calmWait && (len(l.loans.byStart) > 0 || l.isBusy(now) || since >= slotLag/3)
}

// enrol learns of new jobs. Their requests come from the startd, never from files that a job can write.
func (l *lender) enrol(newcomers []cgroup.Job, now time.Time) (err error) {
	slots := l.sight.slots
	for _, group := range newcomers {
		i := slices.IndexFunc(slots, func(slot *pool.Slot) bool {
			return group.IsFor(slot.Name) && slot.JobID != "" && !slot.JobStart().IsZero()
		})
		// The group was there before the answer and still is, so the answer is about its job.
		if i < 0 || !group.Alive() {
			l.foreign[group] = cmp.Or(l.foreign[group], now)
			continue
		}
		guarantee := cgroup.Bytes(slots[i].Size.Memory+l.Policy.Node.Overhead) * cgroup.MiB
		l.jobs = append(l.jobs, &job{Job: group, slot: slots[i], guarantee: guarantee})
		delete(l.foreign, group)
		if l.Policy.EnforcesMemory() {
			err = errors.Join(err, unlessGone(group.Guarantee(guarantee)))
		}
	}
	return err
}

func unlessGone(err error) error {
	if errors.Is(err, cgroup.ErrGone) {
		return nil
	}
	return err
}

func (l *lender) protect() error {
	var guaranteed cgroup.Bytes
	for _, j := range l.jobs {
		guaranteed += j.guarantee
	}
	if guaranteed == l.guaranteed {
		return nil
	}
	l.guaranteed = guaranteed
	return l.base.Protect(guaranteed)
}

func (l *lender) observe(now time.Time) {
	for _, j := range l.jobs {
		if !j.told && j.wanted(now) > 0 && j.peak > j.guarantee-j.guarantee/8 {
			l.Log.Info("would lend memory to a job, with soft limits on", "job", j.slot.JobID, "usedMiB", j.peak/cgroup.MiB)
			j.told = true
		}
	}
}

// confirmationTime is ample for a startd to take the agent's ad.
const confirmationTime = 5 * time.Second

func (l *lender) anyWaits() bool {
	return slices.ContainsFunc(l.jobs, func(j *job) bool { return j.promised > j.loan() })
}

// lend makes the loans that the startd has confirmed, and then works out the next ones.
func (l *lender) lend(now time.Time) (err error) {
	mayLend := l.Agent.problem() == "" && !l.released && !l.sight.awaitsMove
	isConfirmed := l.sight.loans == l.loans.number
	// Loans that changed in every turn would never be confirmed.
	if mayLend && !isConfirmed && l.anyWaits() && now.Sub(l.loans.changed) < confirmationTime {
		return nil
	}
	// The answer that shows the loans also shows what was free under them.
	if mayLend && isConfirmed && l.loans.total() <= l.sight.free {
		for _, j := range l.jobs {
			if j.promised > j.loan() {
				err = errors.Join(err, j.setLoan(j.promised))
			}
		}
	}
	for i, loan := range l.share(mayLend, now) {
		j := l.jobs[i]
		if loan < j.loan() {
			err = errors.Join(err, j.setLoan(loan))
		}
		j.promised = max(loan, j.loan())
		l.tellIfRefused(j, now)
	}
	l.loans = l.loans.replacedBy(l.promises(), now)
	return err
}

// share returns each job's next loan: first what jobs have and want to keep, then what more they want, the most modest
// first. On a node without a free core the rest is of no use to anyone else, and is lent in case.
func (l *lender) share(mayLend bool, now time.Time) []cgroup.Bytes {
	loans := make([]cgroup.Bytes, len(l.jobs))
	more := make([]cgroup.Bytes, len(l.jobs))
	order := make([]int, len(l.jobs))
	left := l.sight.free
	for i, j := range l.jobs {
		j.asked = j.wanted(now)
		if l.released {
			j.asked = j.used()
		}
		loans[i] = min(j.loan(), j.asked)
		more[i] = j.asked - loans[i]
		left -= loans[i]
		order[i] = i
	}
	if !mayLend || left <= 0 {
		return loans
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(more[a], more[b]) })
	evenly := func(among int) cgroup.Bytes { return left / cgroup.Bytes(among) / cgroup.MiB * cgroup.MiB }
	for served, i := range order {
		given := min(more[i], evenly(len(order)-served))
		loans[i] += given
		left -= given
	}
	for i := 0; l.sight.isFull && i < len(loans); i++ {
		loans[i] += evenly(len(loans))
	}
	return loans
}

func (j *job) setLoan(loan cgroup.Bytes) error {
	err := j.SetLimit(j.guarantee + loan)
	if err == nil {
		j.limit = j.guarantee + loan
	}
	return unlessGone(err)
}

func (l *lender) tellIfRefused(j *job, now time.Time) {
	limit := j.guarantee + j.promised
	if !j.told && j.isGrowing(now) && j.peak > limit-limit/16 && j.limit != cgroup.Unlimited {
		l.Log.Warn("a job is near its memory limit, and there is no more to lend; HTCondor holds it if it gets there",
			"job", j.slot.JobID, "requestMiB", j.slot.Size.Memory, "usedMiB", j.peak/cgroup.MiB, "limitMiB", limit/cgroup.MiB)
		j.told = true
	}
}

// promises keeps the loans of jobs that this run of the agent has yet to find, for as long as they may run.
func (l *lender) promises() map[int64]cgroup.Bytes {
	byStart := map[int64]cgroup.Bytes{}
	known := map[string]bool{}
	for _, j := range l.jobs {
		known[j.slot.Name] = true
		if j.promised > 0 {
			byStart[j.slot.JobStart().Unix()] += j.promised
		}
	}
	for start, loan := range l.loans.byStart {
		isUnknown := func(slot *pool.Slot) bool { return slot.JobStart().Unix() == start && !known[slot.Name] }
		if len(l.foreign) > 0 && slices.ContainsFunc(l.sight.slots, isUnknown) || l.sight.slots == nil {
			byStart[start] = max(byStart[start], loan)
		}
	}
	return byStart
}
