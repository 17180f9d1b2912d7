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
	AttrMyType        = attribute("MyType")
	AttrGlobalJobID   = attribute("GlobalJobId")
	AttrRank          = attribute("Rank")
	AttrRetirement    = attribute("MaxJobRetirementTime")
	AttrCheckpoint    = attribute("JobLastCheckpointTime")
	AttrAccounting    = attribute("AccountingGroup")
	AttrCondorVersion = attribute("CondorVersion")
	AttrLimits        = attribute("ConcurrencyLimits")
)

// Of slots.
var (
	AttrName           = attribute("Name")
	AttrMachine        = attribute("Machine")
	AttrAddress        = attribute("MyAddress")
	AttrStart          = attribute("Start")
	AttrSlotID         = attribute("SlotID")
	AttrSlotType       = attribute("SlotType")
	AttrPartitionable  = attribute("PartitionableSlot")
	AttrDynamic        = attribute("DynamicSlot")
	AttrBackfill       = attribute("BackfillSlot")
	AttrOffline        = attribute("Offline")
	AttrAbsent         = attribute("Absent")
	AttrDraining       = attribute("Draining")
	AttrState          = attribute("State")
	AttrActivity       = attribute("Activity")
	AttrHeard          = attribute("LastHeardFrom")
	AttrSlotTime       = attribute("MyCurrentTime")
	AttrCpus           = attribute("Cpus")
	AttrMemory         = attribute("Memory")
	AttrDisk           = attribute("Disk")
	AttrGPUs           = attribute("GPUs")
	AttrTotalCpus      = attribute("TotalSlotCpus")
	AttrTotalMemory    = attribute("TotalSlotMemory")
	AttrTotalDisk      = attribute("TotalSlotDisk")
	AttrTotalGPUs      = attribute("TotalSlotGPUs")
	AttrResources      = attribute("MachineResources")
	AttrRemoteOwner    = attribute("RemoteOwner")
	AttrRemoteUser     = attribute("RemoteUser")
	AttrJobStart       = attribute("JobStart")
	AttrCurrentRank    = attribute("CurrentRank")
	AttrRetirementLeft = attribute("RetirementTimeRemaining")
	AttrMachineVacate  = attribute("MachineMaxVacateTime")
	AttrConsumedCpus   = attribute("ConsumptionCpus")
	AttrConsumedMemory = attribute("ConsumptionMemory")
	AttrConsumedDisk   = attribute("ConsumptionDisk")
	AttrConsumedGPUs   = attribute("ConsumptionGPUs")
	AttrAssignedGPUs   = attribute("AssignedGPUs")
	AttrDataSlot       = attribute("IsDataSlot")
	AttrGlideinRetires = attribute("GLIDEIN_ToRetire")
	AttrGlideinDies    = attribute("GLIDEIN_ToDie")
	AttrDaemonStart    = attribute("DaemonStartTime")
	AttrDrainReason    = attribute("DrainReason")
)

// Of jobs.
var (
	AttrCluster        = attribute("ClusterId")
	AttrProc           = attribute("ProcId")
	AttrOwner          = attribute("Owner")
	AttrStatus         = attribute("JobStatus")
	AttrUniverse       = attribute("JobUniverse")
	AttrRemoteHost     = attribute("RemoteHost")
	AttrRemotePool     = attribute("RemotePool")
	AttrServerTime     = attribute("ServerTime")
	AttrShadowStarts   = attribute("NumShadowStarts")
	AttrJobStarts      = attribute("NumJobStarts")
	AttrRunCount       = attribute("JobRunCount")
	AttrStartDate      = attribute("JobCurrentStartDate")
	AttrShadowBirth    = attribute("ShadowBday")
	AttrEnteredStatus  = attribute("EnteredCurrentStatus")
	AttrCompletion     = attribute("CompletionDate")
	AttrSubmitted      = attribute("QDate")
	AttrPriority       = attribute("JobPrio")
	AttrMinHosts       = attribute("MinHosts")
	AttrBatch          = attribute("JobBatchName")
	AttrOldCheckpoint  = attribute("LastCkptTime")
	AttrCheckpoints    = attribute("CheckpointNumber")
	AttrCommitted      = attribute("CommittedTime")
	AttrRequestCpus    = attribute("RequestCpus")
	AttrRequestMemory  = attribute("RequestMemory")
	AttrRequestDisk    = attribute("RequestDisk")
	AttrRequestGPUs    = attribute("RequestGPUs")
	AttrCoolDown       = attribute("JobCoolDownExpiration")
	AttrDeferral       = attribute("DeferralTime")
	AttrDeferralPrep   = attribute("DeferralPrepTime")
	AttrScheddInterval = attribute("ScheddInterval")
	AttrJobVacate      = attribute("JobMaxVacateTime")
	AttrParallel       = attribute("WantParallelScheduling")
	AttrInteractive    = attribute("InteractiveJob")
	AttrSendingOutput  = attribute("TransferringOutput")
	AttrPeriodicRemove = attribute("PeriodicRemove")
	AttrPeriodicHold   = attribute("PeriodicHold")
	AttrRelease        = attribute("PeriodicRelease")
	AttrOnExitRemove   = attribute("OnExitRemove")
	AttrOnExitHold     = attribute("OnExitHold")
	AttrCommonFiles    = attribute("CommonInputFiles")
	AttrCommonCatalogs = attribute("CommonInputCatalogs")
	AttrLastHost       = attribute("LastRemoteHost")
	AttrExitCode       = attribute("ExitCode")
	AttrExitBySignal   = attribute("ExitBySignal")
	AttrSuccessCode    = attribute("JobSuccessExitCode")
	AttrVacated        = attribute("LastVacateTime")
	AttrVacateCode     = attribute("VacateReasonCode")
	AttrWallClock      = attribute("RemoteWallClockTime")
	AttrSaveCode       = attribute("SuccessCheckpointExitCode")
	AttrSaveSignal     = attribute("SuccessCheckpointExitSignal")
	AttrExitSignal     = attribute("ExitSignal")
	AttrHoldCode       = attribute("HoldReasonCode")
)

// View reads the attributes of one ad as Go values. What is missing, or of another type, is zero.
type View struct{ classad.Context }

// ViewOf reads an ad at some time.
func ViewOf(ad *classad.Ad, now time.Time) *View { return &View{classad.Context{My: ad, Now: now}} }

// Attr saves copying the context for an attribute that is missing or a literal.
func (v *View) Attr(name classad.Name) classad.Value {
	e := v.My.Lookup(name)
	if e == nil {
		return classad.Value{}
	}
	if value, constant := e.Constant(); constant {
		return value
	}
	return v.Eval(e)
}

// Text returns a string.
func (v *View) Text(name classad.Name) string {
	s, _ := v.Attr(name).Text()
	return s
}

// Is reports whether an attribute is true.
func (v *View) Is(name classad.Name) bool { return v.Attr(name).IsTrue() }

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

// Amount returns a quantity.
func (v *View) Amount(name classad.Name) float64 { return Amount(v.Attr(name)) }

// Count returns a quantity without its fraction.
func (v *View) Count(name classad.Name) int { return int(v.Amount(name)) }

// Moment returns the first of the attributes that is set.
func (v *View) Moment(names ...classad.Name) time.Time {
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

// LiteralIn returns an attribute's value, or undefined if that would take an evaluation.
func LiteralIn(ad *classad.Ad, name classad.Name) (value classad.Value) {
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
