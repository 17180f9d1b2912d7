package negotiator

import (
	"slices"

	"condor-balancer/internal/negotiator/match"
)

// Attributes are what the model reads of slots and jobs, besides what package pool does.
var Attributes = slices.Concat(match.Attributes, []string{"Scheduler"})
