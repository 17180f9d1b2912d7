package generate

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// groupQuotas leaves it to HTCondor's own conditions to see what the site has set, so that nothing is ever lowered.
func (w *writer) groupQuotas(p *policy.Policy, s *site.Policy) {
	if !hasQuotas(p) {
		return
	}
	w.change("Adds to GROUP_NAMES. A quota of the site's is kept, or raised if it is of the same kind. " +
		"A new group may use what others leave.")
	if s.Startd.Weight != nil {
		w.change("The quotas are in the site's SLOT_WEIGHT: " + s.Startd.Weight.String())
	}
	quotas := quotasOf(&p.Quotas, s)
	for i, g := range p.Quotas.Groups {
		knob := g.QuotaKnob()
		otherKind := "GROUP_QUOTA_DYNAMIC_" + g.Name
		if strings.EqualFold(knob, otherKind) {
			otherKind = "GROUP_QUOTA_" + g.Name
		}
		w.when("! defined "+otherKind, func() {
			w.when("! defined "+knob, func() {
				w.extend("GROUP_NAMES", g.Name)
				w.fallback("GROUP_ACCEPT_SURPLUS_"+g.Name, "true")
			})
			w.set(knob, "max({$("+knob+":0), "+strconv.FormatFloat(quotas[i], 'f', -1, 64)+"})")
		})
	}
}

// quotasOf returns each group's weight, or its share of its parent.
func quotasOf(q *policy.Quotas, s *site.Policy) []float64 {
	quotas := make([]float64, len(q.Groups))
	nested := make([]float64, len(q.Groups))
	for i, g := range slices.Backward(q.Groups) {
		parent := q.Parent(i)
		if !g.Share.IsZero() {
			quotas[i] = largestShare(g)
			if parent >= 0 {
				quotas[i] /= largestShare(q.Groups[parent])
			}
			continue
		}
		quotas[i] = max(math.Ceil(weightOf(g.Minimum, s)), nested[i])
		if parent >= 0 {
			nested[parent] += quotas[i]
		}
	}
	return quotas
}

func largestShare(g policy.Quota) float64 {
	shares := g.Share.List()
	return slices.Max(shares[:])
}

// memoryPerCore gives a minimum of memory alone the cores that it is likely to come with.
const memoryPerCore pool.MiB = 2048

func weightOf(minimum pool.Resources, s *site.Policy) float64 {
	if minimum.Cpus == 0 {
		minimum.Cpus = max(pool.Cores(minimum.GPUs), pool.Cores(minimum.Memory/memoryPerCore))
	}
	if !s.Negotiator.Weighs {
		return float64(minimum.Cpus) // at most a slot for each core
	}
	return pool.Weight(minimum, s)
}
