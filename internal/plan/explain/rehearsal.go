package explain

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"condor-balancer/internal/forecast"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// rehearsal plays the queue forward, with no new jobs, until one job starts. It is far rougher than the simulator, and
// fast enough to answer a question.
type rehearsal struct {
	target *pool.Job
	nodes  []stageNode
	lines  []line
	users  []user
	seats  []seat // the jobs that run now
	// barred are the nodes that a rule keeps the target off, for as long as its submitter has no job end there.
	barred []bool
}

type stageNode struct {
	root *pool.Slot
	free pool.Resources
	// keptFor is how many cores a job must have, until such a one has started. Until opens, the node takes none.
	keptFor pool.Cores
	opens   time.Duration
}

type user struct {
	priority float64
	cores    pool.Cores
}

// line is one user's idle jobs of one class, in their order.
type line struct {
	user  int
	class *match.Class
	jobs  []*pool.Job
	turns []int // of each job, among all of that user's
	takes forecast.Remaining
}

// seat is a job on a node, or with no size the moment at which the node opens.
type seat struct {
	node, user int
	size       pool.Resources
	remaining  forecast.Remaining
	ends       time.Duration
}

// The bounds on the work for one answer.
const (
	maxLines = 512
	maxSteps = 3_000_000
	// seatsInAStep prices making room for a seat in the list.
	seatsInAStep = 100
	horizon      = 365 * 24 * time.Hour
)

func (a *Asker) newRehearsal(target *pool.Job) *rehearsal {
	r := &rehearsal{target: target}
	now := a.ix.Now
	numbers := map[string]int{}
	userOf := func(j *pool.Job) int {
		name := j.Submitter(now)
		if _, known := numbers[name]; !known {
			numbers[name] = len(r.users)
			r.users = append(r.users, user{priority: a.priorities.Of(name)})
		}
		return numbers[name]
	}
	userOf(target)
	for i, root := range a.queue.Roots {
		r.nodes = append(r.nodes, a.stageNode(root))
		_, barred := a.ruleOn(target, root)
		r.barred = append(r.barred, barred)
		for _, object := range a.ix.Residents[root.Index] {
			j := a.ix.Jobs[object]
			s := seat{node: i, user: userOf(j), size: j.Size(now), remaining: a.ix.Forecast.Remaining(j)}
			r.seats = append(r.seats, s)
			r.users[s.user].cores += s.size.Cpus
		}
	}
	r.lines = a.linesOf(target, userOf)
	return r
}

func (a *Asker) stageNode(root *pool.Slot) stageNode {
	n := stageNode{root: root, free: root.Free()}
	if a.ix.Policy.Mode != policy.Act {
		return n
	}
	for i := range a.plan.Reserved.Reservations {
		if r := &a.plan.Reserved.Reservations[i]; r.Slot.Name == root.Name && r.Job != "" {
			n.keptFor = r.Size.Cpus
		}
	}
	for _, c := range a.plan.Reserved.Closures {
		if c.Machine == root.Machine {
			n.opens = max(n.opens, c.Until.Sub(a.ix.Now))
		}
	}
	return n
}

func (a *Asker) linesOf(target *pool.Job, userOf func(*pool.Job) int) (lines []line) {
	numbers := map[*match.Class]int{}
	for turn, j := range slices.SortedFunc(slices.Values(a.queue.Jobs), a.inOrder) {
		class := a.classes[j]
		if _, known := numbers[class]; !known {
			numbers[class] = -1
			if class == a.classes[target] || len(lines) < maxLines && a.canStart(j) {
				numbers[class] = len(lines)
				lines = append(lines, line{user: userOf(j), class: class, takes: a.ix.Forecast.Whole(a.ix.Forecast.Kind(j))})
			}
		}
		if number := numbers[class]; number >= 0 {
			lines[number].jobs = append(lines[number].jobs, j)
			lines[number].turns = append(lines[number].turns, turn)
		}
	}
	return lines
}

// seats is in the order of their ends, the first last.
type seats []seat

func latestFirst(a, b seat) int { return cmp.Compare(b.ends, a.ends) }

func (s *seats) add(next seat) {
	i, _ := slices.BinarySearchFunc(*s, next, latestFirst)
	*s = slices.Insert(*s, i, next)
}

func (s *seats) takeFirst() seat {
	first := (*s)[len(*s)-1]
	*s = (*s)[:len(*s)-1]
	return first
}

// run plays one future. In the first most jobs are short, and in the last most are long.
func (r *rehearsal) run(future int) (wait time.Duration, starts bool) {
	random := rand.New(rand.NewPCG(uint64(future), 0))
	draw := func(remaining forecast.Remaining) time.Duration {
		share := (float64(future)+0.5)/futures/2 + random.Float64()/2
		return max(remaining.Quantile(share), matchTime)
	}
	play := &rehearsal{
		target: r.target, nodes: slices.Clone(r.nodes), lines: slices.Clone(r.lines), users: slices.Clone(r.users),
		barred: slices.Clone(r.barred),
	}
	var ahead seats
	for _, s := range r.seats {
		s.ends = draw(s.remaining)
		ahead = append(ahead, s)
	}
	for i, n := range r.nodes {
		ahead = append(ahead, seat{node: i, ends: n.opens})
	}
	slices.SortStableFunc(ahead, latestFirst)
	for steps := 0; len(ahead) > 0 && steps < maxSteps; steps += len(r.lines) + len(ahead)/seatsInAStep {
		ended := ahead.takeFirst()
		if ended.ends > horizon {
			break
		}
		play.leave(ended)
		for l := play.nextOn(ended.node, ended.ends); l != nil; l = play.nextOn(ended.node, ended.ends) {
			if l.jobs[0] == r.target {
				return ended.ends, true
			}
			ahead.add(play.start(l, ended.node, ended.ends+draw(l.takes)))
			steps += len(r.lines)
		}
	}
	return 0, false
}

func (r *rehearsal) leave(s seat) {
	n := &r.nodes[s.node]
	n.free = n.free.Plus(s.size)
	r.users[s.user].cores -= s.size.Cpus
	if s.user == 0 && !s.size.IsZero() {
		r.barred[s.node] = false
	}
}

// nextOn returns the line whose first job starts on a node. The user who has least of their fair share goes first.
func (r *rehearsal) nextOn(node int, now time.Duration) (next *line) {
	n := &r.nodes[node]
	if now < n.opens {
		return nil
	}
	share := func(l *line) float64 { return r.users[l.user].priority * float64(r.users[l.user].cores+1) }
	for i := range r.lines {
		l := &r.lines[i]
		request := l.class.Request
		if len(l.jobs) == 0 || !n.free.Covers(request) || l.user == 0 && r.barred[node] {
			continue
		}
		if request.Cpus < n.keptFor && n.free.Cpus-request.Cpus < n.keptFor {
			continue
		}
		sooner := next == nil || share(l) < share(next) || l.user == next.user && l.turns[0] < next.turns[0]
		if sooner && l.class.Suits(n.root) {
			next = l
		}
	}
	return next
}

func (r *rehearsal) start(l *line, node int, ends time.Duration) seat {
	n := &r.nodes[node]
	s := seat{node: node, user: l.user, size: l.class.Request.Rounded().Min(n.free), ends: ends}
	if n.root.Kind != pool.Partitionable {
		s.size = n.free
	}
	if s.size.Cpus >= n.keptFor {
		n.keptFor = 0
	}
	n.free = n.free.Minus(s.size)
	r.users[l.user].cores += s.size.Cpus
	l.jobs = l.jobs[1:]
	l.turns = l.turns[1:]
	return s
}
