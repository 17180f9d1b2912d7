package advise

import (
	"cmp"
	"math"
	"slices"
	"time"

	"condor-balancer/internal/pool"
)

// A request is oversized if a few finished jobs show that half of its jobs use at most a third of it, and a smaller one
// saves enough even after the reruns.
const (
	fewestMeasured          = 3
	oversizedBelow          = 1.0 / 3
	leastSaving             = 0.1
	leastSurplus   pool.MiB = 1024
	// mostReruns is the share of the jobs, and of their run time, that may pass a smaller request and so be repeated.
	// It is low since large jobs tend to be long, and so to be missing from those that have finished.
	mostReruns = 0.05
	// A batch with this many finished jobs is judged apart from its owner's others.
	fewestInABatch = 20
)

// Requesting is one owner's jobs with one request: those of one batch, or with none all the rest.
type Requesting struct {
	Owner   string
	Batch   pool.Batch
	Request pool.Resources
}

// Oversized is a request that is far more than its jobs use.
type Oversized struct {
	Requesting
	// Fits is a request that would do, for all but the share of Reruns.
	Fits, Median, Most pool.Resources
	Reruns             float64
	// Saving is the share of their memory, over time and with the reruns, that it would save.
	Saving float64
	// Frees is what the jobs would no longer take, with memory priced at the cores that go with it.
	Frees pool.Cores
	// So many finished jobs have told of their memory, and of their cores.
	MemoryKnown, CoresKnown int
}

// sample is what one job has used.
type sample struct {
	pool.Measured
	run pool.RunSpan
	// Only a job that has run to its end vouches for a request, since any other may yet grow.
	vouches, isRunning bool
}

// RequestingOf returns a job's batch and request.
func RequestingOf(j *pool.Job, now time.Time) Requesting {
	request := j.Request(now)
	return Requesting{j.Owner, j.Kind(nil, now).Batch, pool.Resources{Cpus: request.Cpus, Memory: request.Memory}}
}

func sampleJobs(jobs []*pool.Job, now time.Time) (order []Requesting, samples map[Requesting][]sample) {
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(j *pool.Job) bool { return j.Status == pool.Idle && j.Starts == 0 })
	keys := make([]Requesting, len(jobs))
	finished := map[Requesting]int{}
	for i, j := range jobs {
		if keys[i] = RequestingOf(j, now); j.Status == pool.Completed {
			finished[keys[i]]++
		}
	}
	samples = map[Requesting][]sample{}
	for i, j := range jobs {
		key := keys[i]
		if finished[key] < fewestInABatch {
			key.Batch = pool.Batch{}
		}
		if samples[key] == nil {
			order = append(order, key)
		}
		vouches := j.Status == pool.Completed && !j.Failed(now)
		samples[key] = append(samples[key], sample{j.Measured(now), j.LastRun(now), vouches, j.OnSlot()})
	}
	return order, samples
}

// RightSize recommends smaller requests from what some jobs have used. inCores prices what they would free.
func RightSize(jobs []*pool.Job, now time.Time, inCores func(pool.Resources) pool.Cores) (found []Oversized) {
	order, samples := sampleJobs(jobs, now)
	for _, key := range order {
		o := Oversized{Requesting: key, Fits: key.Request}
		o.fitMemory(samples[key])
		o.fitCores(samples[key])
		if o.Fits != o.Request {
			surplus := pool.Resources{Cpus: o.Request.Cpus - o.Fits.Cpus, Memory: pool.MiB(o.Saving) * o.Request.Memory}
			o.Frees = inCores(surplus.Times(runningAtOnce(samples[key])))
			found = append(found, o)
		}
	}
	slices.SortStableFunc(found, func(a, b Oversized) int { return cmp.Compare(b.Frees, a.Frees) })
	return found
}

// runningAtOnce is how many run now, or else did on average over a day or more.
func runningAtOnce(samples []sample) (jobs float64) {
	var first, last time.Time
	var ran time.Duration
	for _, s := range samples {
		if s.isRunning {
			jobs++
		} else if s.run.Length() > 0 {
			first = slices.MinFunc([]time.Time{cmp.Or(first, s.run.From), s.run.From}, time.Time.Compare)
			last = slices.MaxFunc([]time.Time{last, s.run.To}, time.Time.Compare)
			ran += s.run.Length()
		}
	}
	return cmp.Or(jobs, ran.Hours()/max(last.Sub(first).Hours(), 24))
}

// fitMemory picks the request that reserves least over time. A job that passes it is taken to do so at its very end,
// and then to run again with the present one.
func (o *Oversized) fitMemory(samples []sample) {
	samples = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !s.HasMemory })
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(b.Memory, a.Memory) })
	vouching := slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !s.vouches })
	if o.MemoryKnown = len(vouching); o.MemoryKnown < fewestMeasured {
		return
	}
	o.Median.Memory, o.Most.Memory = vouching[(len(vouching)-1)/2].Memory, samples[0].Memory
	seconds := func(s sample) float64 { return max(s.run.Length().Seconds(), 1) }
	var ran, reran float64
	for _, s := range vouching {
		ran += seconds(s)
	}
	best := *o
	passing := 0
	for skipped := range 1 + int(mostReruns*float64(len(vouching))) {
		margin := 1.1
		if len(vouching) < fewestInABatch {
			margin = 1.25
		}
		fits := samples[skipped].Times(margin).Rounded().Memory
		for ; samples[passing].Memory > fits; passing++ {
			reran += max(seconds(samples[passing]), ran/float64(len(vouching)))
		}
		if saving := 1 - float64(fits/o.Request.Memory) - reran/ran; saving > best.Saving && reran <= mostReruns*ran {
			best.Fits.Memory, best.Saving, best.Reruns = fits, saving, float64(passing)/float64(len(vouching))
		}
	}
	isFarTooLarge := o.Median.Memory <= oversizedBelow*o.Request.Memory &&
		o.Request.Memory-best.Fits.Memory >= leastSurplus
	if isFarTooLarge && best.Saving >= leastSaving {
		*o = best
	}
}

// fitCores goes by the job that used most, since one that is short of cores is slowed and gets no second try.
func (o *Oversized) fitCores(samples []sample) {
	for _, s := range samples {
		o.Most.Cpus = max(o.Most.Cpus, s.Cpus)
		if s.vouches && s.HasCores {
			o.CoresKnown++
		}
	}
	if o.CoresKnown >= fewestMeasured && o.Most.Cpus <= oversizedBelow*o.Request.Cpus {
		o.Fits.Cpus = max(pool.Cores(math.Ceil(float64(o.Most.Cpus))), 1)
	}
}

func (e *examination) oversizedRequests() (f Finding) {
	f.Oversized = RightSize(slices.Concat(e.State.Jobs, e.State.Finished()), e.Now, e.inCores)
	for _, o := range f.Oversized {
		f.Code = OversizedRequests
		f.CoreHours += inADay(o.Frees)
	}
	return f
}
