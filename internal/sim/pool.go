// Package sim is a simulated HTCondor pool. It models what decides placement, and answers the daemon as the real
// tools do. docs/simulator.md says what it leaves out.
package sim

import (
	"strings"
	"time"

	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/sim/workload"
)

// Setup is how the pool's HTCondor is configured.
type Setup struct {
	Ranks      rank.Ranks
	DepthFirst bool
	// Policy, if set, stands for the config that the balancer generates for it.
	Policy *policy.Policy
	Defrag *Defrag
	// Cycle and Worklife are NEGOTIATOR_INTERVAL and CLAIM_WORKLIFE. 0 is HTCondor's default.
	Cycle, Worklife time.Duration
	// Stamped puts the daemons' clocks in the ads, and dynamic slots in the collector, which makes reading the pool
	// slower.
	Stamped bool
}

// moment is a Unix time.
type moment = int64

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

type node struct {
	*workload.Node
	index  int
	slot   *pool.Slot
	base   *classad.Ad // with our START clause
	free   pool.Resources
	claims []*claim
	nextID int
	items  []string // by prevented rule

	guard    *classad.Expr // nil while it is true
	guardBy  *classad.Expr
	draining bool
	handed   int // the last cycle in which the negotiator gave it out

	ad     *classad.Ad // nil once it is out of date
	scores []scored    // by rank key
}

type scored struct {
	score rank.Score
	valid bool
}

// claim is a dynamic slot, or a static one that is claimed.
type claim struct {
	node *node
	name string
	size pool.Resources
	born moment
	job  *job
	ad   *classad.Ad
}

type job struct {
	*workload.Task
	number, proc int
	queue        *queue
	status       pool.Status
	claim        *claim
	groups       []group // by prevented rule

	entered, started  moment
	saved             int64 // seconds of work that a restart keeps
	starts, evictions int
	leaving           bool

	steering steer.Steering
	verdict  steer.Verdict
	queued   bool
	id       string
	ad       *classad.Ad
}

// Pool is the simulation. It is not safe for concurrent use, apart from the methods in tools.go.
type Pool struct {
	tools
	scenario *workload.Scenario
	setup    Setup
	now      moment
	events   events

	nodes   []*node
	startds map[string][]*node
	jobs    []*job // those in the queue, and some that have left it
	left    int
	byID    map[string]*job
	next    int // the next task to submit
	procs   map[int]int

	submitters map[string]*submitter
	active     []*submitter
	queues     map[*workload.Class]*queue
	rankKeys   map[string]int
	cycle      int
	prevention prevention
	defrag     defragState

	additions map[addition]*classad.Expr
	history   []*classad.Ad
	claims    map[string]lease.Claim
	meter     meter
}

// New builds a pool at the start of a scenario.
func New(scenario *workload.Scenario, setup Setup) *Pool {
	if setup.Cycle == 0 {
		setup.Cycle = time.Minute
	}
	if setup.Worklife == 0 {
		setup.Worklife = 20 * time.Minute
	}
	p := &Pool{
		scenario:   scenario,
		setup:      setup,
		now:        scenario.Start.Unix(),
		startds:    map[string][]*node{},
		byID:       map[string]*job{},
		procs:      map[int]int{},
		additions:  map[addition]*classad.Expr{},
		submitters: map[string]*submitter{},
		queues:     map[*workload.Class]*queue{},
		rankKeys:   map[string]int{},
		claims:     map[string]lease.Claim{},
	}
	p.prevention.configure(p)
	nodes := map[*workload.Node]*node{}
	for i := range scenario.Nodes {
		n := &node{
			Node:  &scenario.Nodes[i],
			index: i,
			free:  scenario.Nodes[i].Size,
			slot:  pool.NewSlot(scenario.Nodes[i].Ad, scenario.Start),
		}
		n.base, n.items = p.slotBase(n), p.prevention.itemsOf(n, scenario.Start)
		name := strings.ToLower(n.slot.Startd.Name)
		p.nodes, p.startds[name], nodes[n.Node] = append(p.nodes, n), append(p.startds[name], n), n
	}
	for ; p.next < len(scenario.Tasks) && scenario.Tasks[p.next].Submit <= 0; p.next++ {
		j := p.submit(&scenario.Tasks[p.next])
		if n := nodes[j.Node]; n != nil && n.free.Cpus > 0 {
			j.verdict = steer.Verdict{}
			p.start(j, p.carve(n, j), p.now-seconds(j.Age))
		}
	}
	p.events.push(event{at: p.now, kind: negotiation})
	return p
}

// Now returns the simulated time.
func (p *Pool) Now() time.Time { return time.Unix(p.now, 0).UTC() }

// Advance runs the pool on for a while.
func (p *Pool) Advance(d time.Duration) {
	start := p.scenario.Start.Unix()
	end := p.now + seconds(d)
	for {
		at := end + 1
		arrival := false
		if len(p.events) > 0 {
			at = p.events[0].at
		}
		if p.next < len(p.scenario.Tasks) && start+seconds(p.scenario.Tasks[p.next].Submit) <= at {
			at = start + seconds(p.scenario.Tasks[p.next].Submit)
			arrival = true
		}
		p.pass(min(at, end))
		if at > end {
			return
		}
		if arrival {
			p.submit(&p.scenario.Tasks[p.next])
			p.next++
		} else {
			p.handle(p.events.pop())
		}
	}
}

func (p *Pool) handle(e event) {
	switch j := e.job; e.kind {
	case negotiation:
		p.pollDefrag()
		p.negotiate()
		p.sample()
		p.events.push(event{at: p.now + seconds(p.setup.Cycle), kind: negotiation})
	case completion:
		if j.claim != nil && j.starts == e.run {
			p.finish(j)
		}
	case departure:
		if j.claim != nil && j.starts == e.run {
			p.evict(j)
		}
	}
}

// JobView is what a test can see of a job.
type JobView struct {
	ID, Owner, Host, Token string
	Status                 pool.Status
	Cores                  pool.Cores
	Evictions              int
	Waiting                bool // for admission
}

// Queue returns the jobs that have not finished.
func (p *Pool) Queue() (views []JobView) {
	for _, j := range p.jobs {
		if j.status != pool.Completed {
			v := JobView{
				j.name(),
				j.Class.Owner,
				"",
				j.steering.Token,
				j.status,
				j.Class.Request.Cpus,
				j.evictions,
				j.verdict.Until.After(p.Now()),
			}
			if j.claim != nil {
				v.Host = j.claim.node.slot.Machine
			}
			views = append(views, v)
		}
	}
	return views
}

// Guarded counts the nodes that have a guard, expired or not.
func (p *Pool) Guarded() (count int) {
	for _, n := range p.nodes {
		if n.guard != nil {
			count++
		}
	}
	return count
}
