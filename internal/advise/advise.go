// Package advise finds what costs a pool most, with no config to go by, and says what to set.
package advise

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Code is a kind of finding. Scripts read it.
type Code string

// The kinds.
const (
	WideJobsStarve    Code = "wide-jobs-starve"
	GroupPilesUp      Code = "group-piles-up"
	BlackHole         Code = "black-hole"
	OversizedRequests Code = "oversized-requests"
	Stranded          Code = "stranded"
	NeverRuns         Code = "never-runs"
	EmptyNodes        Code = "empty-nodes"
)

// Finding is one thing that is wrong.
type Finding struct {
	Code     Code     `json:"code"`
	Summary  string   `json:"summary"`
	Evidence []string `json:"evidence"`
	// CoreHours is what it costs in a day if it lasts, and Cost says what those core-hours are.
	CoreHours float64 `json:"coreHours"`
	Cost      string  `json:"cost"`
	// Config is for balancer.conf, and Remedy is what must be done elsewhere. Either may be empty.
	Config string `json:"config"`
	Remedy string `json:"remedy"`
}

// Attributes names what is read of ads, besides what a plan reads.
var Attributes = classad.MustParse(`{MemoryUsage, CpusUsage, TotalCpus, Rack, IS_GLIDEIN}`)

// examination is a pool, with the idle jobs that only lack a place.
type examination struct {
	*index.Index
	queue *match.Queue
	// waiting has the runnable idle jobs that no limit of the site's, and no admission, keeps back.
	waiting []idleClass
}

// idleClass is idle jobs that match alike, the first submitted first.
type idleClass struct {
	*match.Class
	jobs []*pool.Job
}

// Examine returns the findings, the most costly first.
func Examine(ix *index.Index) []Finding {
	e := &examination{Index: ix, queue: ix.Queue()}
	for _, class := range e.idleClasses() {
		if class.Runnable && ix.Accounts().Headroom(class.jobs[0]).Jobs > 0 {
			class.jobs = slices.DeleteFunc(class.jobs, func(j *pool.Job) bool { return steer.WaitsUntil(j.Ad).After(ix.Now) })
			if len(class.jobs) > 0 {
				e.waiting = append(e.waiting, class)
			}
		}
	}
	findings := []Finding{}
	for _, find := range []func() Finding{
		e.wideJobsStarve, e.groupPilesUp, e.blackHoles, e.oversizedRequests, e.stranded, e.neverRuns, e.emptyNodes,
	} {
		if f := find(); f.Code != "" {
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.CoreHours, a.CoreHours) })
	return findings
}

func (e *examination) idleClasses() (classes []idleClass) {
	numbers := map[*match.Class]int{}
	for i, j := range e.queue.Jobs {
		class := e.queue.Classes[i]
		if j.SetAside() {
			continue
		}
		if _, known := numbers[class]; !known {
			numbers[class] = len(classes)
			classes = append(classes, idleClass{Class: class})
		}
		classes[numbers[class]].jobs = append(classes[numbers[class]].jobs, j)
	}
	return classes
}

func (c *idleClass) cores() pool.Cores { return c.Request.Cpus * pool.Cores(len(c.jobs)) }

func (c *idleClass) longestWait(now time.Time) (longest time.Duration) {
	for _, j := range c.jobs {
		longest = max(longest, now.Sub(cmp.Or(j.IdleSince(now), now)))
	}
	return longest
}

func inADay(cores pool.Cores) float64 { return 24 * float64(cores) }

// inCores prices memory and GPUs at the cores that go with them in this pool.
func (e *examination) inCores(r pool.Resources) pool.Cores {
	var total pool.Resources
	for _, root := range e.Roots {
		total = total.Plus(root.Total())
	}
	r.Disk = 0
	return pool.Cores(r.ShareOf(total)) * total.Cpus
}
