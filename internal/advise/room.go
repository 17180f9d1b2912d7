package advise

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/words"
)

// patience is how long a job must have waited for that to be a finding.
const patience = 10 * time.Minute

const clearsForWideJobs = "BALANCER_CLEAR_FOR_WIDE_JOBS = true\n"

func (e *examination) wideJobsStarve() (f Finding) {
	var asked, scattered pool.Cores
	jobs := 0
	room := e.queue.Room()
	for _, class := range e.waiting {
		waited := class.longestWait(e.Now)
		isWide := class.Request.Cpus > 1 && class.jobs[0].Eval(e.Policy.Wide.Jobs, e.Now).IsTrue()
		if !isWide || waited < patience || room.Fits(class.Class) {
			continue
		}
		var free pool.Resources
		var most pool.Cores
		nodes := 0
		for _, root := range e.queue.Roots {
			if room := root.Free(); room.Cpus > 0 && class.Suits(root) {
				free = free.Plus(room)
				most = max(most, room.Cpus)
				nodes++
			}
		}
		if !free.Covers(class.Request) || most >= class.Request.Cpus {
			continue
		}
		jobs += len(class.jobs)
		asked += class.cores()
		scattered = max(scattered, free.Cpus)
		f.Evidence = append(f.Evidence, fmt.Sprintf(
			"%s of %s, such as %s, with %g cores each: waiting for up to %s. %g cores are free on %s, but at most %g on one",
			words.Count(len(class.jobs), "job"), class.jobs[0].Owner, class.jobs[0].ID, class.Request.Cpus, words.Span(waited),
			free.Cpus, words.Count(nodes, "node"), most))
	}
	if jobs == 0 {
		return Finding{}
	}
	f.Code = WideJobsStarve
	f.Summary = fmt.Sprintf("Wide jobs wait (%d) while %g cores are free, but scattered", jobs, scattered)
	f.CoreHours = inADay(min(asked, scattered))
	f.Cost = "free while those jobs wait"
	f.Config, f.Remedy = e.unlessSet(e.Policy.Wide.On, clearsForWideJobs)
	return f
}

// unlessSet gives the config, or else says why the setting that is there has not helped.
func (e *examination) unlessSet(isSet bool, config string) (lines, remedy string) {
	switch {
	case !isSet:
		return config, ""
	case e.Policy.Mode != policy.Act:
		return "", "Your config deals with this once BALANCER_MODE is act."
	}
	return "", "Your config deals with this; `condor-balancer plan` shows how far it has got."
}

// What counts as enough stranded to be a finding.
const (
	leastStrandedShare            = 0.02
	leastStrandedCores pool.Cores = 2
)

func (e *examination) stranded() (f Finding) {
	var total pool.Resources
	var cost pool.Cores
	for _, root := range e.queue.Roots {
		free := root.Free()
		var what pool.Resources
		var missing string
		if lacking := e.lacking(root, func(r pool.Resources) bool {
			return r.GPUs > 0 && free.GPUs >= r.GPUs
		}); lacking != "" {
			what.GPUs = free.GPUs
			missing = lacking
			cost += root.Total().Cpus * pool.Cores(free.GPUs/root.Total().GPUs)
		} else if lacking := e.lacking(root, func(r pool.Resources) bool {
			return r.GPUs == 0 && free.Cpus >= r.Cpus
		}); lacking != "" {
			what.Cpus = free.Cpus
			missing = lacking
			cost += free.Cpus
		} else {
			continue
		}
		total = total.Plus(what)
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s has %s free, but is short of %s: all that it has left is %s",
			root.Machine, what, missing, free))
	}
	if total.GPUs == 0 && total.Cpus < max(leastStrandedCores, leastStrandedShare*e.queue.Total.Cpus) {
		return Finding{}
	}
	f.Code = Stranded
	f.Summary = "Free, but of no use to any waiting job: " + total.String()
	f.CoreHours = inADay(cost)
	f.Cost = "of no use to anyone"
	f.Remedy = "Look for jobs there that ask for far more memory or disk than they use."
	if total.GPUs > 0 {
		f.Config, f.Remedy = e.unlessSet(e.Policy.Wide.On, clearsForWideJobs)
		if e.Policy.Rank.Name == policy.RankPack {
			f.Config += "BALANCER_RANK = gpu\n"
		}
	}
	return f
}

