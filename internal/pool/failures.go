package pool

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
)

// Failed reports whether the job's last run exited badly.
func (j *Job) Failed(now time.Time) bool {
	v := viewOf(j.Ad, now)
	code, exited := v.Attr(attrExitCode).Int()
	success, _ := v.Attr(attrSuccessCode).Int()
	// An eviction leaves the signal that ended the job, or whatever the job exited with on getting it.
	vacated := v.moment(attrVacated)
	wasEvicted := j.Status == Idle && !vacated.IsZero() && !vacated.Before(j.Started)
	return (v.is(attrExitBySignal) || exited && code != success) && !wasEvicted && !j.exitedToCheckpoint(now)
}

// The holds that a node can cause: the job could not be executed, or its files could not be opened or transferred.
var nodeHolds = []int{6, 7, 8, 12, 13, 14, 35}

// endedRun is a run that is over, by itself or by a fault.
type endedRun struct {
	host, owner string
	when        time.Time
	failed      bool
	took        time.Duration // 0 if it is unknown, as for a job that could not start
}

// A node fails its jobs if that many in a row have failed there, lately.
const (
	failuresInARow = 5
	failuresCount  = 6 * time.Hour
)

// FailingHosts returns, by name in lower case, the hosts that fail whatever they are given.
func (s *State) FailingHosts() map[string]bool {
	runs := s.endedRuns()
	blameless := ownersWhoFailAnyway(runs)
	inARow := map[string]int{}
	for _, run := range runs {
		switch {
		case !run.failed:
			inARow[run.host] = 0
		case !blameless(run):
			inARow[run.host]++
		}
	}
	failing := map[string]bool{}
	for host, count := range inARow {
		if count >= failuresInARow {
			failing[host] = true
		}
	}
	return failing
}

// endedRuns returns the recent ones, the oldest first. A job that is retried or held is still in the queue.
func (s *State) endedRuns() (runs []endedRun) {
	add := func(j *Job, failed bool) {
		v := viewOf(j.Ad, s.Now)
		slot := v.text(attrLastHost)
		when := v.moment(attrCompletion, attrEnteredStatus)
		if slot != "" && s.Now.Sub(when) < failuresCount {
			took := max(when.Sub(cmp.Or(j.Started, when)), 0)
			runs = append(runs, endedRun{s.hostOf(slot), j.Owner, when, failed, took})
		}
	}
	for _, j := range s.finished() {
		if j.Status == Completed {
			add(j, j.Failed(s.Now))
		}
	}
	for _, j := range s.Jobs {
		ranBefore := j.Starts > 0 && (j.Status == Idle || j.Status == Held)
		if ranBefore && (j.Failed(s.Now) || slices.Contains(nodeHolds, viewOf(j.Ad, s.Now).count(attrHoldCode))) {
			add(j, true)
		}
	}
	slices.SortStableFunc(runs, func(a, b endedRun) int { return a.when.Compare(b.when) })
	return runs
}

func (s *State) hostOf(slotName string) string {
	for _, slot := range []*Slot{s.Slot(slotName), s.parentOf(slotName)} {
		if slot != nil {
			return classad.Fold(slot.Machine)
		}
	}
	return classad.Fold(slotName[strings.LastIndexByte(slotName, '@')+1:])
}

// ownersWhoFailAnyway returns a test for the failures that say nothing of their host, since most of their owner's runs
// on other hosts failed too.
func ownersWhoFailAnyway(runs []endedRun) func(endedRun) bool {
	type ownerOn struct{ owner, host string }
	// Failures less successes.
	surplus := map[ownerOn]int{}
	for _, run := range runs {
		change := -1
		if run.failed {
			change = 1
		}
		surplus[ownerOn{run.owner, run.host}] += change

	}
	hosts := map[string]int{} // by owner: those where most of their runs failed, less the others
	for at, count := range surplus {
		if count > 0 {
			hosts[at.owner]++
		} else {
			hosts[at.owner]--
		}
	}
	// A node that fails at once takes most of the runs, so hosts are counted and not runs. One of them is this one.
	return func(run endedRun) bool { return hosts[run.owner] > 1 }
}

// StartedOn reports whether any job but one has started on a startd since some time. It may have finished again.
func (s *State) StartedOn(startd Startd, since time.Time, except string) bool {
	return slices.ContainsFunc(slices.Concat(s.Jobs, s.finished()), func(j *Job) bool {
		slot := cmp.Or(j.RemoteHost, viewOf(j.Ad, s.Now).text(attrLastHost))
		return j.ID != except && !j.Started.Before(since) && strings.EqualFold(startdOf(slot), startd.Name)
	})
}
