package advise

import (
	"slices"
	"time"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// patience is how long a job must have waited for that to be a finding.
const patience = 10 * time.Minute

const clearsForWideJobs = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n"

// Starving is wide jobs that fit on no node, although enough cores are free for one.
type Starving struct {
	Jobs
	Cores  pool.Cores // of each
	Waited time.Duration
	// Free is on so many Nodes that suit them, and Most is the most on one.
	Free, Most pool.Cores
	Nodes      int
}

func (e *examination) wideJobsStarve() (f Finding) {
	var asked pool.Cores
	room := e.queue.Room()
	isFull := func(root *pool.Slot) bool { return root.Free().Cpus == 0 }
	withFreeCores := slices.DeleteFunc(slices.Clone(e.queue.Roots), isFull)
	for _, class := range e.waiting {
		s := Starving{Jobs: class.summary(), Cores: class.Request.Cpus, Waited: class.longestWait(e.Now)}
		isWide := s.Cores > 1 && class.jobs[0].Eval(e.Policy.Wide.Jobs, e.Now).IsTrue()
		if !isWide || s.Waited < patience || room.Fits(class.Class) || !s.findsScatteredRoom(class.Class, withFreeCores) {
			continue
		}
		asked += class.cores()
		f.Free.Cpus = max(f.Free.Cpus, s.Free)
		f.Starving = append(f.Starving, s)
		f.Code = WideJobsStarve
	}
	f.CoreHours = inADay(min(asked, f.Free.Cpus))
	f.Config, f.Covered = e.unlessSet(e.Policy.Wide.On, clearsForWideJobs)
	return f
}

// findsScatteredRoom adds up what is free on the slots that suit. It is false if any one has the cores, or all do not.
func (s *Starving) findsScatteredRoom(class *match.Class, roots []*pool.Slot) bool {
	if slices.ContainsFunc(roots, func(root *pool.Slot) bool { return root.Size.Cpus >= s.Cores && class.Suits(root) }) {
		return false
	}
	var free pool.Resources
	last := ""
	for _, root := range roots {
		if !class.Suits(root) {
			continue
		}
		free = free.Plus(root.Free())
		s.Most = max(s.Most, root.Free().Cpus)
		if root.Machine != last {
			s.Nodes++
			last = root.Machine
		}
	}
	s.Free = free.Cpus
	return free.Covers(class.Request)
}

// unlessSet gives the config, or else says that the setting is there.
func (e *examination) unlessSet(isSet bool, config string) (string, Coverage) {
	switch {
	case !isSet:
		return config, NotCovered
	case e.Policy.Mode != policy.Act:
		return "", CoveredOnceActing
	}
	return "", Covered
}

// What counts as enough stranded to be a finding.
const (
	leastStrandedShare            = 0.02
	leastStrandedCores pool.Cores = 2
)

// StrandedRoom is cores or GPUs of one slot that no waiting job can use, for want of something else.
type StrandedRoom struct {
	Machine, Lacking string
	Stranded, Free   pool.Resources
}

func (e *examination) stranded() (f Finding) {
	var cost pool.Cores
	for _, root := range e.queue.Roots {
		free := root.Free()
		wantsItsGPUs := func(r pool.Resources) bool { return r.GPUs > 0 && free.GPUs >= r.GPUs }
		wantsItsCores := func(r pool.Resources) bool { return r.GPUs == 0 && free.Cpus >= r.Cpus }
		s := StrandedRoom{Machine: root.Machine, Free: free}
		if free.GPUs > 0 {
			s.Lacking = e.lacking(root, wantsItsGPUs)
		}
		if s.Lacking != "" {
			s.Stranded.GPUs = free.GPUs
			cost += root.Total().Cpus * pool.Cores(free.GPUs/root.Total().GPUs)
		} else if free.Cpus > 0 {
			s.Lacking = e.lacking(root, wantsItsCores)
			s.Stranded.Cpus = free.Cpus
		}
		if s.Lacking != "" {
			cost += s.Stranded.Cpus
			f.Free = f.Free.Plus(s.Stranded)
			f.Stranded = append(f.Stranded, s)
		}
	}
	if f.Free.GPUs == 0 && f.Free.Cpus < max(leastStrandedCores, leastStrandedShare*e.queue.Total.Cpus) {
		return Finding{}
	}
	f.Code = Stranded
	f.CoreHours = inADay(cost)
	if f.Free.GPUs > 0 {
		f.Config, f.Covered = e.unlessSet(e.Policy.Wide.On, clearsForWideJobs)
		if e.Policy.Rank.Name == policy.RankPack {
			f.Config += "BALANCER_RANK = gpu\n"
		}
	}
	return f
}

// smallestJobs stand in for a queue that was not recorded.
var smallestJobs = []pool.Resources{{Cpus: 1, Memory: 128}, {Cpus: 1, Memory: 128, GPUs: 1}}

// lacking names the resource for want of which none of the waiting jobs that are of interest can start on a root slot.
// It is "" if one can, or if there is none.
func (e *examination) lacking(root *pool.Slot, ofInterest func(request pool.Resources) bool) (resource string) {
	free := root.Free()
	// A match is tried only where it would change the answer.
	consider := func(request pool.Resources, suits func(*pool.Slot) bool) (canStart bool) {
		if !ofInterest(request) {
			return false
		}
		if free.Covers(request) {
			return suits(root)
		}
		if resource == "" && suits(root) {
			resource = free.Lacking(request)
		}
		return false
	}
	for i := 0; !e.State.Ads.HasJobs && i < len(smallestJobs); i++ {
		if consider(smallestJobs[i], func(*pool.Slot) bool { return true }) {
			return ""
		}
	}
	for i := range e.waiting {
		if class := e.waiting[i].Class; consider(class.Request, class.Suits) {
			return ""
		}
	}
	return resource
}

// NeverRun is jobs that no node would take, whatever ends or passes.
type NeverRun struct {
	Jobs
	Blame match.Blame
}

func (e *examination) neverRuns() (f Finding) {
	var asked pool.Cores
	for _, class := range e.idle {
		if class.SuitsSome() || len(e.queue.Roots) == 0 || class.Wakes() || e.Site.Schedd(class.jobs[0].Schedd).Flocks {
			continue
		}
		if blame := e.queue.Blame(class.Class); !blame.Passes() {
			asked += class.cores()
			f.NeverRun = append(f.NeverRun, NeverRun{class.summary(), blame})
			f.Code = NeverRuns
		}
	}
	f.CoreHours = inADay(min(asked, e.queue.Total.Cpus))
	return f
}
