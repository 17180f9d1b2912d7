package daemon

import (
	"maps"
	"sync"
	"time"

	"condor-balancer/internal/act"
	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan/explain"
)

// recorder keeps what `report` shows.
type recorder struct {
	*act.Balancer
	mutex  sync.Mutex
	record *usage.Record
	on     bool
	folder string // empty if nothing is stored
	saved  time.Time

	// The last account, and what the cycles must take before the next is made.
	account *explain.Account
	owed    time.Duration
}

// newRecorder leaves a file that it cannot read as it is, since a later release may have written it.
func newRecorder(b *act.Balancer) *recorder {
	r := &recorder{Balancer: b, record: &usage.Record{}}
	folder := b.Journal.Folder()
	if folder == "" {
		return r
	}
	stored, err := usage.Load(folder, time.Time{})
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

// An account that takes more than a fortieth of a cycle is made only every few cycles, but at least this often.
const (
	cyclesPerAccount = 40
	longestOwed      = 30 * time.Second
)

// observe is told how long the cycle has taken so far.
func (r *recorder) observe(c *lastCycle, took time.Duration) {
	if !r.on {
		return
	}
	if r.owed -= took; r.owed <= 0 {
		began := r.Uptime()
		r.account = explain.AccountOf(c.index)
		r.owed = min(cyclesPerAccount*(r.Uptime()-began), max(longestOwed, cyclesPerAccount*took))
	}
	c.SawAccount(r.account)
	violations, _ := c.Plan.Counts()
	look := usage.Look{
		State: c.State, Groups: c.index.Accounts().Groups(), Account: r.account, Moves: r.Journal.History().Records,
		Acting: !r.Shut().Applies() && !c.Standby.Applies(), Violations: violations, Interval: r.Policy().Service.Interval,
	}
	for _, reservation := range r.Journal.Controls().Reservations {
		look.IdleCores += reservation.Idle.Cpus
	}
	r.mutex.Lock()
	r.record.Observe(look)
	c.Totals, c.Waiting = maps.Clone(r.record.Totals), r.record.WaitingByGroup(look.Groups)
	r.mutex.Unlock()
	if r.Now().Sub(r.saved).Abs() >= saveEvery {
		r.save()
	}
}

func (r *recorder) save() {
	r.saved = r.Now()
	if err := r.store(); err != nil {
		r.Log.Warn("cannot store the record for `report`", "error", err)
	}
}

func (r *recorder) store() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.folder == "" || r.record.Seen.IsZero() {
		return nil
	}
	return r.record.Save(r.folder)
}

// RecordInMemory has a daemon with no state folder keep the record too. Call it before the first cycle.
func (d *Daemon) RecordInMemory() { d.recorder.on = true }

// StoreUsage brings the stored record up to date.
func (d *Daemon) StoreUsage() error { return d.recorder.store() }

// Usage reports on a period.
func (d *Daemon) Usage(since, until time.Time) usage.Comparison {
	moves := d.Journal.History().Records
	d.recorder.mutex.Lock()
	defer d.recorder.mutex.Unlock()
	return d.recorder.record.Compare(moves, since, until)
}
