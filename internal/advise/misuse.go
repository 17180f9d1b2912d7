package advise

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Misuse is the jobs of one owner that do not use a resource as they have asked for it.
type Misuse struct {
	Owner string
	// Jobs do so, of so many that were Measured. Asked and Used are their averages.
	Jobs, Measured int
	Asked, Used    pool.Resources
	// Lost is the work of those that were held.
	LostCoreSeconds float64

	samples []sample
}

// A job's averages count once it has run this long.
const longEnough = 15 * time.Minute

// verdict is what one job's use says. It is not known where that was not measured.
type verdict func(j *pool.Job, asked pool.Resources, used pool.Measured) (isMisuse, isKnown bool)

// misuses returns the owners of whose jobs a few, and at least some share, get the verdict.
func (e *examination) misuses(judge verdict, share float64) (found []Misuse) {
	byOwner := map[string]*Misuse{}
	for _, j := range slices.Concat(e.State.Jobs, e.State.Finished()) {
		if j.StandIn || j.Started.IsZero() {
			continue
		}
		asked, used := j.Request(e.Now), j.Measured(e.Now)
		isMisuse, isKnown := judge(j, asked, used)
		if !isKnown {
			continue
		}
		if byOwner[j.Owner] == nil {
			byOwner[j.Owner] = &Misuse{Owner: j.Owner}
		}
		m := byOwner[j.Owner]
		if m.Measured++; !isMisuse {
			continue
		}
		m.Jobs++
		m.Asked, m.Used = m.Asked.Plus(asked), m.Used.Plus(used.Resources)
		m.LostCoreSeconds += float64(asked.Cpus) * j.LastRun(e.Now).Lost.Seconds()
		m.samples = append(m.samples, sample{run: j.LastRun(e.Now), isRunning: j.OnSlot()})
	}
	for _, owner := range slices.Sorted(maps.Keys(byOwner)) {
		if m := *byOwner[owner]; m.Jobs >= fewestMeasured && float64(m.Jobs) >= share*float64(m.Measured) {
			m.Asked, m.Used = m.Asked.Times(1/float64(m.Jobs)), m.Used.Times(1/float64(m.Jobs))
			found = append(found, m)
		}
	}
	return found
}

func (e *examination) hasRunLongEnough(j *pool.Job) bool {
	if j.OnSlot() {
		return e.Now.Sub(j.Started) >= longEnough
	}
	return j.LastRun(e.Now).Length() >= longEnough
}

func (e *examination) unusedGPUs() (f Finding) {
	const idleBelow = 0.05
	f.Misuses = e.misuses(func(j *pool.Job, asked pool.Resources, used pool.Measured) (isMisuse, isKnown bool) {
		return used.GPUs < idleBelow*asked.GPUs, asked.GPUs > 0 && used.HasGPUs && e.hasRunLongEnough(j)
	}, 0.5)
	for _, m := range f.Misuses {
		f.Code = UnusedGPUs
		f.CoreHours += inADay(e.inCores(pool.Resources{GPUs: m.Asked.GPUs * pool.GPUs(runningAtOnce(m.samples))}))
	}
	return f
}

func (e *examination) overusedCores() (f Finding) {
	f.Misuses = e.misuses(func(j *pool.Job, asked pool.Resources, used pool.Measured) (isMisuse, isKnown bool) {
		return used.Cpus > max(1.5*asked.Cpus, asked.Cpus+0.9), used.HasCores && e.hasRunLongEnough(j)
	}, 0.1)
	for _, m := range f.Misuses {
		f.Code = OverusedCores
		f.CoreHours += inADay((m.Used.Cpus - m.Asked.Cpus) * pool.Cores(runningAtOnce(m.samples)))
	}
	return f
}

// The HoldReasonCodes of a job that passed a limit of its slot, and of one that a policy held.
const heldForResources = 34

var (
	heldByPolicy  = []int{3, 21, 26}
	tellsOfMemory = regexp.MustCompile(`(?i)memory`)
	tellsOfDisk   = regexp.MustCompile(`(?i)disk`)
)

func (e *examination) memoryHolds() (f Finding) {
	f.Misuses = e.misuses(func(j *pool.Job, _ pool.Resources, _ pool.Measured) (isMisuse, isKnown bool) {
		if j.Status != pool.Held {
			return false, false
		}
		code, why := pool.ViewOf(j.Ad, e.Now).Count(pool.AttrHoldCode), steer.Text(j.Ad, "HoldReason")
		byPolicy := slices.Contains(heldByPolicy, code) && tellsOfMemory.MatchString(why)
		return byPolicy || code == heldForResources && !tellsOfDisk.MatchString(why), true
	}, 0)
	for _, m := range f.Misuses {
		f.Code = MemoryHolds
		f.CoreHours += m.LostCoreSeconds / time.Hour.Seconds()
	}
	return f
}
