package negotiator

import (
	"cmp"
	"iter"
	"slices"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/site"
)

// Job is an idle job. The Matchmaker's user gives it a number, the lowest to the one that was submitted first.
type Job struct {
	Number   int
	Priority float64 // JobPrio
}

// Compare orders one submitter's jobs as their schedd does.
func (j Job) Compare(other Job) int {
	return cmp.Or(cmp.Compare(other.Priority, j.Priority), j.Number-other.Number)
}

// Readiness says whether idle jobs can be matched. They count toward what their group asks for either way.
type Readiness int

// The degrees.
const (
	Ready Readiness = iota
	AwaitsAdmission
	// Unmatchable jobs suit no slot at present, so nobody is due anything for them.
	Unmatchable
	// Unlisted ones are not even among those that their schedd offers.
	Unlisted
)

// Request is some idle jobs of one account that fare alike on every slot: in HTCondor, an autocluster.
type Request struct {
	Account *Account
	// Size is the least that such a job asks of a slot.
	Size pool.Resources
	// Hosts is how many slots a parallel job needs at once, and 0 for any other.
	Hosts int
	// Ranking is the same for requests that rank the slots alike. RankAges is true if that depends on the time.
	Ranking  int
	RankAges bool
	// Only lists the few slots that could suit. It is nil if there may be more.
	Only      []*Slot
	Readiness Readiness

	jobs   []Job // in their order
	weight float64
	// failedAt is when no slot was last found for it, by the Matchmaker's count of changes.
	failedAt int
	// skipped is how many of its jobs the negotiator leaves, in the cycle skippedIn, for the schedd to place.
	skipped, skippedIn int
}

// Alike returns a request for such jobs, with none in it.
func (r *Request) Alike() Request {
	return Request{
		Account: r.Account, Size: r.Size, Hosts: r.Hosts,
		Ranking: r.Ranking, RankAges: r.RankAges, Readiness: r.Readiness,
	}
}

// Jobs returns those that wait, the next to be matched first.
func (r *Request) Jobs() []Job { return r.jobs }

// queue is what one submitter has at one schedd, which is whom the negotiator takes turns with.
type queue struct {
	submitter *Submitter
	schedd    *site.Schedd
	requests  []*Request // those that have jobs, by their first
	running   int
	idle      float64 // weight
}

func (q *queue) place(first Job) int {
	at, _ := slices.BinarySearchFunc(q.requests, first, func(r *Request, j Job) int { return r.jobs[0].Compare(j) })
	return at
}

// ahead counts the jobs that the schedd would offer before one.
func (q *queue) ahead(j Job) (count int) {
	for _, r := range q.requests[:q.place(j)] {
		if before, _ := slices.BinarySearchFunc(r.jobs, j, Job.Compare); r.Readiness != Unlisted {
			count += before
		}
	}
	return count
}

// Add queues a job.
func (m *Matchmaker) Add(r *Request, j Job) {
	if r.weight == 0 {
		r.weight = m.weigh(r.Size) * float64(max(r.Hosts, 1))
	}
	q := r.Account.queue
	at, _ := slices.BinarySearchFunc(r.jobs, j, Job.Compare)
	if at == 0 {
		if len(r.jobs) > 0 {
			q.drop(r)
		}
		q.requests = slices.Insert(q.requests, q.place(j), r)
	}
	r.jobs = slices.Insert(r.jobs, at, j)
	q.idle += r.weight
	m.changes++
}

// Remove takes a job out of the queue.
func (m *Matchmaker) Remove(r *Request, j Job) {
	at, isQueued := slices.BinarySearchFunc(r.jobs, j, Job.Compare)
	if !isQueued {
		return
	}
	q := r.Account.queue
	q.idle -= r.weight
	m.changes++
	if at > 0 {
		r.jobs = slices.Delete(r.jobs, at, at+1)
		return
	}
	q.drop(r)
	if r.jobs = r.jobs[1:]; len(r.jobs) > 0 {
		q.requests = slices.Insert(q.requests, q.place(r.jobs[0]), r)
	}
}

func (q *queue) drop(r *Request) {
	at := q.place(r.jobs[0])
	q.requests = slices.Delete(q.requests, at, at+1)
}

// asked returns what a group's own jobs have and want, whether or not they could run.
func (g *Group) asked() float64 {
	asked := g.Used
	for _, q := range g.queues {
		asked += q.idle
	}
	return max(asked, 0)
}

// Waiting yields the requests that have jobs.
func (a *Accountant) Waiting() iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for _, g := range a.Groups.All {
			for _, q := range g.queues {
				for _, r := range q.requests {
					if !yield(r) {
						return
					}
				}
			}
		}
	}
}

// addAll queues a new request's jobs, which are in their order and stay the caller's. sortRequests must follow.
func (m *Matchmaker) addAll(r *Request, jobs []Job) {
	r.weight = m.weigh(r.Size) * float64(max(r.Hosts, 1))
	r.jobs = slices.Clip(jobs)
	q := r.Account.queue
	q.requests = append(q.requests, r)
	q.idle += r.weight * float64(len(jobs))
	m.changes++
}

func (m *Matchmaker) sortRequests() {
	for _, q := range m.queues {
		slices.SortFunc(q.requests, func(a, b *Request) int { return a.jobs[0].Compare(b.jobs[0]) })
	}
}

// HasJobs reports whether any of a submitter's jobs runs or waits.
func (s *Submitter) HasJobs() bool {
	return slices.ContainsFunc(s.queues, func(q *queue) bool { return q.running > 0 || len(q.requests) > 0 })
}

func (s *Submitter) running() (jobs int) {
	for _, q := range s.queues {
		jobs += q.running
	}
	return jobs
}
