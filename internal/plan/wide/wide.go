// Package wide is the stage that clears a node for a wide job that fits nowhere.
package wide

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/plan/draft"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
	"condor-balancer/internal/pool/reason"
)

// Result is what the stage adds to a plan.
type Result struct {
	Reservations []action.Reservation
	Moves        []action.Move
	Notes        []reason.Reason
	// Charges and Declined replace those of the last cycle.
	Charges  []action.Charge
	Declined map[string]time.Time
}

// job is an idle job that may have a node cleared for it.
type job struct {
	*pool.Job
	class *match.Class
	since time.Time
}

type stage struct {
	Result
	ix            *index.Index
	draft         *draft.Draft
	nodes         *clearing.Nodes
	budget        budget
	freeElsewhere pool.Cores
}

// Plan renews the wide jobs' reservations, and then makes new ones.
func Plan(ix *index.Index, d *draft.Draft, nodes *clearing.Nodes) Result {
	if !ix.Policy.Wide.On {
		return Result{Charges: ix.Controls.Charges}
	}
	s := &stage{ix: ix, draft: d, nodes: nodes, freeElsewhere: nodes.FreeCores()}
	s.Charges = chargeIdleCores(ix)
	s.budget = newBudget(ix, s.Charges)
	s.Declined = map[string]time.Time{}
	maps.Copy(s.Declined, ix.Controls.Declined)
	maps.DeleteFunc(s.Declined, func(_ string, when time.Time) bool {
		return ix.Now.Sub(when) > ix.Policy.Budget.CoolDown
	})
	unserved := s.renewAll(s.waitingJobs())
	s.reserveFor(unserved)
	return s.Result
}

// waitingJobs returns the wide jobs that have waited long enough, the longest first.
func (s *stage) waitingJobs() (jobs []job) {
	now := s.ix.Now
	wide := &s.ix.Policy.Wide
	startable := map[*match.Class]float64{}
	for i, j := range s.nodes.Queue.Jobs {
		class := s.nodes.Queue.Classes[i]
		if !class.Runnable || !s.isWide(j, class) || !s.draft.Competes(j) || j.Parallel(now) {
			continue
		}
		if since := j.IdleSince(now); now.Sub(since) >= wide.After && s.wouldBeMatched(j, class, startable) {
			jobs = append(jobs, job{j, class, since})
		}
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return a.since.Compare(b.since) })
	return jobs
}

func (s *stage) isWide(j *pool.Job, class *match.Class) bool {
	wide := &s.ix.Policy.Wide
	return j.Eval(wide.Jobs, s.ix.Now).IsTrue() || wide.ByMemory && s.isWideByMemory(class.Request)
}

func (s *stage) isWideByMemory(request pool.Resources) bool {
	largest := s.nodes.Queue.Largest
	share := float64(request.Memory / largest.Memory)
	return share >= 0.5 && share > float64(request.Cpus/largest.Cpus)
}

// wouldBeMatched counts a job against what the site's limits and quotas leave for its class.
func (s *stage) wouldBeMatched(j *pool.Job, class *match.Class, startable map[*match.Class]float64) bool {
	if _, known := startable[class]; !known {
		copies, why := s.ix.StartableCopies(j)
		startable[class] = copies
		if copies == 0 {
			s.Notes = append(s.Notes, reason.Reason{Code: reason.WideJobBlocked, Name: j.Owner, Detail: why.Name})
		}
	}
	startable[class]--
	return startable[class] >= 0
}

// renewAll returns the jobs that are left without a reservation.
func (s *stage) renewAll(waiting []job) []job {
	for _, r := range s.ix.Controls.Reservations {
		i := slices.IndexFunc(waiting, func(w job) bool { return w.ID == r.Job })
		if i >= 0 && s.renew(r, waiting[i]) {
			waiting = slices.Delete(waiting, i, i+1)
		}
	}
	return waiting
}

// renew keeps a reservation whose job still waits, unless it costs too much or its room is not being taken.
func (s *stage) renew(r action.Reservation, w job) bool {
	root := s.nodes.Standing(&r)
	if root == nil || !s.stillServes(&r, root, w) {
		return false
	}
	// Room that is neither free nor any job's is on its way back, and no reason to start again elsewhere.
	option, _ := s.nodes.Assess(root, s.need(w))
	if option.Waiting > 0 {
		r.Ready = time.Time{}
	} else {
		r.Ready = cmp.Or(r.Ready, s.ix.Now)
		if s.ix.Now.Sub(r.Ready) > s.ix.Policy.MoveTimeout {
			s.Declined[w.ID] = s.ix.Now
			return false
		}
	}
	s.keep(r, w, option)
	return true
}

