package reason

// Why a running job must stay where it is. A comment names the arguments.
const (
	NoJobAd              Code = "no-job-ad"
	NodeUnknown          Code = "node-unknown"
	SetAside             Code = "set-aside"
	AboutToEnd           Code = "about-to-end"
	BesideEndingJob      Code = "beside-ending-job"
	NotOptedIn           Code = "not-opted-in"
	BeingMoved           Code = "being-moved"
	CoolDown             Code = "cool-down"
	RecentlyCalledOff    Code = "recently-called-off"
	MoveLimit            Code = "move-limit" // Count: the limit
	TooYoung             Code = "too-young"
	Parallel             Code = "parallel"
	Interactive          Code = "interactive"
	SharesFiles          Code = "shares-files"
	TransferringOutput   Code = "transferring-output"
	NotRunning           Code = "not-running"   // Name: its status
	SlotNotBusy          Code = "slot-not-busy" // Name: the slot's activity
	NoStartTime          Code = "no-start-time"
	RemovedOnRestart     Code = "removed-on-restart" // Name: the policy
	HeldOnRestart        Code = "held-on-restart"    // Name: the policy
	LosesRetry           Code = "loses-retry"        // Name: the policy
	CoolsDown            Code = "cools-down"
	NotGoverned          Code = "not-governed"
	PolicyUnknown        Code = "policy-unknown" // Name: the daemon
	NotNegotiated        Code = "not-negotiated"
	OverLimit            Code = "over-limit" // Name: the concurrency limit
	OverQuota            Code = "over-quota" // Name: the accounting group
	InRetirement         Code = "in-retirement"
	NotSteerable         Code = "not-steerable"
	ContestedLimit       Code = "contested-limit"
	JobOutsideRollout    Code = "job-outside-rollout"
	SourceOutsideRollout Code = "source-outside-rollout"
	NowhereToGo          Code = "nowhere-to-go"
	SourceStale          Code = "source-stale"
	SourceDraining       Code = "source-draining"
	SourceInMove         Code = "source-in-move"
	SourceUnguarded      Code = "source-unguarded"
	CountUnknown         Code = "count-unknown"    // Name: the rule
	MayBeNamed           Code = "may-be-named"     // Name: the knob; Detail: the name in it
	GroupUnwritable      Code = "group-unwritable" // Name: the rule
	LeftToDrain          Code = "left-to-drain"
	MovedAlready         Code = "moved-already"
	InNoViolation        Code = "in-no-violation"
)

// Why a drain cannot promise to move a job, besides those.
const (
	BeyondBudget   Code = "beyond-budget"
	NoWindowInTime Code = "no-window-in-time"
	TooSlowToLeave Code = "too-slow-to-leave" // Count: its vacate time, in seconds
	RoomIsWanted   Code = "room-is-wanted"
	MovesStopped   Code = "moves-stopped"
	AwaitsTurn     Code = "awaits-turn"
)

// Why a drain is behind.
const (
	JobsSlipped  Code = "jobs-slipped"   // Count
	NodeNotBack  Code = "node-not-back"  // Name: the node; UnixTime: since when it is empty or gone
	RollEndsLate Code = "roll-ends-late" // UnixTime
)

// Why an empty node is not opened again, besides why a slot cannot take a job.
const (
	NotRebooted    Code = "not-rebooted"
	ConditionFails Code = "condition-fails"
	RefusesAll     Code = "refuses-all"
)

