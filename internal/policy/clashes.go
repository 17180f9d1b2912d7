package policy

import (
	"slices"

	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
)

// Governs reports whether the jobs of a schedd are ours to move and to admit.
func (p *Policy) Governs(schedd string) bool {
	return p.Schedds == nil || ByHost.AnyMeans(p.Schedds, schedd)
}

// Clears reports whether nodes may be cleared.
func (p *Policy) Clears() bool { return p.Wide.On || len(p.Quotas.Groups) > 0 }

// Clashes lists where a site's policy and this one get in each other's way. Without schedds, it asks the assumed one.
func (p *Policy) Clashes(s *site.Policy, schedds []string) (clashes []reason.Reason) {
	add := func(clashing bool, r reason.Reason) {
		if clashing && !slices.Contains(clashes, r) {
			clashes = append(clashes, r)
		}
	}
	add(s.Negotiator.CanAbort(), reason.Of(reason.NegotiatorCanAbort))
	add(p.Clears() && s.Negotiator.RunsDefrag(), reason.Of(reason.DefragRuns))
	add(p.Node.Preemptible != nil && !s.Negotiator.Preempts, reason.Of(reason.PreemptionOff))
	for _, g := range p.Quotas.Groups {
		// A quota of the kind that we set is only ever raised.
		knob := s.Negotiator.QuotaKnob(g.Name)
		add(knob != "" && knob != g.QuotaKnob(), reason.Reason{Code: reason.SiteQuotaStands, Name: g.Name, Detail: knob})
	}
	if len(schedds) == 0 {
		schedds = []string{""}
	}
	for _, name := range schedds {
		add(Spreads(p.Rank.Expr) && s.Schedd(name).FillsLeftovers, reason.Of(reason.LeftoversPack))
		for _, knob := range s.Schedd(name).MemoryRules() {
			add(p.Node.Agent, reason.Named(reason.ScheddLimitsMemory, knob))
		}
	}
	return clashes
}
