package match

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/pool/steer"
)

// Class is the idle jobs that match alike.
type Class struct {
	Ad      *classad.Ad    // of one of them, without our steering or admission, and as it is once Delay is over
	Request pool.Resources // of the first slot that suits
	// Least is what it asks of any slot. That is less than Request only where the request depends on the slot.
	Least pool.Resources
	// Runnable is true if some slot would take such a job now, if it were empty.
	Runnable bool
	// Delay is a cool-down or a deferral.
	Delay reason.Reason

	queue *Queue
	first int          // the index of the first root slot that suits
	suits map[int]bool // by the index of a later root slot; nil if none suits

	// These are nil if one of the first slots suits.
	filter *JobFilter
	start  *startVerdicts
}

// Queue is a pool's idle jobs, in classes.
type Queue struct {
	Jobs    []*pool.Job
	Classes []*Class // by job
	// Roots are the slots that are capacity, now or once their jobs end, and Total is their size.
	Roots []*pool.Slot
	Total pool.Resources
	// Largest has the most of each resource that any of Roots has.
	Largest pool.Resources
	// Hosts counts their machines.
	Hosts int

	state    *pool.State
	nodes    *site.Startd
	closed   []reason.Reason         // by the index of a root slot: why it is not among Roots
	occupied func() []pool.Resources // the same: what its jobs take
	sizes    []pool.Resources        // by the index of a root slot
	emptied  []*Vacancy
	takeAny  verdicts
	sleepers []*pool.Slot

	screen       *Screen
	startClasses func() *Classifier
	starts       []*startVerdicts // by those classes
}

// EmptyQueue has no jobs and no capacity.
func EmptyQueue(state *pool.State) *Queue {
	q := &Queue{
		state:   state,
		sizes:   make([]pool.Resources, len(state.Roots)),
		emptied: make([]*Vacancy, len(state.Roots)),
	}
	q.occupied = sync.OnceValue(q.sumRunningJobs)
	return q
}

// NewQueue sorts the idle jobs that want a slot. doubt says why a slot that seems open is not counted on.
func NewQueue(state *pool.State, policy *site.Policy, doubt func(*pool.Slot) reason.Reason) *Queue {
	q := EmptyQueue(state)
	q.nodes = policy.Startd
	q.screen = NewScreen(state)
	slots := q.surveyRoots(doubt)
	tests := map[*classad.Expr]bool{policy.Negotiator.JobConstraint: true}
	for _, root := range state.Roots {
		tests[root.Preference()] = true
	}
	delete(tests, nil)
	classifier := NewClassifier(slices.Concat(classAttributes, Attributes), slices.Collect(maps.Keys(tests)), slots)
	q.startClasses = sync.OnceValue(func() *Classifier { return NewClassifier([]string{"Owner", "Start"}, nil, slots) })
	classes := []*Class{}
	setAside := &Class{}
	for _, j := range state.Jobs {
		if j.Status != pool.Idle || !j.WantsSlot(state.Now) {
			continue
		}
		class := setAside
		if !j.SetAside() {
			number := classifier.ClassOf(j)
			if number == len(classes) {
				classes = append(classes, q.newClass(j))
			}
			class = classes[number]
		}
		q.Jobs = append(q.Jobs, j)
		q.Classes = append(q.Classes, class)
	}
	return q
}

// classAttributes keep jobs apart that may match alike. One owner's job never stands for another's, so that each pays
// for their own evaluations.
var classAttributes = []string{
	"Owner", "AccountingGroup", "ConcurrencyLimits", "Scheduler", "JobCoolDownExpiration", "DeferralTime",
}

// surveyRoots returns the ads of the slots that a job may be tried on.
func (q *Queue) surveyRoots(doubt func(*pool.Slot) reason.Reason) (slots []*classad.Ad) {
	q.closed = make([]reason.Reason, len(q.state.Roots))
	hosts := map[string]bool{}
	for i, root := range q.state.Roots {
		if root.Asleep() {
			q.sleepers = append(q.sleepers, root)
			slots = append(slots, steer.Unguarded.Over(root.Ad))
		}
		if q.closed[i] = cmp.Or(root.Closed(), doubt(root)); q.closed[i].Applies() {
			continue
		}
		q.sizes[i] = root.Total()
		q.Roots = append(q.Roots, root)
		slots = append(slots, steer.Unguarded.Over(root.Ad))
		q.Total = q.Total.Plus(q.sizes[i])
		q.Largest = q.Largest.Max(q.sizes[i])
		hosts[root.Machine] = true
	}
	q.Hosts = len(hosts)
	return slots
}

