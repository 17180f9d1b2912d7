// Package move carries moves out: it records one, keeps its destination, steers the job, checks with the daemons
// themselves, vacates that one job, watches where it lands, and tidies up.
package move

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act"
	"condor-balancer/internal/act/guard"
	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// Pool is the schedds and startds. Package tools says what each method does.
type Pool interface {
	Jobs(ctx context.Context, schedd string, runs []pool.Run) ([]*classad.Ad, error)
	Slots(ctx context.Context, startd pool.Startd) ([]*classad.Ad, error)
	Finished(ctx context.Context, run pool.Run) (*classad.Ad, error)
	ScheddKnobs(ctx context.Context, schedd string) (*site.Knobs, error)
	Steer(ctx context.Context, run pool.Run, s steer.Steering) error
	Release(ctx context.Context, run pool.Run, token string) error
	VacateRuns(ctx context.Context, schedd string, runs []pool.Run) error
	VacateSlot(ctx context.Context, slot string) error
	VacateJob(ctx context.Context, run pool.Run, token string) error
}

// Mover is for one goroutine at a time, apart from AwaitVacate.
type Mover struct {
	*act.Balancer
	pool    Pool
	guards  *guard.Keeper
	lease   *lease.Holder
	pending map[uint64]*pending
	looks   map[uint64]int // by move: how often its job was sought in a history

	// vacating is held from the last look at the gate until a vacate is sent.
	vacating sync.Mutex
}

// pending is what only the process that began a move knows of it. Without it, a move is never vacated.
type pending struct {
	bundle     uint64 // the number of the first move that it stands or falls with
	waitsFor   []uint64
	findsSlots bool        // the collector lets condor_vacate find a slot
	arrival    *classad.Ad // the job's ad, once it has been vacated
}

// NewMover has no moves of its own yet, but sees those of an earlier run to their end.
func NewMover(b *act.Balancer, p Pool, guards *guard.Keeper, holder *lease.Holder) *Mover {
	return &Mover{
		Balancer: b,
		pool:     p,
		guards:   guards,
		lease:    holder,
		pending:  map[uint64]*pending{},
		looks:    map[uint64]int{},
	}
}

// AwaitVacate returns once no vacate is under way. Any later one sees the gate as it is now.
func (m *Mover) AwaitVacate() {
	m.vacating.Lock()
	defer m.vacating.Unlock()
}

// Abandon has the next Advance withdraw the moves that are not yet vacated.
func (m *Mover) Abandon() { clear(m.pending) }

// WithdrawAll ends every open move, vacated or not, and says how many there were.
func (m *Mover) WithdrawAll(detail string) (count int, err error) {
	for _, r := range m.Journal.Unfinished() {
		if r.InFlight() {
			count++
			err = errors.Join(err, m.conclude(&r, action.Withdrawn, detail))
		}
	}
	return count, err
}

func (m *Mover) reconcileGuards(ctx context.Context) {
	if !m.lease.Standby().Applies() {
		m.guards.Reconcile(ctx)
	}
}

func (m *Mover) logOf(r *action.Record) hclog.Logger {
	return m.Log.With("move", r.Number, "job", r.Job.ID, "from", r.From.Machine, "to", r.To.Machine)
}

func (m *Mover) conclude(r *action.Record, outcome action.Outcome, detail string) error {
	r.Stage = action.Clearing
	r.Outcome = outcome
	r.Detail = detail
	r.Ended = m.Now()
	if outcome.Alarm() != "" {
		if err := m.raiseAlarm(r); err != nil {
			return err
		}
	}
	if err := m.Journal.Update(*r); err != nil {
		return err
	}
	delete(m.pending, r.Number)
	level := hclog.Info
	if outcome.Failed() {
		level = hclog.Warn
	}
	m.logOf(r).Log(level, "move ended", "outcome", outcome, "detail", detail)
	return nil
}
