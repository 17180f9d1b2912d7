package match

import (
	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// triedDirectly is how many slots a class is tried on before the index is asked. Most jobs suit one of the first.
const triedDirectly = 8

// firstSuited returns the first of Roots that would take a class's job if it were empty, or nil.
func (q *Queue) firstSuited(c *Class, j *pool.Job) *pool.Slot {
	direct := q.Roots[:min(triedDirectly, len(q.Roots))]
	for _, root := range direct {
		if c.fits(root) && c.matches(root) {
			return root
		}
	}
	if len(direct) == len(q.Roots) {
		return nil
	}
	c.filter = q.screen.For(c.Ad)
	suits := func(root *pool.Slot) bool {
		return c.fits(root) && !c.filter.Stops(root.Index) && c.matches(root)
	}
	if c.filter.Pinned != nil {
		for _, i := range c.filter.Pinned {
			if suits(q.state.Roots[i]) {
				return q.state.Roots[i]
			}
		}
		return nil
	}
	for i := c.filter.First(); i < len(q.state.Roots); i++ {
		if i = q.nextAccepting(c, j, i); i < len(q.state.Roots) && suits(q.state.Roots[i]) {
			return q.state.Roots[i]
		}
	}
	return nil
}

// startVerdicts is which slots' START refuses some jobs that it cannot tell apart, such as by their requests alone.
type startVerdicts struct {
	verdicts verdicts // by the index of a root slot
	refusing int      // this many at the start are known to refuse
}

var (
	startAttr      = classad.NameOf("Start")
	startReference = classad.MustParse("START")
)

// nextAccepting returns the first root slot from an index on whose START may accept a job, or the number of them.
func (q *Queue) nextAccepting(c *Class, j *pool.Job, from int) int {
	if c.start == nil {
		number := q.startClasses().ClassOf(j)
		if number == len(q.starts) {
			q.starts = append(q.starts, &startVerdicts{})
		}
		c.start = q.starts[number]
	}
	w := c.start
	i := max(from, w.refusing)
	for ; i < len(q.state.Roots) && !w.verdicts.get(i, func() bool { return q.mayStart(c, q.state.Roots[i]) }); i++ {
		if i == w.refusing {
			w.refusing++
		}
	}
	return i
}

func obeysStart(root *pool.Slot) bool {
	e := root.Ad.Lookup(requirements)
	return e != nil && e.Requires(startReference)
}

func (q *Queue) mayStart(c *Class, root *pool.Slot) bool {
	if q.closed[root.Index].Applies() {
		return false
	}
	if !obeysStart(root) {
		return true
	}
	return classad.Context{My: q.emptiedAt(root).Ad(), Target: c.Ad, Now: q.state.Now}.Attr(startAttr).IsTrue()
}

// Pinned lists the only root slots that could suit the class, by their index. It is nil unless the jobs name a few.
func (c *Class) Pinned() []int {
	if c.filter == nil {
		return nil
	}
	return c.filter.Pinned
}
