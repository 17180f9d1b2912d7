package wide

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// job is an idle job.
type job struct {
	*pool.Job
	class *match.Class
	since time.Time
}

// idleJobs returns the wide jobs that would be matched if there were room, the longest-waiting first. Of the narrow
// ones it returns the oldest of each class.
func (s *stage) idleJobs() (wide, narrow []job) {
	now := s.ix.Now
	startable := map[*match.Class]float64{}
	declined := map[*match.Class]bool{}
	places := map[*match.Class]int{} // in narrow
	for i, j := range s.nodes.Queue.Jobs {
		class := s.nodes.Queue.Classes[i]
		if !class.Runnable {
			continue
		}
		idle := job{j, class, j.IdleSince(now)}
		if !s.isWide(j, class.Request) {
			if place, known := places[class]; !known {
				places[class] = len(narrow)
				narrow = append(narrow, idle)
			} else if idle.since.Before(narrow[place].since) {
				narrow[place] = idle
			}
			continue
		}
		if _, didNotCome := s.Declined[j.ID]; didNotCome {
			declined[class] = true
			s.note(reason.Named(reason.WideRoomNotTaken, j.Owner))
		}
		isOurs := s.draft.Competes(j) && !j.Parallel(now) && s.ix.Policy.Rollout.HasJob(j.Ad, now)
		if isOurs && s.wouldBeMatched(j, class, startable) {
			wide = append(wide, idle)
		}
	}
	// Whatever kept one job from the room that was made for it keeps its like away too.
	wide = slices.DeleteFunc(wide, func(w job) bool { return declined[w.class] })
	slices.SortStableFunc(wide, func(a, b job) int { return a.since.Compare(b.since) })
	return wide, narrow
}

func (s *stage) isWide(j *pool.Job, request pool.Resources) bool {
	wide := &s.ix.Policy.Wide
	return j.Eval(wide.Jobs, s.ix.Now).IsTrue() || wide.BySize && !s.largeIn(request).IsZero()
}

// largeIn returns a request's memory and disk, where that is half of the largest node's and its cores are less.
func (s *stage) largeIn(request pool.Resources) (large pool.Resources) {
	largest := s.nodes.Queue.Largest
	isLarge := func(share float64) bool { return share >= 0.5 && share > float64(request.Cpus/largest.Cpus) }
	if isLarge(float64(request.Memory / largest.Memory)) {
		large.Memory = request.Memory
	}
	if isLarge(float64(request.Disk / largest.Disk)) {
		large.Disk = request.Disk
	}
	return large
}

// wouldBeMatched counts a job against what the site's limits and quotas leave for its class.
func (s *stage) wouldBeMatched(j *pool.Job, class *match.Class, startable map[*match.Class]float64) bool {
	if why := s.ix.Accounts().WhyNotOffered(j); why.Applies() {
		// Those before it may be as wide, and then it only has to wait its turn.
		if _, anyOffered := startable[class]; !anyOffered {
			s.note(reason.Reason{Code: reason.WideJobBlocked, Name: j.Owner, Detail: settingOf(why)})
		}
		return false
	}
	if _, known := startable[class]; !known {
		headroom := s.ix.Accounts().Headroom(j)
		startable[class] = headroom.Jobs
		if headroom.Jobs == 0 {
			s.note(reason.Reason{Code: reason.WideJobBlocked, Name: j.Owner, Detail: settingOf(headroom.Why)})
		}
	}
	startable[class]--
	return startable[class] >= 0
}

// settingOf names the limit, the group or the knob behind a reason of the negotiator's.
func settingOf(why reason.Reason) string {
	if why.Code == reason.AtCeiling {
		return "condor_userprio -setceiling"
	}
	return cmp.Or(why.Detail, why.Name)
}

// widthOf returns what makes a request wide. A job is as wide if it asks for as much of that.
func (s *stage) widthOf(request pool.Resources) pool.Resources {
	width := s.largeIn(request)
	width.Cpus = request.Cpus
	width.GPUs = request.GPUs
	return width
}

func (s *stage) asWide(request, reserved pool.Resources) bool {
	return request.Covers(s.widthOf(reserved))
}

var ownedBy = classad.MustParse(`TARGET.Owner =?= Who`)

// member admits the jobs that are as wide. Naming the job itself would give every job its own autocluster.
func (s *stage) member(w job, onlyTheOwners bool) string {
	var terms []string
	if onlyTheOwners {
		// If the name cannot be written, the room is for any job as wide, as it is without moves.
		if owner, writable := ownedBy.Fill(pool.SetText("Who", w.Owner)).OldSyntax(); writable {
			terms = append(terms, owner)
		}
	}
	for i, amount := range s.widthOf(w.class.Request).List() {
		if amount > 0 {
			terms = append(terms, fmt.Sprintf("TARGET.%s >= %d", pool.RequestNames[i], int64(amount)))
		}
	}
	return strings.Join(terms, " && ")
}

// allowedDelayOn lets a job that is wide, but less so, use the room a little longer. It too would need a node cleared.
func (s *stage) allowedDelayOn(reserved pool.Resources) clearing.AllowedDelay {
	return func(j *pool.Job, class *match.Class) (time.Duration, bool) {
		if s.asWide(class.Request, reserved) {
			return 0, true
		}
		if s.isWide(j, class.Request) {
			return s.shortWhile(), false
		}
		return 0, false
	}
}

func (s *stage) groupOf(j *pool.Job) *negotiator.Group { return s.ix.Accounts().Submitter(j).Group }
