package generate

import (
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/steer"
)

func (w *writer) execute(p *policy.Policy) {
	w.change("Adds to the site's START: the balancer can hold a slot for a job, or keep a group out, until a deadline.")
	w.set("START", "($(START)) && ("+steer.StartClause+")")
	w.closureAtStart()
	if admits(p) {
		w.change("Adds to START: a job that waits for admission does not start, whatever its own Requirements say.")
		w.set("START", "($(START)) && ("+steer.WaitStartClause+")")
	}
	w.preemptibleNodes(p)
	w.nodeAgent(p)
	w.expectedEnds(p)
	w.section("The time of a job's last checkpoint reaches only the startd.")
	w.extend("STARTD_JOB_ATTRS", "JobLastCheckpointTime")
	counted := countedByStart(p)
	if len(counted) > 0 {
		w.countOwners(counted, p.Rollout)
	}
	w.claimReuse(len(counted) > 0)
	if len(preventedBy(p, policy.PreventByLimits)) > 0 {
		worklife := "0"
		if !limitsEveryMatch(p) {
			worklife = "ifThenElse(MY.DynamicSlot =?= true, $(CLAIM_WORKLIFE), 0)"
		}
		w.change("Replaces CLAIM_WORKLIFE before 24.7.3, where a job that takes over a claim escapes the limits.")
		w.when(oldSchedd, func() { w.set("CLAIM_WORKLIFE", worklife) })
	}
}

func (w *writer) countOwners(counted []*policy.Rule, rollout policy.Rollout) {
	w.section("A partitionable slot refuses a job whose owner is at the limit there.")
	w.set(steer.LimitsAttr, text(startLimits(counted, rollout)))
	w.extend("STARTD_ATTRS", steer.LimitsAttr)
	w.section(
		"A data slot runs no job. But until its files have arrived, it stands for the one that will claim through it.",
	)
	w.when("version >= 25.11", func() {
		const isReady = `MY.catalogs =!= undefined && time() - MY.EnteredCurrentState > 15`
		w.set(jobOwnerAttr, `ifThenElse((`+steer.OnDataSlot+` && `+isReady+`) =?= true, "", MY.RemoteOwner)`)
		w.extend("STARTD_ATTRS", jobOwnerAttr)
		w.extend("STARTD_PARTITIONABLE_SLOT_ATTRS", jobOwnerAttr)
	})
}
