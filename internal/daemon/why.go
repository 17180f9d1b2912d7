package daemon

import (
	"errors"
	"fmt"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
)

// Explanation is why a job was moved, spared or kept waiting.
type Explanation struct {
	Job     string          `json:"job"`
	Owner   string          `json:"owner"`
	Reasons []string        `json:"reasons"`
	Moves   []action.Record `json:"moves"`
}

// Explain gathers what a plan, the gate and the journal say of one job.
func Explain(id string, state *pool.State, made *plan.Plan, refused []gate.Refusal, history *action.History) (Explanation, error) {
	e := Explanation{Moves: []action.Record{}}
	job, missing := state.Find(id)
	for _, r := range history.Records {
		if job != nil && r.Job.ID == job.ID || job == nil && r.Job.Named(id) {
			if e.Job != "" && e.Job != r.Job.ID {
				return Explanation{}, fmt.Errorf("several jobs were %s; give a GlobalJobId", id)
			}
			e.Job = r.Job.ID
			e.Owner = r.Owner
			e.Moves = append(e.Moves, r)
		}
	}
	if job == nil && len(e.Moves) == 0 {
		return Explanation{}, missing
	}
	if job == nil {
		e.Reasons = []string{"It is no longer in a queue that answered."}
		return e, nil
	}
	e.Job = job.ID
	e.Owner = job.Owner
	e.Reasons = made.Why(job)
	for _, refusal := range refused {
		if refusal.Move.Job.ID == job.ID {
			e.Reasons = append(e.Reasons, "That move waits: "+refusal.Reason+".")
		}
	}
	return e, nil
}

// Why explains a job as of the last cycle.
func (d *Daemon) Why(id string) (Explanation, error) {
	// A plan works some of its answers out only when asked.
	d.asking.Lock()
	defer d.asking.Unlock()
	status := d.Status()
	if status.Plan == nil {
		return Explanation{}, errors.New("the daemon has not read the pool yet")
	}
	return Explain(id, status.State, status.Plan, status.Decision.Refused, d.journal.History())
}
