package pool

import (
	"slices"
	"sync"
	"time"

	"condor-balancer/internal/classad"
)

// Users write their own ads, so the evaluation of one owner's jobs is bounded for a whole plan, in steps.
const (
	stepsPerOwner = 100_000_000
	stepsPerAd    = 1000 // more, for each ad in the pool
)

// meters has a meter for each owner. A schedd sets Owner, so nobody can get a second one.
type meters struct {
	mutex   sync.Mutex
	byOwner map[string]*classad.Meter
	steps   int64
	costly  []string // whose meters are spent from the start
}

func newMeters(ads *Ads, costly []string) *meters {
	return &meters{
		byOwner: map[string]*classad.Meter{},
		steps:   stepsPerOwner + stepsPerAd*int64(len(ads.Slots)+len(ads.Jobs)),
		costly:  costly,
	}
}

func (m *meters) of(owner string) *classad.Meter {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.byOwner[owner] == nil {
		steps := m.steps
		if slices.Contains(m.costly, owner) {
			steps = -1
		}
		m.byOwner[owner] = classad.NewMeter(steps)
	}
	return m.byOwner[owner]
}

// read reads jobs, with each one's ad charged to its owner.
func (m *meters) read(jobs []Job, ads []*classad.Ad, now time.Time) {
	var meter *classad.Meter
	var last string
	for i, ad := range ads {
		if owner, _ := LiteralIn(ad, AttrOwner).Text(); meter == nil || owner != last {
			meter = m.of(owner)
			last = owner
		}
		jobs[i].metered = ad.Metered(meter)
		jobs[i].read(&jobs[i].metered, now)
	}
}

// Costly returns the owners whose jobs are set aside.
func (s *State) Costly() []string { return s.meters.costly }

// SetAside reports whether the job's owner has used up the work that a plan allows them. The job still counts where it
// runs, but only its simplest expressions have values.
func (j *Job) SetAside() bool { return j.Ad.Meter().Spent() }

// Bounded runs work with the owners' steps counted. If someone's run out, some evaluations were cut short, and nothing
// that was worked out can be trusted.
// So the state is read again with that owner's jobs set aside, and work is repeated.
func Bounded[T any](s *State, work func() (T, error)) (result T, err error) {
	for {
		s.meters.pause(false)
		if len(s.meters.spent()) == len(s.meters.costly) {
			result, err = work()
		}
		spent := s.meters.spent()
		s.meters.pause(true)
		if err != nil || len(spent) == len(s.meters.costly) {
			return result, err
		}
		s.read(spent)
	}
}

func (m *meters) pause(paused bool) {
	for _, meter := range m.byOwner {
		meter.Pause(paused)
	}
}

func (m *meters) spent() (owners []string) {
	for owner, meter := range m.byOwner {
		if meter.Spent() {
			owners = append(owners, owner)
		}
	}
	slices.Sort(owners)
	return owners
}
