package sim

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/workload"
)

// queue is the idle jobs of one class.
type queue struct {
	class *workload.Class
	// ready has those that are in matchmaking, and gated those that wait for admission.
	ready, gated negotiator.Request
	transformed  *classad.Ad // what the schedd's transform sets
	ad           *classad.Ad // that, over the class's
	declared     int64       // seconds
	suits        map[*node]bool
	// withheld numbers the tasks that its MaxIdle keeps out.
	withheld []int
}

func (p *Pool) queueOf(class *workload.Class) *queue {
	if q := p.queues[class]; q != nil {
		return q
	}
	q := &queue{class: class, transformed: p.transformed(class), suits: map[*node]bool{}}
	q.ad = q.transformed.Over(class.Ad)
	q.declared, _ = classad.Context{My: q.transformed}.Attr(runTimeAttr).Int()
	payer := negotiator.PayerOf(&pool.Job{Ad: class.Ad, Owner: class.Owner}, p.Now())
	payer.Schedd = cmp.Or(class.Schedd, scheddName)
	q.ready = negotiator.Request{Account: p.matchmaker.Account(payer), Size: class.Request, Ranking: p.rankingOf(q.ad)}
	q.ready.RankAges = p.setup.Ranks.Age(q.ad)
	if !slices.ContainsFunc(p.nodes, func(n *node) bool { return n.Size.Covers(class.Request) && p.suits(q, n) }) {
		q.ready.Readiness = negotiator.Unmatchable
	}
	q.gated = q.ready.Alike()
	q.gated.Readiness = max(q.ready.Readiness, negotiator.AwaitsAdmission)
	p.queues[class] = q
	if class.MaxIdle > 0 {
		p.factories = append(p.factories, q)
	}
	return q
}

func (q *queue) isRunnable() bool { return q.ready.Readiness == negotiator.Ready }

// arrive returns the job of a task, or nil if that is withheld.
func (p *Pool) arrive(number int) *job {
	task := &p.scenario.Tasks[number]
	if task.Class.MaxIdle == 0 || task.Node != nil {
		return p.submit(task, number)
	}
	q := p.queueOf(task.Class)
	q.withheld = append(q.withheld, number)
	return nil
}

// materialize submits the withheld tasks that there is room for.
func (p *Pool) materialize() {
	for _, q := range p.factories {
		for len(q.withheld) > 0 && len(q.ready.Jobs())+len(q.gated.Jobs()) < q.class.MaxIdle {
			task := p.scenario.Tasks[q.withheld[0]]
			task.Submit = p.Uptime()
			p.submit(&task, q.withheld[0])
			q.withheld = q.withheld[1:]
		}
	}
}

func (p *Pool) submit(task *workload.Task, number int) *job {
	j := &job{
		Task:    task,
		proc:    p.procs[task.Cluster],
		queue:   p.queueOf(task.Class),
		status:  pool.Idle,
		entered: p.now,
	}
	j.turn = negotiator.Job{Number: number, Priority: (&pool.Job{Ad: j.base()}).Priority(p.Now())}
	p.byNumber[number] = j
	p.procs[task.Cluster]++
	if policy := p.setup.Policy; policy != nil {
		p.byID[j.name()] = j
		j.member = p.rules.MembershipOf(j.base(), p.Now())
		if policy.Admission.On {
			j.verdict.Until = p.Now().Add(policy.Admission.Timeout)
			p.gated = append(p.gated, j)
		}
	}
	p.jobs = append(p.jobs, j)
	p.requeue(j)
	return j
}

const scheddName = "schedd.sim"

func (j *job) name() string {
	if j.id == "" {
		j.id = scheddName + "#" + strconv.Itoa(j.Cluster) + "." + strconv.Itoa(j.proc) + "#0"
	}
	return j.id
}

// requeue puts a job in the request that its state calls for, if any.
func (p *Pool) requeue(j *job) {
	j.ad = nil
	var request *negotiator.Request
	switch {
	case j.status != pool.Idle:
	case j.verdict.Until.Unix() > p.now:
		request = &j.queue.gated
	case !p.steered(j):
		request = &j.queue.ready
	case j.request == nil || j.request == &j.queue.ready || j.request == &j.queue.gated:
		// A steered job is in an autocluster of its own, so no sibling's fate is its own.
		request = new(j.queue.ready.Alike())
	default:
		return
	}
	if request == j.request {
		return
	}
	if j.request != nil {
		p.matchmaker.Remove(j.request, j.turn)
		p.dequeued(j)
	}
	if request != nil {
		p.matchmaker.Add(request, j.turn)
		j.request = request
		p.waiting++
	}
}

func (p *Pool) dequeued(j *job) {
	j.request = nil
	p.waiting--
}