// Why a slot cannot take a job.
const (
	Offline          Code = "offline"
	Draining         Code = "draining"
	BackfillOnly     Code = "backfill-only"
	KeptByOwner      Code = "kept-by-owner"
	DynamicSlot      Code = "dynamic-slot"
	InTrouble        Code = "in-trouble" // Detail: what the node's agent says
	Reserved         Code = "reserved"
	InMaintenance    Code = "in-maintenance"
	PromisedToDrain  Code = "promised-to-drain"
	OutsideRollout   Code = "outside-rollout"
	Distrusted       Code = "distrusted"
	NotOffered       Code = "not-offered"
	FailsJobs        Code = "fails-jobs"
	Outranked        Code = "outranked"
	Stale            Code = "stale"
	InMove           Code = "in-move"
	Unguarded        Code = "unguarded"
	SameHost         Code = "same-host"
	SlotCountUnknown Code = "slot-count-unknown" // Name: the rule
	RuleForbids      Code = "rule-forbids"       // Name: the rule
	NotTried         Code = "not-tried"
	InUse            Code = "in-use"
	ShortOf          Code = "short-of" // Name: the resource
	JobRequirements  Code = "job-requirements"
	StartRefuses     Code = "start-refuses"
	NoMatch          Code = "no-match"
)

// Why a violation remains.
const (
	CountsWhileMoving Code = "counts-while-moving"
	JobsMustStay      Code = "jobs-must-stay"
	NothingToBringIn  Code = "nothing-to-bring-in"
	WaitingForEnds    Code = "waiting-for-ends"
	NoValidMove       Code = "no-valid-move"
	NotWorthItsPrice  Code = "not-worth-its-price"
	NoHelpfulMove     Code = "no-helpful-move"
	NoOtherSlot       Code = "no-other-slot"
	NoRoom            Code = "no-room"
	NoDestination     Code = "no-destination"
)

// Why an idle job is not admitted.
const (
	OwnerSetAside      Code = "owner-set-aside"
	NoNodeCouldRun     Code = "no-node-could-run"
	UnitTooLarge       Code = "unit-too-large" // Name: the resource
	BacklogFull        Code = "backlog-full"   // Name: the resource
	KeptForOlderWork   Code = "kept-for-older-work"
	AdmissionsPerCycle Code = "admissions-per-cycle"
	GroupAtLimit       Code = "group-at-limit" // Name: the rule
	Held               Code = "held"
	AwaitsAdmission    Code = "awaits-admission"
)

// Why a planned move waits.
const (
	ObserveMode      Code = "observe-mode"
	Paused           Code = "paused"        // Detail: the administrator's note
	BreakerOpen      Code = "breaker-open"  // Count: the failures
	Alarmed          Code = "alarmed"       // Name: the code of the first alarm
	BudgetsSpent     Code = "budgets-spent" // Detail: the cause; UnixTime
	OutsideWindows   Code = "outside-windows"
	LacksConfig      Code = "lacks-config"
	NeedsEarlierMove Code = "needs-earlier-move"
	RuleObserved     Code = "rule-observed" // Name: the rule
	OnlyForObserved  Code = "only-for-observed-rule"
	OverBudget       Code = "over-budget" // Name: the knob
	YieldsToDrain    Code = "yields-to-drain"
	LeaseNotRenewed  Code = "lease-not-renewed"
	LeaseHeld        Code = "lease-held" // Name: the holder
)

// What a plan does not know of the pool.
const (
	NoJobAds        Code = "no-job-ads"
	ScheddSilent    Code = "schedd-silent"     // Name: the schedd; Detail: the error
	AdSetAside      Code = "ad-set-aside"      // Detail: the cause
	CostlyOwner     Code = "costly-owner"      // Name: the owner
	StaleSlots      Code = "stale-slots"       // Count
	JobsWithoutNode Code = "jobs-without-node" // Count
	AdsMisread      Code = "ads-misread"       // Detail: the cause
	NoSlotAds       Code = "no-slot-ads"
	PolicyUnread    Code = "policy-unread"     // Name: the daemon; Detail: the error
	RuleGovernsNone Code = "rule-governs-none" // Name: the rule; Detail: its partition and scope
	NameUnknown     Code = "name-unknown"      // Name: the knob; Detail: the name
	NameAmbiguous   Code = "name-ambiguous"    // the same
	PolicyAssumed   Code = "policy-assumed"    // Name: the daemons
	TooVaried       Code = "too-varied"
	NotModelled     Code = "not-modelled" // Name: the knob or the feature
)

