package admit

import (
	"math"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
)

// submitter is one of the negotiator's, with its jobs. Its amounts are in slot weight.
type submitter struct {
	*negotiator.Submitter
	minimum *minimum
	running []*pool.Job
	units   []*unit
	// admitted is what its idle jobs in matchmaking ask for, by the weight of one.
	admitted []admitted
	// needs is how much must be in matchmaking for the negotiator to give it all that it would without us.
	due, needs float64
	// share is below 0 while its group has less than its minimum. From there on it is how much it has of its due.
	share float64
}

type admitted struct{ each, sum float64 }

// admit counts work of some size, whose jobs weigh so much each and so much together.
func (s *submitter) admit(size pool.Resources, each, sum float64) {
	s.minimum.has = s.minimum.has.Plus(size)
	for i := range s.admitted {
		if s.admitted[i].each == each {
			s.admitted[i].sum += sum
			return
		}
	}
	s.admitted = append(s.admitted, admitted{each, sum})
}

func (s *submitter) admittedUpTo(weight float64) (sum float64) {
	for _, a := range s.admitted {
		if a.each <= weight {
			sum += a.sum
		}
	}
	return sum
}

// isOwed reports whether a job of some weight is needed in matchmaking. Much heavier ones do not stand in for it, since
// they may find no room where it would.
func (s *submitter) isOwed(weight float64) bool { return s.admittedUpTo(2*weight) < s.needs }

// leastDue orders those that are due nothing by what they have.
const leastDue = 1e-9

func (s *submitter) updateShare() {
	s.share = (s.Used + s.admittedUpTo(math.Inf(1))) / max(s.due, leastDue)
	if met := s.minimum.met(); met < 1 {
		s.share = met - 1
	}
}

// findNeeds sets each submitter's needs: the successors of its own jobs that may end before the next cycle has had its
// effect, and as much of what it is short of its due as may come free by then. One that is due less than a core needs
// nothing, or an owner could pass the backlog by making up names.
func (a *admission) findNeeds() {
	comingFree := a.poolWeight * float64(a.queue.Total.Minus(a.Used).Cpus/max(a.queue.Total.Cpus, 1))
	turnovers := make([]float64, len(a.submitters.all))
	for i, s := range a.submitters.all {
		turnovers[i] = a.turnover(s.running)
		comingFree += turnovers[i]
	}
	for i, s := range a.submitters.all {
		if s.due >= 1 {
			s.needs = turnovers[i] + min(max(s.due-s.Used-shareSlack, 0), comingFree)
		}
	}
}

// jobsInASample bounds how many of a submitter's running jobs are forecast.
const jobsInASample = 32

// turnover returns the weight of the jobs that may end, of some that run, within one and a half cycles.
func (a *admission) turnover(running []*pool.Job) float64 {
	if len(running) == 0 {
		return 0
	}
	var ends, weight, sampled float64
	for i := 0; i < len(running); i += 1 + len(running)/jobsInASample {
		ends += a.ix.Forecast.Turnover(running[i], a.ix.Policy.Service.Interval*3/2)
		weight += a.weigh(running[i].Size(a.ix.Now))
		sampled++
	}
	ends *= float64(len(running)) / sampled
	// Ends come by chance, so two standard deviations are added.
	return (ends + 2*math.Sqrt(ends)) * weight / sampled
}

// weigh returns a size's slot weight, or its share of the pool's scarcest resource if that is more. Fewer such jobs can
// run than their weight says.
func (a *admission) weigh(size pool.Resources) float64 {
	return max(pool.Weight(size, a.ix.Site), size.ShareOf(a.queue.Total)*a.poolWeight-shareSlack)
}

// shareSlack keeps a due that is a hair over a whole number from calling for one more job.
const shareSlack = 1e-6

// minimum is that of a group, which its submitters share. It is zero for a submitter that is in none.
type minimum struct {
	promised pool.Resources
	has      pool.Resources // running and admitted
}

func (m *minimum) met() float64 {
	if m.promised.IsZero() {
		return 1
	}
	return m.has.ShareOf(m.promised)
}

// owed returns what the minimum still covers, and as much as wanted of what the minimum does not name.
func (m *minimum) owed(wanted pool.Resources) pool.Resources {
	owed := m.promised.Minus(m.has).List()
	for i, promised := range m.promised.List() {
		if promised == 0 {
			owed[i] = wanted.List()[i]
		}
	}
	return pool.FromList(owed)
}
