package negotiator

import (
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
)

// CycleTime is how often the negotiator is taken to run.
const CycleTime = time.Minute

// Projection is a real pool on paper, in which jobs start as the negotiator would start them. None is submitted.
type Projection struct {
	model      *Model
	matchmaker *Matchmaker
	rules      *Rules
	now        time.Time
	cycle      int
	accounts   []*Account // by payer
	requests   []*Request // by the number of a kind
	nodes      []paperSlot
	slotOf     []*Slot // by the index of a root slot; nil if the negotiator does not see it
	starts     map[int]Start
	// onStart is told of each claim that is made or reused. It may be nil.
	onStart func(*Claim, *pool.Job)
}

// paperSlot is what the Matchmaker's slot of the same index stands for.
type paperSlot struct {
	root    *pool.Slot
	vacancy *match.Vacancy // nil until it is asked for
	// Once a job has ended there, the ad is too old to go by, and only the slot's size and kind count.
	adIsOld bool
	// served is true once a job has started that is as wide as what is kept there.
	served bool
}

// Start says where and when a job starts.
type Start struct {
	Root *pool.Slot
	// Cycle counts from 1 for the jobs that start on the cores which are free now. It is 0 for the others.
	Cycle int
	Time  time.Time
	// Order counts the jobs that started before it.
	Order int
}

// project returns the pool as it is now. The claims are those of its running jobs, by their index.
func (m *Model) project() (*Projection, []*Claim) {
	now := m.state.Now
	p := &Projection{model: m, rules: m.Rules.fork(), now: now, starts: map[int]Start{}}
	p.slotOf = make([]*Slot, len(m.state.Roots))
	var slots []*Slot
	for _, root := range m.state.Roots {
		if !m.Accounts.offered[root.Index] {
			continue
		}
		p.slotOf[root.Index] = &Slot{
			Total: root.Total(), Free: m.Queue.Free(root), Static: root.Kind != pool.Partitionable,
			HasConsumptionPolicy: root.HasConsumptionPolicy(),
			Closed:               m.Queue.Closed(root).Applies() || m.refusesAll[root.Index],
			Uncounted:            !counts(m.site, root, now),
		}
		slots = append(slots, p.slotOf[root.Index])
		p.nodes = append(p.nodes, paperSlot{root: root})
	}
	var accountant *Accountant
	accountant, p.accounts = m.Accounts.newAccountant()
	p.matchmaker = NewMatchmaker(accountant, slots, paper{p})
	claims := p.chargeRunningJobs()
	m.Accounts.estimatePriorities(accountant)
	p.queueIdleJobs()
	return p, claims
}

// Now returns the pool as it is, with nothing started.
func (m *Model) Now() *Projection {
	p, _ := m.project()
	return p
}

func (p *Projection) chargeRunningJobs() []*Claim {
	state := p.model.state
	claims := make([]*Claim, len(state.Jobs))
	for i, j := range state.Jobs {
		switch account := p.accounts[p.model.Accounts.payerOf[i]]; {
		case !p.model.Accounts.isCharged(j):
			if j.OnSlot() {
				account.chargeAtSchedd()
			}
		case j.Root == nil:
			claims[i] = p.matchmaker.Charge(account, nil, j.Size(state.Now))
		default:
			claims[i] = p.matchmaker.Charge(account, p.slotOf[j.Root.Index], j.Size(state.Now))
		}
	}
	return claims
}

func (p *Projection) queueIdleJobs() {
	requests := make([]Request, len(p.model.kinds))
	for i, k := range p.model.kinds {
		r := &requests[i]
		*r = Request{
			Account: p.accounts[k.payer], Size: k.class.Least, Hosts: k.hosts, Ranking: k.ranking,
			Readiness: k.readiness, RankAges: p.model.Ranks.Age(p.model.state.Jobs[k.jobs[0].Number].Ad),
		}
		for _, root := range k.class.Pinned() {
			if slot := p.slotOf[root]; slot != nil {
				r.Only = append(r.Only, slot)
			}
		}
		p.matchmaker.addAll(r, k.jobs)
		p.requests = append(p.requests, r)
	}
	p.matchmaker.sortRequests()
}

// The work of giving out the free cores is bounded, in the Matchmaker's steps.
const (
	stepsToSettle = 100_000_000
	stepsForAJob  = 1000
)

// Settle runs cycles until the negotiator has given out what it can of the free cores. No job ends meanwhile.
func (p *Projection) Settle() *Projection {
	p.matchmaker.MaxSteps = stepsToSettle + stepsForAJob*len(p.model.Queue.Jobs)
	for p.cycle = 1; p.matchmaker.Cycle() > 0 && !p.matchmaker.GaveUp(); {
		p.cycle++
	}
	p.cycle = 0
	return p
}

// GaveUp reports whether the work was cut short, so that more jobs may start than do here.
func (p *Projection) GaveUp() bool { return p.matchmaker.GaveUp() }

// StartOf says where a job has started, if it has.
func (p *Projection) StartOf(j *pool.Job) (start Start, started bool) {
	start, started = p.starts[j.Index]
	return start, started
}

// Free returns what is left of one of the Queue's Roots.
func (p *Projection) Free(root *pool.Slot) pool.Resources { return p.slotOf[root.Index].Free }

