package daemontest

import (
	"testing"
	"time"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
)

// Starts has what why said of each waiting job, each time that it was asked, by GlobalJobId.
type Starts map[string]*told

type told struct {
	isWide  bool
	ranges  []*explain.Start // nil for no answer
	started time.Time
}

// askEvery keeps the narrow jobs few.
const askEvery = 20

// Look asks about the jobs that wait, and notes the starts of those that it asked about before.
func (s Starts) Look(t testing.TB, d *daemon.Daemon) {
	t.Helper()
	seen, ix := d.Picture()
	asker := explain.NewAsker(ix, seen.Plan, d.Journal.History())
	for i, j := range seen.State.Jobs {
		isWide := j.Cores(ix.Now) >= 4
		if j.Status != pool.Idle || j.Starts > 0 {
			if job := s[j.ID]; job != nil && job.started.IsZero() {
				job.started = j.Started
			}
			continue
		}
		if !isWide && i%askEvery != 0 {
			continue
		}
		e, err := asker.Job(j.ID)
		Check(t, err)
		if s[j.ID] == nil {
			s[j.ID] = &told{isWide: isWide}
		}
		s[j.ID].ranges = append(s[j.ID].ranges, e.Queued.Start)
	}
}

// Check fails unless four answers in five have held, for wide jobs and for narrow ones.
func (s Starts) Check(t testing.TB) {
	t.Helper()
	held, asked := map[bool]int{}, map[bool]int{}
	for _, job := range s {
		for i := 0; i < len(job.ranges) && !job.started.IsZero(); i++ {
			asked[job.isWide]++
			if r := job.ranges[i]; r != nil && !job.started.Before(r.Earliest) && !job.started.After(r.Latest) {
				held[job.isWide]++
			}
		}
	}
	t.Logf(
		"in range: %d of %d answers for wide jobs, %d of %d for narrow ones",
		held[true],
		asked[true],
		held[false],
		asked[false],
	)
	if asked[true] == 0 || 5*held[true] < 4*asked[true] || 5*held[false] < 4*asked[false] {
		t.Fail()
	}
}
