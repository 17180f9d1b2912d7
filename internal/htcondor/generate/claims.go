package generate

import "condor-balancer/internal/pool/steer"

const (
	// endsClaimAttr is latched, so its Value and Time tell what the startd last saw of it, and since when.
	endsClaimAttr = "BalancerEndsClaim"

	// An idle claim may have its next start counted already, unless the guard came well before its job's end.
	wasGuardedInTime = `MY.` + endsClaimAttr + `Value =?= 1 && ` +
		`MY.EnteredCurrentActivity > MY.` + endsClaimAttr + `Time + 1`
	neverCheckpoints = `(MY.WantFTOnCheckpoint ?: MY.WantCheckpointSignal) =?= undefined`
)

// claimReuse ends a claim when its job does, while a guard asks for that. If the shadow reports the end first, the
// startd answers that the claim is over. If the starter exits first, the slot goes idle and releases the claim.
func (w *writer) claimReuse(hasLimits bool) {
	stops := "MY." + steer.StopsReuseAttr + " =?= true"
	if hasLimits {
		// A claim from before the last reconfig may be older than a limit, so it is not reused either.
		stops = "(" + stops + " || MY.EnteredCurrentState < MY." + steer.LoadedAtAttr + ")"
	}
	w.section(
		"The startd notes when a running job's claim was to end. A reconfig can add a latch only at the end of this list.",
	)
	w.set(endsClaimAttr, "("+stops+` && MY.Activity =!= "Idle") =?= true`)
	w.extend("SYSTEM_STARTD_LATCH_EXPRS", endsClaimAttr)

	expiresIf := func(whenIdle, whenBusy string) {
		mayEnd := `MY.Activity =?= "Idle" ? (` + whenIdle + `) : (` + whenBusy + `)`
		w.set("CLAIM_WORKLIFE", "ifThenElse(("+stops+" && ("+mayEnd+")) =?= true, 0, $(CLAIM_WORKLIFE:undefined))")
	}
	w.change("Adds to CLAIM_WORKLIFE: on a guarded node, a claim ends with its job.")
	w.when("version < 25.10", func() { expiresIf(wasGuardedInTime, "true") })
	w.change("From 25.10, a job that checkpoints is evicted if its claim has expired. " +
		"So that waits until the job exits, unless a drain moves it.")
	w.when("version >= 25.10", func() {
		w.extend("STARTD_JOB_ATTRS", "WantFTOnCheckpoint", "WantCheckpointSignal")
		// A startd tells the shadow that a claim is over, but leaves it to the idle slot to end it.
		// The shadow of a job that checkpoints may have been told to go on, so its claim is not released at once.
		expiresIf(
			wasGuardedInTime+" && "+neverCheckpoints+" || "+steer.IsAbandoned,
			neverCheckpoints+` || MY.Activity =?= "Cleaning" || MY.`+steer.LeavesAttr+" =?= true",
		)
	})
}