// Submitter returns whom a job is charged to.
func (p *Projection) Submitter(j *pool.Job) *Submitter {
	return p.accounts[p.model.Accounts.payerOf[j.Index]].Submitter
}

// Headroom is for jobs like an idle one.
func (p *Projection) Headroom(j *pool.Job) Headroom {
	return p.model.Accounts.headroomIn(p.matchmaker.Accountant, p.accounts, j)
}

// Offers says, if it is so, that a job's schedd has too many of its submitter's before it to offer it.
func (p *Projection) Offers(j *pool.Job) Limit {
	q := p.accounts[p.model.Accounts.payerOf[j.Index]].queue
	ahead := q.ahead(jobOf(j, p.now))
	if ahead < q.schedd.MaxOffered {
		return Limit{}
	}
	return Limit{notYetOffered(j), float64(ahead), float64(q.schedd.MaxOffered)}
}

func (p *Projection) vacancy(n *paperSlot) *match.Vacancy {
	if n.vacancy == nil {
		n.vacancy = p.model.Queue.Vacancy(n.root)
	}
	return n.vacancy
}

// Refusal says why an idle job that wants a slot could not start on a root slot, if it were its turn.
func (p *Projection) Refusal(j *pool.Job, root *pool.Slot) reason.Reason {
	if why := p.model.Queue.Closed(root); why.Applies() {
		return why
	}
	class := p.model.Class(j)
	if class.Ad == nil {
		return reason.Of(reason.NotTried)
	}
	if why := p.vacancy(&p.nodes[p.slotOf[root.Index].Index]).Refusal(class.Ad); why.Applies() {
		return why
	}
	return p.Guarded(j, root)
}

// HasRoom reports whether an idle job could start on one of the Queue's Roots, but for our guards.
func (p *Projection) HasRoom(j *pool.Job, root *pool.Slot) bool {
	slot := p.slotOf[root.Index]
	class := p.model.Class(j)
	n := &p.nodes[slot.Index]
	return slot.Free.Covers(class.Least) && class.Suits(root) && (n.adIsOld || class.StartsOn(p.vacancy(n)))
}

var limitsAttr = classad.NameOf(steer.LimitsAttr)

// Guarded says what of ours keeps an idle job off one of the Queue's Roots: a rule, or else a reservation, whose Name
// is its purpose if that is known.
func (p *Projection) Guarded(j *pool.Job, root *pool.Slot) reason.Reason {
	m := p.model
	if why := p.rules.Refusal(m.kindOf[j.Index].member, m.items[root.Index]); why.Applies() {
		return why
	}
	slot := p.slotOf[root.Index]
	n := &p.nodes[slot.Index]
	pair := classad.Context{My: root.Ad, Target: j.Ad, Now: p.now}
	if !n.adIsOld && steer.Refuses(pair, root.Ad.Lookup(limitsAttr)) {
		return reason.Of(reason.RuleForbids)
	}
	if n.vacancy != nil {
		pair.My = n.vacancy.Ad()
	}
	for _, h := range m.holds[root.Index] {
		if p.now.Equal(m.state.Now) && steer.Refuses(pair, h.Guard) || p.keepsOut(h, n, slot, m.Class(j).Request.Cpus) {
			return reason.Named(reason.Reserved, h.Purpose)
		}
	}
	if steer.Refuses(pair, steer.GuardOf(root.Ad)) {
		return reason.Of(reason.Reserved)
	}
	return reason.None
}

// keepsOut stands for the guards that later plans will set.
func (p *Projection) keepsOut(h *Hold, n *paperSlot, slot *Slot, cores pool.Cores) bool {
	takesTheRoom := !n.served && cores < h.Cores && slot.Free.Cpus-cores < h.Cores
	return p.now.After(p.model.state.Now) && (takesTheRoom || p.now.Before(h.Opens))
}

// paper is a Projection as its Matchmaker's Pool.
type paper struct{ *Projection }

func (p paper) Takes(slot *Slot, job int) bool {
	j, root := p.model.state.Jobs[job], p.nodes[slot.Index].root
	return p.HasRoom(j, root) && !p.Guarded(j, root).Applies()
}

func (p paper) Score(slot *Slot, job int) rank.Score {
	return p.model.Ranks.Score(p.vacancy(&p.nodes[slot.Index]).Ad(), p.model.state.Jobs[job].Ad, p.now)
}

func (p paper) Carves(slot *Slot, job int) pool.Resources {
	return p.vacancy(&p.nodes[slot.Index]).Carves(p.model.kindOf[job].class.Ad)
}

func (p paper) Start(c *Claim, job int) {
	k := p.model.kindOf[job]
	n := &p.nodes[c.Slot.Index]
	if n.adIsOld {
		p.vacancy(n).Resize(c.Slot.Free)
	} else {
		p.vacancy(n).Take(k.class.Ad)
	}
	for _, h := range p.model.holds[n.root.Index] {
		n.served = n.served || h.Cores > 0 && c.Size.Cpus >= h.Cores
	}
	p.rules.Count(k.member, p.model.items[n.root.Index], 1)
	p.starts[job] = Start{Root: n.root, Cycle: p.cycle, Time: p.now, Order: len(p.starts)}
	if p.onStart != nil {
		p.onStart(c, p.model.state.Jobs[job])
	}
}
