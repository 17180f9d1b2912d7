package negotiator

import (
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// Future is a Projection in which time passes, and jobs end.
type Future struct {
	*Projection
	runTime func(*pool.Job) time.Duration
	// agenda has what happens before each later cycle, and cycles lists their numbers, the first last.
	agenda map[int][]event
	cycles []int
	// born says when the claims were made that have had a job started on paper.
	born map[*Claim]time.Time
}

// event is the end of a claim's job, the admission of a request, or the opening of a slot. With none of them, a cycle
// just has to run.
type event struct {
	claim   *Claim
	job     *pool.Job
	request *Request
	opens   *Slot
}

// The bounds on how far a Future is played.
const (
	stepsInAFuture = 20_000_000
	horizon        = 365 * 24 * time.Hour
)

// Future starts from the pool as it is now. runTime says how much longer a job runs, from now or from its start.
func (m *Model) Future(runTime func(*pool.Job) time.Duration) *Future {
	p, claims := m.project()
	f := &Future{Projection: p, runTime: runTime, agenda: map[int][]event{}, born: map[*Claim]time.Time{}}
	for i, c := range claims {
		if j := m.state.Jobs[i]; c != nil {
			f.born[c] = j.Started
			f.schedule(p.now.Add(runTime(j)), event{claim: c, job: j})
		}
	}
	for _, k := range m.kinds {
		if !k.notBefore.IsZero() {
			f.schedule(k.notBefore, event{request: p.requests[k.number]})
		}
	}
	for _, h := range m.Holds {
		f.schedule(h.Opens, event{opens: p.slotOf[h.Root.Index]})
	}
	p.onStart = func(c *Claim, j *pool.Job) {
		if _, isReused := f.born[c]; !isReused {
			f.born[c] = p.now
		}
		f.schedule(p.now.Add(runTime(j)), event{claim: c, job: j})
	}
	if !p.Settle().GaveUp() {
		p.matchmaker.MaxSteps = p.matchmaker.Steps + stepsInAFuture
	}
	return f
}

// schedule puts an event before the first cycle that is no sooner, and never before the present one.
func (f *Future) schedule(at time.Time, e event) {
	start := f.model.state.Now
	wait := min(max(at.Sub(start), f.now.Sub(start)+CycleTime), horizon+CycleTime)
	cycle := int((wait + CycleTime - 1) / CycleTime)
	if _, known := f.agenda[cycle]; !known {
		place, _ := slices.BinarySearchFunc(f.cycles, cycle, func(a, b int) int { return b - a })
		f.cycles = slices.Insert(f.cycles, place, cycle)
	}
	f.agenda[cycle] = append(f.agenda[cycle], e)
}

// Await plays on until an idle job starts. It does not, if that is too far off to tell.
func (f *Future) Await(j *pool.Job) (start Start, starts bool) {
	for {
		start, starts = f.StartOf(j)
		if starts || f.model.kindOf[j.Index].isHopeless() || len(f.cycles) == 0 || f.GaveUp() {
			return start, starts
		}
		cycle := f.cycles[len(f.cycles)-1]
		if time.Duration(cycle)*CycleTime > horizon {
			return start, false
		}
		f.cycles = f.cycles[:len(f.cycles)-1]
		f.play(cycle)
	}
}

func (f *Future) play(cycle int) {
	m := f.matchmaker
	at := f.model.state.Now.Add(time.Duration(cycle) * CycleTime)
	m.Age(at.Sub(f.now))
	m.Steps += len(m.everyone)
	isFirst := f.now.Equal(f.model.state.Now)
	f.now = at
	if isFirst || f.rules.SpanHosts() {
		m.ChangedAll()
	}
	for _, e := range f.agenda[cycle] {
		switch {
		case e.claim != nil:
			f.end(e.claim, e.job)
		case e.request != nil:
			e.request.Readiness = Ready
			m.changes++
		case e.opens != nil:
			m.Changed(e.opens)
		}
	}
	delete(f.agenda, cycle)
	if m.Cycle() > 0 {
		f.schedule(at, event{})
	}
}

// end lets a claim go on to its submitter's next job, unless it is too old or a guard would refuse that job.
func (f *Future) end(c *Claim, j *pool.Job) {
	m := f.model
	f.matchmaker.Steps += stepsInAMatch
	if c.Slot == nil {
		f.matchmaker.Release(c)
		return
	}
	n := &f.nodes[c.Slot.Index]
	n.adIsOld = true
	if k := m.kindOf[j.Index]; k != nil {
		f.rules.Count(k.member, m.items[n.root.Index], -1)
	} else {
		f.rules.Count(f.rules.MembershipOf(j.Ad, m.state.Now), m.items[n.root.Index], -1)
	}
	takes := func(job int) bool {
		next := m.state.Jobs[job]
		return m.Class(next).Suits(n.root) && !f.Guarded(next, n.root).Applies()
	}
	if f.now.Sub(f.born[c]) < m.site.Startd.Worklife && f.matchmaker.Reuse(c, takes) {
		return
	}
	delete(f.born, c)
	f.matchmaker.Release(c)
	f.vacancy(n).Resize(c.Slot.Free)
}
