package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/words"
)

// Begin records the intent, keeps the destinations and steers the jobs. findsSlots is true if the collector lets
// condor_vacate find a slot by its name.
func (m *Mover) Begin(ctx context.Context, moves []action.Move, findsSlots bool) error {
	if len(moves) == 0 {
		return nil
	}
	records, waitsFor := m.schedule(moves)
	if err := m.Journal.Append(records); err != nil {
		return err
	}
	for i := range records {
		first := slices.IndexFunc(moves, func(other action.Move) bool { return other.Bundle == moves[i].Bundle })
		p := &pending{bundle: records[first].Number, findsSlots: findsSlots}
		for _, earlier := range waitsFor[i] {
			p.waitsFor = append(p.waitsFor, records[earlier].Number)
		}
		m.pending[records[i].Number] = p
	}
	m.reconcileGuards(ctx)
	for i := range records {
		if err := m.steer(ctx, records[i].Number); err != nil {
			return err
		}
	}
	return nil
}

// schedule gives each move its deadline, and lists the earlier ones that must make room for it first.
func (m *Mover) schedule(moves []action.Move) (records []action.Record, waitsFor [][]int) {
	now := m.Now()
	timeout := m.Policy().MoveTimeout
	records = make([]action.Record, len(moves))
	waitsFor = make([][]int, len(moves))
	for i := range moves {
		start := now
		for earlier := range i {
			if !moves[i].WaitsFor(&moves[earlier]) {
				continue
			}
			waitsFor[i] = append(waitsFor[i], earlier)
			if gone := records[earlier].Until.Add(-timeout / 2); gone.After(start) {
				start = gone
			}
		}
		until := start.Add(moves[i].VacateTime + timeout)
		records[i] = action.Record{Move: moves[i], Stage: action.Preparing, Began: now, Until: until}
	}
	return records, waitsFor
}

func (m *Mover) steer(ctx context.Context, number uint64) error {
	r := m.Journal.Record(number)
	if !r.InFlight() {
		return nil
	}
	m.logOf(&r).Info("move begun", "why", words.Motive(r.Motive), "lostCoreSeconds", r.LostCoreSeconds)
	steering := steer.Steering{Token: r.Token, Target: r.To.Machine, Until: r.Until}
	if r.Evicts() {
		// It may start anywhere at once. The token only marks it as ours to vacate.
		steering.Until = time.Time{}
	}
	err := m.pool.Steer(ctx, r.Job, steering)
	if err == nil {
		return nil
	}
	// The tool fails alike for a job that has just ended and for a lack of rights.
	if _, changed := m.checkRun(ctx, &r); isObjection(changed) {
		return m.callOff(&r, changed)
	}
	return m.callOff(&r, fmt.Errorf("the job cannot be steered: %w", err))
}

// objection is a cause not to go on that is nobody's failure.
type objection string

func (o objection) Error() string { return string(o) }

func isObjection(err error) bool { return errors.As(err, new(objection)) }

// callOff ends a move before its vacate, and with it the rest of its bundle.
func (m *Mover) callOff(r *action.Record, cause error) error {
	outcome := action.Aborted
	if isObjection(cause) || errors.Is(cause, context.Canceled) {
		outcome = action.Withdrawn
	}
	own := m.pending[r.Number]
	err := m.conclude(r, outcome, cause.Error())
	if own == nil {
		return err
	}
	for _, other := range m.Journal.Unfinished() {
		theirs := m.pending[other.Number]
		if theirs != nil && theirs.bundle == own.bundle && other.Stage == action.Preparing && other.Number != r.Number {
			detail := fmt.Sprintf("it only pays together with move %d", r.Number)
			err = errors.Join(err, m.conclude(&other, action.Withdrawn, detail))
		}
	}
	return err
}
