package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// Cause is what a core or a GPU is doing, or why it is doing nothing. Scripts read it.
type Cause string

// The causes.
const (
	CauseRunning     Cause = "running"
	CauseClaimedIdle Cause = "claimed-idle"
	CauseNodeRefuses Cause = "node-refuses"
	CauseDraining    Cause = "draining"
	CauseReserved    Cause = "reserved"
	CauseStranded    Cause = "stranded"
	CauseFragmented  Cause = "fragmented"
	CauseNoMatch     Cause = "no-match"
	CauseLimited     Cause = "limited"
	CauseNextCycle   Cause = "next-cycle"
	CauseNoDemand    Cause = "no-demand"
	// CauseHidden is for a slot that the negotiator is told to pass over, and CauseSilent for one whose ad is stale.
	CauseHidden Cause = "hidden"
	CauseSilent Cause = "silent"
	// CauseUnknown is for what is free while the jobs that wait are not all known.
	CauseUnknown Cause = "unknown"
)

// Causes lists them all, the losses first.
var Causes = []Cause{
	CauseClaimedIdle, CauseNodeRefuses, CauseDraining, CauseReserved, CauseStranded, CauseFragmented, CauseNoMatch,
	CauseLimited, CauseHidden, CauseSilent, CauseUnknown, CauseNextCycle, CauseNoDemand, CauseRunning,
}

// IsLoss is false where all is as it should be.
func (c Cause) IsLoss() bool { return c != CauseRunning && c != CauseNextCycle && c != CauseNoDemand }

// Loss returns an amount that has the cause, or 0 if that is no loss.
func (c Cause) Loss(amount float64) float64 {
	if c.IsLoss() {
		return amount
	}
	return 0
}

// Use is how many cores or GPUs have one cause.
type Use struct {
	Cause  Cause
	Amount float64
	// Nodes have them. Groups run on them or wait for them, and Limits keep them back. Each has the largest first.
	Nodes, Groups []string
	Limits        []reason.Reason
}

// Account has a cause for each core and each GPU of a pool, and says how the negotiator divides it.
type Account struct {
	// Cores and GPUs have the worst first.
	Cores, GPUs []Use
	Shares
}

// AccountOf goes by the guards that the pool has now, and not by any plan.
func AccountOf(ix *index.Index) *Account {
	model := ix.Negotiator(nil, nil)
	settled := model.Now().Settle()
	a := &Account{Shares: Shares{model.Now().Shares(settled), caveats(ix, settled)}}
	demand := findDemand(ix, model, settled)
	a.Cores = demand.countUses(coresOf)
	a.GPUs = demand.countUses(gpusOf)
	return a
}

// StateOf returns the cause of what is free on a root slot, if that is the same whatever jobs wait, or else "".
func StateOf(ix *index.Index, root *pool.Slot) Cause {
	switch closed := ix.Queue().Closed(root).Code; {
	case closed == reason.Draining:
		return CauseDraining
	case closed == reason.NotOffered:
		return CauseHidden
	case closed == reason.Stale:
		return CauseSilent
	case closed != "" || match.RefusesAll(root, ix.Now):
		return CauseNodeRefuses
	case steer.IsDrained(root.Ad, ix.Now):
		return CauseDraining
	}
	return ""
}

// count gives each unit of one resource its cause.
type count struct {
	*demand
	amountOf func(pool.Resources) float64
	// wanting are the kinds of job that ask for the resource, with how many of each have not been given any yet.
	wanting []waitingKind
	uses    map[Cause]*tally
}

type tally struct {
	amount        float64
	nodes, groups map[string]float64
	limits        map[reason.Reason]float64
}

func (d *demand) countUses(amountOf func(pool.Resources) float64) []Use {
	c := &count{demand: d, amountOf: amountOf, uses: map[Cause]*tally{}}
	c.wanting = slices.DeleteFunc(slices.Clone(d.kinds), func(k waitingKind) bool { return amountOf(k.class.Least) == 0 })
	for _, node := range d.ix.State.Nodes {
		c.countNode(node)
	}
	if running := c.uses[CauseRunning]; running != nil && d.hasGroups() {
		for _, j := range d.ix.Jobs {
			running.groups[d.ix.Accounts().Submitter(j).Group.Name] += amountOf(j.Size(d.ix.Now))
		}
	}
	return c.list()
}

// countNode takes all that is neither free nor idle to be running, since a collector may lack the dynamic slots.
func (c *count) countNode(node *pool.Node) {
	var listed, stated, idle float64
	for _, slot := range node.Slots {
		if slot.Offline || slot.Backfill {
			continue
		}
		listed += c.amountOf(slot.Size)
		if slot.Kind != pool.Dynamic {
			stated += c.amountOf(slot.Total())
		}
		switch size := c.amountOf(slot.Size); {
		case size == 0:
		case slot.In("Matched"):
			idle += c.add(CauseNextCycle, node.Name, size, nil)
		case slot.Claimed() && slot.In("Idle") || slot.Kind == pool.Dynamic && !slot.Claimed():
			idle += c.add(CauseClaimedIdle, node.Name, size, nil)
		case !slot.Claimed():
			idle += c.countFree(slot)
		}
	}
	c.add(CauseRunning, node.Name, max(listed, stated)-idle, nil)
}

