// Package daemon is the loop that reads a pool, plans, and has the parts of package act carry out what the gate admits.
package daemon

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act"
	"condor-balancer/internal/act/admission"
	"condor-balancer/internal/act/alarm"
	"condor-balancer/internal/act/guard"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/act/move"
	"condor-balancer/internal/act/restore"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/status"
)

// Pool is a real or a simulated HTCondor pool. Package tools says what each method does.
type Pool interface {
	Read(ctx context.Context, needs *pool.Needs, history []string) (*pool.Ads, error)
	// Withdraw takes out of the collector the drains, a balancer's claim to the lease, and claims that have run out.
	Withdraw(ctx context.Context, balancer string) error
	DrainBoard
	restore.Schedds
	lease.Board
	lease.Startds
	guard.Startds
	move.Pool
	admission.Schedds
}

// Daemon balances one pool. Its methods may be called from any goroutine.
type Daemon struct {
	*act.Balancer
	pool     *failureCounter
	settings atomic.Pointer[load.Settings]
	last     atomic.Pointer[lastCycle]

	asking, advising, posting sync.Mutex
	recorder                  *recorder

	// work lets one cycle, poll or undo at a time use the parts below.
	work    sync.Mutex
	reader  reader
	clock   clockWatch
	lease   *lease.Holder
	guards  *guard.Keeper
	mover   *move.Mover
	watch   alarm.Watch
	learner learner
}

// New returns a daemon that has not touched the pool yet. host tells it from other balancers in the logs.
func New(p Pool, j *journal.Journal, settings *load.Settings, clock act.Clock, log hclog.Logger, host string) *Daemon {
	d := &Daemon{pool: &failureCounter{Pool: p}}
	d.settings.Store(settings)
	d.last.Store(&lastCycle{})
	d.Balancer = &act.Balancer{
		Clock:   clock,
		Name:    j.ID() + "@" + host,
		Journal: j,
		Log:     log,
		Policy:  func() *policy.Policy { return d.Settings().Policy },
	}
	d.reader = reader{pool: p}
	d.learner = newLearner(d.Balancer)
	d.recorder = newRecorder(d.Balancer)
	d.clock = newClockWatch(d.Balancer)
	d.lease = lease.NewHolder(d.Balancer, p, p)
	d.guards = guard.NewKeeper(d.Balancer, d.pool)
	d.mover = move.NewMover(d.Balancer, d.pool, d.guards, d.lease)
	return d
}

// Configure changes the settings. A change to observe also stops the moves that are not yet vacated.
func (d *Daemon) Configure(settings *load.Settings) { d.settings.Store(settings) }

// Settings returns the newest settings.
func (d *Daemon) Settings() *load.Settings { return d.settings.Load() }

// Status returns what the daemon last saw and did.
func (d *Daemon) Status() *status.Status { return &d.last.Load().Status }
