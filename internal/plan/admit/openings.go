package admit

import (
	"slices"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// openings is the free room that no admitted job can use. The backlog counts in totals, so jobs that fit on no node
// may fill it while cores stand idle.
type openings struct {
	free       []opening
	admitted   []*match.Class       // of the jobs that have yet to be given their place
	nextToTry  map[*match.Class]int // room only shrinks, so a class never goes back
	probes     int
	unoccupied func(*pool.Slot) pool.Resources
}

type opening struct {
	root *pool.Slot
	left pool.Resources
	// checked is true once left is no more than the running jobs leave. They know of a start before the slot's ad does.
	checked bool
}

// maxProbes bounds the matches that may fail in one cycle. Those that succeed use up room, which bounds them.
const maxProbes = 2_000

func newOpenings(queue *match.Queue, unoccupied func(*pool.Slot) pool.Resources) *openings {
	o := &openings{unoccupied: unoccupied, nextToTry: map[*match.Class]int{}}
	for _, root := range queue.Roots {
		if free := root.Free(); free.Cpus > 0 && free.Memory > 0 {
			o.free = append(o.free, opening{root: root, left: free})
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

// withhold takes away the room of a job that is starting on a slot that is not known yet.
func (o *openings) withhold(size pool.Resources) {
	if i := slices.IndexFunc(o.free, func(room opening) bool { return room.left.Covers(size) }); i >= 0 {
		o.check(&o.free[i])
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
	room := o.find(class)
	if room == nil {
		return false
	}
	room.left = room.left.Minus(class.Request.Rounded())
	if room.root.Kind != pool.Partitionable {
		room.left = pool.Resources{}
	}
	return true
}

func (o *openings) find(class *match.Class) *opening {
	if pinned := class.Pinned(); pinned != nil {
		for _, root := range pinned {
			i, isFree := slices.BinarySearchFunc(
				o.free,
				root,
				func(room opening, root int) int { return room.root.Index - root },
			)
			if isFree && o.fits(class, &o.free[i]) {
				return &o.free[i]
			}
		}
		return nil
	}
	for i := o.nextToTry[class]; i < len(o.free) && o.probes < maxProbes; i++ {
		o.nextToTry[class] = i
		if !o.free[i].left.Covers(class.Request) {
			continue
		}
		if o.fits(class, &o.free[i]) {
			return &o.free[i]
		}
		o.probes++
	}
	o.nextToTry[class] = len(o.free)
	return nil
}

func (o *openings) fits(class *match.Class, room *opening) bool {
	o.check(room)
	return room.left.Covers(class.Request) && class.Suits(room.root)
}

func (o *openings) check(room *opening) {
	if !room.checked {
		room.checked = true
		room.left = room.left.Min(o.unoccupied(room.root))
	}
}
