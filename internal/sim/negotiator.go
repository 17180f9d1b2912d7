package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/rank"
)

const (
	bestPriority     = 0.5
	priorityHalfLife = 24 * time.Hour
)

// account brings a submitter's priority up to this cycle. It must come before any change to the submitter's cores.
func (p *Pool) account(s *submitter) {
	if cycles := p.cycle - s.accounted; cycles > 0 {
		decay := math.Exp2(-float64(cycles) * p.setup.Cycle.Seconds() / priorityHalfLife.Seconds())
		s.priority = max(decay*s.priority+(1-decay)*float64(s.cores), bestPriority)
		s.accounted = p.cycle
	}
}

var ownRank = classad.MustParse("TARGET.Rank")

// rankKeyOf numbers the jobs that rank slots alike.
func (p *Pool) rankKeyOf(job *classad.Ad) int {
	key := ""
	for _, e := range p.rankings {
		job.Follow(e, func(r classad.Reference, own *classad.Expr) {
			if own != nil {
				key += r.Spelling + "=" + own.String() + ";"
			}
		})
	}
	if _, known := p.rankKeys[key]; !known {
		p.rankKeys[key] = len(p.rankKeys)
	}
	return p.rankKeys[key]
}

// score is worked out again in each cycle if the rank depends on the time.
func (p *Pool) score(n *node, q *queue) rank.Score {
	if p.setup.Ranks.ByEnd {
		return p.setup.Ranks.Score(p.slotAd(n), q.ad, p.Now())
	}
	score, known := n.scores[q.rankKey]
	if !known {
		score = p.setup.Ranks.Score(p.slotAd(n), q.ad, p.Now())
		n.scores[q.rankKey] = score
	}
	return score
}

// round is one negotiation cycle. It sees each node as it was at the start, and gives it out at most once.
type round struct {
	*Pool
	open    []*node
	largest pool.Resources
	ranked  map[ranking][]rankedNode
	matches []handout
}

type ranking struct {
	key     int
	request pool.Resources
}

type rankedNode struct {
	*node
	score rank.Score
}

type handout struct {
	node *node
	to   *submitter
}

func (p *Pool) negotiate() {
	p.cycle++
	p.gated = slices.DeleteFunc(p.gated, func(j *job) bool {
		over := j.verdict.Until.Unix() <= p.now
		if over {
			p.requeue(j)
		}
		return over
	})
	switch {
	case len(p.hungry) == 0:
	case p.setup.Yardstick == Easy:
		p.backfillExactly()
	case p.setup.Yardstick == OneNode:
		// A round gives the one node to one submitter.
		for started := true; started; {
			started = p.matchRound()
		}
	default:
		p.matchRound()
	}
}

// matchRound reports whether it started any job.
func (p *Pool) matchRound() bool {
	p.rounds++
	r := &round{Pool: p}
	var total, pie pool.Cores
	for _, n := range p.nodes {
		total += n.Size.Cpus
		if n.free.Cpus > 0 && !n.draining {
			r.open = append(r.open, n)
			r.largest = r.largest.Max(n.free)
			pie += n.free.Cpus
		}
	}
	if pie == 0 {
		return false
	}
	hungry := slices.Clone(p.hungry)
	for _, s := range hungry {
		p.account(s)
		for _, q := range s.queues {
			q.skipped = 0
			q.spent = false
		}
	}
	slices.SortFunc(hungry, func(a, b *submitter) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), a.number-b.number)
	})
	// A steered job is in an autocluster of its own, so no sibling's fate is its own.
	for _, j := range p.moving {
		if j.queued && p.steered(j) {
			r.matchSteered(j)
		}
	}
	r.share(hungry, total, pie)
	started := len(r.matches) > 0
	// Claims are made side by side, so each node gets one more job in turn.
	for len(r.matches) > 0 {
		r.matches = slices.DeleteFunc(r.matches, func(h handout) bool { return r.fill(h) == 0 })
	}
	return started
}

