package advise

import (
	"math"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// A request is oversized if the owner's jobs of that size, of which at least this many have finished, all use at most
// this share of it, and that leaves at least so much unused.
const (
	fewestMeasured          = 3
	oversizedBelow          = 1.0 / 3
	leastSurplus   pool.MiB = 1024
)

var (
	memoryUsed = classad.MustParse("MemoryUsage")
	coresUsed  = classad.MustParse("CpusUsage")
)

// asking is one owner's jobs with one request.
type asking struct {
	owner   string
	request pool.Resources
}

// use is the most that any of them has used: its peak of memory, and its average of cores.
type use struct {
	most pool.Resources
	// These many finished jobs have told of their memory, and of their cores.
	memoryKnown, coresKnown int
	running                 int
}

// add lets any job raise the most. Only one that has run to its end vouches for it, since any other may yet grow.
func (u *use) add(j *pool.Job, vouches bool, now time.Time) {
	measure := func(e *classad.Expr) float64 {
		amount := pool.Amount(j.Eval(e, now))
		if j.Slot != nil {
			amount = max(amount, pool.Amount(classad.Context{My: j.Slot.Ad, Now: now}.Eval(e)))
		}
		return amount
	}
	used := pool.Resources{Cpus: pool.Cores(measure(coresUsed)), Memory: pool.MiB(measure(memoryUsed))}
	u.most = u.most.Max(used)
	if vouches && used.Memory > 0 {
		u.memoryKnown++
	}
	if vouches && used.Cpus > 0 {
		u.coresKnown++
	}
}

// fitting returns a request with a quarter to spare, where the present one is far too large.
func (u *use) fitting(request pool.Resources) pool.Resources {
	fits := u.most.Times(1.25).Rounded()
	if u.memoryKnown >= fewestMeasured && u.most.Memory <= oversizedBelow*request.Memory &&
		request.Memory-fits.Memory >= leastSurplus {
		request.Memory = fits.Memory
	}
	if u.coresKnown >= fewestMeasured && u.most.Cpus <= oversizedBelow*request.Cpus {
		request.Cpus = pool.Cores(math.Ceil(float64(u.most.Cpus)))
	}
	return request
}

func (e *examination) uses() (order []asking, uses map[asking]*use) {
	uses = map[asking]*use{}
	of := func(j *pool.Job) *use {
		request := j.Request(e.Now)
		key := asking{j.Owner, pool.Resources{Cpus: request.Cpus, Memory: request.Memory}}
		if uses[key] == nil {
			uses[key] = &use{}
			order = append(order, key)
		}
		return uses[key]
	}
	for _, j := range e.Jobs {
		of(j).running++
	}
	// One that was evicted, or held for its memory, has used it too.
	for _, j := range e.State.Jobs {
		if j.Starts > 0 || j.OnSlot() {
			of(j).add(j, false, e.Now)
		}
	}
	for _, j := range e.State.Finished() {
		of(j).add(j, j.Status == pool.Completed && !j.Failed(e.Now), e.Now)
	}
	return order, uses
}

// Oversized is one owner's jobs with one request.
type Oversized struct {
	Owner string
	// Most is what any of them has used, and Fits a request that would do.
	Request, Most, Fits pool.Resources
	// So many finished jobs have told of their memory, and of their cores.
	MemoryKnown, CoresKnown int
}

func (e *examination) oversizedRequests() (f Finding) {
	order, uses := e.uses()
	var surplus pool.Resources
	for _, a := range order {
		u := uses[a]
		if fits := u.fitting(a.request); fits != a.request {
			surplus = surplus.Plus(a.request.Minus(fits).Times(float64(u.running)))
			f.Oversized = append(f.Oversized, Oversized{a.owner, a.request, u.most, fits, u.memoryKnown, u.coresKnown})
			f.Code = OversizedRequests
		}
	}
	f.CoreHours = inADay(e.inCores(surplus))
	return f
}
