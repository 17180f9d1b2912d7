package daemon

import (
	"sync"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/pool"
)

// recorder keeps what `report` shows.
type recorder struct {
	*act.Balancer
	mutex  sync.Mutex
	record *usage.Record
	on     bool
	folder string // empty if nothing is stored
	saved  time.Time
}

// newRecorder leaves a file that it cannot read as it is, since a later release may have written it.
func newRecorder(b *act.Balancer) *recorder {
	r := &recorder{Balancer: b, record: &usage.Record{}}
	folder := b.Journal.Folder()
	if folder == "" {
		return r
	}
	stored, err := usage.Load(folder)
	if err != nil {
		b.Log.Warn("nothing is recorded for `report` until this file is moved away", "error", err)
		return r
	}
	r.record = stored
	r.on = true
	r.folder = folder
	// An earlier release may have acted without keeping a record.
	if moves := b.Journal.History().Records; stored.ActingSince.IsZero() && len(moves) > 0 {
		stored.ActingSince = moves[0].Began
	}
	return r
}

func (r *recorder) observe(state *pool.State, made *plan.Plan) {
	if !r.on {
		return
	}
	violations, _ := made.Counts()
	look := usage.Look{
		State: state, Acting: !r.Shut().Applies(), Violations: violations, Interval: r.Policy().Service.Interval,
	}
	for _, reservation := range r.Journal.Controls().Reservations {
		look.IdleCores += reservation.Idle.Cpus
	}
	r.mutex.Lock()
	r.record.Observe(look)
	r.mutex.Unlock()
	if r.Now().Sub(r.saved).Abs() >= saveEvery {
		r.save()
	}
}

func (r *recorder) save() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.folder == "" || r.record.Seen.IsZero() {
		return
	}
	r.saved = r.Now()
	if err := r.record.Save(r.folder); err != nil {
		r.Log.Warn("cannot store the record for `report`", "error", err)
	}
}

// RecordInMemory has a daemon with no state folder keep the record too. Call it before the first cycle.
func (d *Daemon) RecordInMemory() { d.recorder.on = true }

// Usage returns the record of the pool's use so far.
func (d *Daemon) Usage() *usage.Record {
	d.recorder.mutex.Lock()
	defer d.recorder.mutex.Unlock()
	return d.recorder.record.Clone()
}
