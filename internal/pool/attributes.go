package pool

import (
	"time"

	"condor-balancer/internal/classad"
)

var spellings []string

// Attributes lists every attribute that this package reads by name. A query must ask for them.
func Attributes() []string { return spellings }

func attribute(spelling string) classad.Name {
	spellings = append(spellings, spelling)
	return classad.NameOf(spelling)
}

// Of both kinds of ad.
var (
	attrMyType        = attribute("MyType")
	attrGlobalJobID   = attribute("GlobalJobId")
	attrRank          = attribute("Rank")
	attrRetirement    = attribute("MaxJobRetirementTime")
	attrCheckpoint    = attribute("JobLastCheckpointTime")
	attrAccounting    = attribute("AccountingGroup")
	attrCondorVersion = attribute("CondorVersion")
	attrLimits        = attribute("ConcurrencyLimits")
)

// Of slots.
var (
	attrName           = attribute("Name")
	attrMachine        = attribute("Machine")
	attrAddress        = attribute("MyAddress")
	attrSlotID         = attribute("SlotID")
	attrSlotType       = attribute("SlotType")
	attrPartitionable  = attribute("PartitionableSlot")
	attrDynamic        = attribute("DynamicSlot")
	attrBackfill       = attribute("BackfillSlot")
	attrOffline        = attribute("Offline")
	attrAbsent         = attribute("Absent")
	attrDraining       = attribute("Draining")
	attrState          = attribute("State")
	attrActivity       = attribute("Activity")
	attrHeard          = attribute("LastHeardFrom")
	attrSlotTime       = attribute("MyCurrentTime")
	attrCpus           = attribute("Cpus")
	attrMemory         = attribute("Memory")
	attrDisk           = attribute("Disk")
	attrGPUs           = attribute("GPUs")
	attrTotalCpus      = attribute("TotalSlotCpus")
	attrTotalMemory    = attribute("TotalSlotMemory")
	attrTotalDisk      = attribute("TotalSlotDisk")
	attrTotalGPUs      = attribute("TotalSlotGPUs")
	attrResources      = attribute("MachineResources")
	attrRemoteOwner    = attribute("RemoteOwner")
	attrRemoteUser     = attribute("RemoteUser")
	attrJobStart       = attribute("JobStart")
	attrCurrentRank    = attribute("CurrentRank")
	attrRetirementLeft = attribute("RetirementTimeRemaining")
	attrMachineVacate  = attribute("MachineMaxVacateTime")
	attrConsumedCpus   = attribute("ConsumptionCpus")
	attrConsumedMemory = attribute("ConsumptionMemory")
	attrConsumedDisk   = attribute("ConsumptionDisk")
	attrConsumedGPUs   = attribute("ConsumptionGPUs")
	attrAssignedGPUs   = attribute("AssignedGPUs")
	attrDataSlot       = attribute("IsDataSlot")
	attrDrainReason    = attribute("DrainReason")
)

// Of jobs.
var (
	attrCluster        = attribute("ClusterId")
	attrProc           = attribute("ProcId")
	attrOwner          = attribute("Owner")
	attrStatus         = attribute("JobStatus")
	attrUniverse       = attribute("JobUniverse")
	attrRemoteHost     = attribute("RemoteHost")
	attrRemotePool     = attribute("RemotePool")
	attrServerTime     = attribute("ServerTime")
	attrShadowStarts   = attribute("NumShadowStarts")
	attrJobStarts      = attribute("NumJobStarts")
	attrRunCount       = attribute("JobRunCount")
	attrStartDate      = attribute("JobCurrentStartDate")
	attrShadowBirth    = attribute("ShadowBday")
	attrEnteredStatus  = attribute("EnteredCurrentStatus")
	attrCompletion     = attribute("CompletionDate")
	attrSubmitted      = attribute("QDate")
	attrPriority       = attribute("JobPrio")
	attrMinHosts       = attribute("MinHosts")
	attrBatch          = attribute("JobBatchName")
	attrOldCheckpoint  = attribute("LastCkptTime")
	attrCommitted      = attribute("CommittedTime")
	attrRequestCpus    = attribute("RequestCpus")
	attrRequestMemory  = attribute("RequestMemory")
	attrRequestDisk    = attribute("RequestDisk")
	attrRequestGPUs    = attribute("RequestGPUs")
	attrCoolDown       = attribute("JobCoolDownExpiration")
	attrDeferral       = attribute("DeferralTime")
	attrDeferralPrep   = attribute("DeferralPrepTime")
	attrScheddInterval = attribute("ScheddInterval")
	attrJobVacate      = attribute("JobMaxVacateTime")
	attrParallel       = attribute("WantParallelScheduling")
	attrInteractive    = attribute("InteractiveJob")
	attrSendingOutput  = attribute("TransferringOutput")
	attrPeriodicRemove = attribute("PeriodicRemove")
	attrPeriodicHold   = attribute("PeriodicHold")
	attrRelease        = attribute("PeriodicRelease")
	attrOnExitRemove   = attribute("OnExitRemove")
	attrOnExitHold     = attribute("OnExitHold")
	attrCommonFiles    = attribute("CommonInputFiles")
	attrCommonCatalogs = attribute("CommonInputCatalogs")
	attrLastHost       = attribute("LastRemoteHost")
	attrExitCode       = attribute("ExitCode")
	attrExitBySignal   = attribute("ExitBySignal")
	attrSuccessCode    = attribute("JobSuccessExitCode")
	attrVacated        = attribute("LastVacateTime")
	attrVacateCode     = attribute("VacateReasonCode")
	attrWallClock      = attribute("RemoteWallClockTime")
	attrSaveCode       = attribute("SuccessCheckpointExitCode")
	attrSaveSignal     = attribute("SuccessCheckpointExitSignal")
	attrExitSignal     = attribute("ExitSignal")
	attrHoldCode       = attribute("HoldReasonCode")
)

