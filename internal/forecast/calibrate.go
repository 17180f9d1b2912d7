package forecast

import (
	"cmp"
	"math"
	"sort"
	"time"

	"condor-balancer/internal/pool"
)

// outsideRange is the share of runs that should end before a forecast's range, and the share that should end after it.
const outsideRange = 0.1

// misses counts runs by how far they were past one end of their forecast's range. That is in hundredths of the
// logarithm of a factor, and 0 for a run that was not.
type misses struct {
	counts [500]int
	total  int
	// widening is the logarithm of the factor that would have left only outsideRange of them past that end.
	widening float64
}

const (
	stepsInALogarithm = 100
	// With fewer runs than this, one miss would set the widening.
	fewestToWiden = 30
	// At so many, all counts are halved, so that the pool's old ways fade.
	mostCounted = 10_000
)

func readMisses(stored map[int]int) (m misses) {
	for step := range m.counts {
		m.counts[step] = min(max(stored[step], 0), mostCounted)
	}
	m.update()
	return m
}

func (m *misses) stored() (counts map[int]int) {
	for step, count := range m.counts {
		if count > 0 {
			if counts == nil {
				counts = map[int]int{}
			}
			counts[step] = count
		}
	}
	return counts
}

// add counts a run for which one time should not have been longer than another.
func (m *misses) add(shorter, longer time.Duration) {
	steps := math.Ceil(stepsInALogarithm * math.Log(float64(max(shorter, 1))/float64(max(longer, 1))))
	m.counts[int(min(max(steps, 0), float64(len(m.counts)-1)))]++
	for step := 0; m.total >= mostCounted && step < len(m.counts); step++ {
		m.counts[step] /= 2
	}
	m.update()
}

func (m *misses) update() {
	m.total, m.widening = 0, 0
	for _, count := range m.counts {
		m.total += count
	}
	beyond := m.total - m.counts[0]
	for step := 1; m.total >= fewestToWiden && float64(beyond) > outsideRange*float64(m.total); step++ {
		beyond -= m.counts[step]
		m.widening = float64(step) / stepsInALogarithm
	}
}

// calibrate holds a run against the forecast that it had at its start.
func (m *Model) calibrate(run pool.FinishedRun) {
	o := cmp.Or(m.owners[run.Owner], &owner{})
	started := run.Ended - run.Seconds
	known := sort.Search(len(o.runs), func(i int) bool { return o.runs[i].Ended > started })
	if known == 0 && o.hasForgotten {
		return // what was known then has been forgotten
	}
	forecast := newCurve(samplesFor(run.JobKind, latest(o.runs[:known]))).after(0)
	took := time.Duration(run.Seconds) * time.Second
	m.early.add(forecast.Quantile(outsideRange), took)
	m.late.add(took, forecast.Quantile(1-outsideRange))
}

// widening is by how much forecasts are stretched at each end, as the logarithm of a factor.
type widening struct{ early, late float64 }

// factor is 1 at the median. It grows as a normal distribution's tail does, up to the ends of the range.
func (w widening) factor(share float64) float64 {
	if share == 0.5 || w == (widening{}) {
		return 1
	}
	out := math.Erfinv(2*share-1) / math.Erfinv(1-2*outsideRange)
	if out < 0 {
		return math.Exp(max(out, -1) * w.early)
	}
	return math.Exp(min(out, 1) * w.late)
}
