// Package daemon is the loop that reads a pool, plans, and carries out what the gate admits.
package daemon

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Pool is a real or a simulated HTCondor pool. Package tools says what each method does.
type Pool interface {
	lease.Board
	Read(ctx context.Context, needs *pool.Needs, history bool) (*pool.Ads, error)
	Jobs(ctx context.Context, schedd string, runs []pool.Run) ([]*classad.Ad, error)
	Slots(ctx context.Context, startd pool.Startd) ([]*classad.Ad, error)

	Guard(ctx context.Context, startd pool.Startd, guard *classad.Expr, by string) error
	Steer(ctx context.Context, run pool.Run, s steer.Steering) error
	Release(ctx context.Context, run pool.Run, token string) error
	VacateSlot(ctx context.Context, slot string) error
	VacateJob(ctx context.Context, run pool.Run, token string) error
	Edit(ctx context.Context, edit action.Edit) error
	ReconfigureNegotiator(ctx context.Context) error
}

// Clock tells the time.
type Clock interface {
	Now() time.Time
	// Uptime runs evenly, even when someone sets the time.
	Uptime() time.Duration
	Sleep(ctx context.Context, d time.Duration) error
}

// Daemon balances one pool. Its methods may be called from any goroutine.
type Daemon struct {
	pool     Pool
	journal  *journal.Journal
	clock    Clock
	log      hclog.Logger
	name     string
	settings atomic.Pointer[load.Settings]
	status   atomic.Pointer[Status]

	// firing is held from the last look at the pause switch until a vacate is sent.
	firing sync.Mutex

	asking sync.Mutex

	// work is held for a whole cycle or poll, and guards what follows.
	work      sync.Mutex
	current   *load.Settings
	needs     *pool.Needs
	lease     *lease.Lease
	standby   string // why we may not touch the pool's guards
	collector string // its version
	pending   map[uint64]*pending
	guards    *guards
	booted    time.Time // now less uptime, which stays put unless the time is set
}

// New returns a daemon that has not touched the pool yet. host tells it from other balancers in the logs.
func New(p Pool, j *journal.Journal, settings *load.Settings, clock Clock, log hclog.Logger, host string) *Daemon {
	d := &Daemon{pool: p, journal: j, clock: clock, log: log, name: j.ID() + "@" + host, pending: map[uint64]*pending{}}
	d.lease = lease.New(p, d.name, clock.Sleep)
	d.guards = newGuards()
	d.booted = clock.Now().Add(-clock.Uptime())
	d.settings.Store(settings)
	d.status.Store(&Status{})
	for _, r := range j.Unfinished() {
		d.guards.suspect(&r)
	}
	return d
}

// Configure changes the settings from the next cycle on. A change to observe also stops moves that are not yet vacated.
func (d *Daemon) Configure(settings *load.Settings) { d.settings.Store(settings) }

// Settings returns the newest settings.
func (d *Daemon) Settings() *load.Settings { return d.settings.Load() }

// Gate returns the gate as it stands.
func (d *Daemon) Gate() *gate.Gate {
	return &gate.Gate{Policy: d.Settings().Policy, History: d.journal.History(), Controls: d.journal.Controls(), Now: d.clock.Now()}
}

// shut is Gate().Shut() without a copy of the history.
func (d *Daemon) shut() string {
	return (&gate.Gate{Policy: d.Settings().Policy, Controls: d.journal.Controls()}).Shut()
}

// SystemClock is the machine's clock.
type SystemClock struct{}

var started = time.Now()

// Now leaves out the monotonic reading, since times are compared with the journal's and the pool's.
func (SystemClock) Now() time.Time { return time.Now().Round(0) }

// Uptime is the time since the program started.
func (SystemClock) Uptime() time.Duration { return time.Since(started) }

// Sleep waits, unless ctx ends first.
func (SystemClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
