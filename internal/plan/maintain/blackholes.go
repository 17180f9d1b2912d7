package maintain

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/failures"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// fenceBlackHoles keeps the fences that stand, since the failures behind them soon leave the schedds' histories.
// However many the policy allows, half of the nodes stay open: if more fail, the cause is not in the nodes.
func (s *stage) fenceBlackHoles() {
	policy := &s.ix.Policy.BlackHoles
	if !policy.Fence {
		return
	}
	most := min(policy.Most.Of(len(s.roots)), len(s.roots)/2)
	var fenced []string
	fence := func(host string, closure steer.Closure) {
		if !closure.Until.After(s.ix.Now) || slices.Contains(fenced, host) || len(s.roots[host]) == 0 {
			return
		}
		if len(fenced) >= most {
			s.Notes = append(s.Notes, reason.Named(reason.TooManyBlackHoles, s.roots[host][0].Machine))
			return
		}
		if startds, _ := s.guardable(s.roots[host]); len(startds) > 0 {
			c := action.Closure{
				Purpose: action.ForBlackHole,
				Machine: s.roots[host][0].Machine,
				Startds: startds,
				Closure: closure,
			}
			s.Closures = append(s.Closures, c)
			fenced = append(fenced, host)
		}
	}
	for _, c := range s.ix.Controls.Closures {
		if c.Purpose == action.ForBlackHole {
			fence(classad.Fold(c.Machine), c.Closure)
		}
	}
	for _, hole := range failures.BlackHoles(s.ix.State) {
		// A job's owner can write the time of its failure.
		last := earliest(hole.Last, s.ix.Now)
		fence(hole.Host, steer.Closure{Until: last.Add(policy.Time)})
	}
}
