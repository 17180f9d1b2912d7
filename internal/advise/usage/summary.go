package usage

import (
	"maps"
	"math"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
)

// Waits counts waits by their length. Those in step N are near 2^(N/4) - 1 seconds, which is within a tenth.
type Waits struct {
	Seconds float64     `json:"seconds,omitempty"` // their sum
	Counts  map[int]int `json:"counts,omitempty"`  // by step
}

const stepsInADoubling = 4

func (w *Waits) add(wait time.Duration) {
	step := int(math.Round(stepsInADoubling * math.Log2(wait.Seconds()+1)))
	w.merge(Waits{wait.Seconds(), map[int]int{step: 1}})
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

// period is the sum of some hours, with the moves that were begun in them.
type period struct {
	Hour
	Outcomes        map[action.Outcome]int
	LostCoreSeconds float64
}

// sum adds up what came before the balancer acted, and what came after, from the hour of since on.
func (r *Record) sum(since time.Time, moves []action.Record) (before, after period) {
	after.Outcomes = map[action.Outcome]int{}
	for i := range r.Hours {
		switch h := &r.Hours[i]; {
		case h.Start.Before(since.Truncate(time.Hour)):
		case h.Acting:
			after.add(h)
		default:
			before.add(h)
		}
	}
	for i := range moves {
		if m := &moves[i]; !m.Began.Before(since) {
			after.Outcomes[m.Outcome]++
			if !m.Vacated.IsZero() {
				after.LostCoreSeconds += m.LostCoreSeconds
			}
		}
	}
	return before, after
}

func (p *period) add(h *Hour) {
	p.Seconds += h.Seconds
	p.CoreSeconds += h.CoreSeconds
	p.UsedCoreSeconds += h.UsedCoreSeconds
	p.IdleCoreSeconds += h.IdleCoreSeconds
	p.ViolationSeconds += h.ViolationSeconds
	p.BrokenSeconds += h.BrokenSeconds
	for width := range Widths {
		p.Waits[width].merge(h.Waits[width])
	}
}
