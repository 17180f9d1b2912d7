package match

import (
	"iter"
	"math"
	"slices"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

func (q *Queue) sumRunningJobs() []pool.Resources {
	occupied := make([]pool.Resources, len(q.state.Roots))
	for _, j := range q.state.Jobs {
		if j.Root != nil {
			occupied[j.Root.Index] = occupied[j.Root.Index].Plus(j.Size(q.state.Now))
		}
	}
	return occupied
}

// Free returns what a root slot has free. Its jobs know of a start before the collector does.
func (q *Queue) Free(root *pool.Slot) pool.Resources {
	free, occupied := root.Free(), q.occupied()[root.Index]
	left := q.Size(root).Minus(occupied)
	switch {
	case left.Cpus >= free.Cpus:
		return free
	case root.Kind != pool.Partitionable:
		return pool.Resources{}
	}
	return free.Min(left)
}

// Unoccupied is Free, and the room of the jobs that have left their queue before the collector has heard.
func (q *Queue) Unoccupied(root *pool.Slot) pool.Resources {
	occupied := q.occupied()[root.Index]
	if root.Kind != pool.Partitionable && !occupied.IsZero() {
		return pool.Resources{}
	}
	return q.Size(root).Minus(occupied)
}

// Vacancy returns a root slot as it is without our guards, and once some of its jobs have left.
func (q *Queue) Vacancy(root *pool.Slot, leavers ...*pool.Job) *Vacancy {
	v := NewVacancy(root, steer.Unguarded, q.state.Now)
	v.Nodes = q.nodes
	if free := q.Free(root); free != v.free {
		v.Reserve(v.free.Minus(free))
	}
	if len(leavers) > 0 {
		v.Release(leavers...)
	}
	return v
}

// Room is the free part of a pool, which jobs take one after the other: each the first slot that it can start on.
type Room struct {
	// Misses is how many more matches may fail before Take gives up. Those that succeed use up room, which bounds them.
	Misses int

	queue     *Queue
	slots     []freeSlot
	nextToTry map[*Class]int // room only shrinks, so a class never goes back
}

type freeSlot struct {
	root    *pool.Slot
	free    pool.Resources
	vacancy *Vacancy // nil until a job is tried there
}

// Room returns the free part of the root slots.
func (q *Queue) Room() *Room {
	r := &Room{Misses: math.MaxInt, queue: q, nextToTry: map[*Class]int{}}
	for _, root := range q.Roots {
		if root.Free().Cpus > 0 {
			r.slots = append(r.slots, freeSlot{root: root, free: root.Free()})
		}
	}
	return r
}

// IsEmpty reports whether no core was free to begin with.
func (r *Room) IsEmpty() bool { return len(r.slots) == 0 }

func (r *Room) vacancy(s *freeSlot) *Vacancy {
	if s.vacancy == nil {
		s.vacancy = r.queue.Vacancy(s.root)
	}
	return s.vacancy
}

// Withhold takes away the room of a job that is starting on a slot that is not known yet.
func (r *Room) Withhold(size pool.Resources) {
	if i := slices.IndexFunc(r.slots, func(s freeSlot) bool { return s.free.Covers(size) }); i >= 0 {
		s := &r.slots[i]
		r.vacancy(s).Reserve(size)
		s.free = s.vacancy.free
	}
}

// Take starts a job of a class on one of the slots that permits, which may be nil, is true for. It returns that slot,
// or nil.
func (r *Room) Take(c *Class, permits func(*pool.Slot) bool) *pool.Slot {
	for s := range r.candidates(c) {
		if permits == nil || permits(s.root) {
			s.vacancy.Take(c.Ad)
			s.free = s.vacancy.free
			return s.root
		}
	}
	return nil
}

// Fits reports whether a job of a class could start now.
func (r *Room) Fits(c *Class) bool {
	for range r.candidates(c) {
		return true
	}
	return false
}

func (r *Room) candidates(c *Class) iter.Seq[*freeSlot] {
	if c.Pinned() != nil {
		return r.pinnedCandidates(c)
	}
	return func(yield func(*freeSlot) bool) {
		first := r.nextToTry[c]
		defer func() { r.nextToTry[c] = first }()
		for i := first; i < len(r.slots) && r.Misses > 0; i++ {
			s := &r.slots[i]
			hasRoom := s.free.Covers(c.Least)
			if hasRoom && c.StartsOn(r.vacancy(s)) {
				if !yield(s) {
					return
				}
				continue
			}
			if hasRoom {
				r.Misses--
			}
			if i == first {
				first++
			}
		}
	}
}

func (r *Room) pinnedCandidates(c *Class) iter.Seq[*freeSlot] {
	return func(yield func(*freeSlot) bool) {
		for _, root := range c.Pinned() {
			i, isFree := slices.BinarySearchFunc(r.slots, root, func(s freeSlot, root int) int { return s.root.Index - root })
			if isFree && c.StartsOn(r.vacancy(&r.slots[i])) && !yield(&r.slots[i]) {
				return
			}
		}
	}
}
