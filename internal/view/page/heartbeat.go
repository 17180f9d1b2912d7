package page

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/view/status"
	"condor-balancer/internal/view/words"
)

// Heartbeat is what a page asks for every second. It is small, and takes no look at the pool.
type Heartbeat struct {
	// Version changes whenever the page's other data may have.
	Version string      `json:"version"`
	Time    time.Time   `json:"time"`
	Mode    policy.Mode `json:"mode"`
	// Stale says why the pool may have changed since Time, and Stopped why no job is moved in act mode.
	Stale   string `json:"stale"`
	Stopped string `json:"stopped"`
	// Acts is false if nothing of the plan is carried out.
	Acts   bool     `json:"acts"`
	Alarms []string `json:"alarms"`
	// FailedMoves counts those of the last 24 hours.
	FailedMoves int      `json:"failedMoves"`
	Budgets     []budget `json:"budgets"`
	Story       *Story   `json:"story,omitempty"`
}

type budget struct {
	Name  string  `json:"name"`
	Spent float64 `json:"spent"`
	Limit float64 `json:"limit"`
}

// NewHeartbeat sums up a balancer that has made a plan.
func NewHeartbeat(seen *status.Status, g *gate.Gate) *Heartbeat {
	p := &Heartbeat{Time: seen.Plan.Now.UTC(), Mode: g.Policy.Mode, Alarms: words.Reasons(g.Controls.Alarms)}
	p.Acts = !cmp.Or(seen.Standby, g.Shut()).Applies()
	if g.Policy.Mode == policy.Act {
		p.Stopped = words.Reason(cmp.Or(seen.Standby, g.Stopped()))
	}
	if seen.Err != nil {
		p.Stale = "The last cycle failed: " + seen.Err.Error()
	}
	failed := 0
	for i := range g.History.Records {
		if r := &g.History.Records[i]; r.Outcome.Failed() {
			failed++
			if g.Now.Sub(r.Began) < 24*time.Hour {
				p.FailedMoves++
			}
		}
	}
	spent := g.Spending()
	limits := &g.Policy.Budget
	p.Budgets = []budget{
		{"Moves this hour", float64(spent.Hour), float64(limits.PerHour)},
		{"Moves under way", float64(spent.InFlight), float64(limits.InFlight)},
		{"Core-hours lost in 24 hours", math.Floor(10*spent.LostCoreHours) / 10, limits.LostCoreHours},
	}
	// Moves go on between cycles.
	p.Version = fmt.Sprint(seen.Cycles, p.Time.Unix(), len(g.History.Records), spent.InFlight, failed)
	return p
}
