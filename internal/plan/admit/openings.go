package admit

import (
	"slices"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// openings is the free room that no admitted job can use. The backlog counts in totals, so jobs that fit on no node
// may fill it while cores stand idle.
type openings struct {
	free      []opening
	admitted  []*match.Class       // of the jobs that have yet to be given their place
	nextToTry map[*match.Class]int // room only shrinks, so a class never goes back
	probes    int
}

type opening struct {
	root *pool.Slot
	left pool.Resources
}

// maxProbes bounds the matches that are tried in one cycle.
const maxProbes = 50_000

func newOpenings(queue *match.Queue) *openings {
	o := &openings{nextToTry: map[*match.Class]int{}}
	for _, root := range queue.Roots {
		if free := root.Free(); free.Cpus > 0 && free.Memory > 0 {
			o.free = append(o.free, opening{root, free})
		}
	}
	return o
}

// expect notes an admitted job, which has first call on the free room.
func (o *openings) expect(class *match.Class) {
	if len(o.free) > 0 {
		o.admitted = append(o.admitted, class)
	}
}

// bound makes sure that a root slot offers no more than its running jobs leave.
// They know of a start before its ad does.
func (o *openings) bound(unoccupied func(*pool.Slot) pool.Resources) {
	for i, room := range o.free {
		o.free[i].left = room.left.Min(unoccupied(room.root))
	}
}

// withhold takes away the room of a job that is starting on a slot that is not known yet.
func (o *openings) withhold(size pool.Resources) {
	if i := slices.IndexFunc(o.free, func(room opening) bool { return room.left.Covers(size) }); i >= 0 {
		o.free[i].left = o.free[i].left.Minus(size)
	}
}

// take sets room aside for one more job, if the admitted ones leave any.
func (o *openings) take(class *match.Class) bool {
	for _, earlier := range o.admitted {
		o.place(earlier)
	}
	o.admitted = o.admitted[:0]
	return len(o.free) > 0 && o.place(class)
}

func (o *openings) place(class *match.Class) bool {
	i := o.nextToTry[class]
	for i < len(o.free) && !o.fits(class, &o.free[i]) {
		i++
	}
	o.nextToTry[class] = i
	if i == len(o.free) {
		return false
	}
	room := &o.free[i]
	room.left = room.left.Minus(class.Request.Rounded())
	if room.root.Kind != pool.Partitionable {
		room.left = pool.Resources{}
	}
	return true
}

func (o *openings) fits(class *match.Class, room *opening) bool {
	if !room.left.Covers(class.Request) || o.probes >= maxProbes {
		return false
	}
	o.probes++
	return class.Suits(room.root)
}
