package pool

import (
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool/site"
)

// Carved returns the size of the slot that the job c.My gets on c.Target. nodes may be nil.
func Carved(c classad.Context, nodes *site.Startd) Resources {
	request := Request(c)
	if c.Target != nil && c.Target.Lookup(AttrConsumedCpus) != nil {
		slot := View{c.Swapped()}
		return slot.resources(AttrConsumedCpus, AttrConsumedMemory, AttrConsumedDisk, AttrConsumedGPUs).Max(request)
	}
	size := request.Rounded().List()
	for i := 0; nodes != nil && i < len(nodes.Rounding); i++ {
		if rounded := Amount(c.Eval(nodes.Rounding[i])); rounded > 0 {
			size[i] = max(rounded, request.List()[i])
		}
	}
	return FromList(size)
}

var sizeTemplate = classad.Template("Cpus", "Memory", "Disk", "GPUs")

// Weight returns what a slot of some size counts for in a group's quota.
func Weight(size Resources, policy *site.Policy) float64 {
	switch {
	case !policy.Negotiator.Weighs:
		return 1
	case policy.Startd.Weight == nil:
		return float64(size.Cpus)
	}
	weight := Amount(ViewOf(sizeTemplate.Like(size.Literals()...), time.Time{}).Eval(policy.Startd.Weight))
	if weight == 0 { // the formula needs more of a slot than its size
		return float64(size.Cpus)
	}
	return weight
}

// AssignedGPUs names the attributes that describe each GPU of a slot.
func AssignedGPUs(ad *classad.Ad) (devices []string) {
	for _, id := range config.List(ViewOf(ad, time.Time{}).Text(AttrAssignedGPUs)) {
		if device := "GPUs_" + strings.ReplaceAll(id, "-", "_"); classad.IsIdentifier(device) {
			devices = append(devices, device)
		}
	}
	return devices
}

// CustomResources names the resources that a site has added to a slot.
func CustomResources(slot *classad.Ad) []string {
	listed := ViewOf(slot, time.Time{}).Text(AttrResources)
	if listed == "" || listed == "Cpus Memory Disk Swap" || listed == "Cpus Memory Disk Swap GPUs" {
		return nil // as on most nodes, and plans ask often
	}
	return slices.DeleteFunc(config.List(listed), func(tag string) bool {
		return slices.Contains([]string{"cpus", "memory", "disk", "swap", "gpus"}, classad.Fold(tag))
	})
}

// GPUDevices names the attributes that describe each GPU of a running job.
func (j *Job) GPUDevices() []string {
	if j.Slot != nil {
		return AssignedGPUs(j.Slot.Ad)
	}
	return AssignedGPUs(j.Ad)
}

// Holds returns how much the job has of a site's own resource. A static slot has it whether it is busy or not.
func (j *Job) Holds(tag string, now time.Time) float64 {
	if j.Root != nil && j.Root.Kind == Static {
		return 0
	}
	return Amount(classad.Context{My: j.Ad, Target: j.host(), Now: now}.Attr(classad.NameOf("Request" + tag)))
}
