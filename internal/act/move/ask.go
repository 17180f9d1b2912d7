package move

import (
	"context"
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// jobsOf asks a schedd for some jobs, by GlobalJobId. One that has left the queue is missing.
func (m *Mover) jobsOf(ctx context.Context, schedd string, runs []pool.Run) (map[string]*pool.Job, error) {
	ads, err := m.pool.Jobs(ctx, schedd, runs)
	jobs := map[string]*pool.Job{}
	for _, ad := range ads {
		job := pool.NewJob(ad, m.Now())
		jobs[job.ID] = job
	}
	return jobs, err
}

// slotsOf asks a startd itself.
func (m *Mover) slotsOf(ctx context.Context, startd pool.Startd) ([]*pool.Slot, error) {
	ads, err := m.pool.Slots(ctx, startd)
	slots := make([]*pool.Slot, len(ads))
	for i, ad := range ads {
		slots[i] = pool.NewSlot(ad, m.Now())
		slots[i].Heard = time.Time{}
	}
	return slots, err
}

func slotOf(slots []*pool.Slot, job string) *pool.Slot {
	if i := slices.IndexFunc(slots, func(s *pool.Slot) bool { return s.JobID == job && s.Claimed() }); i >= 0 {
		return slots[i]
	}
	return nil
}

func (m *Mover) busyWith(ctx context.Context, startd pool.Startd, job string) bool {
	slots, err := m.slotsOf(ctx, startd)
	slot := slotOf(slots, job)
	return err == nil && slot != nil && slot.Running() && slot.In("Busy")
}
