package negotiator

import (
	"math"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/rank"
)

// Pool is what a Matchmaker cannot know by itself. A job is its number.
type Pool interface {
	// Takes reports whether a job could start on what a slot has free, which is at least its Request's Size.
	Takes(slot *Slot, job int) bool
	// Score ranks a slot for a job.
	Score(slot *Slot, job int) rank.Score
	// Carves returns how much of a partitionable slot a job would get.
	Carves(slot *Slot, job int) pool.Resources
	// Start is told of a job that has got a claim and left the queue. A parallel job gets several.
	Start(claim *Claim, job int)
}

// Slot is a partitionable or a static slot.
type Slot struct {
	Index       int // in Matchmaker.Slots
	Total, Free pool.Resources
	Static      bool
	// HasConsumptionPolicy lets the negotiator match it again in the same cycle.
	HasConsumptionPolicy bool
	// A Closed slot takes no job, but is part of the pool that is shared out, unless it is Uncounted.
	Closed, Uncounted bool

	weight    float64 // of all that is free
	changedAt int
	matchedIn int           // the last cycle that gave it away
	scores    map[int]score // by Request.Ranking
}

// score is a slot's rank, as it was worked out in some cycle.
type score struct {
	rank.Score
	cycle int
}

// Claim is a slot, or a part of one, that is charged to someone.
type Claim struct {
	Account *Account
	Slot    *Slot // nil if it is unknown
	Size    pool.Resources

	weight float64
}

// Matchmaker gives free slots to idle jobs. It is for one goroutine.
type Matchmaker struct {
	*Accountant
	Slots []*Slot
	// DepthFirst is NEGOTIATOR_DEPTH_FIRST. NoLeftovers overrules CLAIM_PARTITIONABLE_LEFTOVERS at every schedd.
	DepthFirst, NoLeftovers bool
	// Steps counts the work so far. A cycle gives up once that is over MaxSteps.
	Steps, MaxSteps int

	pool  Pool
	knobs cycleKnobs
	size  float64
	// claimsByWeight counts the claims of each weight.
	claimsByWeight map[float64]int
	cycles         int
	// changes counts what may let a job start. Everything was in doubt at doubtedAt, and nothing started at quietAt.
	changes, doubtedAt, quietAt int
}

// NewMatchmaker starts with no jobs. It numbers the slots, and sizes the accountant's quotas to them.
func NewMatchmaker(a *Accountant, slots []*Slot, p Pool) *Matchmaker {
	m := &Matchmaker{
		Accountant:     a,
		Slots:          slots,
		DepthFirst:     a.site.Negotiator.Knobs().Bool("NEGOTIATOR_DEPTH_FIRST", false),
		MaxSteps:       math.MaxInt,
		pool:           p,
		knobs:          readCycleKnobs(a.site.Negotiator, a.Groups),
		claimsByWeight: map[float64]int{},
	}
	for i, s := range slots {
		s.Index = i
		m.setFree(s, s.Free)
		if !s.Uncounted {
			m.size += sizeOfSlot(s.Total, s.Static, a.site)
		}
	}
	a.Groups.resize(m.size)
	return m
}

// sizeOfSlot returns what a slot adds to the pool. Where slots have no weights, it is how many jobs it could run.
func sizeOfSlot(total pool.Resources, static bool, policy *site.Policy) float64 {
	if !policy.Negotiator.Weighs && !static {
		return float64(total.Cpus)
	}
	return pool.Weight(total, policy)
}

func (m *Matchmaker) weigh(size pool.Resources) float64 { return pool.Weight(size, m.site) }

func (m *Matchmaker) setFree(s *Slot, free pool.Resources) {
	s.Free = free
	s.weight = m.weigh(free)
	m.Changed(s)
}

// Changed says that a slot may now take, or rank, some job otherwise than it did.
func (m *Matchmaker) Changed(s *Slot) {
	m.changes++
	s.changedAt = m.changes
	clear(s.scores)
}

// ChangedAll says that any slot may now take a job that it has refused.
func (m *Matchmaker) ChangedAll() {
	m.changes++
	m.doubtedAt = m.changes
}

// Charge counts a claim whose room is not in its slot's Free any more. The slot may be nil.
func (m *Matchmaker) Charge(account *Account, s *Slot, size pool.Resources) *Claim {
	c := &Claim{Account: account, Slot: s, Size: size, weight: m.weigh(size)}
	account.charge(c.weight, 1)
	m.claimsByWeight[c.weight]++
	return c
}

// Release ends a claim, and frees its room.
func (m *Matchmaker) Release(c *Claim) {
	c.Account.charge(c.weight, -1)
	if m.claimsByWeight[c.weight]--; m.claimsByWeight[c.weight] == 0 {
		delete(m.claimsByWeight, c.weight)
	}
	m.changes++
	if c.Slot != nil {
		m.setFree(c.Slot, c.Slot.Free.Plus(c.Size).Min(c.Slot.Total))
	}
}

// Claim takes room for a job, without asking whether it is its turn or whether it matches.
func (m *Matchmaker) Claim(account *Account, s *Slot, job int) *Claim {
	c := m.Charge(account, s, m.carves(s, job))
	m.setFree(s, s.Free.Minus(c.Size))
	return c
}

func (m *Matchmaker) carves(s *Slot, job int) pool.Resources {
	if s.Static {
		return s.Free
	}
	return m.pool.Carves(s, job).Min(s.Free)
}

// start gives a slot to a request's first job.
func (m *Matchmaker) start(r *Request, s *Slot) *Claim {
	j := r.jobs[0]
	m.Remove(r, j)
	c := m.Claim(r.Account, s, j.Number)
	m.pool.Start(c, j.Number)
	return c
}

// stepsInAMatch prices evaluating two ads, where a step is comparing two sizes.
const stepsInAMatch = 20

// takes reports whether a request's first job could start on a slot.
func (m *Matchmaker) takes(s *Slot, r *Request) bool {
	m.Steps++
	if s.Closed || !s.Free.Covers(r.Size) {
		return false
	}
	m.Steps += stepsInAMatch
	return m.pool.Takes(s, r.jobs[0].Number)
}

// GaveUp reports whether the steps have run out, so that jobs may be left idle which would start.
func (m *Matchmaker) GaveUp() bool { return m.Steps > m.MaxSteps }