// view reads the attributes of one ad as Go values. What is missing, or of another type, is zero.
type view struct{ classad.Context }

func viewOf(ad *classad.Ad, now time.Time) *view { return &view{classad.Context{My: ad, Now: now}} }

// Attr saves copying the context for an attribute that is missing or a literal.
func (v *view) Attr(name classad.Name) classad.Value {
	e := v.My.Lookup(name)
	if e == nil {
		return classad.Value{}
	}
	if value, constant := e.Constant(); constant {
		return value
	}
	return v.Eval(e)
}

func (v *view) text(name classad.Name) string {
	s, _ := v.Attr(name).Text()
	return s
}

func (v *view) is(name classad.Name) bool { return v.Attr(name).IsTrue() }

// maxAmount keeps sums and conversions of hostile numbers in range.
const maxAmount = 1e15

// Amount returns a value as a quantity: a number that is finite and not negative, or else 0.
func Amount(v classad.Value) float64 {
	if f, ok := v.Float(); ok && f > 0 {
		return min(f, maxAmount)
	}
	return 0
}

// Seconds returns a value as a length of time, of at most a century.
func Seconds(v classad.Value) time.Duration {
	return time.Duration(min(Amount(v), 100*365*24*3600)) * time.Second
}

func (v *view) amount(name classad.Name) float64 { return Amount(v.Attr(name)) }

func (v *view) count(name classad.Name) int { return int(v.amount(name)) }

// moment returns the first of the attributes that is set.
func (v *view) moment(names ...classad.Name) time.Time {
	for _, name := range names {
		if t := Moment(v.Attr(name)); !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

// Moment returns a value as a time. It is zero for anything but a positive number.
func Moment(v classad.Value) time.Time {
	if seconds := Amount(v); seconds > 0 {
		return time.Unix(int64(min(seconds, 1e11)), 0)
	}
	return time.Time{}
}

// literal returns an attribute's value, or undefined if that would take an evaluation.
func literal(ad *classad.Ad, name classad.Name) (value classad.Value) {
	if e := ad.Lookup(name); e != nil {
		value, _ = e.Constant()
	}
	return value
}

// Set returns an attribute with a fixed value.
func Set(name string, v classad.Value) classad.Attribute {
	return classad.Attribute{Name: name, Expr: classad.Literal(v)}
}

// SetInt returns an attribute that is a number without its fraction.
func SetInt[T ~int | ~int64 | ~uint64 | ~float64](name string, n T) classad.Attribute {
	return classad.Attribute{Name: name, Expr: whole(n)}
}

func whole[T ~int | ~int64 | ~uint64 | ~float64](n T) *classad.Expr {
	return classad.Literal(classad.IntValue(int64(n)))
}

// SetText returns an attribute that is a string.
func SetText(name, text string) classad.Attribute { return Set(name, classad.StringValue(text)) }

// Label returns the name that a value gives to a group or a scope item. Undefined and error name none.
func Label(v classad.Value) (name string, ok bool) {
	if text, isText := v.Text(); isText || v.Kind() == classad.Undefined || v.Kind() == classad.Error {
		return text, isText
	}
	return v.String(), true
}
