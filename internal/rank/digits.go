package rank

import (
	"fmt"
	"slices"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// digit is one criterion of a rank: a whole number below some bound, of which the least is best.
type digit struct {
	name  string
	text  string
	below int
}

var (
	// A job that fits a small node leaves the large ones to those that do not. A step is 8 cores, or 64 GiB.
	nodeSize = digit{
		"nodeSize",
		`min({max({int(MY.TotalSlotCpus ?: MY.Cpus) / 8, int(MY.TotalSlotMemory ?: MY.Memory) / 65536}), 15})`,
		16,
	}
	beingCleared = digit{
		"beingCleared", `ifThenElse((TARGET.RequestCpus < MY.` + steer.ClearingAttr + `) =?= true, 1, 0)`, 2,
	}
	// By how much a job would put off the time at which the node is empty: 1 from half an hour, 2 from four hours,
	// and so on as the cube.
	laterEnd = digit{
		"laterEnd",
		`min({int(pow(max({0, (TARGET.` + steer.RunTimeAttr + ` ?: 0) - ` +
			`max({0, (max(MY.Child` + steer.EndAttr + `) ?: 0) - time()})}) / 1800.0, 0.334)), 8})`,
		9,
	}
	freeGPUs  = digit{"freeGpus", `min({int(MY.GPUs ?: 0), 8})`, 9}
	freeCores = digit{"cores", `min({int(MY.Cpus), 255})`, 256}

	// This breaks ties after the job's own rank, in steps of 1 GiB.
	freeMemory = term("memory", `-16384 * min({int(MY.Memory) / 1024, 1023})`)
)

// newlyStranded counts the GPUs that a job would leave without their share of cores or memory, less those that are so
// already. A job that takes such a GPU comes out below 0, so 2 is added.
func newlyStranded(perGPU pool.Resources) digit {
	stranded := func(gpus, cores, memory string) string {
		return fmt.Sprintf("max({0, %s - int(%s / %.2f), %[1]s - int(%[4]s / %.0[5]f.0)})",
			gpus, cores, max(perGPU.Cpus, 0.01), memory, max(perGPU.Memory, 1))
	}
	left := func(resource string) string {
		return fmt.Sprintf("((MY.%s ?: 0) - (TARGET.Request%[1]s ?: 0))", resource)
	}
	before := stranded("(MY.GPUs ?: 0)", "MY.Cpus", "MY.Memory")
	after := stranded(left("GPUs"), left("Cpus"), left("Memory"))
	return digit{"strandedGpus", fmt.Sprintf("max({0, min({int(2 + %s - %s), 5})})", after, before), 6}
}

// packing returns the two formulas of a rank that packs.
func packing(choice policy.Rank) (coarse, fine Formula) {
	var digits []digit
	if choice.Name == policy.RankGPU {
		digits = append(digits, newlyStranded(choice.PerGPU), freeGPUs)
	}
	if choice.ByEnd {
		digits = append(digits, nodeSize, beingCleared, laterEnd)
	}
	if len(digits) == 0 {
		return packCoarse, packFine
	}
	// All digits together stay below the weight of the term before them.
	weight := 1
	var terms []Term
	for _, d := range slices.Backward(append(digits, freeCores)) {
		terms = append(terms, term(d.name, fmt.Sprintf("-%d * (%s)", weight, d.text)))
		weight *= d.below
	}
	slices.Reverse(terms)
	return sum(slices.Concat(packFirst, terms)...), sum(freeMemory, speed)
}
