package pool

import (
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool/site"
)

// Carved returns the size of the slot that the job c.My gets on c.Target. nodes may be nil.
func Carved(c classad.Context, nodes *site.Startd) Resources {
	request := Request(c)
	size := request.Rounded().List()
	for i := 0; nodes != nil && i < len(nodes.Rounding); i++ {
		if rounded := Amount(c.Eval(nodes.Rounding[i])); rounded > 0 {
			size[i] = max(rounded, request.List()[i])
		}
	}
	return FromList(size)
}

// Weight returns what a slot of some size counts for in a group's quota.
func Weight(size Resources, policy *site.Policy) float64 {
	switch {
	case !policy.Negotiator.Weighs:
		return 1
	case policy.Startd.Weight == nil:
		return float64(size.Cpus)
	}
	weight := Amount(viewOf(sizeTemplate.Like(size.literals()...), time.Time{}).Eval(policy.Startd.Weight))
	if weight == 0 { // the formula needs more of a slot than its size
		return float64(size.Cpus)
	}
	return weight
}

// assignedGPUs names the attributes that describe each GPU of a slot.
func assignedGPUs(ad *classad.Ad) (devices []string) {
	for _, id := range config.List(viewOf(ad, time.Time{}).text(attrAssignedGPUs)) {
		if device := "GPUs_" + strings.ReplaceAll(id, "-", "_"); classad.IsIdentifier(device) {
			devices = append(devices, device)
		}
	}
	return devices
}
