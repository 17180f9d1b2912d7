package negotiator

import (
	"iter"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// Input is what a Model of a real pool depends on.
type Input struct {
	Accounts *Accounts
	Queue    *match.Queue
	Ranks    rank.Ranks
	Rules    *Rules
	// Holds are what a plan is about to keep jobs from, besides the guards that the slots' ads show.
	Holds []Hold
	// AwaitsAdmission is true for an idle job that a plan keeps waiting. It may be nil. One that its own ad keeps
	// waiting does so anyway.
	AwaitsAdmission func(*pool.Job) bool
}

// Hold is a reservation or a closure on a root slot.
type Hold struct {
	Root    *pool.Slot
	Purpose string
	// Guard is what it says to a job now.
	Guard *classad.Expr
	// From then on, it keeps so many Cores until a job that wide has started, and takes no job before Opens.
	Cores pool.Cores
	Opens time.Time
}

// Model is a real pool, as a Matchmaker needs it. It is for one goroutine.
type Model struct {
	Input
	state *pool.State
	site  *site.Policy
	kinds []*kind
	// These are by the index of a job or of a root slot.
	kindOf     []*kind
	holds      [][]*Hold
	items      []Items
	refusesAll []bool
}

// kind is the idle jobs that neither the site nor our guards can tell apart.
type kind struct {
	number    int
	class     *match.Class
	payer     int32
	jobs      []Job // in their order; a job's number is its index
	hosts     int
	ranking   int
	member    Membership
	readiness Readiness
	// notBefore is when jobs that are not Ready will be. It is zero if they never will.
	notBefore time.Time
}

func (k *kind) isHopeless() bool { return k.readiness != Ready && k.notBefore.IsZero() }

// NewModel counts the running jobs in the input's Rules, and sorts the idle ones.
func NewModel(in Input) *Model {
	state := in.Accounts.state
	m := &Model{
		Input: in, state: state, site: in.Accounts.site,
		kindOf:     make([]*kind, len(state.Jobs)),
		holds:      make([][]*Hold, len(state.Roots)),
		items:      make([]Items, len(state.Roots)),
		refusesAll: make([]bool, len(state.Roots)),
	}
	for i := range in.Holds {
		h := &in.Holds[i]
		m.holds[h.Root.Index] = append(m.holds[h.Root.Index], h)
	}
	for i, root := range state.Roots {
		m.items[i] = in.Rules.ItemsOf(root.Ad, state.Now)
		m.refusesAll[i] = match.RefusesAll(root, state.Now)
	}
	for _, j := range state.Jobs {
		if j.Root != nil && !in.Rules.IsEmpty() {
			in.Rules.Count(in.Rules.MembershipOf(j.Ad, state.Now), m.items[j.Root.Index], 1)
		}
	}
	m.sortIdleJobs()
	return m
}

// guards returns all expressions of ours that may keep a job off a slot.
func (m *Model) guards() []*classad.Expr {
	all := m.Rules.expressions()
	for _, h := range m.Holds {
		all = append(all, h.Guard)
	}
	for _, root := range m.Queue.Roots {
		all = append(all, steer.GuardOf(root.Ad), root.Ad.Lookup(limitsAttr))
	}
	return slices.Compact(slices.DeleteFunc(all, func(e *classad.Expr) bool { return e == nil }))
}

func (m *Model) sortIdleJobs() {
	type likeness struct {
		class                  *match.Class
		payer                  int32
		hosts, ranking, guards int
		waits                  bool
	}
	var slots []*classad.Ad
	for _, root := range m.Queue.Roots {
		slots = append(slots, root.Ad)
	}
	now := m.state.Now
	rankings := match.NewClassifier([]string{"Rank"}, []*classad.Expr{m.Ranks.Pre.Expr, m.Ranks.Post.Expr}, slots)
	guarded := match.NewClassifier(nil, m.guards(), slots)
	kinds := map[likeness]*kind{}
	for i, j := range m.Queue.Jobs {
		like := likeness{class: m.Queue.Classes[i], payer: m.Accounts.payerOf[j.Index], waits: m.awaitsAdmission(j)}
		if like.class.SuitsSome() {
			like.ranking = rankings.ClassOf(j)
			like.guards = guarded.ClassOf(j)
		}
		like.hosts = m.Accounts.hostsOf(j)
		k := kinds[like]
		if k == nil {
			k = &kind{number: len(m.kinds), class: like.class, payer: like.payer, hosts: like.hosts, ranking: like.ranking}
			m.describe(k, j, like.waits)
			kinds[like] = k
			m.kinds = append(m.kinds, k)
		}
		k.jobs = append(k.jobs, jobOf(j, now))
		m.kindOf[j.Index] = k
	}
	for _, k := range m.kinds {
		slices.SortFunc(k.jobs, Job.Compare)
	}
}

func (m *Model) awaitsAdmission(j *pool.Job) bool {
	return steer.AwaitsAdmission(j.Ad, m.state.Now) || m.AwaitsAdmission != nil && m.AwaitsAdmission(j)
}

// describe takes a job that waits for admission to be admitted in time for its turn.
func (m *Model) describe(k *kind, first *pool.Job, awaitsAdmission bool) {
	now := m.state.Now
	switch {
	case !m.Accounts.isListed(first):
		k.readiness = Unlisted
	case !k.class.Runnable:
		k.readiness = Unmatchable
	case awaitsAdmission:
		k.readiness = AwaitsAdmission
		k.notBefore = now.Add(CycleTime)
	}
	if !k.class.SuitsSome() {
		return
	}
	k.member = m.Rules.MembershipOf(first.Ad, now)
	if k.class.Delay.Applies() && holds(m.site.Negotiator.JobConstraint, first.Ad, now) {
		k.notBefore = time.Unix(k.class.Delay.UnixTime, 0)
	}
}

// Class returns that of an idle job which wants a slot, or else nil.
func (m *Model) Class(j *pool.Job) *match.Class {
	if k := m.kindOf[j.Index]; k != nil {
		return k.class
	}
	return nil
}

// Kinds yields each set of idle jobs that fare alike, the first of a set to be matched first. A job's Number is its
// index in the pool's state.
func (m *Model) Kinds() iter.Seq2[*match.Class, []Job] {
	return func(yield func(*match.Class, []Job) bool) {
		for _, k := range m.kinds {
			if !yield(k.class, k.jobs) {
				return
			}
		}
	}
}
