package sim

import (
	"cmp"
	"math"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/rank"
	"condor-balancer/internal/sim/workload"
)

const (
	bestPriority     = 0.5
	priorityHalfLife = 24 * time.Hour
)

// rankKeyOf numbers the classes that rank slots alike.
func (p *Pool) rankKeyOf(class *workload.Class) int {
	key := ""
	for _, e := range []*classad.Expr{p.setup.Ranks.Pre.Expr, p.setup.Ranks.Post.Expr, classad.MustParse("TARGET.Rank")} {
		class.Ad.Follow(e.FromOtherSide(), func(r classad.Reference, own *classad.Expr) {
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

func (p *Pool) score(n *node, q *queue) *rank.Score {
	for len(n.scores) <= q.rankKey {
		n.scores = append(n.scores, scored{})
	}
	s := &n.scores[q.rankKey]
	if !s.valid {
		*s = scored{p.setup.Ranks.Score(p.slotAd(n), q.class.Ad, p.Now()), true}
	}
	return &s.score
}

// round is one negotiation cycle. It sees each node as it was at the start, and gives it out at most once.
type round struct {
	*Pool
	open    []*node
	largest pool.Resources
	ranked  map[int][]*node // by rank key
	matches []handout
	skipped map[*queue]int
	spent   map[*queue]bool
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
	decay := math.Pow(0.5, p.setup.Cycle.Seconds()/priorityHalfLife.Seconds())
	var hungry []*submitter
	for _, s := range p.active {
		s.priority = max(decay*s.priority+(1-decay)*float64(s.cores), bestPriority)
		if slices.ContainsFunc(s.queues, func(q *queue) bool { return len(q.jobs) > 0 }) {
			hungry = append(hungry, s)
		}
	}
	if len(hungry) == 0 {
		return
	}
	slices.SortStableFunc(hungry, func(a, b *submitter) int { return cmp.Compare(a.priority, b.priority) })
	r := &round{Pool: p, ranked: map[int][]*node{}, spent: map[*queue]bool{}, skipped: map[*queue]int{}}
	var total, pie pool.Cores
	for _, n := range p.nodes {
		total += n.Size.Cpus
		if n.free.Cpus > 0 && !n.draining {
			r.open = append(r.open, n)
			r.largest = r.largest.Max(n.free)
			pie += n.free.Cpus
		}
	}
	// A steered job is in an autocluster of its own, so no sibling's fate is its own.
	for _, j := range p.moving {
		if j.queued && p.steered(j) {
			r.matchSteered(j)
		}
	}
	r.share(hungry, total, pie)
	// Claims are made side by side, so each node gets one more job in turn.
	for len(r.matches) > 0 {
		r.matches = slices.DeleteFunc(r.matches, func(h handout) bool { return r.fill(h) == 0 })
	}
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
			if len(q.jobs) > r.skipped[q] && !r.spent[q] && (first == nil || q.jobs[0].number < first.jobs[0].number) {
				first = q
			}
		}
		if first == nil {
			return taken, false
		}
		j, n := r.match(first)
		if n == nil {
			r.spent[first] = true
			continue
		}
		// A partitionable slot counts as all that it has left.
		n.handed = r.cycle
		taken += n.free.Cpus
		r.start(j, r.carve(n, j), r.now)
		r.matches = append(r.matches, handout{n, s})
		// Depth-first only has the negotiator skip the jobs that it expects the schedd to put on what is left.
		if share := first.class.Request.Rounded().ShareOf(n.free); r.setup.DepthFirst && n.free.Covers(first.class.Request) {
			r.skipped[first] += int(1/share + 1e-9)
		}
	}
	return taken, true
}

func (r *round) match(q *queue) (*job, *node) {
	if !r.largest.Covers(q.class.Request) {
		return nil, nil
	}
	nodes, known := r.ranked[q.rankKey]
	if !known {
		nodes = slices.DeleteFunc(slices.Clone(r.open), func(n *node) bool { return n.handed == r.cycle })
		slices.SortFunc(nodes, func(a, b *node) int { return cmp.Or(r.score(a, q).Compare(*r.score(b, q)), a.index-b.index) })
		r.ranked[q.rankKey] = nodes
	}
	for _, j := range q.jobs {
		for _, n := range nodes {
			if n.handed != r.cycle && r.starts(j, n, nil) {
				return j, n
			}
		}
		if !r.steered(j) {
			break
		}
	}
	return nil, nil
}

func (r *round) matchSteered(j *job) {
	if i := slices.IndexFunc(r.open, func(n *node) bool { return n.handed != r.cycle && r.starts(j, n, nil) }); i >= 0 {
		n := r.open[i]
		n.handed = r.cycle
		r.matches = append(r.matches, handout{n, j.queue.submitter})
		r.start(j, r.carve(n, j), r.now)
	}
}

// fill lets the schedd start one more job on what a node has left, with no say for the negotiator.
func (r *round) fill(h handout) pool.Cores {
	if h.node.free.Cpus == 0 || r.prevention.noLeftovers {
		return 0
	}
	j := r.nextFor(h.to, h.node, nil)
	if j == nil {
		return 0
	}
	r.start(j, r.carve(h.node, j), r.now)
	return j.claim.size.Cpus
}
