package pool

import (
	"cmp"
	"time"

	"condor-balancer/internal/classad"
)

// JobKind is what is known of a job before it runs, and bears on how long it will take.
type JobKind struct {
	Owner string `json:"owner"`
	Cores Cores  `json:"cores"`
	// DeclaredSeconds is 0 for a job that declares no run time.
	DeclaredSeconds int64 `json:"declaredSeconds,omitempty"`
	Batch           Batch `json:"batch,omitzero"`
}

// Batch is jobs that were submitted together: those with one JobBatchName, or else one cluster.
type Batch struct {
	Schedd  string `json:"schedd"`
	Name    string `json:"name,omitempty"`
	Cluster int    `json:"cluster,omitempty"`
}

// maxBatchName bounds what an owner can make us store.
const maxBatchName = 100

// Kind returns the job's kind. declared gives its run time in seconds.
func (j *Job) Kind(declared *classad.Expr, now time.Time) JobKind {
	batch := Batch{Schedd: j.Schedd, Name: ViewOf(j.Ad, now).Text(AttrBatch)}
	if batch.Name == "" || len(batch.Name) > maxBatchName {
		batch = Batch{Schedd: j.Schedd, Cluster: j.Cluster}
	}
	return JobKind{
		Owner:           j.Owner,
		Cores:           j.Cores(now),
		DeclaredSeconds: int64(Seconds(j.Eval(declared, now)) / time.Second),
		Batch:           batch,
	}
}

// FinishedRun is how long one job took.
type FinishedRun struct {
	JobKind
	Seconds int64 `json:"seconds"`
	Ended   int64 `json:"ended"` // a Unix time
}

// RunTimesFile is the name of the stored run times, in the state folder and in a snapshot.
const RunTimesFile = "runtimes.json"

// RunTimesVersion is the format that this release writes, and the newest that it reads.
const RunTimesVersion = 1

// RunTimes is what a daemon has learned from finished jobs. docs/forecasts.md defines the format.
type RunTimes struct {
	Version int           `json:"version"`
	Runs    []FinishedRun `json:"runs"` // each owner's oldest first
	// ReadUpTo says, by schedd, which of its history is in Runs already.
	ReadUpTo map[string]HistoryMark `json:"readUpTo"`
	// Early and Late count runs by how far they ended before or after the range of their forecast.
	Early map[int]int `json:"early,omitempty"`
	Late  map[int]int `json:"late,omitempty"`
}

// HistoryMark is the last second in which a job was seen to end, and the jobs that did.
type HistoryMark struct {
	Ended int64    `json:"ended"`
	Jobs  []string `json:"jobs"`
	// Seen has a checksum of the id of each job that was read lately, the last read last. A job that is not among them
	// is new even if it ended earlier, as one does that waits in the queue until its output is fetched.
	Seen []uint32 `json:"seen,omitempty"`
}

// Versions is for package statefile.
func (r *RunTimes) Versions() (stored, newest int) { return r.Version, RunTimesVersion }

// HistoryAttributes are all that is read of a finished job, but for its declared run time.
var HistoryAttributes = []string{
	"GlobalJobId", "ClusterId", "ProcId", "Owner", "JobBatchName", "JobStatus", "RequestCpus",
	"JobCurrentStartDate", "CompletionDate", "EnteredCurrentStatus", "RemoteWallClockTime",
	"QDate", "NumShadowStarts", "JobUniverse", "AccountingGroup", "RequestMemory", "RequestGPUs",
	"JobPrio", "ConcurrencyLimits",
	"MemoryUsage", "ResidentSetSize", "CpusUsage", "GPUsAverageUsage", "RemoteUserCpu", "RemoteSysCpu",
	"CpusProvisioned", "MemoryProvisioned", "LastVacateTime", "VacateReasonCode",
	"LastRemoteHost", "ExitCode", "ExitBySignal", "JobSuccessExitCode",
	"CommittedTime", "SuccessCheckpointExitCode", "SuccessCheckpointExitSignal",
}

// stepsPerFinishedJob is far more than an honest ad needs, where these attributes are literals.
const stepsPerFinishedJob = 200

func readFinished(history []*classad.Ad, now time.Time) []*Job {
	history = WithoutRepeats(history)
	jobs := make([]*Job, len(history))
	InParallel(len(jobs), func(from, to int) {
		for i := from; i < to; i++ {
			jobs[i] = NewJob(AsFinished(new(history[i].Metered(classad.NewMeter(stepsPerFinishedJob))), now), now)
		}
	})
	return jobs
}

// Finished returns the jobs of the schedds' histories.
func (s *State) Finished() []*Job { return s.finished() }

// FinishedRun says how long a job from a history took. A job that was removed tells nothing, unless it had used all
// the time that it declared: many sites end such jobs in that way.
func (j *Job) FinishedRun(declared *classad.Expr, now time.Time) (run FinishedRun, tells bool) {
	v := ViewOf(j.Ad, now)
	ended := v.Moment(AttrCompletion, AttrEnteredStatus)
	if j.Started.IsZero() || !ended.After(j.Started) {
		return run, false
	}
	took := ended.Sub(j.Started)
	run = FinishedRun{JobKind: j.Kind(declared, now), Seconds: int64(took / time.Second), Ended: ended.Unix()}
	if j.Status != Removed {
		run.Seconds = int64(j.WholeRun(took, now) / time.Second)
		return run, j.Status == Completed
	}
	// It may have been idle again for a while before it was removed.
	run.Seconds = int64(min(took, cmp.Or(Seconds(v.Attr(AttrWallClock)), took)) / time.Second)
	return run, run.DeclaredSeconds > 0 && run.Seconds >= run.DeclaredSeconds
}
