// Package steer defines what the balancer puts on jobs and nodes to make a move land. All of it expires by itself.
package steer

import (
	"cmp"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// The attributes of a job. A schedd overwrites them at submission and protects them afterwards.
const (
	MoveAttr   = "BalancerMove"   // the move's token, or ""
	TargetAttr = "BalancerTarget" // the only Machine on which the job may start
	UntilAttr  = "BalancerUntil"  // when the steering ends
)

// RunTimeAttr is the run time that a job declared at submission, in seconds, or 0. It is protected like the others, so
// that no job can backfill as a short one and then declare itself long.
const RunTimeAttr = "BalancerRunTime"

var noted = classad.MustParse(`ifThenElse((Declared > 0) =?= true, int(Declared), 0)`)

// NotedRunTime returns what a schedd sets RunTimeAttr to. declared may be nil.
func NotedRunTime(declared *classad.Expr) *classad.Expr {
	return noted.Fill(classad.Attribute{Name: "Declared", Expr: cmp.Or(declared, classad.Any())})
}

// EndAttr is when the declared time of a slot's job is over, or 0. A partitionable slot lists those of its children.
const EndAttr = "BalancerEnd"

// The attributes of a job that waits for admission.
const (
	WaitAttr     = "BalancerWaitUntil" // when it is let in anyway; 0 once it is admitted
	ReasonAttr   = "BalancerWaitReason"
	AdmittedAttr = "BalancerAdmittedAt"
)

// The clauses that keep a waiting job from starting.
// An owner can edit the first out of a job, but not the second out of a slot.
const (
	WaitJobClause   = `time() >= MY.BalancerWaitUntil`
	WaitStartClause = `time() >= (TARGET.BalancerWaitUntil ?: 0) || ` + IsAccepted
)

// The attributes of a slot.
const (
	GuardAttr   = "BalancerGuard"
	GuardByAttr = "BalancerGuardBy" // the balancer that set the guard
	// StopsReuseAttr is true on a slot whose claim must end with its job.
	StopsReuseAttr = "BalancerStopsReuse"
	// ClearingAttr is how many cores the slot is being cleared for, or 0. The rank sends smaller jobs elsewhere.
	ClearingAttr = "BalancerClearing"
	LimitsAttr   = "BalancerLimits" // false for a job that would break a rule
)

// The attributes that a node's agent publishes.
const (
	LendsUntilAttr = "BalancerLendsUntil" // until when the agent is known to be at work
	// LentAttr is the MiB of a partitionable slot's free memory that running jobs may use. LoansAttr numbers its value.
	LentAttr    = "BalancerLentMiB"
	LoansAttr   = "BalancerLoans"
	TroubleAttr = "BalancerTrouble"      // "" on a node that is well
	ProblemAttr = "BalancerAgentProblem" // why the agent lends nothing, or ""
)

// LentClause keeps a partitionable slot from giving a new job the memory that is lent.
const LentClause = `MY.PartitionableSlot =!= true || TARGET.RequestMemory =?= undefined || ` +
	`(MY.BalancerLentMiB ?: 0) <= 0 || ` +
	`max({TARGET.RequestMemory, MY.ConsumptionMemory ?: 0}) <= MY.Memory - MY.BalancerLentMiB`

// KeepsLoans reports whether a slot obeys LentClause.
func KeepsLoans(slot *classad.Ad) bool {
	return requires(slot, start, lentClause) && requires(slot, requirements, startReference)
}

var lentClause = classad.MustParse(LentClause)

// ConfigAttr is the fingerprint of the generated config, in the ad of each daemon that has loaded it.
const ConfigAttr = "BalancerConfig"

// LimitPrefix starts the name of each concurrency limit that keeps a rule.
const LimitPrefix = "balancer_"

// JobClause is what a schedd adds to each job's Requirements. By naming MoveAttr it also puts each steered job in an
// autocluster of its own, without which the negotiator would match it as one of its siblings.
// A job has none of these attributes until it is first steered.
const JobClause = `time() >= (MY.BalancerUntil ?: 0) || ` + isUnsteeredOrThere

const isUnsteeredOrThere = `MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget`

// firstJobClause is in the snapshots and the queues that were filled while every job got the attributes.
var firstJobClause = classad.MustParse(`time() >= MY.BalancerUntil || ` + isUnsteeredOrThere)

// StartClause is what a startd adds to START. It is true with no job in sight, or the slot would go to the Owner state.
const StartClause = `TARGET.Owner =?= undefined || MY.BalancerGuard =!= false && MY.BalancerLimits =!= false`

// ClaimRequestAttr is true in the copy of a job's ad with which its schedd claims a slot. No job may set it.
const ClaimRequestAttr = "_condor_SECURE_CLAIM_ID"

// IsAccepted is true of a job that a claimed slot must not refuse any more. Once its schedd has counted the start, a
// refusal would leave it idle with a start on its record, which a site's rules may remove it for.
const IsAccepted = `MY.State =?= "Claimed" && ((TARGET.JobStatus ?: 1) =!= 1 || ` + isNewClaim + `)`

// Before 24.9 a startd asks START again of a claim that it has just accepted. One of 23.9.6 accepts any claim of a
// static slot, and crashes if the answer is then no.
const isNewClaim = `MY.Activity =?= "Idle" && TARGET.` + ClaimRequestAttr + ` =?= true`

// OnDataSlot is true in the ad of a data slot. IsDataSlot itself is only in the ads that a startd sends out.
const OnDataSlot = `MY.DynamicSlot =?= true && substr(MY.Name, 0, 4) =?= "data"`

// Attributes lists what this package reads from ads.
var Attributes = []string{
	TroubleAttr,
	WaitAttr,
	ReasonAttr,
	AdmittedAttr,
	MoveAttr,
	TargetAttr,
	UntilAttr,
	GuardAttr,
	GuardByAttr,
	ShutAttr,
	DrainedAttr,
	ClearingAttr,
	LeavesAttr,
	LeaseByAttr,
	LeaseUntilAttr,
	LeaseBidAttr,
	LimitsAttr,
	ConfigAttr,
	"Start",
	"Requirements",
}

var (
	jobClause, startClause = classad.MustParse(JobClause), classad.MustParse(StartClause)

	requirements, start = classad.NameOf("Requirements"), classad.NameOf("Start")
	startReference      = classad.MustParse("START")
)

// Steerable reports whether a job's Requirements obey steering.
func Steerable(job *classad.Ad) bool {
	return requires(job, requirements, jobClause) || requires(job, requirements, firstJobClause)
}

// Guardable reports whether a slot obeys a guard.
func Guardable(slot *classad.Ad) bool {
	return requires(slot, start, startClause) && requires(slot, requirements, startReference)
}

func requires(ad *classad.Ad, name classad.Name, clause *classad.Expr) bool {
	e := ad.Lookup(name)
	return e != nil && e.Requires(clause)
}

// Steering sends a job to one host until a deadline. The zero Steering frees it.
type Steering struct {
	Token, Target string
	Until         time.Time
}

// Attributes returns the edits that put the steering on a job.
func (s Steering) Attributes() []classad.Attribute {
	return []classad.Attribute{
		pool.SetText(MoveAttr, s.Token),
		pool.SetText(TargetAttr, s.Target),
		pool.SetInt(UntilAttr, max(s.Until.Unix(), 0)),
	}
}

// Token returns the token of the move that steers a job, or "".
func Token(job *classad.Ad) string { return Text(job, MoveAttr) }

// Text returns a string attribute of an ad, or "".
func Text(ad *classad.Ad, attribute string) string {
	text, _ := classad.Context{My: ad}.Attr(classad.NameOf(attribute)).Text()
	return text
}

// Moment returns a time attribute of an ad. It is zero if the attribute is missing or 0.
func Moment(ad *classad.Ad, name classad.Name) time.Time {
	return pool.Moment(classad.Context{My: ad}.Attr(name))
}

// Verdict admits jobs, or keeps them waiting until a deadline.
type Verdict struct {
	Admitted time.Time `json:"admitted,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	Reason   string    `json:"reason,omitempty"`
}

// Attributes returns the edits that put the verdict on a job.
func (v Verdict) Attributes() []classad.Attribute {
	return []classad.Attribute{
		pool.SetInt(WaitAttr, max(v.Until.Unix(), 0)),
		pool.SetInt(AdmittedAttr, max(v.Admitted.Unix(), 0)),
		pool.SetText(ReasonAttr, v.Reason),
	}
}

// Unsteered and Unguarded, put over an ad, show it without what the balancer has added.
var (
	Unsteered = classad.NewAd(append(Steering{}.Attributes(), Verdict{}.Attributes()...)...)
	Unguarded = classad.NewAd(
		pool.Set(GuardAttr, classad.BoolValue(true)),
		pool.Set(LimitsAttr, classad.BoolValue(true)),
		pool.SetInt(LentAttr, 0),
		pool.SetInt(ShutAttr, 0),
	)
)

var waitAttr = classad.NameOf(WaitAttr)

// UnderAdmission reports whether a job was submitted under our config for admission.
func UnderAdmission(job *classad.Ad) bool { return IsSet(job.Lookup(waitAttr)) }

// WaitsUntil returns when a job is let into matchmaking at the latest. It is zero for one that is in.
func WaitsUntil(job *classad.Ad) time.Time { return Moment(job, waitAttr) }

// AwaitsAdmission reports whether a job's own ad keeps it out of matchmaking.
func AwaitsAdmission(job *classad.Ad, now time.Time) bool { return WaitsUntil(job).After(now) }
