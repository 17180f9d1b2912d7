// Package alarm watches a pool, from one cycle to the next, for harm that our config or our guards may be doing.
package alarm

import (
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// Watch remembers the last cycle. Its zero value is ready.
type Watch struct {
	negotiatorStarted time.Time
	restarts          []time.Time

	lastSeen time.Time
	exposed  []tenant // the jobs that could be preempted at a guard
	evicted  []eviction
}

// tenant is a run on a startd.
type tenant struct {
	pool.Run
	startd  pool.Startd
	machine string
}

type eviction struct {
	tenant
	after, noticed time.Time
}

// Look returns the alarms that a new state of the pool raises.
func (w *Watch) Look(state *pool.State, policy *site.Policy, history *action.History) []reason.Reason {
	alarms := w.lookAtNegotiator(state)
	w.noteEvictions(state, history)
	alarms = append(alarms, w.judgeEvictions(state)...)
	w.exposed = exposedIn(state, policy)
	w.lastSeen = state.Now
	return alarms
}

// An administrator may restart a negotiator once or twice.
const (
	tooManyRestarts = 3
	restartsCount   = time.Hour
)

func (w *Watch) lookAtNegotiator(state *pool.State) []reason.Reason {
	started := state.Ads.Site.NegotiatorStarted
	if !started.After(w.negotiatorStarted) {
		return nil
	}
	if !w.negotiatorStarted.IsZero() {
		w.restarts = append(w.restarts, state.Now)
	}
	w.negotiatorStarted = started
	w.restarts = slices.DeleteFunc(w.restarts, func(t time.Time) bool { return state.Now.Sub(t) > restartsCount })
	if len(w.restarts) < tooManyRestarts {
		return nil
	}
	w.restarts = nil
	return []reason.Reason{reason.Counted(reason.NegotiatorRestarts, tooManyRestarts)}
}

func exposedIn(state *pool.State, policy *site.Policy) (exposed []tenant) {
	if !policy.Negotiator.Preempts {
		return nil
	}
	atRisk := map[*pool.Slot]bool{}
	for _, root := range state.Roots {
		if (root.Preference() != nil || policy.Negotiator.PreemptsByPriority) && steer.HasGuard(root.Ad) {
			atRisk[root] = true
		}
	}
	for i := 0; i < len(state.Jobs) && len(atRisk) > 0; i++ {
		if j := state.Jobs[i]; atRisk[j.Root] && !j.StandIn {
			exposed = append(exposed, tenant{j.Run, j.Root.Startd, j.Root.Machine})
		}
	}
	return exposed
}

func (w *Watch) noteEvictions(state *pool.State, history *action.History) {
	for _, t := range w.exposed {
		j := state.Job(t.ID)
		if j == nil || j.StandIn || j.Status != pool.Idle && j.Starts == t.Starts {
			continue
		}
		// A job that is run again after it exited was not evicted, nor one that left with its work saved.
		byUs := slices.ContainsFunc(history.All(), func(r action.Record) bool { return r.Job == t.Run && r.Charged() })
		if !byUs && !j.Failed(state.Now) && !j.LeftAtCheckpoint(state.Now) {
			w.evicted = append(w.evicted, eviction{t, w.lastSeen, state.Now})
		}
	}
}

// successorTime is how long a job that preempts may take to start.
const successorTime = 30 * time.Second

// judgeEvictions tells the site's own preemption, after which another job runs, from one that was for nothing.
func (w *Watch) judgeEvictions(state *pool.State) (alarms []reason.Reason) {
	w.evicted = slices.DeleteFunc(w.evicted, func(e eviction) bool {
		if state.StartedOn(e.startd, e.after, e.ID) {
			return true
		}
		if state.Now.Sub(e.noticed) < successorTime {
			return false
		}
		alarms = append(alarms, reason.Reason{Code: reason.PreemptedAtGuard, Name: e.ID, Detail: e.machine})
		return true
	})
	return alarms
}
