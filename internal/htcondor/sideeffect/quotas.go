package sideeffect

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/generate"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// assumedWeight stands for a pool that does not run yet.
const assumedWeight = 1000

// rounding is how far two quotas may differ and be the same.
const rounding = 1e-6

func negotiatorOf(d daemonConfig) (*site.Negotiator, error) {
	knobs, err := site.Pick(site.OfNegotiator, d.Config)
	return (&site.Recording{Negotiator: knobs}).Policy(site.StandIn{}).Negotiator, err
}

func (c *comparison) poolWeight(ctx context.Context) (weight float64) {
	if ads, err := c.client.Roots(ctx, pool.NewNeeds(pool.Attributes())); err == nil {
		for _, root := range pool.NewState(ads).Roots {
			weight += pool.Weight(root.Total(), c.settings.Site)
		}
	}
	if weight == 0 {
		return assumedWeight
	}
	return weight
}

// compareQuotas accepts only what follows from raising a group that is below its minimum.
func (c *comparison) compareQuotas(ctx context.Context, without, with daemonConfig) error {
	before, err := negotiatorOf(without)
	if err != nil {
		return err
	}
	after, err := negotiatorOf(with)
	// This spares the collector a query from every node. Two sizes tell a fixed quota from a share.
	agree := func(weight float64) bool {
		return maps.Equal(negotiator.Quotas(before, weight), negotiator.Quotas(after, weight))
	}
	if err != nil || agree(assumedWeight) && agree(assumedWeight*assumedWeight) {
		return err
	}
	weight := c.poolWeight(ctx)
	was, is := negotiator.Quotas(before, weight), negotiator.Quotas(after, weight)
	isCalledFor := c.raisesOnlyWhatIsShort(before, after, weight)
	for _, group := range slices.Sorted(maps.Keys(is)) {
		if math.Abs(is[group]-was[group]) < rounding {
			continue
		}
		change := fmt.Sprintf("group %s's quota goes from %.2f to %.2f of %g", group, was[group], is[group], weight)
		if isCalledFor {
			c.Quotas = append(c.Quotas, change)
		} else {
			c.refuse(change + ", though no minimum needs that")
		}
	}
	return nil
}

func (c *comparison) raisesOnlyWhatIsShort(before, after *site.Negotiator, weight float64) (raises bool) {
	quotas := &c.settings.Policy.Quotas
	had := negotiator.Quotas(before, weight)
	for i := range quotas.Groups {
		g := &quotas.Groups[i]
		knob := after.QuotaKnob(g.Name)
		was, _ := before.Knobs().Number(knob)
		if is, _ := after.Knobs().Number(knob); math.Abs(is-was) < rounding {
			continue
		}
		least := generate.FixedQuota(quotas, i, c.settings.Site)
		if !g.Share.IsZero() {
			least = generate.LeastShare(g) * weight
		}
		if before.QuotaKnob(g.Name) != "" && had[classad.Fold(g.Name)] > least-rounding {
			return false
		}
		raises = true
	}
	return raises
}
