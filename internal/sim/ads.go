package sim

import (
	"cmp"
	"math"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim/workload"
)

var (
	slotLayout = classad.Template(
		"Name", "PartitionableSlot", "DynamicSlot", "State", "Activity",
		"Cpus", "Memory", "Disk", "GPUs",
		"GlobalJobId", "RemoteOwner", "JobStart",
		steer.GuardAttr, steer.GuardByAttr, steer.ClearingAttr, "Child"+steer.EndAttr,
		steer.ShutAttr, steer.DrainedAttr, "DaemonStartTime",
	)
	jobLayout = classad.Template(
		"MyType", "GlobalJobId", "ClusterId", "ProcId", "JobStatus", "QDate", "EnteredCurrentStatus",
		"RemoteHost", "NumShadowStarts", "JobCurrentStartDate", "ShadowBday", "ServerTime",
		"Owner", "RequestCpus", "Requirements", steer.RunTimeAttr,
		steer.MoveAttr, steer.TargetAttr, steer.UntilAttr,
		steer.WaitAttr, steer.AdmittedAttr, steer.ReasonAttr,
	)
	transformLayout = classad.Template("Requirements", steer.RunTimeAttr)
	historyLayout   = classad.Template("JobStatus", "CompletionDate", "JobCurrentStartDate", "LastRemoteHost", "ExitCode")
	accountLayout   = classad.Template("Name", "Priority", "PriorityFactor", "Ceiling", "Floor")

	undefined, yes, no = classad.Literal(classad.Value{}), classad.All(), classad.Any()
	words              = map[string]*classad.Expr{}
	smallNumbers       [1025]*classad.Expr

	startAttr        = classad.NameOf("Start")
	requirementsAttr = classad.NameOf("Requirements")
	ownerAttr        = classad.NameOf("Owner")
	requestCpusAttr  = classad.NameOf("RequestCpus")
	runTimeAttr      = classad.NameOf(steer.RunTimeAttr)
)

// Shared constants save most of the allocation of an ad.
func init() {
	for _, word := range []string{"", "Job", "Claimed", "Unclaimed", "Preempting", "Busy", "Idle", "Vacating"} {
		words[word] = classad.Literal(classad.StringValue(word))
	}
	for i := range smallNumbers {
		smallNumbers[i] = classad.Literal(classad.IntValue(int64(i)))
	}
}

func integer[T ~int | ~int64 | ~float64](n T) *classad.Expr {
	if n >= 0 && n < T(len(smallNumbers)) {
		return smallNumbers[int(n)]
	}
	return classad.Literal(classad.IntValue(int64(n)))
}

func word(text string) *classad.Expr {
	if e := words[text]; e != nil {
		return e
	}
	return classad.Literal(classad.StringValue(text))
}

func truth(value bool) *classad.Expr {
	if value {
		return yes
	}
	return no
}

type addition struct {
	to     *classad.Expr
	clause string
}

// with adds a clause to an expression. Equal results are one expression, as they are from a reader.
func (p *Pool) with(e *classad.Expr, clause string) *classad.Expr {
	key := addition{e, clause}
	if p.additions[key] == nil {
		p.additions[key] = classad.All(e, classad.MustParse(clause))
	}
	return p.additions[key]
}

// slotBase is a node's own ad with our START clause, and without what was true only when it was recorded.
func (p *Pool) slotBase(n *node) *classad.Ad {
	attributes := []classad.Attribute{
		{Name: "Start", Expr: p.with(cmp.Or(n.Ad.Lookup(startAttr), yes), steer.StartClause)},
		{Name: "Requirements", Expr: p.with(cmp.Or(n.Ad.Lookup(requirementsAttr), no), "START")},
		{Name: "MyAddress", Expr: word("<" + n.slot.Startd.Name + ">")},
	}
	for _, name := range []string{"LastHeardFrom", "MyCurrentTime", "SlotType", "RetirementTimeRemaining"} {
		attributes = append(attributes, classad.Attribute{Name: name, Expr: undefined})
	}
	var all []classad.Attribute
	for _, a := range n.Ad.With(attributes...).Attributes() {
		all = append(all, a)
	}
	return classad.NewAd(all...)
}

// rootAd is a node's ad with so much free. ends lists when its jobs' declared times are over, and may be nil.
func rootAd(n *node, free pool.Resources, guard, ends *classad.Expr) *classad.Ad {
	return slotLayout.Like(
		word(n.slot.Name), truth(!n.Static), no, word("Unclaimed"), word("Idle"),
		integer(free.Cpus), integer(free.Memory), integer(free.Disk), integer(free.GPUs),
		undefined, undefined, undefined,
		cmp.Or(guard, yes), cmp.Or(n.guardBy, undefined), cmp.Or(n.clearing, undefined), cmp.Or(ends, undefined),
		cmp.Or(n.shutUntil, undefined), cmp.Or(n.drainedUntil, undefined), integer(n.booted),
	).Over(n.base)
}

