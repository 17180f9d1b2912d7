package match

import (
	"maps"
	"slices"
	"sync"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Class is the idle jobs that match alike.
type Class struct {
	Ad      *classad.Ad    // of one of them, without our steering or admission
	Request pool.Resources // of one slot
	// Runnable is true if some slot would take such a job if it were empty.
	Runnable bool

	queue *Queue
	first int          // the index of the first place that suits
	suits map[int]bool // by the index of a later root slot

	// These are nil if one of the first slots suits.
	sieve   *Sieve
	welcome *welcome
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

	state      *pool.State
	sizes      []pool.Resources // by the index of a root slot
	emptied    []*pool.Vacancy
	isCapacity []bool
	sleepers   []*pool.Slot

	screen       *Screen
	startClasses func() *Classifier
	welcomes     []*welcome // by those classes
}

// EmptyQueue has no jobs and no capacity.
func EmptyQueue(state *pool.State) *Queue {
	return &Queue{
		state:   state,
		sizes:   make([]pool.Resources, len(state.Roots)),
		emptied: make([]*pool.Vacancy, len(state.Roots)),
	}
}

// NewQueue sorts the idle jobs that want a slot. A slot counts as capacity if known says so. Jobs are alike only if
// constraint, which may be nil, cannot tell them apart.
func NewQueue(state *pool.State, known func(*pool.Slot) bool, constraint *classad.Expr) *Queue {
	q := EmptyQueue(state)
	q.isCapacity = make([]bool, len(state.Roots))
	q.screen = NewScreen(state)
	var slots []*classad.Ad
	tests := map[*classad.Expr]bool{constraint: true}
	for i, root := range state.Roots {
		tests[root.Preference()] = true
		if root.Asleep() {
			q.sleepers = append(q.sleepers, root)
			slots = append(slots, steer.Unguarded.Over(root.Ad))
		}
		if !root.Closed().Applies() && known(root) {
			q.sizes[i] = root.Total()
			q.isCapacity[i] = true
			q.Roots = append(q.Roots, root)
			slots = append(slots, steer.Unguarded.Over(root.Ad))
			q.Total = q.Total.Plus(q.sizes[i])
			q.Largest = q.Largest.Max(q.sizes[i])
		}
	}
	// One owner's job never stands for another's, so that each pays for their own.
	delete(tests, nil)
	attributes := append([]string{"Owner", "AccountingGroup", "ConcurrencyLimits"}, Attributes...)
	classifier := NewClassifier(attributes, slices.Collect(maps.Keys(tests)), slots)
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

// Size returns the total size of one of Roots, and nothing for any other slot.
func (q *Queue) Size(slot *pool.Slot) pool.Resources {
	if !slot.IsRoot() {
		return pool.Resources{}
	}
	return q.sizes[slot.Index]
}

func (q *Queue) newClass(j *pool.Job) *Class {
	c := &Class{Ad: steer.Unsteered.Over(j.Ad), Request: j.Request(q.state.Now), queue: q}
	if !q.Largest.Covers(c.Request) {
		return c
	}
	if root := q.firstSuited(c, j); root != nil {
		// A request may depend on the slot.
		c.Runnable = true
		c.Request = pool.Request(classad.Context{My: c.Ad, Target: root.Ad, Now: q.state.Now})
		c.first = root.Index
		c.suits = map[int]bool{}
	}
	return c
}

func (c *Class) fits(root *pool.Slot) bool { return c.queue.sizes[root.Index].Covers(c.Request) }

func (c *Class) matches(root *pool.Slot) bool { return c.queue.emptiedAt(root).Takes(c.Ad) }

// FitsNow reports whether a root slot has room for such a job, and would take it but for our guard and limits.
func (c *Class) FitsNow(root *pool.Slot) bool {
	return root.Free().Covers(c.Request) && c.Suits(root) &&
		pool.NewVacancy(root, steer.Unguarded, c.queue.state.Now).Takes(c.Ad)
}

// Wakes reports whether a node that sleeps would take such a job.
func (c *Class) Wakes() bool {
	return c.queue != nil && slices.ContainsFunc(c.queue.sleepers, func(root *pool.Slot) bool {
		return root.Total().Covers(c.Request) && c.matches(root)
	})
}

// Suits reports whether a root slot would take such a job if it were empty.
func (c *Class) Suits(root *pool.Slot) bool {
	if !c.Runnable || root.Index < c.first || !c.fits(root) || c.sieve != nil && c.sieve.Stops(root.Index) {
		return false
	}
	suits, known := c.suits[root.Index]
	if !known {
		suits = c.matches(root)
		c.suits[root.Index] = suits
	}
	return suits
}
