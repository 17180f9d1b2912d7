package plan

import (
	"slices"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Needs returns the attributes that a plan reads directly. Extend it with ads to get all that it depends on.
func Needs(p *policy.Policy, ranks rank.Ranks) *pool.Needs {
	return pool.NewNeeds(slices.Concat(pool.Attributes(), steer.Attributes), append(p.Expressions(), ranks.Pre.Expr, ranks.Post.Expr)...)
}
