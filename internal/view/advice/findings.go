package advice

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool/failures"
	"condor-balancer/internal/view/blockers"
	"condor-balancer/internal/view/words"
)

// Finding is one thing that is wrong.
type Finding struct {
	Code     advise.Code `json:"code"`
	Summary  string      `json:"summary"`
	Evidence []string    `json:"evidence"`
	// CoreHours is what it costs in a day if it lasts, and Cost says what those core-hours are.
	CoreHours float64 `json:"coreHours"`
	Cost      string  `json:"cost"`
	// Config is for balancer.conf, and Remedy is what must be done elsewhere. Either may be empty.
	Config string `json:"config"`
	Remedy string `json:"remedy"`
	// Requests go with oversized-requests.
	Requests []Request `json:"requests,omitempty"`
}

var coverages = map[advise.Coverage]string{
	advise.CoveredOnceActing: "Your config deals with this once BALANCER_MODE is act.",
	advise.Covered:           "Your config deals with this; `condor-balancer plan` shows how far it has got.",
}

func newFinding(found *advise.Finding, all *advise.Advice) Finding {
	f := Finding{Code: found.Code, CoreHours: found.CoreHours, Config: found.Config, Remedy: coverages[found.Covered]}
	switch found.Code {
	case advise.WideJobsStarve:
		f.starving(found)
	case advise.GroupPilesUp:
		f.piles(found.Piles)
	case advise.BlackHole:
		f.holes(found.Holes)
	case advise.OversizedRequests:
		f.oversized(found.Oversized, all.LacksRetries)
	case advise.Stranded:
		f.stranded(found)
	case advise.NeverRuns:
		f.neverRun(found.NeverRun)
	case advise.EmptyNodes:
		f.empty(found.Empty, all)
	case advise.UnhealthyNodes:
		f.unhealthy(found.Stuck)
	case advise.ForgottenDrains:
		f.forgotten(found.Stuck)
	case advise.ClaimedIdle:
		f.idleClaims(found.Stuck)
	case advise.UnusedGPUs:
		f.unusedGPUs(found.Misuses)
	case advise.OverusedCores:
		f.overusedCores(found.Misuses)
	case advise.MemoryHolds:
		f.memoryHolds(found.Misuses)
	case advise.GroupBelowDue:
		f.shortfalls(found.Shortfalls)
	case advise.QuotasExceedPool:
		f.excesses(found.Excesses)
	}
	return f
}

func (f *Finding) add(evidence string) { f.Evidence = append(f.Evidence, evidence) }

func suchJobs(j advise.Jobs) string {
	return words.Count(j.Count, "job") + " of " + j.Owner + ", such as " + j.First
}

func (f *Finding) starving(found *advise.Finding) {
	jobs := 0
	for _, s := range found.Starving {
		jobs += s.Count
		f.add(fmt.Sprintf("%s, with %g cores each: waiting for up to %s. %g cores are free on %s, but at most %g on one",
			suchJobs(s.Jobs), s.Cores, words.Span(s.Waited), s.Free, words.Count(s.Nodes, "node"), s.Most))
	}
	f.Summary = fmt.Sprintf("Wide jobs wait (%d) while %g cores are free, but scattered", jobs, found.Free.Cpus)
	f.Cost = "free while those jobs wait"
}

func (f *Finding) piles(piles []advise.Pile) {
	var owners []string
	for _, p := range piles {
		owners = append(owners, p.Owner)
		f.add(fmt.Sprintf("%s runs %d of their %d jobs on %s %s, on %g of its %g cores; an even spread gives %d",
			p.Owner, p.Jobs, p.Running, p.Scope, p.Place, p.Cores, p.Size, p.Even))
	}
	slices.Sort(owners)
	f.Summary = "The jobs of " + words.Some(slices.Compact(owners)) + " fill whole hosts or racks, and few run elsewhere"
	f.Cost = "at stake if the worst one fails: a day's work there is half done, on average"
	f.Remedy = "That matters if such jobs compete for a disk or a network link, or must not all fail at once."
}

func (f *Finding) holes(holes []failures.BlackHole) {
	var hosts []string
	for _, h := range holes {
		hosts = append(hosts, h.Host)
		longest := words.Span(max(h.Longest, time.Second))
		f.add(fmt.Sprintf(
			"%s: %d jobs in a row of %s failed there, each within %s, the last at %s; %d of theirs succeeded on other nodes",
			h.Host, h.Failures, words.Some(h.Owners), longest, words.Moment(h.Last), h.Elsewhere))
	}
	f.Summary = "Jobs fail fast on " + words.Some(hosts) + ", and succeed elsewhere"
	f.Cost = "of work that it can swallow, since it is always free for the next job"
	f.Remedy = "Read the StarterLog there: a full disk or a missing mount is the usual cause."
}

