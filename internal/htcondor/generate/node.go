package generate

import (
	"fmt"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/steer"
)

const useGPUs = "use FEATURE : GPUs"

// gpuTemplate is what that sets.
var gpuTemplate = []string{
	"ENVIRONMENT_FOR_ASSIGNEDGPUS", "ENVIRONMENT_VALUE_FOR_UNASSIGNEDGPUS", "STARTD_CRON_JOBLIST", "STARTD_JOB_ATTRS",
	"STARTD_CRON_GPUS_MONITOR_CONDITION", "STARTD_CRON_GPUS_MONITOR_EXECUTABLE", "STARTD_CRON_GPUS_MONITOR_METRICS",
	"STARTD_CRON_GPUS_MONITOR_MODE", "STARTD_CRON_GPUS_MONITOR_PERIOD",
}

func (w *writer) nodeAgent(p *policy.Policy) {
	n := &p.Node
	if n.GPUs {
		w.change("Replaces MACHINE_RESOURCE_INVENTORY_GPUs, which a startd runs only when it starts. " +
			"GPU_DISCOVERY_EXTRA still applies.")
		w.line(useGPUs)
		w.set("MACHINE_RESOURCE_INVENTORY_GPUs", Escape(n.Program)+" gpus --classad")
	}
	if !n.Agent {
		return
	}
	w.change("Adds to STARTD_CRON_JOBLIST: the agent's ad comes in by a way that only this config can open.")
	w.extend("STARTD_CRON_JOBLIST", "BALANCER")
	w.set("STARTD_CRON_BALANCER_EXECUTABLE", Escape(n.Program))
	w.set("STARTD_CRON_BALANCER_ARGS", "node publish "+Escape(n.RunDir))
	w.set("STARTD_CRON_BALANCER_MODE", "WaitForExit")
	w.set("STARTD_CRON_BALANCER_PERIOD", "10")
	if !p.EnforcesMemory() {
		return
	}
	w.change(
		"Replaces the memory limit policy. A job starts with its guarantee as its limit, which only the agent raises.",
	)
	w.set("CGROUP_MEMORY_LIMIT_POLICY", "custom")
	w.set("CGROUP_HARD_MEMORY_LIMIT_EXPR", MemoryLimit(n))
	w.set("DISABLE_SWAP_FOR_JOB", "true")
	w.change("Raises RESERVED_MEMORY, so that all that jobs are guaranteed fits in the node.")
	w.set("RESERVED_MEMORY", fmt.Sprintf("max({$(RESERVED_MEMORY:0), %g}) + %g * $(DETECTED_CPUS)", n.Reserve, n.Overhead))
	w.change("Adds to START: memory that is lent to a running job goes to no new one.")
	w.set("START", "($(START)) && ("+steer.LentClause+")")
	w.extend("STARTD_PARTITIONABLE_SLOT_ATTRS", "JobStart")
}

// MemoryLimit returns the expression for the MiB with which a job starts.
func MemoryLimit(n *policy.Node) string { return fmt.Sprintf("MY.Memory + %g", n.Overhead) }

func (w *writer) defaultRequests(p *policy.Policy) {
	if p.Node.DefaultRequests {
		w.change("Replaces the default requests.")
		w.set("JOB_DEFAULT_REQUESTCPUS", "1")
		w.set("JOB_DEFAULT_REQUESTMEMORY", "250")
	}
}

func preempts(p *policy.Policy) bool { return p.Node.Preemptible != nil && p.Mode == policy.Act }

func (w *writer) preemptibleNodes(p *policy.Policy) {
	if !preempts(p) {
		return
	}
	w.change("Adds to START: a preemptible node takes only jobs that have opted in.")
	w.set("BalancerPreemptible", text(p.Node.Preemptible))
	w.extend("STARTD_ATTRS", "BalancerPreemptible")
	w.set(
		"START",
		"($(START)) && (MY.BalancerPreemptible =!= true || TARGET.Owner =?= undefined || ("+text(
			p.Movable.FromOtherSide(),
		)+") =?= true || "+steer.IsAccepted+")",
	)
	w.section("The negotiator sees a running job only through its slot.")
	attributes := []string{"JobUniverse", "SuccessCheckpointExitCode"}
	for _, r := range p.Movable.References() {
		if !slices.Contains(attributes, r.Spelling) {
			attributes = append(attributes, r.Spelling)
		}
	}
	w.extend("STARTD_JOB_ATTRS", attributes...)
}

func (w *writer) fairSharePreemption(p *policy.Policy) {
	if !preempts(p) {
		return
	}
	// A bare name that the slot lacks would be looked up in the job that wants it.
	optedIn := p.Movable.FromOtherSide().FromOtherSide()
	allowed := classad.All(
		classad.MustParse(
			"MY.BalancerPreemptible =?= true",
		),
		fill("OptedIn =?= true", bind("OptedIn", optedIn)),
		classad.MustParse("MY.JobUniverse =!= 11"),
		classad.MustParse(
			fmt.Sprintf(
				"MY.SuccessCheckpointExitCode =!= undefined || time() - MY.JobStart > %.0f",
				p.Node.Protection.Seconds(),
			),
		),
		classad.MustParse("RemoteUserPrio > 1.2 * SubmitterUserPrio"),
	)
	w.change(
		"Adds to PREEMPTION_REQUIREMENTS: a user with a better priority may displace an opted-in job on a preemptible node.",
	)

	w.set("PREEMPTION_REQUIREMENTS", "("+text(allowed)+") =?= true || ($(PREEMPTION_REQUIREMENTS:false))")
}
