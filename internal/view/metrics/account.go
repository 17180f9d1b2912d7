package metrics

import (
	"slices"
	"strings"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/status"
)

func (e emitter) account(seen *status.Status) {
	for _, cause := range explain.Causes {
		amount := func(uses []explain.Use) float64 {
			if i := slices.IndexFunc(uses, func(u explain.Use) bool { return u.Cause == cause }); i >= 0 {
				return uses[i].Amount
			}
			return 0
		}
		e.gauge(
			"core_use",
			"Cores, by what they do or why they are idle.",
			amount(seen.Account.Cores),
			"cause",
			string(cause),
		)
		e.gauge("gpu_use", "GPUs, by what they do or why they are idle.", amount(seen.Account.GPUs), "cause", string(cause))
	}
	for i := range seen.Account.Groups {
		e.group(&seen.Account.Groups[i], seen)
	}
}

// group is for one that the negotiator's config lists.
func (e emitter) group(g *negotiator.GroupShare, seen *status.Status) {
	name := strings.ToValidUTF8(g.Name, "?")
	gauge := func(metric, help string, value float64) { e.gauge("group_"+metric, help, value, "group", name) }
	waiting, total := seen.Waiting[g.Name], seen.Totals[g.Name]
	gauge("used", "What a group's own jobs have, in slot weight.", g.Used)
	gauge("due", "What it would have if every core were free to give.", g.Due)
	gauge("waiting_jobs", "Its idle jobs that have never started.", float64(waiting.Jobs()))
	gauge("wait_p95_seconds", "How long 95% of those have waited at most.", waiting.Quantile(0.95))
	// The totals may step back a little when a job's end is learned, so they are not counters.
	gauge("core_seconds", "What its jobs have had since the daemon started.", total.Cores)
	gauge("lost_core_seconds", "What evictions and holds, anyone's, have thrown away of that.", total.Lost)
	measured := map[string]usage.Efficiency{"cores": total.OfCores, "memory": total.OfMemory, "gpus": total.OfGPUs}
	for resource, efficiency := range measured {
		e.gauge(
			"group_measured_used",
			"What its measured jobs have used, over seconds.",
			efficiency.Used,
			"group",
			"resource",
			name,
			resource,
		)
		e.gauge("group_measured_had", "What those jobs have had.", efficiency.Had, "group", "resource", name, resource)
	}
}
