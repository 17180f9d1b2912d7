package words

import "condor-balancer/internal/pool/reason"

// In these phrases, {name}, {detail}, {count} and {time} stand for a reason's arguments.

// jobStates each end the sentence "the job is".
var jobStates = map[reason.Code]string{
	reason.NoJobAd:            "known only from a slot ad, without a job ad",
	reason.NodeUnknown:        "on a node that has no slot ad",
	reason.SetAside:           "set aside, since its owner's job ads take too much work to evaluate",
	reason.AboutToEnd:         "about to end, and worth waiting for (BALANCER_WAIT_TIME)",
	reason.BesideEndingJob:    "beside a job that is about to end (BALANCER_WAIT_TIME)",
	reason.NotOptedIn:         "not opted in (BALANCER_MOVABLE)",
	reason.BeingMoved:         "being moved already",
	reason.CoolDown:           "in the cool-down after a move (BALANCER_COOL_DOWN)",
	reason.RecentlyCalledOff:  "resting after a move that was called off",
	reason.MoveLimit:          "at the limit of {count} moves (BALANCER_MAX_MOVES_PER_JOB)",
	reason.TooYoung:           "too young (BALANCER_MIN_JOB_AGE)",
	reason.Parallel:           "part of a parallel job",
	reason.Interactive:        "interactive",
	reason.SharesFiles:        "using common input files, for which a restart can leave it blocked",
	reason.TransferringOutput: "transferring output",
	reason.NotRunning:         "{name}",
	reason.SlotNotBusy:        "on a slot that is {name}",
	reason.NoStartTime:        "without a start time",
	reason.RemovedOnRestart:   "set to be removed on a restart, by {name}",
	reason.HeldOnRestart:      "set to be held on a restart, by {name}",
	reason.LosesRetry:         "set to lose its last retry on a restart, by {name}",
	reason.CoolsDown:          "kept idle for too long after an eviction, by SYSTEM_ON_VACATE_COOL_DOWN",
	reason.NotGoverned:        "from a schedd that is not in BALANCER_SCHEDDS",
	reason.PolicyUnknown:      "under the policy of {name}, which is unknown",
	reason.NotNegotiated:      "left out of matchmaking by NEGOTIATOR_JOB_CONSTRAINT",
	reason.OverLimit:          "under the concurrency limit {name}, which would not let it start",
	reason.AtCeiling:          "charged to {name}, whose ceiling would not let it start",
	reason.ScheddFull:         "on schedd {name}, whose {detail} would not let it start",
	reason.AtOwnerLimit:       "one of {name}'s, for whom {detail} would not let it start",
	reason.NotYetOffered:      "behind more idle jobs of its owner than schedd {name} offers the negotiator ({detail})",
	reason.CoolingDown:        "in its schedd's cool-down until {time}",
	reason.Deferred:           "deferred, and not matched before {time}",
	reason.OverQuota:          "in group {name}, whose quota would not let it start",
	reason.InRetirement:       "inside the retirement time that the slot promised (see BALANCER_WAIVE_RETIREMENT)",
	reason.NotSteerable: "not steerable, without the Requirements clause that `config condor --role schedd` " +
		"adds at submission",
	reason.ContestedLimit:       "under a concurrency limit that an idle job could take over",
	reason.JobOutsideRollout:    "not one of BALANCER_ACT_ON_JOBS",
	reason.SourceOutsideRollout: "on a node that is not one of BALANCER_ACT_ON_NODES",
	reason.NowhereToGo:          "allowed to move, but no other node has room for it",
	reason.SourceStale:          "on a node that is silent for too long (BALANCER_STALE_AFTER)",
	reason.SourceDraining:       "on a node that is draining",
	reason.SourceInMove:         "on a node that is at one end of a move in flight",
	reason.SourceUnguarded:      "on a node that is without the START clause of `config condor --role execute`",
	reason.CountUnknown:         "in a count of rule {name} that is unknown, since some of its ads are stale or missing",
	reason.MayBeNamed:           "perhaps allowed there by {detail} in {name}; correct or remove that name",
	reason.GroupUnwritable:      "in a group of rule {name} whose name cannot be written into a START expression",
	reason.LeftToDrain:          "to be moved by a drain",
	reason.MovedAlready:         "moved by this plan already",
	reason.InNoViolation:        "in no violation",
	reason.BeyondBudget:         "allowed to move, but the budgets run out before its turn",
	reason.NoWindowInTime:       "allowed to move, but BALANCER_WINDOWS leaves no time for that",
	reason.TooSlowToLeave:       "allowed to move, but may not be gone in time: it has {count} s to vacate",
	reason.RoomIsWanted:         "allowed to move, but waiting jobs may take the room first",
	reason.MovesStopped:         "allowed to move, but a pause, the breaker or a takeover stops all moves",
	reason.AwaitsTurn:           "on a node whose turn has not come",
}