// share spins the pie.
// At first each submitter may go up to its fair share of the pool, and then they split what is left.
func (r *round) share(hungry []*submitter, total, pie pool.Cores) {
	for spin := 1; len(hungry) > 0 && pie > 0; spin++ {
		weights := 0.0
		whole := pie
		for _, s := range hungry {
			weights += 1 / s.priority
		}
		hungry = slices.DeleteFunc(hungry, func(s *submitter) bool {
			share := pool.Cores(1 / s.priority / weights)
			limit := share * whole
			if spin == 1 {
				limit = share*total - s.cores
			}
			taken, more := r.serve(s, limit)
			pie -= taken
			return !more
		})
	}
}

// serve matches a submitter's jobs until its limit. more is false once none of them matches anything.
func (r *round) serve(s *submitter, limit pool.Cores) (taken pool.Cores, more bool) {
	for taken < limit {
		var first *queue
		for _, q := range s.queues {
			if len(q.jobs) > q.skipped && !q.spent && (first == nil || q.jobs[0].number < first.jobs[0].number) {
				first = q
			}
		}
		if first == nil {
			return taken, false
		}
		j, n := r.match(first)
		if n == nil {
			first.spent = true
			continue
		}
		// A partitionable slot counts as all that it has left.
		n.handed = r.rounds
		taken += n.free.Cpus
		r.start(j, r.carve(n, j), r.now)
		r.matches = append(r.matches, handout{n, s})
		// Depth-first only has the negotiator skip the jobs that it expects the schedd to put on what is left.
		if share := first.class.Request.Rounded().ShareOf(n.free); r.setup.DepthFirst && n.free.Covers(first.class.Request) {
			first.skipped += int(1/share + 1e-9)
		}
	}
	return taken, true
}

func (r *round) match(q *queue) (*job, *node) {
	if !r.largest.Covers(q.class.Request) {
		return nil, nil
	}
	for _, j := range q.jobs {
		takes := func(n *node) bool { return n.handed != r.rounds && r.starts(j, n, nil) }
		// Ranking costs more than asking, and in a busy pool most jobs have one node to go to, or none.
		if first := slices.IndexFunc(r.open, takes); first >= 0 {
			if !slices.ContainsFunc(r.open[first+1:], takes) {
				return j, r.open[first]
			}
			nodes := r.rank(q)
			return j, nodes[slices.IndexFunc(nodes, func(n rankedNode) bool { return takes(n.node) })].node
		}
		if !r.steered(j) {
			break
		}
	}
	return nil, nil
}

// rank returns the nodes that have room for a queue's jobs, the best first.
func (r *round) rank(q *queue) []rankedNode {
	key := ranking{q.rankKey, q.class.Request}
	nodes, known := r.ranked[key]
	if known {
		return nodes
	}
	for _, n := range r.open {
		if n.handed != r.rounds && n.free.Covers(key.request) {
			nodes = append(nodes, rankedNode{n, r.score(n, q)})
		}
	}
	slices.SortFunc(nodes, func(a, b rankedNode) int { return cmp.Or(a.score.Compare(b.score), a.index-b.index) })
	if r.ranked == nil {
		r.ranked = map[ranking][]rankedNode{}
	}
	r.ranked[key] = nodes
	return nodes
}

func (r *round) matchSteered(j *job) {
	if i := slices.IndexFunc(r.open, func(n *node) bool { return n.handed != r.rounds && r.starts(j, n, nil) }); i >= 0 {
		n := r.open[i]
		n.handed = r.rounds
		r.matches = append(r.matches, handout{n, j.queue.submitter})
		r.start(j, r.carve(n, j), r.now)
	}
}

// fill lets the schedd start one more job on what a node has left, with no say for the negotiator.
func (r *round) fill(h handout) pool.Cores {
	if h.node.free.Cpus == 0 || r.prevention.noLeftovers || r.setup.Yardstick == OneNode {
		return 0
	}
	j := r.nextFor(h.to, h.node, nil)
	if j == nil {
		return 0
	}
	r.start(j, r.carve(h.node, j), r.now)
	return j.claim.size.Cpus
}
