package explain

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// BlockerCode is the kind of thing that keeps a job from starting. Scripts read it.
type BlockerCode string

// The kinds.
const (
	Held             BlockerCode = "held"
	CoolDown         BlockerCode = "cool-down"
	Deferred         BlockerCode = "deferred"
	Admission        BlockerCode = "admission"
	NoMatch          BlockerCode = "no-match"
	NodeState        BlockerCode = "node-state"
	NotNegotiated    BlockerCode = "not-negotiated"
	ScheddLimit      BlockerCode = "schedd-limit"
	ConcurrencyLimit BlockerCode = "concurrency-limit"
	Ceiling          BlockerCode = "ceiling"
	GroupQuota       BlockerCode = "group-quota"
	Rule             BlockerCode = "rule"
	Reserved         BlockerCode = "reserved"
	NoRoom           BlockerCode = "no-room"
	NodeRefuses      BlockerCode = "node-refuses"
	Priority         BlockerCode = "priority"
	// Unknown is for a pool that takes too much work to follow.
	Unknown BlockerCode = "unknown"
	// NextCycle is for a job that starts without any other having to end.
	NextCycle BlockerCode = "next-cycle"
)

// Blocker is a code with its arguments.
type Blocker struct {
	Code BlockerCode
	// Why goes with a delay, a limit and Admission, and Blame with NoMatch, NodeState and NodeRefuses.
	Why   reason.Reason
	Blame match.Blame
	// Name is the limit, the group or the rule, and Used and Most are its count and its bound. With Soon, they are what
	// they will be once the jobs before this one have started.
	Name       string
	Used, Most float64
	Soon       bool
	// With GroupQuota, Due is set for a group that takes surplus, but has had its part.
	Due *float64
	// Nodes are those that have room, but not for this job; or with NoRoom all that could run it.
	Nodes []string
	// With NoRoom, Roomiest is the free room that comes nearest to Request. A parallel job needs so many Hosts, of which
	// there is room for Places.
	Request, Roomiest pool.Resources
	Hosts, Places     int
	Rivals            Rivals
	// With NextCycle, Cycle counts from 1. It is 0 for a job that its schedd runs itself.
	Cycle int
}

// Attributes names what is read of ads, besides what a plan reads.
var Attributes = classad.MustParse("HoldReason")

// blockers lists what keeps a queued job from starting, what it must pass first coming first.
func (a *Asker) blockers(j *pool.Job) (all []Blocker) {
	switch {
	case j.Status == pool.Held:
		return []Blocker{{Code: Held, Name: steer.Text(j.Ad, "HoldReason")}}
	case j.Status != pool.Idle || j.SetAside():
		return nil
	case negotiator.RunsAtSchedd(j, a.ix.Now):
		return []Blocker{limitBlocker(a.model().WhyScheddWaits(j))}
	}
	class := a.model().Class(j)
	if class == nil {
		return nil
	}
	if start, starts := a.settled().StartOf(j); starts {
		return []Blocker{{Code: NextCycle, Cycle: start.Cycle}}
	}
	if class.Delay.Applies() {
		all = append(all, limitBlocker(negotiator.Limit{Why: class.Delay}))
	}
	if !class.SuitsSome() {
		return append(all, a.mismatch(class))
	}
	if a.isKeptWaiting(j) && !class.Delay.Applies() {
		all = append(all, Blocker{Code: Admission, Why: a.waits()[j.ID]})
	}
	all = append(all, a.shareBlockers(j)...)
	ofNodes, hasRoom := a.nodeBlockers(j, class)
	all = append(all, ofNodes...)
	competes := !slices.ContainsFunc(all, func(b Blocker) bool { return b.Code != NoRoom && b.Code != NodeRefuses })
	switch {
	case !competes:
	case hasRoom:
		all = append(all, a.whyRoomIsLost(j, class))
	default:
		if rivals := a.rivalsInQueue(j, class); rivals.Ahead+rivals.Own > 0 {
			all = append(all, Blocker{Code: Priority, Rivals: rivals})
		}
	}
	return all
}

func (a *Asker) mismatch(class *match.Class) Blocker {
	if class.Wakes() {
		return Blocker{Code: NoRoom, Request: class.Request}
	}
	blame := a.ix.Queue().Blame(class)
	if blame.Passes() {
		return Blocker{Code: NodeState, Blame: blame}
	}
	return Blocker{Code: NoMatch, Blame: blame}
}

var limitCodes = map[reason.Code]BlockerCode{
	"":                   NextCycle,
	reason.CoolingDown:   CoolDown,
	reason.Deferred:      Deferred,
	reason.NotNegotiated: NotNegotiated,
	reason.ScheddFull:    ScheddLimit,
	reason.NotYetOffered: ScheddLimit,
	reason.AtOwnerLimit:  ScheddLimit,
	reason.OverLimit:     ConcurrencyLimit,
	reason.AtCeiling:     Ceiling,
	reason.OverQuota:     GroupQuota,
}

func limitBlocker(l negotiator.Limit) Blocker {
	return Blocker{Code: limitCodes[l.Why.Code], Why: l.Why, Name: l.Why.Name, Used: l.Used, Most: l.Most}
}

// shareBlockers returns what would keep a job back however much were free: a limit, or its group having had its due
// while others wait for theirs.
func (a *Asker) shareBlockers(j *pool.Job) []Blocker {
	if headroom := a.now().Headroom(j); headroom.Jobs == 0 {
		return []Blocker{limitBlocker(headroom.Limit)}
	}
	own := a.shareOf(j)
	isOwed := func(g negotiator.GroupShare) bool { return g.Group != own.Group && g.Used+1 <= g.Due+slack }
	if own.Used > 0 && own.Used+1 > own.Due+slack && slices.ContainsFunc(a.shares(), isOwed) {
		return []Blocker{{Code: GroupQuota, Name: own.Name, Used: own.Used, Most: own.Quota, Due: &own.Due}}
	}
	return nil
}

// slack keeps a due of 6 from falling a hair short of it.
const slack = 1e-6

func (a *Asker) shareOf(j *pool.Job) *negotiator.GroupShare {
	group := a.now().Submitter(j).Group
	return &a.shares()[slices.IndexFunc(a.shares(), func(g negotiator.GroupShare) bool { return g.Group == group })]
}

// whyRoomIsLost is for a job that could start now, but does not once the negotiator has given out the free cores.
func (a *Asker) whyRoomIsLost(j *pool.Job, class *match.Class) Blocker {
	settled := a.settled()
	if headroom := settled.Headroom(j); headroom.Jobs == 0 {
		b := limitBlocker(headroom.Limit)
		b.Soon = true
		return b
	}
	roomIsLeft := slices.ContainsFunc(a.ix.Queue().Roots, func(root *pool.Slot) bool {
		return settled.HasRoom(j, root) && !settled.Guarded(j, root).Applies()
	})
	switch own := a.shareOf(j); {
	case settled.GaveUp():
		return Blocker{Code: Unknown}
	case roomIsLeft && settled.Offers(j).Why.Applies():
		return limitBlocker(settled.Offers(j))
	case roomIsLeft && len(a.shares()) > 1 && !j.Parallel(a.ix.Now):
		soon := own.Expected > own.Used
		return Blocker{Code: GroupQuota, Name: own.Name, Used: own.Expected, Most: own.Quota, Due: &own.Due, Soon: soon}
	}
	return Blocker{Code: Priority, Rivals: a.rivalsForFreeRoom(j, class)}
}
