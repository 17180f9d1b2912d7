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
	first int          // the index of the first place that suits
	suits map[int]bool // by the index of a later place
}

// Queue is a pool's idle jobs, in classes.
type Queue struct {
	Jobs    []*pool.Job
	Classes []*Class // by job
	// Places are the slots that are capacity, now or once their jobs end, and Total is their size.
	Places []*pool.Slot
	Total  pool.Resources

	state   *pool.State
	largest pool.Resources
	sizes   []pool.Resources // by the index of a place
	emptied []*pool.Vacancy
}

// NewQueue sorts the idle jobs that want a slot. A place counts as capacity if known says so.
func NewQueue(state *pool.State, known func(*pool.Slot) bool) *Queue {
	q := &Queue{state: state, sizes: make([]pool.Resources, len(state.Places)), emptied: make([]*pool.Vacancy, len(state.Places))}
	var slots []*classad.Ad
	for i, place := range state.Places {
		if place.Closed() == "" && known(place) {
			q.sizes[i] = place.Total()
			q.Places, slots = append(q.Places, place), append(slots, steer.Unguarded.Over(place.Ad))
			q.Total, q.largest = q.Total.Plus(q.sizes[i]), q.largest.Max(q.sizes[i])
		}
	}
	// One owner's job never stands for another's, so that each pays for their own.
	classifier, classes, setAside := NewClassifier(append([]string{"Owner"}, Attributes...), nil, slots), []*Class{}, &Class{}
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
		q.Jobs, q.Classes = append(q.Jobs, j), append(q.Classes, class)
	}
	return q
}

// Size returns the total size of one of Places, and nothing for any other slot.
func (q *Queue) Size(slot *pool.Slot) pool.Resources {
	if slot.Place != slot {
		return pool.Resources{}
	}
	return q.sizes[slot.Index]
}

func (q *Queue) newClass(j *pool.Job) *Class {
	c := &Class{Ad: steer.Unsteered.Over(j.Ad), Request: j.Request(q.state.Now), queue: q}
	if !q.largest.Covers(c.Request) {
		return c
	}
	if i := slices.IndexFunc(q.Places, func(place *pool.Slot) bool { return c.fits(place) && c.matches(place) }); i >= 0 {
		// A request may depend on the slot.
		c.Runnable, c.Request = true, pool.Request(classad.Context{My: c.Ad, Target: q.Places[i].Ad, Now: q.state.Now})
		c.first, c.suits = q.Places[i].Index, map[int]bool{}
	}
	return c
}

func (c *Class) fits(place *pool.Slot) bool { return c.queue.sizes[place.Index].Covers(c.Request) }

func (c *Class) matches(place *pool.Slot) bool {
	emptied := c.queue.emptied
	if emptied[place.Index] == nil {
		emptied[place.Index] = pool.NewVacancy(place, steer.Unguarded, c.queue.state.Now)
		emptied[place.Index].Empty()
	}
	return emptied[place.Index].Refusal(c.Ad) == ""
}

// Suits reports whether a place would take such a job if it were empty.
func (c *Class) Suits(place *pool.Slot) bool {
	if !c.Runnable || place.Index < c.first || !c.fits(place) {
		return false
	}
	suits, known := c.suits[place.Index]
	if !known {
		suits = c.matches(place)
		c.suits[place.Index] = suits
	}
	return suits
}
