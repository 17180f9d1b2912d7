// Package advise finds what costs a pool most, with no config to go by, and says what to set.
package advise

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/failures"
	"condor-balancer/internal/pool/reason"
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
	UnhealthyNodes    Code = "unhealthy-nodes"
	ForgottenDrains   Code = "forgotten-drains"
	ClaimedIdle       Code = "claimed-idle"
	UnusedGPUs        Code = "unused-gpus"
	OverusedCores     Code = "overused-cores"
	MemoryHolds       Code = "memory-holds"
	GroupBelowDue     Code = "group-below-due"
	QuotasExceedPool  Code = "quotas-exceed-pool"
)

// Finding is one thing that is wrong.
type Finding struct {
	Code Code
	// CoreHours is what it costs in a day if it lasts.
	CoreHours float64
	// Config is for balancer.conf. It may be empty, as where the config is Covered already.
	Config  string
	Covered Coverage

	// The evidence is in the one of these that goes with the code.
	Starving   []Starving
	Piles      []Pile
	Holes      []failures.BlackHole
	Oversized  []Oversized
	Stranded   []StrandedRoom
	NeverRun   []NeverRun
	Empty      []EmptyNode
	Stuck      []StuckNode
	Misuses    []Misuse
	Shortfalls []Shortfall
	Excesses   []negotiator.Excess
	// Free is what is scattered, or stranded, in all.
	Free pool.Resources
}

// Coverage says whether the config has a setting that deals with a finding.
type Coverage int

// The cases.
const (
	NotCovered Coverage = iota
	CoveredOnceActing
	Covered
)

// Jobs is some idle ones of one owner that are alike.
type Jobs struct {
	Count        int
	Owner, First string
}

// Advice is what an examination found, and what it could not look at.
type Advice struct {
	Now      time.Time
	Findings []Finding // the most costly first
	Gaps     []reason.Reason
	Nodes    int
	// Unadmitted jobs wait for admission, so nothing tells what else would keep them waiting.
	Unadmitted int
	// LacksRetries is true if HTCondor is too old for retry_request_memory.
	LacksRetries bool
	// HasQueues is true if all schedds' jobs are known.
	HasSlots, HasQueues, HasHistory bool
}

// Attributes names what is read of ads, besides what a plan reads.
var Attributes = classad.MustParse(`{MemoryUsage, CpusUsage, GPUsAverageUsage, JobLastStartDate, HoldReason, ` +
	`TotalCpus, Rack, IS_GLIDEIN, EnteredCurrentActivity, ClientMachine}`)

// examination is a pool, with the idle jobs that only lack a place.
type examination struct {
	*index.Index
	queue *match.Queue
	idle  []idleClass
	// waiting has the runnable idle jobs that no limit of the site's, and no admission, keeps back.
	waiting []idleClass
}

// idleClass is idle jobs that match alike, the first submitted first.
type idleClass struct {
	*match.Class
	jobs []*pool.Job
}

// Of examines a pool for which no plan is made.
func Of(in index.Input) Advice {
	advice, _ := pool.Bounded(in.State, func() (Advice, error) { return Examine(index.New(in)), nil }) // which cannot fail
	return advice
}

// Examine looks for each kind of finding.
func Examine(ix *index.Index) Advice {
	e := &examination{Index: ix, queue: ix.Queue()}
	e.idle = e.idleClasses()
	unadmitted := 0
	for _, class := range e.idle {
		if class.Runnable && ix.Accounts().Headroom(class.jobs[0]).Jobs > 0 {
			awaitsAdmission := func(j *pool.Job) bool { return steer.AwaitsAdmission(j.Ad, ix.Now) }
			unadmitted += len(class.jobs)
			class.jobs = slices.DeleteFunc(slices.Clone(class.jobs), awaitsAdmission)
			unadmitted -= len(class.jobs)
			if len(class.jobs) > 0 {
				e.waiting = append(e.waiting, class)
			}
		}
	}
	findings := []Finding{}
	for _, find := range []func() Finding{
		e.wideJobsStarve, e.groupPilesUp, e.blackHoles, e.oversizedRequests, e.stranded, e.neverRuns, e.emptyNodes,
		e.unhealthyNodes, e.forgottenDrains, e.idleClaims, e.unusedGPUs, e.overusedCores, e.memoryHolds,
		e.groupsBelowDue, e.excessQuotas,
	} {
		if f := find(); f.Code != "" {
			findings = append(findings, f)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.CoreHours, a.CoreHours) })
	ads := ix.State.Ads
	version := ads.CollectorVersion
	if version == "" && len(ix.Roots) > 0 {
		version = pool.Version(ix.Roots[0].Ad)
	}
	return Advice{
		LacksRetries: version != "" && classad.CompareVersions(version, "25.2") < 0,
		Now:          ix.Now, Findings: findings, Gaps: ix.Gaps(), Nodes: len(ix.State.Nodes), Unadmitted: unadmitted,
		HasSlots: len(ix.Roots) > 0, HasQueues: ads.HasJobs && len(ads.Silent) == 0, HasHistory: len(ads.History) > 0,
	}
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

func (c *idleClass) summary() Jobs { return Jobs{len(c.jobs), c.jobs[0].Owner, c.jobs[0].ID} }

func (c *idleClass) cores() pool.Cores { return c.Request.Cpus * pool.Cores(len(c.jobs)) }

func (c *idleClass) longestWait(now time.Time) (longest time.Duration) {
	for _, j := range c.jobs {
		longest = max(longest, now.Sub(cmp.Or(j.IdleSince(now), now)))
	}
	return longest
}

func inADay(cores pool.Cores) float64 { return 24 * float64(cores) }

// usualCore stands in for a pool of which only the history is known.
var usualCore = pool.Resources{Cpus: 1, Memory: 4096}

// inCores prices memory and GPUs at the cores that go with them in this pool.
func (e *examination) inCores(r pool.Resources) pool.Cores {
	total := cmp.Or(e.queue.Total, usualCore)
	r.Disk = 0
	return pool.Cores(r.ShareOf(total)) * total.Cpus
}
