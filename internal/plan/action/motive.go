package action

import (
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
	Dimension string           `json:"dimension,omitempty"`
	Bound     groupcount.Bound `json:"bound"`
	Kind      policy.Kind      `json:"kind"`
}

// Purpose is the feature that a move or a reservation serves.
type Purpose string

// The purposes. For the last two, a move's Pair has the purpose, the host and whom it is cleared for.
const (
	ForRule  Purpose = "rule"
	ForQuota Purpose = "quota"
	ForWide  Purpose = "wide"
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
	// Sentence is all that the first release stored of a motive.
	Sentence string `json:"sentence,omitempty"`
}

// stored returns the motive of an entry that may be from the first release, which has only a sentence.
func (m Motive) stored(purpose Purpose, sentence string) Motive {
	if m.Code != "" {
		return m
	}
	switch purpose {
	case ForQuota:
		return Motive{Code: reason.GroupMinimum, Sentence: sentence}
	case ForWide:
		return Motive{Code: reason.WideJob, Sentence: sentence}
	default:
		return Motive{Code: reason.EndsViolation, Sentence: sentence}
	}
}