// Closed says why a root slot is not among Roots.
func (q *Queue) Closed(root *pool.Slot) reason.Reason { return q.closed[root.Index] }

// Size returns the total size of one of Roots, and nothing for any other slot.
func (q *Queue) Size(slot *pool.Slot) pool.Resources {
	if !slot.IsRoot() {
		return pool.Resources{}
	}
	return q.sizes[slot.Index]
}

var (
	scheduler = classad.NameOf("Scheduler")
	// A schedd adds this when it asks for the slots of a parallel job.
	dedicated = classad.MustParse("TARGET.DedicatedScheduler == MY.Scheduler")
)

func (q *Queue) newClass(j *pool.Job) *Class {
	now := q.state.Now
	c := &Class{Ad: steer.Unsteered.Over(j.Ad), Request: j.Request(now), Delay: j.Delay(now), queue: q}
	c.Least = c.Request
	if c.Delay.Code == reason.Deferred {
		c.Ad = c.Ad.With(pool.SetInt("DeferralTime", now.Unix()+1))
	}
	if own := j.Ad.Lookup(requirements); own != nil && j.Ad.Lookup(scheduler) != nil && j.Parallel(now) {
		c.Ad = c.Ad.With(classad.Attribute{Name: "Requirements", Expr: classad.All(own, dedicated)})
	}
	if !q.Largest.Covers(c.Least) {
		return c
	}
	if root := q.firstSuited(c, j); root != nil {
		c.Runnable = !c.Delay.Applies()
		c.Request = pool.Request(classad.Context{My: c.Ad, Target: root.Ad, Now: now})
		c.Least = c.Least.Min(c.Request)
		c.first = root.Index
		c.suits = map[int]bool{}
	}
	return c
}

func (c *Class) fits(root *pool.Slot) bool { return c.queue.sizes[root.Index].Covers(c.Least) }

func (c *Class) matches(root *pool.Slot) bool { return c.queue.emptiedAt(root).Takes(c.Ad) }

// StartsOn is [Vacancy.Takes] for a job of the class, but answers most refusals from memory.
func (c *Class) StartsOn(v *Vacancy) bool {
	return v.free.Covers(c.Least) && c.Suits(v.slot) && v.Takes(c.Ad)
}

// SuitsSome reports whether any root slot suits, if only once Delay is over.
func (c *Class) SuitsSome() bool { return c.suits != nil }

// Wakes reports whether a node that sleeps would take such a job.
func (c *Class) Wakes() bool {
	return c.queue != nil && slices.ContainsFunc(c.queue.sleepers, func(root *pool.Slot) bool {
		return root.Total().Covers(c.Least) && c.matches(root)
	})
}

// Suits reports whether a root slot would take such a job if it were empty.
func (c *Class) Suits(root *pool.Slot) bool {
	if !c.SuitsSome() || root.Index < c.first || !c.fits(root) || c.filter != nil && c.filter.Stops(root.Index) {
		return false
	}
	if c.queue.takesNone(root) {
		return false
	}
	suits, known := c.suits[root.Index]
	if !known {
		suits = c.matches(root)
		c.suits[root.Index] = suits
	}
	return suits
}

// takesNone spares a sick node from being tried with every class.
func (q *Queue) takesNone(root *pool.Slot) bool {
	return !q.takeAny.get(root.Index, func() bool {
		emptied := *root
		emptied.Ad = q.emptiedAt(root).Ad()
		return !obeysStart(root) || !emptied.RefusesAll(q.state.Now)
	})
}

func (q *Queue) emptiedAt(root *pool.Slot) *Vacancy {
	if q.emptied[root.Index] == nil {
		q.emptied[root.Index] = NewVacancy(root, steer.Unguarded, q.state.Now)
		q.emptied[root.Index].Empty()
	}
	return q.emptied[root.Index]
}

// ClassOnceIdle returns a class for a job that is running or held.
func (q *Queue) ClassOnceIdle(j *pool.Job) *Class {
	idle := *j
	if j.OnSlot() {
		idle.Ad = j.Evicted(q.state.Now)
	}
	idle.Slot, idle.Root = nil, nil
	return q.newClass(&idle)
}
