// Package forecast says when jobs will end. It goes by what a job declares, by what its owner's similar jobs took, and
// by how long it has run. docs/forecasts.md has the method and its measured error.
package forecast

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// The bounds on what is remembered.
const (
	runsPerOwner = 64
	maxOwners    = 5000
	// Earlier runs are not stored. They tell what a forecast was when a job that has now ended began.
	earlierPerOwner = 1024
	maxEarlier      = 200_000
)

// Model is the latest runs of each owner. It may be used from several goroutines.
type Model struct {
	mutex       sync.Mutex
	owners      map[string]*owner
	readUpTo    map[string]pool.HistoryMark
	runs        int // of all owners
	early, late misses
}

type owner struct {
	runs         []pool.FinishedRun // the oldest first
	batches      map[pool.Batch]int // how many of the latest runs each has
	hasForgotten bool
	curves       map[pool.JobKind]curve
}

// NewModel starts from stored run times, which may be nil.
func NewModel(stored *pool.RunTimes) *Model {
	m := &Model{owners: map[string]*owner{}, readUpTo: map[string]pool.HistoryMark{}}
	if stored == nil {
		return m
	}
	maps.Copy(m.readUpTo, stored.ReadUpTo)
	m.early, m.late = readMisses(stored.Early), readMisses(stored.Late)
	for _, run := range stored.Runs {
		m.remember(run)
	}
	for _, o := range m.owners {
		o.hasForgotten = len(o.runs) >= runsPerOwner
	}
	return m
}

// Of returns the model of a pool that no daemon is watching: what its ads carry, and its history.
func Of(state *pool.State, declared *classad.Expr) *Model {
	m := NewModel(state.Ads.RunTimes)
	m.Learn(state, declared)
	return m
}

// Stored returns all that the model knows.
func (m *Model) Stored() *pool.RunTimes {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	stored := &pool.RunTimes{Version: pool.RunTimesVersion, Runs: []pool.FinishedRun{}, ReadUpTo: maps.Clone(m.readUpTo)}
	for _, name := range slices.Sorted(maps.Keys(m.owners)) {
		stored.Runs = append(stored.Runs, latest(m.owners[name].runs)...)
	}
	stored.Early, stored.Late = m.early.stored(), m.late.stored()
	return stored
}

// latest returns those of an owner's runs that forecasts go by.
func latest(runs []pool.FinishedRun) []pool.FinishedRun { return runs[max(len(runs)-runsPerOwner, 0):] }

func (m *Model) add(run pool.FinishedRun) {
	if run.Seconds > 0 {
		m.calibrate(run)
	}
	m.remember(run)
}

func (m *Model) remember(run pool.FinishedRun) {
	if run.Seconds <= 0 {
		return
	}
	o := m.owners[run.Owner]
	if o == nil {
		if len(m.owners) == maxOwners {
			m.forgetAnOwner()
		}
		o = &owner{batches: map[pool.Batch]int{}, curves: map[pool.JobKind]curve{}}
		m.owners[run.Owner] = o
	}
	if len(o.runs) >= runsPerOwner {
		oldest := latest(o.runs)[0].Batch
		o.batches[oldest]--
		if o.batches[oldest] == 0 {
			delete(o.batches, oldest)
		}
		if len(o.runs) >= earlierPerOwner || m.runs >= maxEarlier {
			o.runs = o.runs[1:]
			m.runs--
			o.hasForgotten = true
		}
	}
	m.runs++
	o.runs = append(o.runs, run)
	o.batches[run.Batch]++
	clear(o.curves)
}

// forgetAnOwner drops the one whose last job ended longest ago.
func (m *Model) forgetAnOwner() {
	lastEnd := func(name string) int64 {
		runs := m.owners[name].runs
		return runs[len(runs)-1].Ended
	}
	name := slices.MinFunc(slices.Collect(maps.Keys(m.owners)), func(a, b string) int {
		return cmp.Or(cmp.Compare(lastEnd(a), lastEnd(b)), cmp.Compare(a, b))
	})
	m.runs -= len(m.owners[name].runs)
	delete(m.owners, name)
}

// maxCurves bounds the cache of an owner whose jobs all differ.
const maxCurves = 1000

func (m *Model) curveOf(kind pool.JobKind) curve {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	o := m.owners[kind.Owner]
	if o == nil {
		return newCurve(samplesFor(kind, nil))
	}
	if o.batches[kind.Batch] == 0 {
		kind.Batch = pool.Batch{} // batches that have yet to finish a job share a curve
	}
	c, known := o.curves[kind]
	if !known {
		if len(o.curves) == maxCurves {
			clear(o.curves)
		}
		c = newCurve(samplesFor(kind, latest(o.runs)))
		o.curves[kind] = c
	}
	return c
}

// Remaining returns the forecast for a job of some kind that has run for a while.
func (m *Model) Remaining(kind pool.JobKind, age time.Duration) Remaining {
	return m.widened(m.curveOf(kind).after(max(age, 0)), kind)
}

func (m *Model) widened(r Remaining, kind pool.JobKind) Remaining {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	r.widening = widening{m.early.widening, m.late.widening}
	r.declared = float64(kind.DeclaredSeconds)
	return r
}

// fewestInBatch is how many finished jobs make a run time typical of their batch.
const fewestInBatch = 3

// typical returns the median run time of a kind's batch, or 0.
func (m *Model) typical(kind pool.JobKind) time.Duration {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	o := m.owners[kind.Owner]
	if o == nil || o.batches[kind.Batch] < fewestInBatch {
		return 0
	}
	var times []int64
	for _, run := range latest(o.runs) {
		if run.Batch == kind.Batch {
			times = append(times, run.Seconds)
		}
	}
	slices.Sort(times)
	return time.Duration(times[len(times)/2]) * time.Second
}
