// Package sim is a simulated HTCondor pool. It is time and running jobs around the model of the negotiator,
// and answers the daemon as the real tools do. docs/simulator.md says what it leaves out.
package sim

import (
	"cmp"
	"strings"
	"time"

	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/sim/workload"
)

// Setup is how the pool's HTCondor is configured.
type Setup struct {
	Ranks      rank.Ranks
	DepthFirst bool
	// Site has the groups, the priority factors and the limits. It may be nil for HTCondor's defaults.
	Site *site.Policy
	// Policy, if set, stands for the config that the balancer generates for it.
	Policy *policy.Policy
	Defrag *Defrag
	// Yardstick is Easy or OneNode for a pool that is better than any real one, and otherwise empty.
	Yardstick string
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
	slot    *pool.Slot
	offer   *negotiator.Slot // closed while the node drains
	base    *classad.Ad      // with our START clause
	emptied *match.Vacancy   // nil until it is asked for
	claims  []*claim
	nextID  int
	items   negotiator.Items

	guard                   *classad.Expr // nil while it is true
	guardBy                 *classad.Expr
	clearing                *classad.Expr
	shutUntil, drainedUntil *classad.Expr
	isHeld                  bool // by a drain that does not end by itself
	booted                  moment

	ad *classad.Ad // nil once it is out of date
}

// claim is a dynamic slot, or a static one that is claimed.
type claim struct {
	*negotiator.Claim
	node *node
	name string
	born moment
	job  *job
	ad   *classad.Ad
}

type job struct {
	*workload.Task
	turn   negotiator.Job
	proc   int
	queue  *queue
	status pool.Status
	claim  *claim
	member negotiator.Membership

	entered, started  moment
	saved             int64 // seconds of work that a restart keeps
	starts, evictions int
	leaving, failed   bool
	lastSlot          string

	steering steer.Steering
	verdict  steer.Verdict
	request  *negotiator.Request // nil unless it is idle
	id       string
	ad       *classad.Ad
}

// Pool is the simulation. It is not safe for concurrent use.
type Pool struct {
	// OnStart, if set, is told of each job that starts.
	OnStart func(id string)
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

	matchmaker *negotiator.Matchmaker
	rules      *negotiator.Rules
	byNumber   []*job // nil for those that are not in the queue
	waiting    int    // how many are idle
	reusing    *claim // while a schedd looks for its next job
	queues     map[*workload.Class]*queue
	factories  []*queue // those with a MaxIdle
	rankKeys   map[string]int
	rankings   []*classad.Expr // the ranks, as a job would write them
	defrag     defragState
	recording  site.Recording

	additions          map[addition]*classad.Expr
	history            []*classad.Ad
	unread             int // how many of those no daemon has read
	claims             map[string]lease.Claim
	meter              meter
	reservationIsStale bool // something has happened that bears on a reservation
}

// New builds a pool at the start of a scenario.
func New(scenario *workload.Scenario, setup Setup) *Pool {
	if setup.Cycle == 0 {
		setup.Cycle = time.Minute
	}
	if setup.Worklife == 0 {
		setup.Worklife = site.StockWorklife
	}
	if setup.Site == nil {
		setup.Site = new(site.Recording).Policy(site.StandIn{})
	}
	if setup.Yardstick == OneNode {
		scenario = scenario.OnOneNode()
	}
	p := &Pool{
		scenario:  scenario,
		setup:     setup,
		now:       scenario.Start.Unix(),
		startds:   map[string][]*node{},
		byID:      map[string]*job{},
		procs:     map[int]int{},
		additions: map[addition]*classad.Expr{},
		byNumber:  make([]*job, len(scenario.Tasks)),
		rules:     negotiator.NewRules(setup.Policy, nil),
		recording: recordingOf(setup.Site),
		queues:    map[*workload.Class]*queue{},
		rankKeys:  map[string]int{},
		claims:    map[string]lease.Claim{},
	}
	for _, e := range []*classad.Expr{setup.Ranks.Pre.Expr, setup.Ranks.Post.Expr, ownRank} {
		p.rankings = append(p.rankings, e.FromOtherSide())
	}
	nodes := map[*workload.Node]*node{}
	for i := range scenario.Nodes {
		nodes[&scenario.Nodes[i]] = p.addNode(&scenario.Nodes[i])
	}
	p.startNegotiator()
	for ; p.next < len(scenario.Tasks) && scenario.Tasks[p.next].Submit <= 0; p.next++ {
		j := p.arrive(p.next)
		if n := nodes[scenario.Tasks[p.next].Node]; n != nil && n.offer.Free.Cpus > 0 {
			j.verdict = steer.Verdict{}
			p.place(j, n, p.now-seconds(j.Age))
		}
	}
	p.events.push(event{at: p.now, kind: negotiation})
	return p
}

func (p *Pool) addNode(described *workload.Node) *node {
	n := &node{Node: described, slot: pool.NewSlot(described.Ad, p.Now())}
	n.base = p.slotBase(n)
	n.items = p.rules.ItemsOf(n.Ad, p.Now())
	n.offer = &negotiator.Slot{
		Total: n.Size, Free: n.Size, Static: n.Static,
		// The one node of the yardstick is shared out job by job.
		HasConsumptionPolicy: n.slot.HasConsumptionPolicy() || p.setup.Yardstick == OneNode,
	}
	startd := strings.ToLower(n.slot.Startd.Name)
	p.nodes = append(p.nodes, n)
	p.startds[startd] = append(p.startds[startd], n)
	return n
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
			p.arrive(p.next)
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
	case retired:
		if j.claim != nil && j.starts == e.run && j.claim.Slot.Closed {
			p.vacate(j)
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

// WhyNothingRuns says why no job can run on any node. It does not apply if one can.
func (p *Pool) WhyNothingRuns() reason.Reason {
	var first reason.Reason
	tried := map[*workload.Class]bool{}
	for i := range p.scenario.Tasks {
		task := &p.scenario.Tasks[i]
		if tried[task.Class] {
			continue
		}
		tried[task.Class] = true
		if task.Node != nil || p.queueOf(task.Class).isRunnable() {
			return reason.None
		}
		first = cmp.Or(first, p.emptied(p.nodes[0]).Refusal(task.Class.Ad), reason.Of(reason.NoMatch))
	}
	return first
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
