package maintain

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// seemsFreeToLeave is a quick look at whether a job has opted in, and HTCondor can send it back to the queue just when
// it has saved its work. That loses nothing, so it needs no destination and no budget.
func (s *stage) seemsFreeToLeave(j *pool.Job) bool {
	return j.Checkpoints() && j.Root != nil && j.Eval(s.ix.Policy.Movable, s.ix.Now).IsTrue() &&
		steer.CanLeaveAtCheckpoint(j.Root.Ad)
}

// isFreeToLeave also asks all that a move would, and whether another node could run the job.
func (s *stage) isFreeToLeave(j *pool.Job) bool {
	from, why := s.ix.MovableFrom(s.ix.Object(j))
	if why.Applies() || from.After(s.ix.Now) {
		return false
	}
	class := s.nodes.Queue.ClassOnceIdle(j)
	return slices.ContainsFunc(s.nodes.Queue.Roots, func(root *pool.Slot) bool {
		return root.Machine != j.Root.Machine && !s.ix.InMaintenance(root) && class.Suits(root)
	})
}

// confirmLeavers takes the closer look, on the nodes that are closed.
func (d *drain) confirmLeavers() {
	for _, h := range d.hosts {
		for _, r := range h.jobs {
			if r.mayLeave && d.isDown(h) && !d.isFreeToLeave(r.job) {
				r.mayLeave, r.checkpoint = false, time.Time{}
			}
		}
		h.forecast(d.ix.Now)
	}
}

// armCheckpoints has jobs leave at the last checkpoint that is sure to come in time. For those that may outlast a
// deadline, that is before it, or before their move. In a roll it is before the node's other jobs end.
func (d *drain) armCheckpoints(late []*resident) {
	for _, r := range late {
		if !r.mayLeave || !d.isDown(r.host) || r.To != "" {
			continue
		}
		d.arm(r, cmp.Or(r.MoveAt, d.By))
		if d.isSureToLeave(r) {
			r.MoveAt, r.Stays = d.By, reason.None
		}
	}
	for _, h := range d.hosts {
		for i := 0; d.Rolls() && d.isDown(h) && i < len(h.jobs); i++ {
			if r := h.jobs[i]; r.mayLeave && r.likelyEnd.After(h.empties) {
				d.arm(r, h.empties)
			}
		}
	}
}

// isSureToLeave is true for a job at risk whose next checkpoint may be half as late again, and still in time.
func (d *drain) isSureToLeave(r *resident) bool {
	next, every := r.job.NextCheckpoint(d.ix.Now)
	mayBeStopped := r.Stays.Code == reason.MovesStopped || len(d.ix.Policy.Budget.Windows) > 0
	return r.Stays.Applies() && !mayBeStopped && every > 0 && next.Add(every/2).Before(d.By)
}

func (d *drain) arm(r *resident, by time.Time) {
	next, every := r.job.NextCheckpoint(d.ix.Now)
	r.AtCheckpoint = true
	wasArmed := slices.Contains(d.standing[closed{d.ID, r.host.name}].Leaving, r.ID)
	r.isArmed = r.isArmed || wasArmed || every == 0 || !next.Add(2*every).Before(by)
}

func (h *host) leavingAtCheckpoints() (jobs []string) {
	for _, r := range h.jobs {
		if r.isArmed {
			jobs = append(jobs, r.ID)
		}
	}
	return jobs
}