// slotStates each end the sentence "the slot is".
var slotStates = map[reason.Code]string{
	reason.Offline:          "offline",
	reason.Draining:         "draining",
	reason.BackfillOnly:     "for backfill only",
	reason.KeptByOwner:      "kept by the machine's owner",
	reason.DynamicSlot:      "dynamic",
	reason.InTrouble:        "in trouble ({detail})",
	reason.Reserved:         "reserved",
	reason.InMaintenance:    "being emptied for maintenance",
	reason.PromisedToDrain:  "promised to the moves of a drain",
	reason.OutsideRollout:   "not one of BALANCER_ACT_ON_NODES",
	reason.Distrusted:       "avoided after a failed move (BALANCER_COOL_DOWN)",
	reason.NotOffered:       "hidden from the negotiator by NEGOTIATOR_SLOT_CONSTRAINT",
	reason.FailsJobs:        "on a node whose last jobs all failed",
	reason.Outranked:        "on a node whose RANK would let an idle job preempt this one",
	reason.Stale:            "silent for too long (BALANCER_STALE_AFTER)",
	reason.InMove:           "at one end of a move in flight",
	reason.Unguarded:        "without the START clause of `config condor --role execute`",
	reason.SameHost:         "on the same host",
	reason.SlotCountUnknown: "in a count of rule {name} that is unknown",
	reason.RuleForbids:      "ruled out by rule {name}",
	reason.NotTried:         "not tried, since the job is set aside",
	reason.InUse:            "in use",
	reason.ShortOf:          "short of {name}",
	reason.JobRequirements:  "ruled out by the job's Requirements",
	reason.StartRefuses:     "closed to the job by START or Requirements",
	reason.NoMatch:          "not a match for the job",
	reason.NotRebooted:      "not rebooted yet",
	reason.ConditionFails:   "rebooted, but --reopen-when does not hold",
	reason.RefusesAll:       "refusing all jobs by its own START",
}

