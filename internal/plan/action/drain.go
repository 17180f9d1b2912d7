package action

import (
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Drain is an administrator's order that some nodes be empty from By until Until.
type Drain struct {
	ID    string    `json:"id"`
	Nodes []string  `json:"nodes"`
	By    time.Time `json:"by"`
	Until time.Time `json:"until"`
	// A cancelled drain is remembered until it would have ended, so that no other balancer brings it back.
	Cancelled bool `json:"cancelled,omitempty"`
}

// InForce reports whether the drain is neither cancelled nor over.
func (d *Drain) InForce(now time.Time) bool { return !d.Cancelled && now.Before(d.Until) }

// MergeDrains returns the drains that either list has and that are not over, the earliest deadline first.
// One that either has cancelled is cancelled.
func MergeDrains(ours, theirs []Drain, now time.Time) (all []Drain) {
	for _, d := range slices.Concat(ours, theirs) {
		if i := slices.IndexFunc(all, func(known Drain) bool { return known.ID == d.ID }); i >= 0 {
			all[i].Cancelled = all[i].Cancelled || d.Cancelled
		} else if now.Before(d.Until) {
			all = append(all, d)
		}
	}
	slices.SortStableFunc(all, func(a, b Drain) int { return a.By.Compare(b.By) })
	return all
}

// Closure keeps new jobs off a node, for a drain or because the node is a black hole.
type Closure struct {
	Purpose Purpose       `json:"purpose"`
	Machine string        `json:"machine"`
	Startds []pool.Startd `json:"startds"`
	steer.Closure
}
