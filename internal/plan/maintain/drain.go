// Package maintain is the stage that empties nodes by a deadline, and fences black holes.
package maintain

import (
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/forecast"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Result is what the stage adds to a plan.
type Result struct {
	Closures []action.Closure
	Moves    []action.Move
	Drains   []Progress
	Notes    []reason.Reason
}

// Progress is what becomes of the jobs on a drain's nodes.
type Progress struct {
	action.Drain
	Finishing, Moves, AtRisk []Job
	// Open are the nodes that cannot be kept free of new jobs.
	Open []OpenNode
}

// OpenNode is a node that a drain has no hold on.
type OpenNode struct {
	Machine string
	Why     reason.Reason
}

// Job is a job on a node that is being drained.
type Job struct {
	ID, Owner, Machine string
	// End is when it should end.
	End             time.Time
	LostCoreSeconds float64
	// MoveAt is the latest that it is moved, and To is set if that is now.
	MoveAt time.Time
	To     string
	// Stays says why a job at risk cannot be moved.
	Stays reason.Reason
}

type stage struct {
	Result
	ix    *index.Index
	draft *draft.Draft
	nodes *clearing.Nodes
	roots map[string][]*pool.Slot // by host, in lower case
}

// Plan closes the nodes of each drain, and moves the jobs that would not end in time.
func Plan(ix *index.Index, d *draft.Draft, nodes *clearing.Nodes) Result {
	if len(ix.Controls.Drains) == 0 && !ix.Policy.BlackHoles.Fence {
		return Result{}
	}
	s := &stage{ix: ix, draft: d, nodes: nodes, roots: map[string][]*pool.Slot{}}
	for _, root := range ix.Roots {
		host := classad.Fold(root.Machine)
		s.roots[host] = append(s.roots[host], root)
	}
	for _, drain := range ix.Controls.Drains {
		if drain.InForce(ix.Now) {
			s.Drains = append(s.Drains, s.drain(drain))
		}
	}
	s.fenceBlackHoles()
	return s.Result
}

func (s *stage) drain(d action.Drain) Progress {
	p := Progress{Drain: d}
	var earlier steer.Closure
	for _, c := range s.ix.Controls.Closures {
		if c.By.Equal(d.By) && c.Until.Equal(d.Until) {
			earlier = c.Closure
		}
	}
	closure := s.nodes.Closure(d.By, d.Until, earlier)
	for _, name := range d.Nodes {
		roots := s.roots[classad.Fold(name)]
		if why := s.close(action.ForDrain, roots, closure); why.Applies() {
			p.Open = append(p.Open, OpenNode{name, why})
		}
		for _, root := range roots {
			for _, j := range s.draft.Residents(root) {
				s.judge(&p, j, root)
			}
		}
	}
	s.addLeaving(&p)
	return p
}

// close puts a closure on those of a host's startds that would obey it. It says why any would not.
func (s *stage) close(purpose action.Purpose, roots []*pool.Slot, closure steer.Closure) (why reason.Reason) {
	if len(roots) == 0 {
		return reason.Of(reason.Offline)
	}
	c := action.Closure{Purpose: purpose, Machine: roots[0].Machine, Closure: closure}
	for _, root := range roots {
		unguardable := s.ix.WhyUnguardable(root)
		if unguardable.Applies() {
			why = unguardable
		}
		// A node that is silent or draining for now keeps its closure, for when it is back.
		ours := unguardable.Code != reason.OutsideRollout && unguardable.Code != reason.Unguarded && !root.Offline
		if ours && !slices.Contains(c.Startds, root.Startd) {
			c.Startds = append(c.Startds, root.Startd)
		}
	}
	if len(c.Startds) > 0 {
		s.Closures = append(s.Closures, c)
	}
	return why
}

// addLeaving lists the jobs that an earlier cycle, or a rule, is taking off the drain's nodes.
func (s *stage) addLeaving(p *Progress) {
	for _, r := range s.ix.History.InFlight() {
		if slices.ContainsFunc(p.Nodes, func(name string) bool { return strings.EqualFold(name, r.From.Machine) }) {
			p.Moves = append(p.Moves, Job{
				ID: r.Job.ID, Owner: r.Owner, Machine: r.From.Machine, To: r.To.Machine,
				LostCoreSeconds: r.LostCoreSeconds, MoveAt: r.Began,
			})
		}
	}
	for _, name := range p.Nodes {
		for _, root := range s.roots[classad.Fold(name)] {
			for _, j := range s.draft.Leavers(root) {
				if !slices.ContainsFunc(p.Moves, func(listed Job) bool { return listed.ID == j.ID }) {
					p.Moves = append(p.Moves, s.describe(j, root, s.ix.Now))
				}
			}
		}
	}
}

func (s *stage) describe(j *pool.Job, root *pool.Slot, moveAt time.Time) Job {
	return Job{
		ID: j.ID, Owner: j.Owner, Machine: root.Machine, MoveAt: moveAt,
		End:             s.ix.Now.Add(s.ix.Forecast.Remaining(j).Median()).Truncate(time.Second),
		LostCoreSeconds: j.LostWork(s.ix.Now),
	}
}

// The shares of a job's forecast at which it counts as sure to end in time, and as sure not to.
const (
	surelyEnds = 0.9
	mayYetEnd  = 0.1
)

// passing are the reasons for which a job cannot be moved now, but should be movable soon.
var passing = []reason.Code{reason.SourceInMove, reason.RecentlyCalledOff, reason.TooYoung}

func (s *stage) judge(p *Progress, j *pool.Job, root *pool.Slot) {
	now := s.ix.Now
	remaining := s.ix.Forecast.Remaining(j)
	entry := s.describe(j, root, time.Time{})
	// An owner who has declared more time since the submission is believed.
	declaredEnd := s.ix.Forecast.DeclaredEnd(j)
	mayRunOn := declaredEnd.After(p.By)
	if !now.Add(remaining.Quantile(surelyEnds)).After(p.By) && !mayRunOn {
		p.Finishing = append(p.Finishing, entry)
		return
	}
	latestMove := p.By.Add(-s.timeToMove(j))
	stays := s.ix.WhyStays(s.ix.Object(j))
	switch {
	case slices.Contains(passing, stays.Code):
	case stays.Applies():
		entry.Stays = stays
	case !now.Before(latestMove) || s.willOutlast(remaining, p.By) && s.losesLeastNow(j):
		entry.Stays = s.move(&entry, j, root, &p.Drain)
	case !s.draft.CouldMove(j):
		entry.Stays = reason.Of(reason.NowhereToGo)
	}
	if entry.Stays.Applies() {
		p.AtRisk = append(p.AtRisk, entry)
		return
	}
	if entry.To == "" {
		entry.MoveAt = slices.MaxFunc([]time.Time{latestMove, now}, time.Time.Compare)
	}
	p.Moves = append(p.Moves, entry)
}

// cyclesToMove leaves time for a node's jobs to pass the budgets, a few in each cycle.
const cyclesToMove = 20

func (s *stage) timeToMove(j *pool.Job) time.Duration {
	return j.VacateTime(s.ix.Now) + s.ix.Policy.MoveTimeout + cyclesToMove*s.ix.Policy.Service.Interval
}

// willOutlast is never true on a guess. A job that may yet end in time is given that chance until it must move.
func (s *stage) willOutlast(remaining forecast.Remaining, by time.Time) bool {
	return !remaining.Blind() && s.ix.Now.Add(remaining.Quantile(mayYetEnd)).After(by)
}

// losesLeastNow is true for a job that saves nothing, and so loses more with every minute, or has just saved its work.
func (s *stage) losesLeastNow(j *pool.Job) bool {
	now := s.ix.Now
	unsaved := time.Duration(j.LostWork(now)/float64(max(j.Size(now).Cpus, 1))) * time.Second
	checkpoints := unsaved < now.Sub(j.Started).Truncate(time.Second)
	return !checkpoints || unsaved <= 2*s.ix.Policy.Service.Interval
}

func (s *stage) move(entry *Job, j *pool.Job, root *pool.Slot, d *action.Drain) (stays reason.Reason) {
	r := action.Reservation{
		Purpose: action.ForDrain, Slot: action.RefOf(root), For: d.ID,
		Motive: action.Motive{Code: reason.Maintenance, For: d.ID, By: d.By},
	}
	moves := s.draft.Clear(&r, []*pool.Job{j}, false)
	if len(moves) == 0 {
		return reason.Of(reason.NowhereToGo)
	}
	s.Moves = append(s.Moves, moves...)
	entry.To = moves[0].To.Machine
	entry.MoveAt = s.ix.Now
	return reason.None
}
