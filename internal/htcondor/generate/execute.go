package generate

import (
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/steer"
)

func (w *writer) execute(p *policy.Policy) {
	w.change("Adds to the site's START: the balancer can hold a slot for a job, or keep a group out, until a deadline.")
	w.set("START", "($(START)) && ("+steer.StartClause+")")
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
		w.change("Replaces CLAIM_WORKLIFE before 24.7.3, where a job that takes over a claim escapes the limits.")
		w.when(oldSchedd, func() { w.set("CLAIM_WORKLIFE", "0") })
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

// claimReuse ends a claim when its job does, while a guard asks for that. The startd tells the shadow so, and the
// schedd then starts no other job there. A claim that has just gone idle is left alone, since its next start may be
// counted already.
func (w *writer) claimReuse(hasLimits bool) {
	stops := "MY." + steer.StopsReuseAttr + " =?= true"
	if hasLimits {
		w.section("A claim from before the last reconfig may be older than a limit, so it is not reused either.")
		w.set("BalancerClock", "time()")
		w.set("BalancerLoadedAt", "$INT(BalancerClock)")
		w.extend("STARTD_ATTRS", "BalancerLoadedAt")
		stops = "(" + stops + " || MY.EnteredCurrentState < MY.BalancerLoadedAt)"
	}
	expiresIf := func(mayEnd string) {
		w.set("CLAIM_WORKLIFE", "ifThenElse(("+stops+" && ("+mayEnd+")) =?= true, 0, $(CLAIM_WORKLIFE:undefined))")
	}
	w.change("Adds to CLAIM_WORKLIFE: on a guarded node, a claim ends with its job.")
	w.when("version < 25.10", func() { expiresIf(`MY.Activity =!= "Idle"`) })
	w.change("From 25.10, a job that checkpoints is evicted if its claim has expired. So that waits until the job exits.")
	w.when("version >= 25.10", func() {
		w.extend("STARTD_JOB_ATTRS", "WantFTOnCheckpoint", "WantCheckpointSignal")
		const neverCheckpoints = `(MY.WantFTOnCheckpoint ?: MY.WantCheckpointSignal) =?= undefined`
		// These startds tell the shadow that a claim is over, but leave it to the idle slot to end it.
		const isAbandoned = `time() - MY.EnteredCurrentActivity >= 10`
		expiresIf(`MY.Activity =?= "Idle" ? ` + isAbandoned + ` : (` + neverCheckpoints + ` || MY.Activity =?= "Cleaning")`)
	})
}