func (s *stage) stillServes(r *action.Reservation, root *pool.Slot, w job) bool {
	// Once another of the owner's jobs has taken the room, this node may no longer be the cheapest.
	tookTheRoom := func(j *pool.Job) bool {
		size := j.Size(s.ix.Now)
		asWide := size.Cpus >= r.Size.Cpus && (size.Memory >= r.Size.Memory || !s.isWideByMemory(r.Size))
		return j.Owner == r.For && j.Started.After(r.Since) && asWide
	}
	return r.Size == w.class.Request &&
		s.nodes.Queue.Size(root).Covers(r.Size) &&
		s.budget.left(r.For) > 0 &&
		s.draft.Permits(w.Job, root) &&
		!slices.ContainsFunc(s.draft.Residents(root), tookTheRoom)
}

func (s *stage) reserveFor(waiting []job) {
	free := s.newFreeRoom()
	// A class has the jobs of one owner, so what fails for one of them fails for all.
	hopeless := map[*match.Class]bool{}
	for _, w := range waiting {
		if float64(len(s.Reservations)+1) > s.maxNodes() || !s.nodes.MayAdd() {
			return
		}
		if _, declined := s.Declined[w.ID]; declined || hopeless[w.class] || s.fitsNow(w, free) {
			continue
		}
		hopeless[w.class] = !s.reserve(w)
	}
}

func (s *stage) maxNodes() float64 {
	limit := s.ix.Policy.Wide.Nodes
	if limit.Relative && limit.Number > 0 {
		return max(limit.Number*float64(len(s.nodes.Queue.Roots)), 1)
	}
	return limit.Number
}

// freeRoom is what a root slot has free, less what earlier wide jobs will take.
type freeRoom struct {
	root *pool.Slot
	left pool.Resources
}

func (s *stage) newFreeRoom() (free []freeRoom) {
	for _, root := range s.nodes.Queue.Roots {
		if root.Free().Cpus > 0 {
			free = append(free, freeRoom{root, root.Free()})
		}
	}
	return free
}

// fitsNow sets free room aside for a job, if there is some. The job then waits for something other than room.
func (s *stage) fitsNow(w job, free []freeRoom) bool {
	for i, room := range free {
		hasRoom := room.left.Covers(w.class.Request) && s.draft.Reservable(room.root)
		if hasRoom && s.couldStart(w, room.root) && s.nodes.WouldStart(w.class, room.root, nil) {
			free[i].left = room.left.Minus(w.class.Request)
			return true
		}
	}
	return false
}

func (s *stage) couldStart(w job, root *pool.Slot) bool {
	return w.class.Suits(root) && s.draft.Permits(w.Job, root)
}

func (s *stage) need(w job) clearing.Need {
	return clearing.Need{Size: w.class.Request, FreeElsewhere: s.freeElsewhere}
}

// asWide admits the owner's jobs that are as wide. Naming the job itself would give every job its own autocluster.
var asWide = classad.MustParse(
	`TARGET.Owner =?= Who && TARGET.RequestCpus >= Cores && (TARGET.RequestGPUs ?: 0) >= Devices`)

var asLarge = classad.MustParse(`TARGET.RequestMemory >= MiB`)

func (s *stage) member(w job) *classad.Expr {
	request := w.class.Request
	member := asWide.Fill(
		pool.SetText("Who", w.Owner),
		pool.SetInt("Cores", request.Cpus),
		pool.SetInt("Devices", request.GPUs),
	)
	if s.isWideByMemory(request) {
		return classad.All(member, asLarge.Fill(pool.SetInt("MiB", request.Memory)))
	}
	return member
}

func (s *stage) reserve(w job) bool {
	request := w.class.Request
	member, writable := s.member(w).OldSyntax()
	option, found := s.nodes.Cheapest(s.need(w), func(root *pool.Slot) bool { return s.couldStart(w, root) })
	if !writable || !found {
		return false
	}
	if cmp.Or(option.Lost, option.Waste) >= s.budget.left(w.Owner) {
		s.Notes = append(s.Notes, reason.Named(reason.WideBudgetSpent, w.Owner))
		return false
	}
	motive := action.Motive{Code: reason.WideJob, For: w.Owner, Job: w.ID, Cores: request.Cpus}
	if s.isWideByMemory(request) {
		motive.Minimum = pool.Resources{Memory: request.Memory}
	}
	s.keep(action.Reservation{
		Purpose: action.ForWide,
		For:     w.Owner,
		Job:     w.ID,
		Size:    request,
		Member:  member,
		Motive:  motive,
	}, w, option)
	return true
}

// keep reserves, and charges the owner for what then happens: the lost work of the moves, or else the idle cores.
func (s *stage) keep(r action.Reservation, w job, option clearing.Option) {
	if option.Lost >= s.budget.left(r.For) || !s.nodes.WouldStart(w.class, option.Root, option.Leavers) {
		option.Leavers = nil
	}
	r, moves := s.nodes.Reserve(r, option, false)
	s.Reservations = append(s.Reservations, r)
	s.Moves = append(s.Moves, moves...)
	if len(moves) == 0 {
		s.budget.spend(r.For, option.Waste)
		return
	}
	s.budget.spend(r.For, option.Lost)
	for _, j := range option.Leavers {
		s.freeElsewhere -= j.Size(s.ix.Now).Cpus
	}
}
