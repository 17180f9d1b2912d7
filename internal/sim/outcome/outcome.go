// Package outcome is what simulated runs have measured, as plain data.
package outcome

import (
	"math"

	"condor-balancer/internal/advise/usage"
)

// Outcome is what one simulated run measured.
type Outcome struct {
	Seed     uint64 `json:"seed"`
	Finished int    `json:"finished"`
	// Failed jobs met a black hole, and are not among the finished.
	Failed int `json:"failed"`
	// Unrunnable jobs fit no node, and are in no wait.
	Unrunnable int `json:"unrunnable"`
	// NeverStarted were still waiting at the end, by width. They are in Waits with their waits so far.
	NeverStarted [len(usage.Widths)]int `json:"neverStarted"`
	// Use is the share of core time that went into work which was kept.
	Use           float64                       `json:"use"`
	Waits         [len(usage.Widths)]usage.Wait `json:"waits"`
	WideWait      usage.Wait                    `json:"wideWait"`
	EmptyNodes    float64                       `json:"emptyNodes"`   // on average
	StrandedGPUs  float64                       `json:"strandedGpus"` // on average
	InViolation   float64                       `json:"inViolation"`  // the share of the time
	Evictions     int                           `json:"evictions"`
	LostCoreHours float64                       `json:"lostCoreHours"`
	IdleCoreHours float64                       `json:"idleCoreHours"` // on nodes that were draining or reserved
	Groups        []GroupHours                  `json:"groups"`
	Timeline      []usage.Point                 `json:"timeline,omitempty"`
}

// Started counts the jobs that started.
func (o *Outcome) Started() (jobs int) {
	for width, waits := range o.Waits {
		jobs += waits.Jobs - o.NeverStarted[width]
	}
	return jobs
}

// GroupHours is what an accounting group's own jobs were due, and what they got.
type GroupHours struct {
	Name string  `json:"name"`
	Due  float64 `json:"dueCoreHours"`
	Got  float64 `json:"gotCoreHours"`
}

// Result is one simulated policy's outcomes, by seed.
type Result struct {
	Name     string    `json:"name"`
	Detail   string    `json:"detail,omitempty"`
	Outcomes []Outcome `json:"outcomes"`
}

// Mean averages a figure over the seeds, and gives its standard deviation.
func (r *Result) Mean(figure func(*Outcome) float64) (mean, deviation float64) {
	for i := range r.Outcomes {
		mean += figure(&r.Outcomes[i]) / float64(len(r.Outcomes))
	}
	variance := 0.0
	for i := range r.Outcomes {
		difference := figure(&r.Outcomes[i]) - mean
		variance += difference * difference / float64(max(len(r.Outcomes)-1, 1))
	}
	return mean, math.Sqrt(variance)
}

// ShareOfDue returns how much a group got of what it was due. That is 1 if it was due nothing.
func (o *Outcome) ShareOfDue(group string) float64 {
	for _, g := range o.Groups {
		if g.Name == group && g.Due > 0 {
			return g.Got / g.Due
		}
	}
	return 1
}