// clauses each stand by themselves.
var clauses = map[reason.Code]string{
	reason.CountsWhileMoving: "a job that leaves still counts under DURING, so only the end of a job can lower that count",
	reason.NothingToBringIn:  "the group has no job elsewhere to bring in",
	reason.WaitingForEnds:    "the rest may stay once those jobs have finished",
	reason.NoValidMove:       "no valid move was found for the others",
	reason.NotWorthItsPrice:  "no further move gains enough for the work that it loses (BALANCER_GOAL_PRICE)",
	reason.NoHelpfulMove:     "a job could move, but no move or set of moves was found that lessens the violation",
	reason.NoOtherSlot:       "no room elsewhere: the pool has no other slot",
	reason.NoRoom:            "no room elsewhere",
	reason.NoDestination:     "no destination",

	reason.OwnerSetAside:      "it is set aside, since its owner's job ads take too much work to evaluate",
	reason.NoNodeCouldRun:     "no node of this pool could run it",
	reason.UnitTooLarge:       "its unit of work needs more {name} than the backlog can ever hold",
	reason.BacklogFull:        "the backlog has no room for more {name}",
	reason.KeptForOlderWork:   "the backlog's room is kept for larger work that has waited longer",
	reason.AdmissionsPerCycle: "this cycle has admitted BALANCER_MAX_ADMISSIONS_PER_CYCLE jobs",
	reason.GroupAtLimit:       "its group is at the limit of rule {name} everywhere",
	reason.AwaitsAdmission:    "it waits for admission",
	reason.Held:               "it is held, and is considered once it is released",

	reason.ObserveMode: "BALANCER_MODE is observe",
	reason.Paused:      "paused: {detail}",
	reason.BreakerOpen: "the breaker is open after {count} failed moves in a row; " +
		"see `condor-balancer history`, then `resume`",
	reason.Alarmed: "the breaker is open after the alarm {name}; see `condor-balancer history`, then `resume`",
	reason.BudgetsSpent: "the budgets count as spent until {time}, since {detail}; " +
		"`resume --fresh-budgets` overrides that",
	reason.OutsideWindows:   "it is outside BALANCER_WINDOWS",
	reason.LacksConfig:      "the pool lacks config that moves need; see `condor-balancer doctor`",
	reason.NeedsEarlierMove: "it needs an earlier move that must wait",
	reason.RuleObserved:     "rule {name} is only observed",
	reason.OnlyForObserved:  "it only pays under a rule that is observed",
	reason.OverBudget:       "it would exceed {name}",
	reason.YieldsToDrain:    "a drain has promised that budget or room to its own moves",
	reason.LeaseNotRenewed:  "the lease could not be renewed",
	reason.LeaseHeld:        "balancer {name} holds the lease",

	reason.NodeNotBack:  "{name} has not opened again since {time}, and keeps its place among the nodes that are down",
	reason.RollEndsLate: "the last node should be empty only at {time}",

	reason.NoJobAds:     "there are no job ads, so jobs are counted from their slots and none can be moved",
	reason.ScheddSilent: "schedd {name} did not answer ({detail}), so its jobs are counted from their slots and stay put",
	reason.AdSetAside:   "an ad was set aside: {detail}",
	reason.CostlyOwner: `the jobs of "{name}" are set aside, since their ads take too much work to evaluate: ` +
		"none is moved or admitted, and no node is cleared for them",

	reason.AdsMisread:      "some job ads may be misread: {detail}",
	reason.NoSlotAds:       "there are no slot ads, so no job can be counted; did `condor_status -long` fail?",
	reason.PolicyUnread:    "the policy of {name} cannot be read ({detail}), so the jobs under it stay put",
	reason.RuleGovernsNone: "rule {name} governs none of the running jobs; check the spelling of {detail}",
	reason.NameUnknown:     "{name} lists {detail}, which matches nothing in the pool; no job that it may mean is moved",
	reason.NameAmbiguous:   "{name} lists {detail}, which matches several; give the whole name",
	reason.TooVaried:       "the queue is too varied to follow to the end, so more jobs may start than are expected",
	reason.NotModelled:     "this pool uses {name}, which is left out of what we expect of the negotiator",
	reason.PolicyAssumed:   "the balancer's config and HTCondor's defaults stand in for the policy of {name}",

	reason.NegotiatorCanAbort: "the negotiator can abort at any moment, since it caches matches under our " +
		"concurrency limits; install `condor-balancer config condor --role manager` again, after the site's config",
	reason.RankBeatsRule: "rule {name} is only repaired on the {count} nodes that have a RANK: " +
		"a job that preempts there takes over a slot, which cannot count its neighbours",
	reason.DefragRuns: "condor_defrag drains nodes while we clear others, and it evicts jobs that never opted in; " +
		"use one of the two",
	reason.ScheddLimitsMemory: "the schedd's {name} stops jobs for the memory that they use, " +
		"so they cannot borrow what the node's agent lends",
	reason.SiteQuotaStands: "the site's {detail} stays in force for group {name}, and may give it less than its minimum",
	reason.PreemptionOff: "NEGOTIATOR_CONSIDER_PREEMPTION is false, so preemptible nodes preempt nothing; " +
		"setting it would also let the RANK of every other node preempt",
	reason.LeftoversPack: "BALANCER_RANK spreads jobs, but with CLAIM_PARTITIONABLE_LEFTOVERS a schedd fills each node " +
		"that it is matched to; set that to false",

	reason.MovedJobRemoved:    "job {name} was removed after its move ({detail})",
	reason.MovedJobHeld:       "job {name} was held after its move ({detail})",
	reason.MovedJobFailed:     "job {name} failed after its move ({detail})",
	reason.PreemptedAtGuard:   "job {name} was preempted at our guard on {detail}, and no job took its place",
	reason.NegotiatorRestarts: "the negotiator has restarted {count} times within an hour",

	reason.NeedsAdmissionConfig: "No job waits for admission. " +
		"Install `condor-balancer config condor --role schedd`, made in act mode, on each schedd.",
	reason.NeedsScheddConfig: "No running job can be steered. " +
		"Install `condor-balancer config condor --role schedd` on each schedd; it covers jobs submitted from then on.",
	reason.NeedsExecuteConfig: "No node can be kept for a job. " +
		"Install `condor-balancer config condor --role execute` on each execute node.",

	reason.WideBudgetSpent: "no node is cleared for the wide jobs of {name}: it would exceed " +
		"BALANCER_WIDE_CORE_HOURS_PER_DAY",
	reason.WideJobBlocked: "no node is cleared for some wide jobs of {name}: {detail} would keep them from starting",
	reason.WideJobTooCostly: "no node is cleared yet for some wide jobs of {name}: " +
		"it would leave more cores idle than their wait so far is worth",
	reason.WideRoomNotTaken: "no node is cleared or kept for some wide jobs of {name} until BALANCER_COOL_DOWN is over: " +
		"one did not start in the room that was made for it",
	reason.HasItsShare: "no more nodes are cleared for {name}: another wide job would take it past its share",
	reason.NarrowJobsDelayed: "some nodes are not cleared or kept for wide jobs: " +
		"narrow jobs of {name} have been delayed for as long as they may be",
	reason.TooManyBlackHoles: "jobs fail fast on {name} too, but fencing it would exceed BALANCER_MAX_BLACK_HOLES",
	reason.MinimumScaled:     "the pool has too few {name} for all minimums, so this one is scaled to {count}%",
	reason.NoNodeToReserve: "no node that could run its jobs can be reserved: each is taken, " +
		"too small or runs a coordinator",
}