func (f *Finding) stranded(found *advise.Finding) {
	for _, s := range found.Stranded {
		f.add(fmt.Sprintf("%s has %s free, but is short of %s: all that it has left is %s",
			s.Machine, s.Stranded, s.Lacking, s.Free))
	}
	f.Summary = "Free, but of no use to any waiting job: " + found.Free.String()
	f.Cost = "of no use to anyone"
	if found.Free.GPUs == 0 {
		f.Remedy = "Look for jobs there that ask for far more memory or disk than they use."
	}
}

func (f *Finding) neverRun(all []advise.NeverRun) {
	jobs := 0
	for _, n := range all {
		jobs += n.Count
		cause, _ := blockers.Blame(n.Blame)
		f.add(suchJobs(n.Jobs) + ": " + cause)
	}
	f.Summary = fmt.Sprintf("Idle jobs that no node could run: %d", jobs)
	f.Cost = "of work that is asked for and never done"
	f.Remedy = "Tell the owners. `condor-balancer why JOB` says what to change."
}

func (f *Finding) empty(nodes []advise.EmptyNode, all *advise.Advice) {
	for _, n := range nodes {
		f.add(fmt.Sprintf("%s runs nothing on its %g cores", n.Name, n.Cores))
	}
	f.Summary = fmt.Sprintf("%d of %d nodes are empty, and no waiting job needs them", len(nodes), all.Nodes)
	if !all.HasQueues {
		f.Summary = fmt.Sprintf("%d of %d nodes are empty; whether jobs wait for them is unknown", len(nodes), all.Nodes)
	}
	f.Cost = "switched on for nothing"
	f.Remedy = "HTCondor can switch them off with HIBERNATE, and wake them with condor_rooster. " +
		"Our rank fills busy nodes first, so that they stay empty."
}

func namesOf[T any](items []T, nameOf func(T) string) string {
	var names []string
	for _, item := range items {
		if name := nameOf(item); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return words.Some(names)
}

func nodeName(n advise.StuckNode) string { return n.Name }

func (f *Finding) unhealthy(nodes []advise.StuckNode) {
	for _, n := range nodes {
		f.add(fmt.Sprintf("%s has %g cores free, but this in its START is false: %s", n.Name, n.Cores, n.Why))
	}
	f.Summary = "No job can start on " + namesOf(nodes, nodeName)
	f.Cost = "on nodes that refuse all jobs"
	f.Remedy = "Find out what has set that, such as a health check, and mend the node. It then opens by itself."
}

func (f *Finding) forgotten(nodes []advise.StuckNode) {
	for _, n := range nodes {
		f.add(
			fmt.Sprintf(
				"%s has been drained and empty for %s, with %g cores; the reason given is %q",
				n.Name,
				words.Span(n.For),
				n.Cores,
				n.Why,
			),
		)
	}
	f.Summary = "Drained, and perhaps forgotten: " + namesOf(nodes, nodeName)
	f.Cost = "on nodes that are drained"
	f.Remedy = "Ask whoever drained a node. If its maintenance is over, `condor_drain -cancel NODE` opens it."
}

func (f *Finding) idleClaims(nodes []advise.StuckNode) {
	for _, n := range nodes {
		from := cmp.Or(n.Schedd, "an unknown schedd")
		f.add(
			fmt.Sprintf(
				"%s: %g cores are claimed by %s from %s, and have had no job for %s",
				n.Name,
				n.Cores,
				n.Why,
				from,
				words.Span(n.For),
			),
		)
	}
	f.Summary = "Claims stand idle on " + namesOf(nodes, nodeName)
	f.Cost = "claimed, with no job"
	f.Remedy = "Read that schedd's log, and look for keep_claim_idle or a parallel job that gathers slots. " +
		"A CLAIM_WORKLIFE on the nodes ends such claims. Do not use condor_vacate on a node: it evicts its running jobs too."
}

func (f *Finding) shortfalls(all []advise.Shortfall) {
	for _, s := range all {
		f.add(fmt.Sprintf("%s uses %s and is due %s. Its jobs of %g cores or more have waited for up to %s, "+
			"while groups beyond their due have started %g cores",
			s.Group, words.Share(s.Used), words.Share(s.Due), s.Cores, words.Span(s.Waited), s.Overtaken))
	}
	f.Summary = "Passed over while below their due: " + namesOf(all, func(s advise.Shortfall) string { return s.Group })
	f.Cost = "that are due, and go to others"
	f.Remedy = cmp.Or(f.Remedy, "`condor-balancer why --group NAME` says what its jobs wait for.")
}

func (f *Finding) excesses(all []negotiator.Excess) {
	for _, e := range all {
		parent := "the pool"
		if e.Group.Parent != nil {
			parent = "group " + e.Group.Name
		}
		f.add(
			fmt.Sprintf(
				"%s has %s, and the quotas within it come to %s",
				parent,
				words.Share(e.Group.Quota),
				words.Share(e.Promised),
			),
		)
	}
	f.Summary = "The quotas promise more than there is"
	f.Cost = "that are promised, and do not exist"
	f.Remedy = "Shares are scaled down alike, but fixed quotas go to whoever is served first. " +
		"`condor-balancer status` shows what each group is really due: set GROUP_QUOTA to what you mean."
}
