package maintain

import (
	"cmp"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/pool"
)

// resident is a job on one of a drain's nodes.
type resident struct {
	Job
	job       *pool.Job
	host      *host
	cores     pool.Cores
	remaining forecast.Remaining
	// likelyEnd is a guess where End is unknown.
	likelyEnd time.Time
	// mayLeave is true if it could leave at a checkpoint, and isArmed if it does so at the next.
	mayLeave, isArmed bool
	checkpoint        time.Time // the next, if it may leave and that is known

	wish wish
	to   *pool.Slot // that has room for it
}

func (s *stage) newResident(j *pool.Job, h *host) *resident {
	now := s.ix.Now
	r := &resident{job: j, host: h, cores: j.Size(now).Cpus, remaining: s.ix.Forecast.Remaining(j)}
	r.Job = Job{ID: j.ID, Owner: j.Owner, Machine: h.name, LostCoreSeconds: j.LostWork(now)}
	r.likelyEnd = now.Add(r.remaining.Median()).Truncate(time.Second)
	if !r.remaining.Blind() || r.remaining.IsEndedWithin(r.remaining.Median()) {
		r.End = r.likelyEnd
	}
	if r.mayLeave = s.seemsFreeToLeave(j); r.mayLeave {
		r.checkpoint, _ = j.NextCheckpoint(now)
	}
	return r
}

// leaves returns when the job should be off its node.
func (r *resident) leaves() time.Time {
	return earliest(r.likelyEnd, cmp.Or(r.MoveAt, r.likelyEnd), cmp.Or(r.checkpoint, r.likelyEnd))
}

// The shares of a job's forecast at which it counts as sure to end in time, and as sure not to.
const (
	surelyEnds = 0.9
	mayYetEnd  = 0.1
)

// settleJobs lists each job as one that ends in time, is moved, or is at risk.
func (d *drain) settleJobs() {
	var late, movable []*resident
	for _, h := range d.hosts {
		for _, r := range h.jobs {
			switch earlier, isPromised := d.promised[r.job]; {
			case d.ix.InFlight(r.job) && r.job.Root != nil && r.job.Root.Machine == r.Machine:
				// It is listed with its move, or on its way out with none.
			case d.By.IsZero() && !d.isDown(h):
			case isPromised:
				d.Progress.Moves = append(d.Progress.Moves, earlier)
			case d.By.IsZero() || d.endsInTime(r):
				d.Finishing = append(d.Finishing, r.Job)
			default:
				late = append(late, r)
				if r.Stays = d.wishFor(r); !r.Stays.Applies() {
					movable = append(movable, r)
				}
			}
		}
	}
	d.promise(movable)
	d.armCheckpoints(late)
	for _, r := range late {
		if r.Stays.Applies() {
			r.Eviction = d.evictionOf(r)
			d.AtRisk = append(d.AtRisk, r.Job)
		} else {
			d.promised[r.job] = r.Job
			d.Progress.Moves = append(d.Progress.Moves, r.Job)
		}
	}
	d.addMovesInFlight()
	for _, h := range d.hosts {
		h.forecast(d.ix.Now)
	}
}

// endsInTime is never true on a guess.
func (d *drain) endsInTime(r *resident) bool {
	left := d.By.Sub(d.ix.Now)
	if r.remaining.IsEndedWithin(left) && left > 0 {
		r.End = r.likelyEnd
		return true
	}
	// An owner who has declared more time since the submission is believed.
	declaredEnd := d.ix.Forecast.DeclaredEnd(r.job)
	if r.remaining.Blind() || declaredEnd.After(d.By) {
		return false
	}
	// A job that backfills is taken at its word, as it was when it started, unless its owner's jobs run well over.
	if declaredEnd.After(d.ix.Now) {
		left = max(left, declaredEnd.Sub(d.ix.Now)+declaredEnd.Sub(r.job.Started)/10)
	}
	return r.remaining.Quantile(surelyEnds) <= left
}

// addMovesInFlight lists the jobs that an earlier cycle is taking off the drain's nodes.
func (d *drain) addMovesInFlight() {
	for _, r := range d.ix.History.InFlight() {
		if d.hasHost[classad.Fold(r.From.Machine)] {
			d.Progress.Moves = append(d.Progress.Moves, Job{
				ID: r.Job.ID, Owner: r.Owner, Machine: r.From.Machine, To: r.To.Machine,
				LostCoreSeconds: r.LostCoreSeconds, MoveAt: r.Began,
			})
		}
	}
}

// slipped counts the jobs at risk of which the administrator was not warned. One whose end is unknown counts once it is
// too late to hope.
func (d *drain) slipped() (count int) {
	warned := d.warned()
	for _, h := range d.hosts {
		for _, r := range h.jobs {
			mayWellEnd := r.End.IsZero() && r.remaining.Quantile(surelyEnds) <= d.By.Sub(d.ix.Now)
			if r.Stays.Applies() && !warned[r.ID] && !mayWellEnd {
				count++
			}
		}
	}
	return count
}

func (d *drain) warned() map[string]bool {
	warned := map[string]bool{}
	for _, id := range d.Warned {
		warned[id] = true
	}
	return warned
}
