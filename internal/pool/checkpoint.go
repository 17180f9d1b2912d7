package pool

import (
	"cmp"
	"time"
)

// Checkpoints reports whether the job saves its work through HTCondor, by exiting in a way that it has named.
func (j *Job) Checkpoints() bool {
	return j.Ad.Lookup(AttrSaveCode) != nil || j.Ad.Lookup(AttrSaveSignal) != nil
}

// exitedToCheckpoint reports whether the exit in the job's ad is that way. It stays there while the job runs on.
func (j *Job) exitedToCheckpoint(now time.Time) bool {
	v := ViewOf(j.Ad, now)
	exit, meant := AttrExitCode, AttrSaveCode
	if v.Is(AttrExitBySignal) {
		exit, meant = AttrExitSignal, AttrSaveSignal
	}
	got, hasExited := v.Attr(exit).Int()
	wanted, isNamed := v.Attr(meant).Int()
	return hasExited && isNamed && got == wanted
}

// leftAtCheckpoint is the VacateReasonCode of a job whose claim was over when it had saved its work.
const leftAtCheckpoint = 1025

// LeftAtCheckpoint reports whether the job's last run ended in that way, which loses nothing.
func (j *Job) LeftAtCheckpoint(now time.Time) bool {
	return ViewOf(j.Ad, now).Count(AttrVacateCode) == leftAtCheckpoint
}

// lastSaved returns when a running job last saved its work, or else when it started.
func (j *Job) lastSaved(now time.Time) time.Time {
	job := ViewOf(j.Ad, now)
	saved := j.Started
	checkpoints := [4]time.Time{job.Moment(AttrCheckpoint), job.Moment(AttrOldCheckpoint)}
	if j.Slot != nil {
		checkpoints[2] = ViewOf(j.Slot.Ad, now).Moment(AttrCheckpoint)
	}
	// CommittedTime adds up over runs, so it dates a checkpoint only in the first.
	if j.Starts == 1 {
		checkpoints[3] = j.Started.Add(Seconds(job.Attr(AttrCommitted)))
	}
	for _, checkpoint := range checkpoints {
		if checkpoint.After(saved) && !checkpoint.After(now) {
			saved = checkpoint
		}
	}
	return saved
}

// NextCheckpoint returns when a running job should next save its work, and how often it does. Both are zero if it has
// not done so yet.
func (j *Job) NextCheckpoint(now time.Time) (next time.Time, every time.Duration) {
	saved := j.lastSaved(now)
	// A queue hears of these two together, if late. The first checkpoint has the number 0.
	v := ViewOf(j.Ad, now)
	every = Seconds(v.Attr(AttrCommitted)) / time.Duration(v.Count(AttrCheckpoints)+1)
	if every = cmp.Or(every, saved.Sub(j.Started)); every <= 0 {
		return time.Time{}, 0
	}
	// One that is overdue may take as long again.
	if unsaved := now.Sub(saved); unsaved > every {
		return now.Add(unsaved), 2 * unsaved
	}
	return saved.Add(every), every
}

// LostWork returns the core-seconds that an eviction would throw away: those since the start or the last checkpoint.
func (j *Job) LostWork(now time.Time) float64 {
	return float64(j.Size(now).Cpus) * float64(max(now.Unix()-j.lastSaved(now).Unix(), 0))
}

// SavedBefore returns how much of its work a running job had from earlier runs when this one began.
func (j *Job) SavedBefore(now time.Time) time.Duration {
	if j.Starts <= 1 || j.Started.IsZero() || !j.Checkpoints() {
		return 0
	}
	v := ViewOf(j.Ad, now)
	before := Seconds(v.Attr(AttrCommitted)) - j.lastSaved(now).Sub(j.Started)
	// A schedd adds to the wall-clock time only when a run ends.
	return max(min(before, cmp.Or(Seconds(v.Attr(AttrWallClock)), before)), 0)
}

// WholeRun returns how long a finished job's work took, given its last run. For one that checkpoints, that is only the
// last part.
func (j *Job) WholeRun(last time.Duration, now time.Time) time.Duration {
	if !j.Checkpoints() {
		return last
	}
	return max(last, Seconds(ViewOf(j.Ad, now).Attr(AttrCommitted)))
}