var clearingAttr = classad.NameOf(steer.ClearingAttr)

// countFree returns how much it has counted.
func (c *count) countFree(root *pool.Slot) float64 {
	state := StateOf(c.ix, root)
	if c.ix.Queue().Closed(root).Applies() || state == CauseNodeRefuses {
		return c.add(state, root.Machine, c.amountOf(root.Size), nil)
	}
	free, left := c.ix.Queue().Free(root), c.settled.Free(root)
	c.add(CauseNextCycle, root.Machine, c.amountOf(free)-c.amountOf(left), nil)
	if state != "" {
		c.add(state, root.Machine, c.amountOf(left), nil)
		return c.amountOf(free)
	}
	cleared := pool.Resources{Cpus: min(pool.Cores(pool.ViewOf(root.Ad, c.ix.Now).Amount(clearingAttr)), left.Cpus)}
	c.add(CauseReserved, root.Machine, c.amountOf(cleared), nil)
	c.countUnmatched(root, left.Minus(cleared))
	return c.amountOf(free)
}

// countUnmatched first gives room to the jobs that would take it but for a guard or a limit. The rest goes by why the
// other jobs do not fit.
func (c *count) countUnmatched(root *pool.Slot, left pool.Resources) {
	cause := CauseNoDemand
	var blamed *waitingKind
	for i := 0; i < len(c.wanting) && c.amountOf(left) > 0; i++ {
		k := &c.wanting[i]
		if k.jobs > 0 && left.Covers(k.class.Least) && c.settled.HasRoom(k.first, root) {
			left = c.keepBack(k, root, left)
		}
		if why := c.whyUnfit(k, root, left); k.jobs > 0 && closeness[why] > closeness[cause] {
			cause, blamed = why, k
		}
	}
	if !c.isKnown && (cause == CauseNoDemand || cause == CauseNoMatch) {
		cause, blamed = CauseUnknown, nil
	}
	c.add(cause, root.Machine, c.amountOf(left), blamed)
}

// closeness is higher the nearer a job came to using the room.
var closeness = map[Cause]int{CauseNoMatch: 1, CauseLimited: 2, CauseFragmented: 3, CauseStranded: 4}

func (c *count) whyUnfit(k *waitingKind, root *pool.Slot, left pool.Resources) Cause {
	switch {
	case k.jobs == 0 || !k.class.Suits(root):
		return CauseNoMatch
	case k.isAtLimit:
		return CauseLimited
	case c.amountOf(left) < c.amountOf(k.class.Least):
		return CauseFragmented
	}
	return CauseStranded
}

// keepBack counts as much as some jobs would take, and returns what they would leave.
func (c *count) keepBack(k *waitingKind, root *pool.Slot, left pool.Resources) pool.Resources {
	before := left
	for ; k.jobs > 0 && left.Covers(k.class.Least); k.jobs-- {
		if left = left.Minus(k.class.Least); root.Kind != pool.Partitionable {
			left = pool.Resources{}
		}
	}
	kept, cause := *k, CauseLimited
	if why := c.settled.Guarded(k.first, root); why.Code == reason.Reserved && !k.isAtLimit {
		cause = CauseReserved
	} else if why.Applies() && !k.isAtLimit {
		kept.limit = why
	} else if !k.limit.Applies() {
		cause = CauseUnknown
	}
	c.add(cause, root.Machine, c.amountOf(before)-c.amountOf(left), &kept)
	return left
}

// add returns the amount. waiting may be nil.
func (c *count) add(cause Cause, node string, amount float64, waiting *waitingKind) float64 {
	if amount <= 0 {
		return 0
	}
	if c.uses[cause] == nil {
		c.uses[cause] = &tally{nodes: map[string]float64{}, groups: map[string]float64{}, limits: map[reason.Reason]float64{}}
	}
	t := c.uses[cause]
	t.amount += amount
	t.nodes[node] += amount
	if waiting != nil && c.hasGroups() {
		t.groups[c.settled.Submitter(waiting.first).Group.Name] += amount
	}
	if cause == CauseLimited {
		t.limits[waiting.limit] += amount
	}
	return amount
}

func (c *count) list() (uses []Use) {
	itself := func(name string) string { return name }
	for _, cause := range Causes {
		if t := c.uses[cause]; t != nil {
			limits := largestFirst(t.limits, func(r reason.Reason) string { return fmt.Sprint(r) })
			uses = append(uses, Use{cause, t.amount, largestFirst(t.nodes, itself), largestFirst(t.groups, itself), limits})
		}
	}
	slices.SortStableFunc(uses, func(a, b Use) int { return cmp.Compare(b.Cause.Loss(b.Amount), a.Cause.Loss(a.Amount)) })
	return uses
}

func largestFirst[K comparable](amounts map[K]float64, nameOf func(K) string) []K {
	maps.DeleteFunc(amounts, func(_ K, amount float64) bool { return amount == 0 })
	return slices.SortedFunc(maps.Keys(amounts), func(a, b K) int {
		if order := cmp.Compare(amounts[b], amounts[a]); order != 0 {
			return order
		}
		return cmp.Compare(nameOf(a), nameOf(b))
	})
}
