package failures

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// BlackHole is a host on which jobs fail fast that succeed elsewhere. It empties the queue faster than any other.
type BlackHole struct {
	Host string // in lower case
	// Failures is how many runs in a row, of those Owners, and Elsewhere how many of theirs succeeded on other hosts.
	Failures, Elsewhere int
	Owners              []string
	Longest             time.Duration // of the failed runs
	First, Last         time.Time
}

// fast is how soon a run must fail for the node to be the likely cause.
const fast = 5 * time.Minute

// BlackHoles asks more than FailingHosts, which only keeps a moved job away: each failure must be fast, and its owner
// must mostly succeed on other hosts. The one that was first to fail comes first.
func BlackHoles(s *pool.State) (holes []BlackHole) {
	runs := endedRuns(s)
	record := tallyRuns(runs)
	streaks := map[string]*BlackHole{}
	for _, run := range runs {
		if !run.failed {
			delete(streaks, run.host)
			continue
		}
		successes, succeeds := record.elsewhere(run.owner, run.host)
		if !succeeds || run.took > fast {
			continue
		}
		if streaks[run.host] == nil {
			streaks[run.host] = &BlackHole{Host: run.host, First: run.when}
		}
		hole := streaks[run.host]
		hole.Failures++
		hole.Last = run.when
		hole.Longest = max(hole.Longest, run.took)
		if !slices.Contains(hole.Owners, run.owner) {
			hole.Owners = append(hole.Owners, run.owner)
			hole.Elsewhere += successes
		}
	}
	for _, hole := range streaks {
		if hole.Failures >= failuresInARow {
			holes = append(holes, *hole)
		}
	}
	slices.SortFunc(holes, func(a, b BlackHole) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Host, b.Host))
	})
	return holes
}

type outcomes struct{ succeeded, failed int }

// runRecord has the outcomes by owner, and then by host.
type runRecord map[string]map[string]outcomes

func tallyRuns(runs []endedRun) runRecord {
	record := runRecord{}
	for _, run := range runs {
		if record[run.owner] == nil {
			record[run.owner] = map[string]outcomes{}
		}
		o := record[run.owner][run.host]
		if run.failed {
			o.failed++
		} else {
			o.succeeded++
		}
		record[run.owner][run.host] = o
	}
	return record
}

// elsewhere counts an owner's successes on other hosts, and reports whether they mostly succeed on at least half of
// those. Hosts are counted and not runs, since a second black hole would have most of the runs.
func (r runRecord) elsewhere(owner, host string) (successes int, succeeds bool) {
	good, bad := 0, 0
	for other, o := range r[owner] {
		if other == host {
			continue
		}
		successes += o.succeeded
		if o.succeeded > o.failed {
			good++
		} else {
			bad++
		}
	}
	return successes, good > 0 && good >= bad
}
