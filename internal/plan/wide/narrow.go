package wide

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Within a group, clearing should make a narrow job wait at most half as long again, or two hours more. It stops well
// before that, since the wide jobs that it has started run on, and fair share puts most of a delay on a few owners.
const (
	longerAtMost = 0.25
	delayAtMost  = 90 * time.Minute
)

// measureDelays brings Delays up to date, and returns those of some narrow jobs whose delay has reached the bound.
func (s *stage) measureDelays(narrow []job) (delayed []job) {
	narrow = slices.DeleteFunc(narrow, func(n job) bool { return !s.waitsForRoom(n) })
	slices.SortStableFunc(narrow, func(a, b job) int { return a.since.Compare(b.since) })
	oldest := map[*negotiator.Group]time.Time{}
	for _, n := range narrow {
		oldest[s.groupOf(n.Job)] = cmp.Or(oldest[s.groupOf(n.Job)], n.since)
	}
	s.Delays = map[string]action.Delay{}
	passed := min(max(s.ix.Now.Sub(s.ix.Controls.Charged), 0), s.ix.Policy.Quotas.ReservationTime).Seconds()
	for g, share := range s.sharesWithheld(oldest) {
		delay := action.Delay{Oldest: oldest[g]}
		if earlier, measured := s.ix.Controls.Delays[g.Name]; measured {
			// It fades as the jobs that have had it start.
			wait := max(s.ix.Now.Sub(earlier.Oldest), time.Second)
			stillWaiting := min(float64(s.ix.Now.Sub(delay.Oldest))/float64(wait), 1)
			delay.Seconds = earlier.Seconds*stillWaiting + share*passed
		}
		s.Delays[g.Name] = delay
	}
	return slices.DeleteFunc(narrow, func(n job) bool {
		wait := s.ix.Now.Sub(n.since).Seconds()
		delay := min(s.Delays[s.groupOf(n.Job).Name].Seconds, wait)
		return delay <= delayAtMost.Seconds() || delay <= longerAtMost*(wait-delay)
	})
}

// waitsForRoom is false for a job that the site's own policy keeps waiting, by a limit or by a very poor priority.
func (s *stage) waitsForRoom(n job) bool {
	accounts := s.ix.Accounts()
	return accounts.Headroom(n.Job).Jobs > 0 && s.ix.Dues().Submitters[accounts.Submitter(n.Job)] >= 1
}

// sharesWithheld returns, for groups whose narrow jobs have waited since some time, how much of the cores that those
// would have without us they do not. That is what stands idle for wide jobs, and what wide jobs have taken meanwhile.
func (s *stage) sharesWithheld(since map[*negotiator.Group]time.Time) map[*negotiator.Group]float64 {
	narrow, withheld := map[*negotiator.Group]pool.Cores{}, map[*negotiator.Group]pool.Cores{}
	for i := 0; len(since) > 0 && i < len(s.ix.Jobs); i++ {
		j := s.ix.Jobs[i]
		g, size := s.groupOf(j), j.Size(s.ix.Now)
		switch waited, anyWaits := since[g]; {
		case !anyWaits:
		case !s.isWide(j, size):
			narrow[g] += size.Cpus
		case j.Started.After(waited):
			withheld[g] += size.Cpus
		}
	}
	for _, r := range s.standing {
		if j := s.ix.State.Job(r.Job); j != nil {
			withheld[s.groupOf(j)] += r.Idle.Cpus
		}
	}
	shares := map[*negotiator.Group]float64{}
	for g := range since {
		shares[g] = float64(withheld[g] / max(withheld[g]+narrow[g], 1))
	}
	return shares
}

// whyLeftToNarrowJobs applies if a job of the same group that may be delayed no more could use a wide job's room.
// Between groups, the site's quotas alone decide.
func (s *stage) whyLeftToNarrowJobs(w job, root *pool.Slot) reason.Reason {
	for _, n := range s.delayed {
		if s.groupOf(n.Job) == s.groupOf(w.Job) && n.class.Suits(root) &&
			w.class.Request.Plus(root.Free()).Covers(n.class.Request) && s.draft.Permits(n.Job, root) {
			return reason.Named(reason.NarrowJobsDelayed, n.Owner)
		}
	}
	return reason.None
}
