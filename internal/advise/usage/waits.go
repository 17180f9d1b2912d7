package usage

import (
	"maps"
	"math"
	"slices"
	"time"
)

// Waits counts waits by their length. Those in step N are near 2^(N/4) - 1 seconds, which is within a tenth.
type Waits struct {
	Seconds float64     `json:"seconds,omitempty"` // their sum
	Counts  map[int]int `json:"counts,omitempty"`  // by step
}

const stepsInADoubling = 4

func waitOf(wait time.Duration) (w Waits) {
	w.add(wait)
	return w
}

func (w *Waits) add(wait time.Duration) {
	seconds := math.Round(max(wait.Seconds(), 0))
	if w.Counts == nil {
		w.Counts = map[int]int{}
	}
	w.Seconds += seconds
	w.Counts[int(math.Round(stepsInADoubling*math.Log2(seconds+1)))]++
}

func (w *Waits) merge(other Waits) {
	w.Seconds += other.Seconds
	for step, count := range other.Counts {
		if w.Counts == nil {
			w.Counts = map[int]int{}
		}
		w.Counts[step] += count
	}
}

// Jobs returns how many waits there are.
func (w *Waits) Jobs() (jobs int) {
	for _, count := range w.Counts {
		jobs += count
	}
	return jobs
}

// Quantile returns the seconds within which a share of the jobs started.
func (w *Waits) Quantile(share float64) float64 {
	left := share * float64(w.Jobs())
	for _, step := range slices.Sorted(maps.Keys(w.Counts)) {
		left -= float64(w.Counts[step])
		if left <= 0 {
			return math.Round(math.Exp2(float64(step)/stepsInADoubling) - 1)
		}
	}
	return 0
}

// Waited is how long some jobs waited for their first start, in seconds.
type Waited struct {
	// Wait counts the jobs that started. Its times also take in those still Waiting, with their waits so far.
	Wait
	Waiting int     `json:"waiting"`
	Mean    float64 `json:"mean"`
}

func newWaited(started, waiting Waits) Waited {
	var all Waits
	all.merge(started)
	all.merge(waiting)
	wait := Wait{Jobs: started.Jobs(), Median: all.Quantile(0.5), P95: all.Quantile(0.95)}
	return Waited{wait, waiting.Jobs(), all.Seconds / float64(max(all.Jobs(), 1))}
}
