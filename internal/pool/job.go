package pool

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"condor-balancer/internal/classad"
)

// Status is a job's JobStatus.
type Status int

// The statuses.
const (
	Idle Status = iota + 1
	Running
	Removed
	Completed
	Held
	TransferringOutput
	Suspended
)

// A job has these between its match and its start, while its shared files are sent. We read it as starting.
const blocked, preparing Status = 9, 10

func (s Status) String() string {
	if s < Idle || s > Suspended {
		return "in an unknown state"
	}
	return [...]string{"idle", "running", "removed", "completed", "held", "transferring output", "suspended"}[s-Idle]
}

// Run names one start of one job.
type Run struct {
	ID      string `json:"id"` // the GlobalJobId
	Schedd  string `json:"schedd"`
	Cluster int    `json:"cluster"`
	Proc    int    `json:"proc"`
	Starts  int    `json:"starts"` // NumShadowStarts, which unlike NumJobStarts is prompt
}

// Number returns the job's id within its schedd.
func (r Run) Number() string { return fmt.Sprintf("%d.%d", r.Cluster, r.Proc) }

// Job is a job ad, joined with the slot that runs it.
type Job struct {
	Run
	Index      int // in State.Jobs
	Ad         *classad.Ad
	Owner      string
	Status     Status
	RemoteHost string
	Started    time.Time // of this run; zero if unknown

	Slot *Slot     // nil if no slot ad shows the job
	Root *Slot     // nil if it runs on no known node
	size Resources // of a job with a root slot and no slot ad
	// StandIn is true if only the slot tells of the job.
	StandIn bool
	// Unconfirmed is true of a stand-in that its schedd's other ads leave out: it has ended, or the dump is not whole.
	Unconfirmed bool
	// Flocked is true if it runs in another pool.
	Flocked bool

	metered classad.Ad
}

// NewJob reads a job ad.
func NewJob(ad *classad.Ad, now time.Time) *Job {
	j := &Job{}
	j.read(ad, now)
	return j
}

func (j *Job) read(ad *classad.Ad, now time.Time) {
	v := ViewOf(ad, now)
	j.Run = Run{
		ID:      v.Text(AttrGlobalJobID),
		Cluster: v.Count(AttrCluster),
		Proc:    v.Count(AttrProc),
		Starts:  v.Count(AttrShadowStarts),
	}
	j.Ad = ad
	j.Owner = v.Text(AttrOwner)
	j.Status = Status(v.Count(AttrStatus))
	j.RemoteHost = v.Text(AttrRemoteHost)
	j.Started = v.Moment(AttrStartDate, AttrShadowBirth)
	if j.Status == blocked || j.Status == preparing {
		j.Status = Running
		j.RemoteHost = ""
	}
	j.Flocked = v.Text(AttrRemotePool) != ""
	if j.Started.IsZero() && j.Status == Running {
		j.Started = v.Moment(AttrEnteredStatus)
	}
	j.Schedd, _, _ = strings.Cut(j.ID, "#")
	if j.ID == "" {
		j.ID = j.Number()
	}
}

// OnSlot reports whether the schedd says that the job occupies a slot.
func (j *Job) OnSlot() bool {
	return j.RemoteHost != "" && (j.Status == Running || j.Status == TransferringOutput || j.Status == Suspended)
}

// Starting reports whether the job has a slot that its ad does not name yet.
// A schedd calls a job running a moment before it says where.
func (j *Job) Starting(now time.Time) bool {
	return j.Status == Running && j.RemoteHost == "" && j.WantsSlot(now)
}

// Machine returns the host in the name of the job's slot.
func (j *Job) Machine() string { return j.RemoteHost[strings.LastIndexByte(j.RemoteHost, '@')+1:] }

// On reports whether the job occupies a slot of that startd.
func (j *Job) On(startd Startd) bool {
	return j.OnSlot() && strings.EqualFold(startdOf(j.RemoteHost), startd.Name)
}

// OnHost reports whether the job is on a startd, or on another of its host.
func (j *Job) OnHost(machine string, startd Startd) bool {
	return j.On(startd) || j.OnSlot() && strings.EqualFold(j.Machine(), machine)
}

// Eval evaluates an expression over the job alone.
func (j *Job) Eval(e *classad.Expr, now time.Time) classad.Value {
	return classad.Context{My: j.Ad, Now: now}.Eval(e)
}

// host returns the ad that holds the policy under which the job runs.
func (j *Job) host() *classad.Ad {
	if slot := cmp.Or(j.Slot, j.Root); slot != nil {
		return slot.Ad
	}
	return nil
}

// Size returns what the job takes now, which is what its end frees.
func (j *Job) Size(now time.Time) Resources {
	if j.Slot != nil {
		return j.Slot.Size
	}
	if j.Root != nil {
		return j.size
	}
	return j.Request(now).Rounded()
}

// Request returns what the job would ask of a slot like its present one.
func (j *Job) Request(now time.Time) Resources {
	return Request(classad.Context{My: j.Ad, Target: j.host(), Now: now})
}

// Clock returns the time at which the schedd sent the ad, by its own clock.
func (j *Job) Clock() time.Time { return ViewOf(j.Ad, j.Started).Moment(AttrServerTime) }

// RetirementLeft returns how much longer the job's slot has promised to let it run.
func (j *Job) RetirementLeft(now time.Time) time.Duration {
	slot := classad.Context{My: j.host(), Target: j.Ad, Now: now}
	promised := Seconds(slot.Attr(AttrRetirement))
	// A job may ask for less.
	if own := slot.Swapped().Attr(AttrRetirement); isNumber(own) {
		promised = min(promised, Seconds(own))
	}
	left := promised - now.Sub(j.Started)
	if j.Slot != nil {
		age := now.Sub(cmp.Or(j.Slot.Heard, now))
		left = max(left, Seconds(slot.Attr(AttrRetirementLeft))-max(age, 0))
	}
	return max(left, 0)
}

// VacateTime returns how long the job may take to exit once it is asked to.
func (j *Job) VacateTime(now time.Time) time.Duration {
	slot := classad.Context{My: j.host(), Target: j.Ad, Now: now}
	allowed := 10 * time.Minute // HTCondor's default
	if machine := slot.Attr(AttrMachineVacate); isNumber(machine) {
		allowed = Seconds(machine)
	}
	if own := slot.Swapped().Attr(AttrJobVacate); isNumber(own) {
		allowed = min(allowed, Seconds(own))
	}
	return allowed
}

func isNumber(v classad.Value) bool { return v.Kind() == classad.Integer || v.Kind() == classad.Real }

// Failed reports whether the job's last run exited badly.
func (j *Job) Failed(now time.Time) bool {
	v := ViewOf(j.Ad, now)
	code, exited := v.Attr(AttrExitCode).Int()
	success, _ := v.Attr(AttrSuccessCode).Int()
	// An eviction leaves the signal that ended the job, or whatever the job exited with on getting it.
	vacated := v.Moment(AttrVacated)
	wasEvicted := j.Status == Idle && !vacated.IsZero() && !vacated.Before(j.Started)
	return (v.Is(AttrExitBySignal) || exited && code != success) && !wasEvicted && !j.exitedToCheckpoint(now)
}
