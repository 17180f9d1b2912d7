// Package status is what a balancer last saw and decided, as plain data for the views.
package status

import (
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Status sums up the cycles so far.
type Status struct {
	Cycles, FailedCycles int
	Succeeded            time.Time
	Duration             time.Duration
	Err                  error

	// These are from the last cycle that got as far as a plan.
	State    *pool.State
	Plan     *plan.Plan
	Decision gate.Decision
	Standby  reason.Reason
	Timeline []Point
}

// Failures counts the calls to startds and schedds that have failed.
type Failures struct{ Guards, Edits int64 }

// Point is the pool at one moment.
type Point struct {
	Hours      float64 `json:"hours"`
	Use        float64 `json:"use"`
	Idle       int     `json:"idleJobs"`
	WideIdle   int     `json:"idleWideJobs"`
	EmptyNodes int     `json:"emptyNodes"`
	Violations int     `json:"violations"`
}

// timelinePoints is a day of cycles at the default interval.
const timelinePoints = 1440

// wideCores is from how many cores on a chart calls a job wide.
const wideCores = 4

// Saw notes a cycle's pool and plan. It only writes past the end of the old timeline, which may be being read.
func (s *Status) Saw(state *pool.State, made *plan.Plan) {
	s.State = state
	s.Plan = made
	s.Timeline = s.Timeline[max(len(s.Timeline)+1-timelinePoints, 0):]
	s.Timeline = append(s.Timeline, pointOf(state, made))
}

func pointOf(state *pool.State, made *plan.Plan) Point {
	point := Point{Hours: float64(state.Now.Unix()) / time.Hour.Seconds()}
	point.Violations, _ = made.Counts()
	var cores, free pool.Cores
	for _, root := range state.Roots {
		total := root.Total().Cpus
		cores += total
		free += root.Free().Cpus
		if root.Free().Cpus == total {
			point.EmptyNodes++
		}
	}
	point.Use = float64((cores - free) / max(cores, 1))
	for _, j := range state.Jobs {
		if j.Status != pool.Idle {
			continue
		}
		point.Idle++
		if j.Cores(state.Now) >= wideCores {
			point.WideIdle++
		}
	}
	return point
}
