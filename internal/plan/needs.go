package plan

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Needs returns the attributes that a plan reads directly, and those that some further expressions, which may be nil,
// name. Extend it with ads to get all that they depend on.
func Needs(p *policy.Policy, ranks rank.Ranks, further ...*classad.Expr) *pool.Needs {
	assumed := new(site.Recording).Policy(p.StandIn).Expressions()
	expressions := slices.Concat(p.Expressions(), assumed, further, []*classad.Expr{ranks.Pre.Expr, ranks.Post.Expr})
	expressions = slices.DeleteFunc(expressions, func(e *classad.Expr) bool { return e == nil })
	return pool.NewNeeds(slices.Concat(pool.Attributes(), steer.Attributes, negotiator.Attributes), expressions...)
}

// HistoryNeeds returns all that is read of finished jobs.
func HistoryNeeds(p *policy.Policy) []string {
	return pool.NewNeeds(pool.HistoryAttributes, p.SubmittedRunTime).Spellings()
}
