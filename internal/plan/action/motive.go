package action

import (
	"time"

	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Pair is one group in one item of a rule's scope.
type Pair struct {
	Rule  string `json:"rule"`
	Item  string `json:"item"`
	Group string `json:"group"`
}

// Violation is a pair whose count is on the wrong side of its limit.
type Violation struct {
	Pair
	Count float64 `json:"count"`
	Limit float64 `json:"limit"`
	// Dimension is the expression that is added up, or "" where jobs are counted.
	Dimension string `json:"dimension,omitempty"`
	// Everyone is true if the rule counts all jobs together, so that its group is nobody's name.
	Everyone bool             `json:"everyone,omitempty"`
	Bound    groupcount.Bound `json:"bound"`
	Kind     policy.Kind      `json:"kind"`
}

// Purpose is the feature that a move or a reservation serves.
type Purpose string

// The purposes. For all but the first, a move's Pair has the purpose, the host and whom it is cleared for.
const (
	ForRule  Purpose = "rule"
	ForQuota Purpose = "quota"
	ForWide  Purpose = "wide"
	ForDrain Purpose = "drain"
	// ForBlackHole closes nodes, and moves no job.
	ForBlackHole Purpose = "black-hole"
)

// Motive is why a job is moved or a node is reserved: a code, and the arguments of that code.
type Motive struct {
	Code reason.Code `json:"code"`
	// Violation goes with EndsViolation and MakesWay.
	Violation Violation `json:"violation,omitzero"`
	// For is the accounting group, or the owner of the wide job.
	For string `json:"for,omitempty"`
	Job string `json:"job,omitempty"`
	// Cores is what the group uses, or what the wide job needs.
	Cores   pool.Cores     `json:"cores,omitempty"`
	Minimum pool.Resources `json:"minimum,omitzero"`
	// Share is how the wide job's group fares, where there are groups.
	Share Share `json:"share,omitzero"`
	// NoneIdle is true of a group that asks for no more than it uses.
	NoneIdle bool `json:"noneIdle,omitempty"`
	// By is the deadline of a drain.
	By time.Time `json:"by,omitzero"`
	// Sentence is all that is known of a motive that was stored without its arguments.
	Sentence string `json:"sentence,omitempty"`
}

// Share is what an accounting group uses and is due, in slot weight.
type Share struct {
	Group string  `json:"group"`
	Used  float64 `json:"used"`
	Due   float64 `json:"due"`
}