// firstWaiting yields the next job of each request that is in matchmaking.
func (p *Pool) firstWaiting() iter.Seq[*job] {
	return func(yield func(*job) bool) {
		for r := range p.matchmaker.Waiting() {
			if r.Readiness == negotiator.Ready && !yield(p.byNumber[r.Jobs()[0].Number]) {
				return
			}
		}
	}
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

// place starts a job on a node, whether or not it is its turn.
func (p *Pool) place(j *job, n *node, at moment) {
	p.start(j, p.claimOf(p.matchmaker.Claim(j.queue.ready.Account, n.offer, j.turn.Number)), at)
}

// claimOf makes a slot for a claim that is new.
func (p *Pool) claimOf(granted *negotiator.Claim) *claim {
	if p.reusing != nil {
		return p.reusing
	}
	n := p.nodes[granted.Slot.Index]
	c := &claim{Claim: granted, node: n, name: n.slot.Name, born: p.now}
	if !n.Static {
		n.nextID++
		slot, startd, _ := strings.Cut(n.slot.Name, "@")
		c.name = slot + "_" + strconv.Itoa(n.nextID) + "@" + startd
	}
	n.claims = append(n.claims, c)
	return c
}

func (p *Pool) release(c *claim) {
	n := c.node
	n.claims = without(n.claims, c)
	p.matchmaker.Release(c.Claim)
	n.offer.Closed = n.offer.Closed && (len(n.claims) > 0 || n.isHeld)
	n.ad = nil
}

func (p *Pool) start(j *job, c *claim, at moment) {
	j.status = pool.Running
	j.claim = c
	j.started = at
	j.entered = at
	j.starts++
	j.lastSlot = c.name
	j.failed = c.node.Fails && at == p.now
	if p.OnStart != nil {
		p.OnStart(j.name())
	}
	c.job = j
	c.ad = nil
	c.node.ad = nil
	p.noteStart(j, c.node)
	if j.starts == 1 && j.Node == nil {
		p.meter.wait(j, at-p.scenario.Start.Unix()-seconds(j.Submit))
	}
	p.meter.running += j.Class.Request.Cpus
	p.rules.Count(j.member, c.node.items, 1)
	p.requeue(j)
	p.events.push(event{at: max(j.end(), p.now), kind: completion, job: j, run: j.starts})
}

// end returns when a running job will have done its work.
func (j *job) end() moment {
	if j.failed {
		return j.started + timeToFail
	}
	return j.started + seconds(j.Runtime) - j.saved
}

// timeToFail is how long a job lasts on a black hole.
const timeToFail = 10

func (p *Pool) stop(j *job) *claim {
	c := j.claim
	p.meter.running -= j.Class.Request.Cpus
	p.rules.Count(j.member, c.node.items, -1)
	if p.rules.SpanHosts() {
		p.matchmaker.ChangedAll()
	}

	j.claim = nil
	j.leaving = false
	j.entered = p.now
	c.job = nil
	c.ad = nil
	return c
}

// finish hands the claim to the submitter's next job that fits it, without the negotiator, until the claim is too old.
func (p *Pool) finish(j *job) {
	leaving := j.leaving
	c := p.stop(j)
	j.status = pool.Completed
	p.retire(j)
	if leaving || p.now-c.born >= seconds(p.setup.Worklife) || p.setup.Yardstick != "" || !p.reuse(c) {
		p.release(c)
	}
}

func (p *Pool) reuse(c *claim) bool {
	p.reusing = c
	defer func() { p.reusing = nil }()
	// The next job may be in other groups of the rules, and so leave room in this one's.
	if !p.rules.IsEmpty() {
		p.matchmaker.Changed(c.Slot)
	}
	return p.matchmaker.Reuse(c.Claim, func(number int) bool { return p.takes(c.node, c, p.byNumber[number]) })
}

const historyDepth = 1000

func (p *Pool) retire(j *job) {
	if j.failed {
		p.meter.failed++
	} else {
		p.meter.finished++
	}
	if p.setup.Policy != nil {
		delete(p.byID, j.id)
		p.history = append(p.history, p.historyAd(j))
		p.history = p.history[max(len(p.history)-max(historyDepth, p.unread+1), 0):]
		p.unread++
	}
	p.byNumber[j.turn.Number] = nil
	p.left++
	if p.left > len(p.jobs)/2 {
		p.jobs = slices.DeleteFunc(p.jobs, func(j *job) bool { return j.status == pool.Completed })
		p.left = 0
	}
}

// exitTime is how long a job takes to obey a vacate.
const exitTime = 3

func (p *Pool) vacate(j *job) {
	j.leaving = true
	j.claim.ad = nil
	j.claim.node.ad = nil
	p.events.push(event{at: p.now + max(exitTime, seconds(j.Class.Lingers)), kind: departure, job: j, run: j.starts})
}

func (p *Pool) evict(j *job) {
	ran := p.now - j.started
	lost := ran
	if every := seconds(j.Class.Checkpoint); every > 0 {
		lost = ran % every
	}
	j.saved = j.saved + ran - lost
	j.evictions++
	p.meter.evictions++
	p.meter.lost += float64(lost) * float64(j.Class.Request.Cpus)
	p.release(p.stop(j))
	j.status = pool.Idle
	p.requeue(j)
}

func (p *Pool) steered(j *job) bool { return j.steering.Token != "" && j.steering.Until.Unix() > p.now }
