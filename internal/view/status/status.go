// Package status is what a balancer last saw and decided, as plain data for the views.
package status

import (
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/explain"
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
	Timeline []usage.Point
	// Account may be some cycles older, or nil. Totals and Waiting are by group.
	Account   *explain.Account
	Divisions []Division
	Totals    map[string]usage.Sums
	Waiting   map[string]usage.Waits
}

// Failures counts the calls to startds and schedds that have failed.
type Failures struct{ Guards, Edits int64 }

// timelinePoints is a day of cycles at the default interval.
const timelinePoints = 1440

// Saw notes a cycle's pool and plan. It only writes past the end of the old timeline, which may be being read.
func (s *Status) Saw(state *pool.State, made *plan.Plan) {
	s.State = state
	s.Plan = made
	s.Timeline = s.Timeline[max(len(s.Timeline)+1-timelinePoints, 0):]
	violations, _ := made.Counts()
	s.Timeline = append(s.Timeline, usage.PointOf(state, violations))
}

// Division is how the cores were divided at one time: by cause, and among the groups.
type Division struct {
	Time      time.Time
	Causes    map[explain.Cause]float64
	Used, Due map[string]float64
}

// SawAccount notes the account of the last plan's pool, as Saw does that.
func (s *Status) SawAccount(account *explain.Account) {
	s.Account = account
	d := Division{s.Plan.Now, map[explain.Cause]float64{}, map[string]float64{}, map[string]float64{}}
	for _, use := range account.Cores {
		d.Causes[use.Cause] = use.Amount
	}
	for _, g := range account.Groups {
		if g.Used+g.Due > 0 {
			d.Used[g.Name], d.Due[g.Name] = g.Used, g.Due
		}
	}
	s.Divisions = append(s.Divisions[max(len(s.Divisions)+1-timelinePoints, 0):], d)
}
