// Package failures finds the nodes on which jobs fail, from the runs that have ended lately.
package failures

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// The holds that a node can cause: the job could not be executed, or its files could not be opened or transferred.
var nodeHolds = []int{6, 7, 8, 12, 13, 14, 35}

// The VacateReasonCodes of a node that could not start a job: its starter, container or scratch folder failed, or it
// is broken.
var nodeRequeues = []int{1002, 1003, 1007, 1020, 1021, 1024, 1031, 1036}

func wasFailedByItsNode(j *pool.Job, now time.Time) bool {
	v := pool.ViewOf(j.Ad, now)
	if j.Status == pool.Held {
		return slices.Contains(nodeHolds, v.Count(pool.AttrHoldCode))
	}
	if code := v.Count(pool.AttrVacateCode); code != 0 {
		return slices.Contains(nodeRequeues, code)
	}
	// An older HTCondor gives no reason. NumJobStarts lags, but not by two.
	return j.Ad.Lookup(pool.AttrJobStarts) != nil && j.Starts >= v.Count(pool.AttrJobStarts)+2
}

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
func FailingHosts(s *pool.State) map[string]bool {
	runs := endedRuns(s)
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
func endedRuns(s *pool.State) (runs []endedRun) {
	add := func(j *pool.Job, failed bool) {
		v := pool.ViewOf(j.Ad, s.Now)
		slot := v.Text(pool.AttrLastHost)
		when := v.Moment(pool.AttrCompletion, pool.AttrEnteredStatus)
		if slot != "" && s.Now.Sub(when) < failuresCount {
			took := max(when.Sub(cmp.Or(j.Started, when)), 0)
			runs = append(runs, endedRun{hostOf(s, slot), j.Owner, when, failed, took})
		}
	}
	for _, j := range s.Finished() {
		if j.Status == pool.Completed {
			add(j, j.Failed(s.Now))
		}
	}
	for _, j := range s.Jobs {
		ranBefore := j.Starts > 0 && (j.Status == pool.Idle || j.Status == pool.Held)
		if ranBefore && (j.Failed(s.Now) || wasFailedByItsNode(j, s.Now)) {
			add(j, true)
		}
	}
	slices.SortStableFunc(runs, func(a, b endedRun) int { return a.when.Compare(b.when) })
	return runs
}

func hostOf(s *pool.State, slotName string) string {
	for _, slot := range []*pool.Slot{s.Slot(slotName), s.ParentOf(slotName)} {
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
