package move

import (
	"context"
	"errors"
	"maps"
	"slices"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
)

// runsAtOnce keeps the constraint short that a schedd tries on every job.
const runsAtOnce = 200

// Evict vacates jobs at a hard deadline. Their schedds see to it that each is still in the run that was planned for.
func (m *Mover) Evict(ctx context.Context, evictions []action.Move) error {
	bySchedd := map[string][]action.Move{}
	for _, e := range evictions {
		bySchedd[e.Job.Schedd] = append(bySchedd[e.Job.Schedd], e)
	}
	for _, schedd := range slices.Sorted(maps.Keys(bySchedd)) {
		for some := range slices.Chunk(bySchedd[schedd], runsAtOnce) {
			if err := m.evict(ctx, schedd, some); err != nil {
				return err
			}
		}
	}
	return nil
}

// evict fails only if the journal does.
func (m *Mover) evict(ctx context.Context, schedd string, evictions []action.Move) error {
	m.vacating.Lock()
	defer m.vacating.Unlock()
	now := m.Now()
	var records []action.Record
	var runs []pool.Run
	for _, e := range evictions {
		if m.guards.Reserved(&e) {
			until := now.Add(e.VacateTime + m.Policy().MoveTimeout)
			records = append(
				records,
				action.Record{Move: e, Stage: action.Vacating, Tool: jobTool, Began: now, Vacated: now, Until: until},
			)
			runs = append(runs, e.Job)
		}
	}
	if len(records) == 0 || m.Shut().Applies() {
		return nil
	}
	if err := m.Journal.Append(records); err != nil {
		return err
	}
	for i := range records {
		m.logOf(&records[i]).Info("vacating at a hard deadline", "lostCoreSeconds", records[i].LostCoreSeconds)
	}
	failure := m.pool.VacateRuns(ctx, schedd, runs)
	if failure == nil {
		return nil
	}
	m.Log.Error("jobs cannot be vacated", "schedd", schedd, "error", failure)
	var err error
	for _, r := range records {
		r.Detail = failure.Error()
		err = errors.Join(err, m.Journal.Update(r))
	}
	return err
}
