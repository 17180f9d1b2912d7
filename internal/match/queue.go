package match

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/steer"
)

// Class is the idle jobs that match alike.
type Class struct {
	Ad      *classad.Ad    // of one of them, without our steering or admission
	Request pool.Resources // of one slot
	// Runnable is true if some slot would take such a job if it were empty.
	Runnable bool

	queue *Queue
	suits map[*pool.Slot]bool
}

// Queue is a pool's idle jobs, in classes.
type Queue struct {
	Jobs    []*pool.Job
	Classes []*Class // by job
	// Places are the slots that are capacity, now or once their jobs end, and Total is their size.
	Places []*pool.Slot
	Total  pool.Resources

	state  *pool.State
	totals map[*pool.Slot]pool.Resources
}

// NewQueue sorts the idle jobs that want a slot. A place counts as capacity if known says so.
func NewQueue(state *pool.State, known func(*pool.Slot) bool) *Queue {
	q := &Queue{state: state, totals: map[*pool.Slot]pool.Resources{}}
	var slots, jobs []*classad.Ad
	for _, place := range state.Places {
		if place.Closed() == "" && known(place) {
			q.totals[place] = place.Total()
			q.Places, q.Total, slots = append(q.Places, place), q.Total.Plus(q.totals[place]), append(slots, steer.Unguarded.Over(place.Ad))
		}
	}
	for _, j := range state.Jobs {
		if j.Status == pool.Idle && j.WantsSlot(state.Now) {
			q.Jobs, jobs = append(q.Jobs, j), append(jobs, j.Ad)
		}
	}
	var classes []*Class
	classifier := NewClassifier(Attributes, nil, slots, jobs)
	for _, j := range q.Jobs {
		number := classifier.ClassOf(j)
		if number == len(classes) {
			classes = append(classes, q.newClass(j))
		}
		q.Classes = append(q.Classes, classes[number])
	}
	return q
}

// Size returns the total size of one of Places.
func (q *Queue) Size(place *pool.Slot) pool.Resources { return q.totals[place] }

func (q *Queue) newClass(j *pool.Job) *Class {
	c := &Class{Ad: steer.Unsteered.Over(j.Ad), Request: j.Request(q.state.Now), queue: q, suits: map[*pool.Slot]bool{}}
	if i := slices.IndexFunc(q.Places, c.Suits); i >= 0 {
		// A request may depend on the slot.
		c.Runnable, c.Request = true, pool.Request(classad.Context{My: c.Ad, Target: q.Places[i].Ad, Now: q.state.Now})
	}
	return c
}

// Suits reports whether a place would take such a job if it were empty.
func (c *Class) Suits(place *pool.Slot) bool {
	if !c.queue.totals[place].Covers(c.Request) {
		return false
	}
	suits, known := c.suits[place]
	if !known {
		empty := pool.NewVacancy(place, steer.Unguarded, c.queue.state.Now)
		empty.Empty()
		suits = empty.Refusal(c.Ad) == ""
		c.suits[place] = suits
	}
	return suits
}