// smallestJobs stand in for a queue that was not recorded.
var smallestJobs = []pool.Resources{{Cpus: 1, Memory: 128}, {Cpus: 1, Memory: 128, GPUs: 1}}

// lacking names the resource for want of which none of the waiting jobs that are of interest can start on a root slot.
// It is "" if one can, or if there is none.
func (e *examination) lacking(root *pool.Slot, ofInterest func(request pool.Resources) bool) (resource string) {
	requests := smallestJobs
	if e.State.Ads.HasJobs {
		requests = nil
	}
	for _, class := range e.waiting {
		if ofInterest(class.Request) && class.Suits(root) {
			requests = append(requests, class.Request)
		}
	}
	for _, request := range requests {
		if !ofInterest(request) {
			continue
		}
		lacks := root.Free().Lacking(request)
		if lacks == "" {
			return ""
		}
		resource = cmp.Or(resource, lacks)
	}
	return resource
}

func (e *examination) neverRuns() (f Finding) {
	var asked pool.Cores
	jobs := 0
	for _, class := range e.idleClasses() {
		first := class.jobs[0]
		if class.SuitsSome() || len(e.queue.Roots) == 0 || class.Wakes() || e.Site.Schedd(first.Schedd).Flocks {
			continue
		}
		blame := e.queue.Blame(class.Class)
		if blame.Passes() {
			continue
		}
		text, _ := words.Blame(blame)
		jobs += len(class.jobs)
		asked += class.cores()
		f.Evidence = append(f.Evidence, fmt.Sprintf("%s of %s, such as %s: %s",
			words.Count(len(class.jobs), "job"), first.Owner, first.ID, text))
	}
	if jobs == 0 {
		return Finding{}
	}
	f.Code = NeverRuns
	f.Summary = fmt.Sprintf("Idle jobs that no node could run: %d", jobs)
	f.CoreHours = inADay(min(asked, e.queue.Total.Cpus))
	f.Cost = "of work that is asked for and never done"
	f.Remedy = "Tell the owners. `condor-balancer why JOB` says what to change."
	return f
}

// A pool needs some room to spare, so empty nodes are a finding only from this many.
const (
	fewestEmptyNodes = 2
	leastEmptyShare  = 0.2
	alwaysEnough     = 10
)

var (
	isGlidein = classad.MustParse("IS_GLIDEIN")
	hostCores = classad.MustParse("TotalCpus")
)

func (e *examination) emptyNodes() (f Finding) {
	var cores pool.Cores
	for _, node := range e.State.Nodes {
		if size, unneeded := e.isUnneeded(node); unneeded {
			cores += size
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s runs nothing on its %g cores", node.Name, size))
		}
	}
	count := len(f.Evidence)
	if count < fewestEmptyNodes || count < alwaysEnough && float64(count) < leastEmptyShare*float64(len(e.State.Nodes)) {
		return Finding{}
	}
	f.Code = EmptyNodes
	f.Summary = fmt.Sprintf("%d of %d nodes are empty, and no waiting job needs them", count, len(e.State.Nodes))
	if !e.State.Ads.HasJobs || len(e.State.Ads.Silent) > 0 {
		f.Summary = fmt.Sprintf("%d of %d nodes are empty; whether jobs wait for them is unknown", count, len(e.State.Nodes))
	}
	f.CoreHours = inADay(cores)
	f.Cost = "switched on for nothing"
	f.Remedy = "HTCondor can switch them off with HIBERNATE, and wake them with condor_rooster. " +
		"Our rank fills busy nodes first, so that they stay empty."
	return f
}

// isUnneeded is false for a host that is someone else's, or of which the ads show only a part.
func (e *examination) isUnneeded(node *pool.Node) (cores pool.Cores, unneeded bool) {
	var stated float64
	for _, slot := range node.Slots {
		if slot.Backfill && !slot.Claimed() && slot.IsRoot() {
			continue
		}
		own := classad.Context{My: slot.Ad, Now: e.Now}
		size := e.queue.Size(slot)
		wanted := slices.ContainsFunc(e.waiting, func(class idleClass) bool { return class.Suits(slot) })
		if size.IsZero() || slot.Free().Cpus < size.Cpus || len(e.Residents[slot.Index]) > 0 || wanted ||
			own.Eval(isGlidein).IsTrue() {
			return 0, false
		}
		cores += size.Cpus
		stated = max(stated, pool.Amount(own.Eval(hostCores)))
	}
	return cores, cores > 0 && float64(cores) >= stated
}
