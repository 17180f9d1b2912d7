package admit

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Edits returns the batches that put a result on the jobs. A waiting job is edited only when its reason changes or
// half of its time has run, so a large backlog costs its schedd little.
func (r *Result) Edits(state *pool.State, p *policy.Admission) []action.Edit {
	b := batches{index: map[batchKey]int{}}
	now := state.Now
	for _, j := range r.Admitted[r.Already:] {
		b.add(j, steer.Verdict{Admitted: now})
	}
	keep := func(j *pool.Job, reason string) {
		said, _ := classad.Context{My: j.Ad}.Attr(reasonAttr).Text()
		if said != reason || steer.Moment(j.Ad, waitAttr).Sub(now) < p.Timeout/2 {
			b.add(j, steer.Verdict{Until: now.Add(p.Timeout), Reason: reason})
		}
	}
	for _, w := range r.Waiting {
		keep(w.Job, w.Reason)
	}
	// Or an owner could collect admissions by holding jobs, and release them all at once.
	for _, j := range state.Jobs {
		if j.Status == pool.Held && j.Ad.Lookup(waitAttr) != nil && j.WantsSlot(now) {
			keep(j, "it is held, and is considered once it is released")
		}
	}
	return b.edits
}

// Everyone returns the batches that admit every waiting job, for when admission is turned off or undone.
func Everyone(state *pool.State) []action.Edit {
	b := batches{index: map[batchKey]int{}}
	for _, j := range state.Jobs {
		if !j.StandIn && Gated(j, state.Now) {
			b.add(j, steer.Verdict{Admitted: state.Now})
		}
	}
	return b.edits
}

type batchKey struct {
	schedd, reason string
	until          time.Time
}

type batches struct {
	edits []action.Edit
	index map[batchKey]int
}

func (b *batches) add(j *pool.Job, v steer.Verdict) {
	key := batchKey{j.Schedd, v.Reason, v.Until}
	i, known := b.index[key]
	if !known {
		i = len(b.edits)
		b.index[key] = len(b.edits)
		b.edits = append(b.edits, action.Edit{Schedd: j.Schedd, Verdict: v})
	}
	b.edits[i].Jobs = append(b.edits[i].Jobs, j.Run)
}