func (p *Pool) slotAd(n *node) *classad.Ad {
	if n.Static && len(n.claims) > 0 {
		return p.claimAd(n.claims[0])
	}
	if n.ad == nil {
		n.ad = rootAd(n, n.offer.Free, n.guard, p.childEnds(n))
	}
	return n.ad
}

// childEnds is the list that a startd with our config makes.
func (p *Pool) childEnds(n *node) *classad.Expr {
	if !p.setup.Ranks.ByEnd {
		return nil
	}
	ends := make([]*classad.Expr, 0, len(n.claims))
	for _, c := range n.claims {
		if c.job != nil {
			ends = append(ends, integer(c.job.started+c.job.queue.declared))
		}
	}
	return classad.ListOf(ends...)
}

func (p *Pool) claimAd(c *claim) *classad.Ad {
	if c.ad != nil {
		return c.ad
	}
	state := "Claimed"
	activity := "Idle"
	id := undefined
	owner := undefined
	started := undefined
	if j := c.job; j != nil {
		activity = "Busy"
		id = word(j.name())
		owner = word(j.Class.Owner + "@sim")
		started = integer(j.started)
		if j.leaving {
			state = "Preempting"
			activity = "Vacating"
		}
	}
	n := c.node
	c.ad = slotLayout.Like(
		word(c.name), no, truth(!n.Static), word(state), word(activity),
		integer(c.Size.Cpus), integer(c.Size.Memory), integer(c.Size.Disk), integer(c.Size.GPUs),
		id, owner, started,
		cmp.Or(n.guard, yes), cmp.Or(n.guardBy, undefined), undefined, undefined,
		cmp.Or(n.shutUntil, undefined), cmp.Or(n.drainedUntil, undefined), integer(n.booted),
	).Over(n.base)
	return c.ad
}

// transformed returns what the schedd's transform sets in a class's jobs.
func (p *Pool) transformed(class *workload.Class) *classad.Ad {
	own := cmp.Or(class.Ad.Lookup(requirementsAttr), yes)
	if class.Plain && p.nodesArePlain() {
		own = yes
	}
	var runTime *classad.Expr
	if policy := p.setup.Policy; policy != nil && policy.Clears() {
		runTime = classad.Literal(classad.Context{My: class.Ad, Now: p.Now()}.Eval(steer.NotedRunTime(policy.RunTime)))
	}
	return transformLayout.Like(p.with(own, steer.JobClause), runTime)
}

func (p *Pool) nodesArePlain() bool { return len(p.scenario.Nodes) > 0 && p.scenario.Nodes[0].Plain }

func (j *job) base() *classad.Ad { return cmp.Or(j.Task.Ad, j.Class.Ad) }

func (p *Pool) jobAd(j *job) *classad.Ad {
	if j.ad != nil {
		return j.ad
	}
	host := undefined
	started := undefined
	if j.claim != nil {
		host = word(j.claim.name)
		started = integer(j.started)
	}
	submitted := p.scenario.Start.Unix() + seconds(j.Submit)
	own := j.base()
	transformed := j.queue.transformed
	j.ad = jobLayout.Like(
		word("Job"), word(j.name()), integer(j.Cluster), integer(j.proc), integer(j.status), integer(submitted),
		integer(j.entered),
		host, integer(j.starts), started, started, undefined,
		own.Lookup(ownerAttr), own.Lookup(requestCpusAttr), transformed.Lookup(requirementsAttr),
		transformed.Lookup(runTimeAttr),
		word(j.steering.Token), word(j.steering.Target), integer(max(j.steering.Until.Unix(), 0)),
		integer(max(j.verdict.Until.Unix(), 0)), integer(max(j.verdict.Admitted.Unix(), 0)), word(j.verdict.Reason),
	).Over(own)
	return j.ad
}

// historyAd is for a job that has just left its slot.
func (p *Pool) historyAd(j *job) *classad.Ad {
	exitCode := 0
	if j.failed {
		exitCode = 1
	}
	last := historyLayout.Like(
		integer(pool.Completed),
		integer(p.now),
		integer(j.started),
		word(j.lastSlot),
		integer(exitCode),
	)
	return last.Over(p.jobAd(j))
}

func (p *Pool) accountAds() (ads []*classad.Ad) {
	for _, s := range p.matchmaker.Submitters() {
		if !s.HasJobs() {
			continue
		}
		ceiling := -1.0
		if !math.IsInf(s.Ceiling, 1) {
			ceiling = s.Ceiling
		}
		ads = append(ads, accountLayout.Like(
			word(s.Name+"@sim"), integer(s.Priority()), integer(s.Factor), integer(ceiling), integer(s.Floor)))
	}
	return ads
}
