package forecast

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// Accuracy is how the forecasts for jobs that had yet to start compare with what those then took.
type Accuracy struct {
	Jobs int `json:"jobs"`
	// Factor is by how much the median forecast was off, in either direction, for the median job.
	Factor float64 `json:"factor"`
	// DeclaredFactor is the same for the declared times, among the jobs that have one. It is 0 if none has.
	DeclaredFactor float64 `json:"declaredFactor"`
	// InRange is the share of jobs between the forecast's 10th and 90th percentiles, and Late the share above that.
	InRange float64 `json:"inRange"`
	Late    float64 `json:"late"`
}

// Backtest forecasts each run from those that had ended when it started.
func Backtest(runs []pool.FinishedRun) Accuracy {
	if len(runs) == 0 {
		return Accuracy{}
	}
	startOf := func(r pool.FinishedRun) int64 { return r.Ended - r.Seconds }
	byStart := slices.SortedStableFunc(slices.Values(runs), func(a, b pool.FinishedRun) int {
		return cmp.Compare(startOf(a), startOf(b))
	})
	byEnd := slices.SortedStableFunc(slices.Values(runs), func(a, b pool.FinishedRun) int {
		return cmp.Compare(a.Ended, b.Ended)
	})
	m := NewModel(nil)
	var factors, declaredFactors []float64
	var inRange, late float64
	for _, run := range byStart {
		for ; len(byEnd) > 0 && byEnd[0].Ended <= startOf(run); byEnd = byEnd[1:] {
			m.add(byEnd[0])
		}
		took := time.Duration(run.Seconds) * time.Second
		forecast := m.Remaining(run.JobKind, 0)
		factors = append(factors, offBy(forecast.Median(), took))
		if run.DeclaredSeconds > 0 {
			declaredFactors = append(declaredFactors, offBy(time.Duration(run.DeclaredSeconds)*time.Second, took))
		}
		if took > forecast.Quantile(0.9) {
			late++
		} else if took >= forecast.Quantile(0.1) {
			inRange++
		}
	}
	count := float64(len(runs))
	return Accuracy{len(runs), median(factors), median(declaredFactors), inRange / count, late / count}
}

func offBy(a, b time.Duration) float64 {
	return float64(max(a, b)) / float64(max(min(a, b), time.Second))
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)/2]
}
