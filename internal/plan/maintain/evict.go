package maintain

import (
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Eviction is what a hard deadline does to a job.
type Eviction struct {
	// LostCoreSeconds is what it loses then, unless it saves its work meanwhile.
	LostCoreSeconds float64
	// Harm says what its own rules, or the site's, would do to it.
	Harm reason.Reason
}

// evictionOf is nil unless the drain has a hard deadline, and the job is ours to vacate.
func (d *drain) evictionOf(r *resident) *Eviction {
	ix, j := d.ix, r.job
	isOurs := !j.StandIn && ix.Policy.Governs(j.Schedd) && ix.Policy.Rollout.HasJob(j.Ad, ix.Now)
	if !d.Evict || !isOurs || len(r.host.startds) == 0 {
		return nil
	}
	runsOn := max(d.By.Sub(ix.Now), 0)
	return &Eviction{r.LostCoreSeconds + float64(r.cores)*runsOn.Seconds(), ix.HarmOfRestart(j)}
}

// evict vacates what runs after a hard deadline, on the nodes that are seen to take no job in its place. One that is
// sending its output has done its work.
func (d *drain) evict() {
	now := d.ix.Now
	if !d.Evict || now.Before(d.By) {
		return
	}
	for _, h := range d.hosts {
		for _, r := range h.jobs {
			j := r.job
			isRunning := j.Status == pool.Running && !pool.ViewOf(j.Ad, now).Is(pool.AttrSendingOutput)
			if r.Eviction == nil || d.isEvicted[j] || !isRunning || !d.isDown(h) || !steer.IsShut(j.Root.Ad, now) {
				continue
			}
			m := action.Move{Job: j.Run, Owner: j.Owner, From: action.RefOf(j.Root), LostCoreSeconds: r.LostCoreSeconds}
			m.VacateTime = j.VacateTime(now)
			motive := action.Motive{Code: reason.HardDeadline, For: d.ID, By: d.By}
			m.Serve(&action.Reservation{Purpose: action.ForDrain, Slot: m.From, For: d.ID, Motive: motive})
			d.Evictions = append(d.Evictions, m)
			d.isEvicted[j] = true
		}
	}
}
