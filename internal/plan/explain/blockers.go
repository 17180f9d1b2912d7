package explain

import (
	"cmp"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// BlockerCode is the kind of thing that keeps a job from starting. Scripts read it.
type BlockerCode string

// The kinds.
const (
	Held             BlockerCode = "held"
	Admission        BlockerCode = "admission"
	NoMatch          BlockerCode = "no-match"
	NotNegotiated    BlockerCode = "not-negotiated"
	ConcurrencyLimit BlockerCode = "concurrency-limit"
	GroupQuota       BlockerCode = "group-quota"
	Rule             BlockerCode = "rule"
	Reserved         BlockerCode = "reserved"
	NoRoom           BlockerCode = "no-room"
	Priority         BlockerCode = "priority"
	// NextCycle is for a job that only has to be matched.
	NextCycle BlockerCode = "next-cycle"
)

// Blocker is a code with its arguments.
type Blocker struct {
	Code BlockerCode
	// Why goes with Admission, and Blame with NoMatch.
	Why   reason.Reason
	Blame match.Blame
	// Name is the limit, the group or the rule, and Used and Most are its count and its bound.
	Name       string
	Used, Most float64
	// Nodes are those that have room, but not for this job; or with NoRoom all that could run it.
	Nodes []string
	// With NoRoom, Roomiest is the free room that comes nearest to Request.
	Request, Roomiest pool.Resources
	// With Priority, Ahead counts other submitters' jobs, Own the job's own submitter's, and First is served first.
	Ahead, Own int
	First      string
	Estimated  bool
}

// Asker answers questions about one plan. It is for one goroutine.
type Asker struct {
	ix         *index.Index
	plan       *plan.Plan
	history    *action.History
	queue      *match.Queue
	classes    map[*pool.Job]*match.Class
	priorities pool.Priorities
}

// NewAsker takes the index of the plan's input. history may be newer.
func NewAsker(ix *index.Index, p *plan.Plan, history *action.History) *Asker {
	a := &Asker{ix: ix, plan: p, history: history, queue: ix.Queue(), priorities: ix.State.Priorities()}
	a.classes = make(map[*pool.Job]*match.Class, len(a.queue.Jobs))
	for i, j := range a.queue.Jobs {
		a.classes[j] = a.queue.Classes[i]
	}
	return a
}

// blockers lists what keeps an idle job from starting, what it must pass first coming first.
func (a *Asker) blockers(j *pool.Job, waits reason.Reason) (all []Blocker) {
	class := a.classes[j]
	switch {
	case j.Status == pool.Held:
		return []Blocker{{Code: Held, Name: steer.Text(j.Ad, "HoldReason")}}
	case class == nil || j.SetAside():
		return nil
	case !class.Runnable && class.Wakes():
		return []Blocker{{Code: NoRoom, Request: class.Request}}
	case !class.Runnable:
		return []Blocker{{Code: NoMatch, Blame: a.queue.Blame(class)}}
	}
	if a.isKeptWaiting(j, waits) {
		all = append(all, Blocker{Code: Admission, Why: waits})
	}
	if copies, why := a.ix.StartableCopies(j); copies == 0 {
		used, most := a.ix.StandingOf(why)
		all = append(all, Blocker{Code: siteBlockers[why.Code], Name: why.Name, Used: used, Most: most})
	}
	ofNodes, hasRoom := a.nodeBlockers(j, class)
	all = append(all, ofNodes...)
	competes := !slices.ContainsFunc(all, func(b Blocker) bool { return b.Code != NoRoom })
	if rivals := a.rivals(j, class); competes && rivals.Ahead+rivals.Own > 0 && (!hasRoom || a.losesTheRoom(j)) {
		all = append(all, rivals)
	}
	if len(all) == 0 {
		all = append(all, Blocker{Code: NextCycle})
	}
	return all
}

// isKeptWaiting goes by the job's own deadline too, which counts whatever this config says.
func (a *Asker) isKeptWaiting(j *pool.Job, waits reason.Reason) bool {
	return steer.WaitsUntil(j.Ad).After(a.ix.Now) || waits.Applies() && a.ix.Policy.Mode == policy.Act
}

var siteBlockers = map[reason.Code]BlockerCode{
	reason.OverLimit: ConcurrencyLimit, reason.OverQuota: GroupQuota, reason.NotNegotiated: NotNegotiated,
}

func (a *Asker) nodeBlockers(j *pool.Job, class *match.Class) (all []Blocker, hasRoom bool) {
	full := Blocker{Code: NoRoom, Request: class.Request}
	barred := 0
	for _, root := range a.queue.Roots {
		if !class.Suits(root) {
			continue
		}
		bar, isBarred := a.barOn(j, root)
		fits := class.FitsNow(root)
		if fits && !isBarred {
			return nil, true
		}
		if isBarred && (fits || bar.Code == Rule) {
			all = withNode(all, bar, root.Machine)
		}
		if fits {
			barred++
		}
		full.Nodes = append(full.Nodes, root.Machine)
		if free := root.Free(); nearness(free, class.Request) > nearness(full.Roomiest, class.Request) {
			full.Roomiest = free
		}
	}
	if barred == 0 {
		// Where every node is full, a rule matters only if it bars them all.
		all = slices.DeleteFunc(all, func(b Blocker) bool { return len(b.Nodes) < len(full.Nodes) })
		all = append(all, full)
	}
	return all, false
}

// nearness is the least share of any resource of a request that is free.
func nearness(free, request pool.Resources) float64 { return 1 - request.Minus(free).ShareOf(request) }

func withNode(all []Blocker, b Blocker, machine string) []Blocker {
	i := slices.IndexFunc(all, func(other Blocker) bool { return other.Code == b.Code && other.Name == b.Name })
	if i < 0 {
		i = len(all)
		all = append(all, b)
	}
	all[i].Nodes = append(all[i].Nodes, machine)
	return all
}

// Attributes names what is read of ads, besides what a plan reads.
var Attributes = classad.MustParse("HoldReason")

var limitsAttr = classad.NameOf(steer.LimitsAttr)

// barOn says what of ours keeps a job off a root slot.
func (a *Asker) barOn(j *pool.Job, root *pool.Slot) (bar Blocker, isBarred bool) {
	if bar, isBarred = a.ruleOn(j, root); isBarred {
		return bar, true
	}
	slot := classad.Context{My: root.Ad, Target: j.Ad, Now: a.ix.Now}
	refuses := func(v classad.Value) bool {
		admits, known := v.Bool()
		return known && !admits
	}
	if refuses(slot.Attr(limitsAttr)) {
		return Blocker{Code: Rule}, true
	}
	planned, purpose := a.plannedGuard(root)
	isBarred = refuses(slot.Eval(steer.GuardOf(root.Ad))) || a.ix.Policy.Mode == policy.Act && refuses(slot.Eval(planned))
	return Blocker{Code: Reserved, Name: string(purpose)}, isBarred
}

// plannedGuard returns the part of a guard that the plan has for a root slot, and what that is for.
func (a *Asker) plannedGuard(root *pool.Slot) (guard *classad.Expr, purpose action.Purpose) {
	g := steer.Guard{Declared: a.ix.Policy.RunTimeFromSlot}
	for i := range a.plan.Reserved.Reservations {
		r := &a.plan.Reserved.Reservations[i]
		if r.Slot.Name != root.Name {
			continue
		}
		if member, err := classad.Parse(r.Member, classad.OldSyntax); err == nil {
			g.Reservations = append(g.Reservations, r.Term(member))
			purpose = r.Purpose
		}
	}
	for _, c := range a.plan.Reserved.Closures {
		if c.Machine == root.Machine {
			g.Closures = append(g.Closures, c.Closure)
			purpose = c.Purpose
		}
	}
	return g.Expr(), purpose
}

func (a *Asker) ruleOn(j *pool.Job, root *pool.Slot) (bar Blocker, isBarred bool) {
	ix := a.ix
	if !ix.Policy.Rollout.HasNode(root.Ad, ix.Now) {
		return bar, false
	}
	for i, rule := range ix.Rules {
		item := rule.Solver.Items[root.Index]
		name, governed := rule.GroupOf(j)
		if !governed || item == groupcount.None {
			continue
		}
		pair := action.Pair{Rule: rule.Name, Item: rule.Items.Names[item], Group: name}
		bar = Blocker{Code: Rule, Name: rule.Name, Most: rule.LimitOf(pair.Item, name)}
		if group, known := rule.Groups.Number(name); known {
			bar.Used, bar.Most, _ = ix.Standing(i, groupcount.Pair{Item: item, Group: group})
		}
		fenced := slices.ContainsFunc(ix.Controls.Fences, func(f action.Fence) bool { return f.Pair == pair })
		prevented := rule.Prevented() && ix.Policy.Rollout.HasJob(j.Ad, ix.Now)
		if fenced || prevented && bar.Used+rule.AmountOf(j) > bar.Most {
			return bar, true
		}
	}
	return Blocker{}, false
}

// rivals counts the idle jobs that the negotiator would try first on the nodes that could run a job.
func (a *Asker) rivals(j *pool.Job, class *match.Class) Blocker {
	now := a.ix.Now
	b := Blocker{Code: Priority, Estimated: a.priorities.Estimated}
	own := j.Submitter(now)
	best := a.priorities.Of(own)
	competes := map[*match.Class]bool{}
	for i, other := range a.queue.Jobs {
		theirs := a.queue.Classes[i]
		if _, known := competes[theirs]; !known {
			competes[theirs] = a.canStart(other) && slices.ContainsFunc(a.queue.Roots, func(root *pool.Slot) bool {
				return class.Suits(root) && theirs.Suits(root)
			})
		}
		submitter := other.Submitter(now)
		switch priority := a.priorities.Of(submitter); {
		case !competes[theirs] || other == j:
		case submitter == own:
			if a.inOrder(other, j) < 0 {
				b.Own++
			}
		case priority < a.priorities.Of(own):
			b.Ahead++
			if priority < best {
				best = priority
				b.First = submitter
			}
		}
	}
	return b
}

func (a *Asker) canStart(j *pool.Job) bool {
	if !a.classes[j].Runnable {
		return false
	}
	copies, _ := a.ix.StartableCopies(j)
	return copies > 0
}

// inOrder compares two jobs of one submitter, as a schedd does.
func (a *Asker) inOrder(first, second *pool.Job) int {
	return cmp.Or(cmp.Compare(second.Priority(a.ix.Now), first.Priority(a.ix.Now)), first.Index-second.Index)
}