// Where the site's policy and ours get in each other's way.
const (
	NegotiatorCanAbort Code = "negotiator-can-abort"
	RankBeatsRule      Code = "rank-beats-rule" // Name: the rule; Count: the nodes
	DefragRuns         Code = "defrag-runs"
	ScheddLimitsMemory Code = "schedd-limits-memory" // Name: the knob
	SiteQuotaStands    Code = "site-quota-stands"    // Name: the group; Detail: the knob
	PreemptionOff      Code = "preemption-off"
	LeftoversPack      Code = "leftovers-pack"
)

// The alarms. Each opens the breaker until an administrator resumes.
const (
	MovedJobRemoved    Code = "moved-job-removed" // Name: the job; Detail: what its schedd says
	MovedJobHeld       Code = "moved-job-held"
	MovedJobFailed     Code = "moved-job-failed"
	PreemptedAtGuard   Code = "preempted-at-guard"  // Name: the job; Detail: the host
	NegotiatorRestarts Code = "negotiator-restarts" // Count
)

// Alarms lists them all.
var Alarms = []Code{MovedJobRemoved, MovedJobHeld, MovedJobFailed, PreemptedAtGuard, NegotiatorRestarts}

// What must be installed before a plan can be carried out.
const (
	NeedsAdmissionConfig Code = "needs-admission-config"
	NeedsScheddConfig    Code = "needs-schedd-config"
	NeedsExecuteConfig   Code = "needs-execute-config"
)

// Why a group or a wide job gets less room than it asks for.
const (
	WideBudgetSpent   Code = "wide-budget-spent"    // Name: the owner
	WideJobBlocked    Code = "wide-job-blocked"     // Name: the owner; Detail: the limit, group or knob
	WideJobTooCostly  Code = "wide-job-too-costly"  // Name: the owner
	WideRoomNotTaken  Code = "wide-room-not-taken"  // Name: the owner
	HasItsShare       Code = "has-its-share"        // Name: the group or the submitter
	NarrowJobsDelayed Code = "narrow-jobs-delayed"  // Name: the owner of those jobs
	TooManyBlackHoles Code = "too-many-black-holes" // Name: a node that is left open
	MinimumScaled     Code = "minimum-scaled"       // Name: the scarce resource; Count: the percentage that is left
	NoNodeToReserve   Code = "no-node-to-reserve"
)

// Why a job is moved or a node is reserved. Their arguments are in an action.Motive.
const (
	EndsViolation Code = "ends-violation"
	MakesWay      Code = "makes-way"
	GroupMinimum  Code = "group-minimum"
	WideJob       Code = "wide-job"
	WideRoomKept  Code = "wide-room-kept"
	Maintenance   Code = "maintenance"
	HardDeadline  Code = "hard-deadline"
)

// What `why` says of one job, besides the codes above.
const (
	BreaksNoRule   Code = "breaks-no-rule"
	InViolation    Code = "in-violation"
	OthersMove     Code = "others-move"
	NotOnSlot      Code = "not-on-slot"
	KeptOutByRule  Code = "kept-out-by-rule"
	Admitted       Code = "admitted"
	NoLongerQueued Code = "no-longer-queued"
)

// Why HTCondor starts a job on no slot, however many are free.
const (
	AtCeiling     Code = "at-ceiling"      // Name: the submitter
	ScheddFull    Code = "schedd-full"     // Name: the schedd; Detail: the knob
	AtOwnerLimit  Code = "at-owner-limit"  // Name: the owner; Detail: the knob or the attribute
	NotYetOffered Code = "not-yet-offered" // Name: the schedd; Detail: the knob
	CoolingDown   Code = "cooling-down"    // UnixTime
	Deferred      Code = "deferred"        // UnixTime
)
