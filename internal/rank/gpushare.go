package rank

import (
	"fmt"
	"math"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// ShareKnob has the cores and the memory for each GPU that the generated rank was made with.
const ShareKnob = "BalancerGPUShare"

// FormatShare returns the value of ShareKnob.
func FormatShare(perGPU pool.Resources) string {
	return fmt.Sprintf("{%g, %g}", perGPU.Cpus, perGPU.Memory)
}

// RecordedShare returns what a negotiator's rank was made with, or nothing.
func RecordedShare(running *site.Knobs) (perGPU pool.Resources) {
	if _, err := fmt.Sscanf(running.Get(ShareKnob).Value, "{%g, %g}", &perGPU.Cpus, &perGPU.Memory); err != nil {
		return pool.Resources{}
	}
	return perGPU
}

// drift is by what factor the pool's jobs must differ from the share in force before the rank is changed.
const drift = 1.5

// ShareOf returns the cores and the memory that jobs ask for with each GPU, on average. If that is near the share in
// force, or there are no GPU jobs, it returns that share: a new one means new config for the negotiator.
func ShareOf(requests []pool.Resources, inForce pool.Resources) pool.Resources {
	var total pool.Resources
	for _, r := range requests {
		if r.GPUs > 0 {
			total = total.Plus(r)
		}
	}
	if total.GPUs == 0 {
		return inForce
	}
	mean := total.Times(1 / float64(total.GPUs))
	near := func(a, b float64) bool { return a <= b*drift && b <= a*drift }
	if near(float64(mean.Cpus), float64(inForce.Cpus)) && near(float64(mean.Memory), float64(inForce.Memory)) {
		return inForce
	}
	return pool.Resources{
		Cpus:   pool.Cores(max(math.Floor(float64(mean.Cpus)), 1)),
		Memory: pool.MiB(math.Floor(float64(mean.Memory)/128) * 128),
	}
}
