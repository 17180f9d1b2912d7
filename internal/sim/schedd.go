package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim/workload"
)

type submitter struct {
	number    int
	cores     pool.Cores // claimed
	priority  float64    // its use, decayed; lower is better
	accounted int        // the cycle that priority is of
	queues    []*queue   // those that are not empty
}

// queue is the idle jobs of one class that are in matchmaking, in the order of their submission.
type queue struct {
	class       *workload.Class
	submitter   *submitter
	jobs        []*job
	transformed *classad.Ad // what the schedd's transform sets
	ad          *classad.Ad // that, over the class's
	declared    int64       // seconds
	rankKey     int
	suits       map[*node]bool

	// In this round of the negotiator.
	skipped int
	spent   bool
}

func (p *Pool) queueOf(class *workload.Class) *queue {
	if q := p.queues[class]; q != nil {
		return q
	}
	name := cmp.Or(steer.Text(class.Ad, "AccountingGroup"), class.Owner)
	s := p.submitters[name]
	if s == nil {
		s = &submitter{number: len(p.submitters), priority: bestPriority, accounted: p.cycle}
		p.submitters[name] = s
	}
	q := &queue{class: class, submitter: s, transformed: p.transformed(class), suits: map[*node]bool{}}
	q.ad = q.transformed.Over(class.Ad)
	q.declared, _ = classad.Context{My: q.transformed}.Attr(runTimeAttr).Int()
	q.rankKey = p.rankKeyOf(q.ad)
	p.queues[class] = q
	return q
}

func (p *Pool) submit(task *workload.Task) *job {
	j := &job{
		Task:    task,
		number:  p.next,
		proc:    p.procs[task.Cluster],
		queue:   p.queueOf(task.Class),
		status:  pool.Idle,
		entered: p.now,
	}
	p.procs[task.Cluster]++
	if policy := p.setup.Policy; policy != nil {
		p.byID[j.name()] = j
		j.groups = p.prevention.groupsOf(j, p.Now())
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

// requeue puts a job in its queue or takes it out, as its state requires.
func (p *Pool) requeue(j *job) {
	wanted := j.status == pool.Idle && j.verdict.Until.Unix() <= p.now
	q := j.queue
	j.ad = nil
	if wanted == j.queued {
		return
	}
	i, _ := slices.BinarySearchFunc(q.jobs, j.number, func(other *job, number int) int { return other.number - number })
	j.queued = wanted
	switch {
	case wanted:
		q.jobs = slices.Insert(q.jobs, i, j)
	case i == 0:
		q.jobs = q.jobs[1:]
	default:
		q.jobs = slices.Delete(q.jobs, i, i+1)
	}
	s := q.submitter
	if wanted && len(q.jobs) == 1 {
		s.queues = append(s.queues, q)
		if len(s.queues) == 1 {
			p.hungry = append(p.hungry, s)
		}
	} else if len(q.jobs) == 0 {
		s.queues = without(s.queues, q)
		if len(s.queues) == 0 {
			p.hungry = without(p.hungry, s)
		}
	}
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}

func (p *Pool) carve(n *node, j *job) *claim {
	c := &claim{node: n, name: n.slot.Name, size: n.free, born: p.now}
	if !n.Static {
		n.nextID++
		slot, startd, _ := strings.Cut(n.slot.Name, "@")
		c.name = slot + "_" + strconv.Itoa(n.nextID) + "@" + startd
		c.size = j.Class.Request.Rounded().Min(n.free)
	}
	n.claims = append(n.claims, c)
	n.free = n.free.Minus(c.size)
	p.account(j.queue.submitter)
	j.queue.submitter.cores += c.size.Cpus
	n.changed()
	return c
}

func (n *node) changed() {
	n.ad = nil
	clear(n.scores)
}

func (p *Pool) release(c *claim, s *submitter) {
	n := c.node
	n.claims = without(n.claims, c)
	n.free = n.free.Plus(c.size)
	p.account(s)
	s.cores -= c.size.Cpus
	n.draining = n.draining && len(n.claims) > 0
	n.changed()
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
	c.node.changed()
	p.noteStart(j, c.node)
	if j.starts == 1 && j.Node == nil {
		p.meter.wait(j, at-p.scenario.Start.Unix()-seconds(j.Submit))
	}
	p.meter.running += j.Class.Request.Cpus
	p.prevention.count(j, c.node, 1)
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
	p.prevention.count(j, c.node, -1)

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
	s := j.queue.submitter
	j.status = pool.Completed
	p.retire(j)
	if !leaving && p.now-c.born < seconds(p.setup.Worklife) && p.setup.Yardstick == "" {
		if next := p.nextFor(s, c.node, c); next != nil {
			p.start(next, c, p.now)
			return
		}
	}
	p.release(c, s)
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
	j.claim.node.changed()
	p.events.push(event{at: p.now + exitTime, kind: departure, job: j, run: j.starts})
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
	p.release(p.stop(j), j.queue.submitter)
	j.status = pool.Idle
	p.requeue(j)
}

// nextFor returns the submitter's first job that could start in a claim, or with nil on what a node has left.
func (p *Pool) nextFor(s *submitter, n *node, c *claim) (next *job) {
	for _, q := range s.queues {
		for _, j := range q.jobs {
			if next != nil && next.number < j.number {
				break
			}
			if p.starts(j, n, c) {
				next = j
			}
			// The jobs of a queue fare alike, apart from those that are steered.
			if !p.steered(j) {
				break
			}
		}
	}
	return next
}

func (p *Pool) steered(j *job) bool { return j.steering.Token != "" && j.steering.Until.Unix() > p.now }

// starts reports whether a job may start in a claim, or with nil on what a node has left.
func (p *Pool) starts(j *job, n *node, c *claim) bool {
	room := &n.free
	if c != nil {
		room = &c.size
	}
	if !room.Covers(j.Class.Request) || n.draining || p.steered(j) && j.steering.Target != n.slot.Machine ||
		!p.suits(j.queue, n) ||
		!p.prevention.allows(j, n) {
		return false
	}
	if n.guard == nil {
		return true
	}
	slot := p.slotAd(n)
	if c != nil {
		slot = p.claimAd(c)
	}
	verdict, ok := classad.Context{My: slot, Target: p.jobAd(j), Now: p.Now()}.Eval(n.guard).Bool()
	return verdict || !ok
}

func (p *Pool) suits(q *queue, n *node) bool {
	if q.class.Plain && n.Plain || p.setup.Yardstick == OneNode {
		return true
	}
	suits, known := q.suits[n]
	if !known {
		suits = classad.Context{My: q.class.Ad, Target: rootAd(n, n.Size, nil, nil), Now: p.Now()}.Matches()
		q.suits[n] = suits
	}
	return suits
}
