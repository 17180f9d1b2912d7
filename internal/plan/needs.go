package plan

import (
	"slices"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Needs returns the attributes that a plan reads directly. Extend it with ads to get all that it depends on.
func Needs(p *policy.Policy, ranks rank.Ranks) *pool.Needs {
	attributes := slices.Concat(pool.Attributes(), steer.Attributes)
	assumed := new(site.Recording).Policy(p.StandIn).Expressions()
	return pool.NewNeeds(attributes, append(slices.Concat(p.Expressions(), assumed), ranks.Pre.Expr, ranks.Post.Expr)...)
}

// NeedsHistory reports whether a plan has a use for finished jobs.
func NeedsHistory(p *policy.Policy) bool {
	return len(p.Rules) > 0 || p.Clears()
}
