package generate

import (
	"fmt"
	"math"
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
	for i := range p.Quotas.Groups {
		w.groupQuota(&p.Quotas, i, s)
	}
}

func (w *writer) groupQuota(q *policy.Quotas, i int, s *site.Policy) {
	g := &q.Groups[i]
	knob := g.QuotaKnob()
	otherKind := []string{dynamicQuota + g.Name}
	least := decimal(FixedQuota(q, i, s))
	first := least
	if !g.Share.IsZero() {
		// A subgroup's share is of its parent's, and no share of a fixed quota is a share of the pool.
		otherKind = []string{fixedQuota + g.Name}
		var parents []string
		for parent := q.Parent(i); parent >= 0; parent = q.Parent(parent) {
			otherKind = append(otherKind, fixedQuota+q.Groups[parent].Name)
			parents = append(parents, "($("+dynamicQuota+q.Groups[parent].Name+":1))")
		}
		least = shareOfParents(LeastShare(g), parents)
		first = shareOfParents(max(LeastShare(g), float64(g.Share.GPUs)), parents)
	}
	w.unlessDefined(otherKind, func() {
		w.unlessDefined([]string{knob}, func() {
			w.extend("GROUP_NAMES", g.Name)
			w.fallback("GROUP_ACCEPT_SURPLUS_"+g.Name, "true")
			if first != least {
				w.set(knob, first)
			}
		})
		w.set(knob, "max({$("+knob+":0), "+least+"})")
	})
}

const fixedQuota, dynamicQuota = "GROUP_QUOTA_", "GROUP_QUOTA_DYNAMIC_"

func (w *writer) unlessDefined(knobs []string, write func()) {
	if len(knobs) == 0 {
		write()
		return
	}
	w.when("! defined "+knobs[0], func() { w.unlessDefined(knobs[1:], write) })
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// shareOfParents stays from 0 to 1 whatever the parents have, since the negotiator aborts on any other value.
func shareOfParents(ofPool float64, parents []string) string {
	if len(parents) == 0 {
		return decimal(ofPool)
	}
	return fmt.Sprintf("min({1.0, %s / max({0.000001, %s})})", decimal(ofPool), strings.Join(parents, " * "))
}

// LeastShare returns the share of the pool's weight to which a group is raised. A share of the GPUs needs few cores,
// and is no reason to take any from other groups.
func LeastShare(g *policy.Quota) float64 { return max(float64(g.Share.Cpus), float64(g.Share.Memory)) }

// FixedQuota returns the weight to which a group with a minimum in amounts is raised.
func FixedQuota(q *policy.Quotas, i int, s *site.Policy) float64 {
	nested := 0.0
	for child := i + 1; child < len(q.Groups); child++ {
		if q.Parent(child) == i && q.Groups[child].Share.IsZero() {
			nested += FixedQuota(q, child, s)
		}
	}
	return max(math.Ceil(weightOf(q.Groups[i].Minimum, s)), nested)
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
