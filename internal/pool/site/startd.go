package site

import (
	"time"

	"condor-balancer/internal/classad"
)

// Startd is how the execute nodes size and weigh a slot.
type Startd struct {
	// Rounding turns a job's request for cores, memory and disk into its slot's. A nil one is HTCondor's default.
	Rounding [3]*classad.Expr
	// Weight is over a slot. It is nil for the default, which is the slot's cores.
	Weight *classad.Expr
	// Worklife is for how long a claim takes further jobs.
	Worklife time.Duration
	Knobs    *Knobs
}

// StockWorklife is the default of CLAIM_WORKLIFE.
const StockWorklife = 20 * time.Minute

const unlimited = 100 * 365 * 24 * time.Hour

var cpus = classad.MustParse("Cpus")

// newStartd passes over what does not parse, as a startd does.
func newStartd(k *Knobs) *Startd {
	s := &Startd{Knobs: k, Worklife: unlimited}
	if seconds := k.NumberOr("CLAIM_WORKLIFE", StockWorklife.Seconds()); seconds >= 0 && seconds < unlimited.Seconds() {
		s.Worklife = time.Duration(seconds) * time.Second
	}
	for i, resource := range []string{"CPUS", "MEMORY", "DISK"} {
		s.Rounding[i], _ = k.Expr("MODIFY_REQUEST_EXPR_REQUEST" + resource)
	}
	if weight, _ := k.Expr("SLOT_WEIGHT"); weight != nil && classad.Fold(weight.String()) != classad.Fold(cpus.String()) {
		s.Weight = weight
	}
	return s
}
