package words

import (
	"cmp"
	"strings"

	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool/reason"
)

// causes each end the sentence "the cores are".
var causes = map[explain.Cause]string{
	explain.CauseRunning:     "running jobs",
	explain.CauseClaimedIdle: "claimed, with no job",
	explain.CauseNodeRefuses: "on nodes that refuse all jobs",
	explain.CauseDraining:    "on nodes that are being drained",
	explain.CauseReserved:    "kept free by the balancer",
	explain.CauseStranded:    "short of something else that the waiting jobs need",
	explain.CauseFragmented:  "free, but too few on a node for the jobs that wait",
	explain.CauseNoMatch:     "on nodes that no waiting job suits",
	explain.CauseLimited:     "wanted, but kept back by a limit",
	explain.CauseHidden:      "hidden from the negotiator by NEGOTIATOR_SLOT_CONSTRAINT",
	explain.CauseSilent:      "on nodes that the collector has not heard from lately",
	explain.CauseUnknown:     "free, while not all waiting jobs are known",
	explain.CauseNextCycle:   "about to be matched",
	explain.CauseNoDemand:    "not wanted by any job",
}

// Cause says what cores or GPUs with that cause are.
func Cause(c explain.Cause) string { return cmp.Or(causes[c], string(c)) }

var limits = map[reason.Code]string{
	reason.OverQuota:       "the quota of {name}",
	reason.AtCeiling:       "the ceiling of {name}",
	reason.OverLimit:       "the concurrency limit {name}",
	reason.ScheddFull:      "{detail} of schedd {name}",
	reason.NotYetOffered:   "{detail} of schedd {name}",
	reason.AtOwnerLimit:    "{detail} for {name}",
	reason.NotNegotiated:   "NEGOTIATOR_JOB_CONSTRAINT",
	reason.CoolingDown:     "a cool-down",
	reason.Deferred:        "a deferral",
	reason.AwaitsAdmission: "admission",
	reason.Parallel:        "the other slots that a parallel job needs",
	reason.RuleForbids:     "our rule {name}",
}

// Limit names what keeps jobs back.
func Limit(r reason.Reason) string {
	return strings.TrimSpace(fill(cmp.Or(limits[r.Code], string(r.Code)), r))
}

// CauseInFull words a cause, with the limits or the nodes behind it, and the groups.
func CauseInFull(u *explain.Use) string {
	text := Cause(u.Cause)
	var limits []string
	for _, limit := range u.Limits {
		limits = append(limits, Limit(limit))
	}
	switch {
	case len(limits) > 0:
		text += ": " + Some(limits)
	case u.Cause.IsLoss() && len(u.Nodes) > 0:
		text += ": " + Some(u.Nodes)
	}
	if len(u.Groups) > 0 && u.Cause == explain.CauseRunning {
		text += " of " + Some(u.Groups)
	} else if len(u.Groups) > 0 {
		text += " (jobs of " + Some(u.Groups) + ")"
	}
	return text
}
