// Package maintain is the stage that empties nodes, by a deadline or in turns, and fences black holes.
package maintain

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

type stage struct {
	Result
	ix    *index.Index
	draft *draft.Draft
	nodes *clearing.Nodes
	roots map[string][]*pool.Slot // by host, in lower case

	standing       map[closed]steer.Closure // the last cycle's
	room, roomNow  func() *draft.Room
	waitingClasses func() []*match.Class
	isWanted       map[*pool.Slot]bool
	clock          rounds
	past           []booking // the moves that count against a budget
	booked         []booking // those that the drains so far have promised
	promised       map[*pool.Job]Job
	isEvicted      map[*pool.Job]bool
}

type closed struct{ drain, host string }

// Result is what the stage adds to a plan.
type Result struct {
	Closures []action.Closure
	Moves    []action.Move
	// Evictions are those at a hard deadline.
	Evictions []action.Move
	Promises  map[string]action.Promise
	Drains    []Progress
	// Advanced has each drain that gets further in this cycle, as it then is.
	Advanced []action.Drain
	Notes    []reason.Reason

	// Combine returns Moves together with those of the other stages.
	Combine func(others []action.Move) []action.Move
}

// Progress is how a drain stands, and what will become of its nodes and their jobs.
type Progress struct {
	action.Drain
	Finishing, Moves, AtRisk []Job
	// Needs are the budgets with which more jobs could be moved in time.
	Needs []Need
	Schedule
	// Behind says how it has fallen behind what was ordered.
	Behind []reason.Reason
	// Open are the nodes that cannot be kept free of new jobs, and Forgetful those that a restart would open.
	Open      []OpenNode
	Forgetful []string
}

// OpenNode is a node that a drain has no hold on.
type OpenNode struct {
	Machine string
	Why     reason.Reason
}

// Job is a job on a node that is being drained.
type Job struct {
	ID, Owner, Machine string
	// End is when it should end. It is zero if that is unknown.
	End             time.Time
	LostCoreSeconds float64
	// MoveAt is the latest that it is moved, and To is set if that is now.
	MoveAt time.Time
	To     string
	// AtCheckpoint is true if it goes back to the queue when it has saved its work.
	AtCheckpoint bool
	// Stays says why a job at risk cannot be moved in time.
	Stays reason.Reason
	// Eviction is what a hard deadline would do to a job at risk, or nil.
	Eviction *Eviction
}

// Plan closes the nodes whose turn it is, and moves the jobs that would not end in time.
func Plan(ix *index.Index, d *draft.Draft, nodes *clearing.Nodes) Result {
	s := &stage{ix: ix, draft: d, nodes: nodes}
	s.Combine = s.combine
	if len(ix.Controls.Drains) == 0 && !ix.Policy.BlackHoles.Fence {
		return s.Result
	}
	s.survey()
	for _, order := range ix.Controls.Drains {
		if order.InForce(ix.Now) {
			s.Drains = append(s.Drains, s.newDrain(order).plan())
		}
	}
	s.fenceBlackHoles()
	return s.Result
}

func (s *stage) survey() {
	s.roots = map[string][]*pool.Slot{}
	for _, root := range s.ix.Roots {
		host := classad.Fold(root.Machine)
		s.roots[host] = append(s.roots[host], root)
	}
	s.standing = map[closed]steer.Closure{}
	for _, c := range s.ix.Controls.Closures {
		s.standing[closed{c.Drain, c.Machine}] = c.Closure
	}
	s.room = sync.OnceValue(func() *draft.Room { return draft.NewLaterRoom(s.ix) })
	s.roomNow = sync.OnceValue(func() *draft.Room { return draft.NewRoom(s.ix) })
	s.waitingClasses = sync.OnceValue(s.findWaitingClasses)
	s.isWanted = map[*pool.Slot]bool{}
	s.isEvicted = map[*pool.Job]bool{}
	s.promised = map[*pool.Job]Job{}
	s.clock = newRounds(s.ix)
	s.past = s.clock.pastMoves(s.ix.History)
}

// guardable returns those of a host's startds that would obey a closure. It says why any would not.
func (s *stage) guardable(roots []*pool.Slot) (startds []pool.Startd, why reason.Reason) {
	if len(roots) == 0 {
		return nil, reason.Of(reason.Offline)
	}
	for _, root := range roots {
		unguardable := s.ix.WhyUnguardable(root)
		if root.Offline {
			unguardable = reason.Of(reason.Offline)
		}
		why = cmp.Or(unguardable, why)
		// A node that is silent or draining for now keeps its closure, for when it is back.
		isPassing := unguardable.Code == reason.Stale || unguardable.Code == reason.Draining
		if (!unguardable.Applies() || isPassing) && !slices.Contains(startds, root.Startd) {
			startds = append(startds, root.Startd)
		}
	}
	return startds, why
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
