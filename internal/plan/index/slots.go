package index

import (
	"slices"
	"sync"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/failures"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/pool/steer"
)

// slotFacts is what keeps jobs from some root slots.
type slotFacts struct {
	// NoGuards is true if no node has our config. The plan then assumes that all have it.
	NoGuards bool

	unusable       []reason.Code          // by container: why it can be neither end of a move
	maintenance    []bool                 // by container: a drain is in force
	troubles       []string               // by container: what the node's agent complains of
	reserved       []bool                 // by container: an earlier cycle's reservation stands
	promised       []bool                 // by container: a drain will move jobs there
	distrusted     map[string]bool        // by host, in lower case
	failing        func() map[string]bool // by host, in lower case
	obeysGuards    map[string]bool        // by startd
	rankingStartds map[string]bool        // those that preempt by rank
	sharedHosts    map[string]bool        // the hosts with several root slots
}

var troubleAttr = classad.NameOf(steer.TroubleAttr)

func (ix *Index) surveySlots() {
	ix.distrusted = ix.History.Distrusted(ix.Policy.Budget.CoolDown, ix.Now)
	ix.obeysGuards = map[string]bool{}
	ix.failing = sync.OnceValue(func() map[string]bool { return failures.FailingHosts(ix.State) })
	ix.rankingStartds = map[string]bool{}
	ix.sharedHosts = map[string]bool{}
	ix.troubles = make([]string, len(ix.Roots))
	guardable := make([]bool, len(ix.Roots))
	for container, root := range ix.Roots {
		guardable[container] = steer.Guardable(root.Ad)
		if guardable[container] && !ix.stale(root) && ix.Policy.Rollout.HasNode(root.Ad, ix.Now) {
			ix.obeysGuards[root.Startd.Name] = true
		}
		if ix.PreemptsByRank(root) {
			ix.rankingStartds[root.Startd.Name] = true
		}
		if container > 0 && ix.Roots[container-1].Machine == root.Machine {
			ix.sharedHosts[root.Machine] = true
		}
		ix.troubles[container], _ = classad.Context{My: root.Ad, Now: ix.Now}.Attr(troubleAttr).Text()
	}
	ix.NoGuards = !slices.Contains(guardable, true)
	ix.findUnusable(guardable)

	ix.findMaintenance()
	ix.reserved = make([]bool, len(ix.Roots)+1)
	for _, r := range ix.Controls.Reservations {
		if r.Until.After(ix.Now) {
			ix.reserved[ix.Container(ix.State.Slot(r.Slot.Name))] = true
		}
	}
}

func (ix *Index) findMaintenance() {
	drained := map[string]bool{}
	for _, d := range ix.Controls.Drains {
		if !d.InForce(ix.Now) {
			continue
		}
		for _, node := range d.Nodes {
			if d.Covers(node) {
				drained[classad.Fold(node)] = true
			}
		}
	}
	ix.maintenance = make([]bool, len(ix.Roots)+1)
	for container, root := range ix.Roots {
		ix.maintenance[container] = drained[classad.Fold(root.Machine)]
	}
	ix.promised = make([]bool, len(ix.Roots)+1)
	for _, promise := range ix.Controls.Promises {
		ix.promised[ix.Container(ix.State.Slot(promise.Slot))] = true
	}
}

func (ix *Index) findUnusable(guardable []bool) {
	inMove := map[string]bool{}
	for _, r := range ix.History.InFlight() {
		inMove[classad.Fold(r.From.Machine)] = true
		inMove[classad.Fold(r.To.Machine)] = true
	}
	ix.unusable = make([]reason.Code, len(ix.Roots))
	for container, root := range ix.Roots {
		switch {
		case !ix.Policy.Rollout.HasNode(root.Ad, ix.Now):
			ix.unusable[container] = reason.OutsideRollout
		case ix.stale(root):
			ix.unusable[container] = reason.Stale
		case root.Draining:
			ix.unusable[container] = reason.Draining
		case inMove[classad.Fold(root.Machine)]:
			ix.unusable[container] = reason.InMove
		case !guardable[container] && !ix.NoGuards:
			ix.unusable[container] = reason.Unguarded
		}
	}
}

func (ix *Index) stale(root *pool.Slot) bool { return root.Stale(ix.Now, ix.Policy.StaleAfter) }

// WhyClosed says why no job may be moved to a container.
func (ix *Index) WhyClosed(container int) reason.Reason {
	root := ix.Roots[container]
	switch {
	case root.Closed().Applies():
		return root.Closed()
	case ix.troubles[container] != "":
		return reason.Reason{Code: reason.InTrouble, Detail: ix.troubles[container]}
	case !negotiator.Offered(ix.Site, root, ix.Now):
		return reason.Of(reason.NotOffered)
	case ix.fails(root):
		return reason.Of(reason.FailsJobs)
	case ix.InMaintenance(root):
		return reason.Of(reason.InMaintenance)
	case ix.reserved[container]:
		return reason.Of(reason.Reserved)
	case ix.distrusted[classad.Fold(root.Machine)]:
		return reason.Of(reason.Distrusted)
	case ix.promised[container] && ix.unusable[container] == "":
		return reason.Of(reason.PromisedToDrain)
	}
	return reason.Of(ix.unusable[container])
}

// Reservable reports whether a reservation on a root slot would work, and be of use.
func (ix *Index) Reservable(root *pool.Slot) bool {
	return ix.unusable[root.Index] == "" && ix.troubles[root.Index] == "" && !ix.fails(root) && !ix.InMaintenance(root)
}

// InMaintenance reports whether a drain has closed a root slot's node.
func (ix *Index) InMaintenance(root *pool.Slot) bool { return ix.maintenance[ix.Container(root)] }

// WhyUnguardable says why a guard on a root slot would have no effect, or is not ours to set.
func (ix *Index) WhyUnguardable(root *pool.Slot) reason.Reason {
	if code := ix.unusable[root.Index]; code != reason.InMove {
		return reason.Of(code)
	}
	return reason.None
}

func (ix *Index) fails(root *pool.Slot) bool {
	failing := ix.failing()
	return len(failing) > 0 && failing[classad.Fold(root.Machine)]
}

// SharesHost reports whether a root slot has others beside it on its host.
func (ix *Index) SharesHost(root *pool.Slot) bool { return ix.sharedHosts[root.Machine] }

// Fenceable returns the startds of a rule's item that would obey a fence.
func (ix *Index) Fenceable(rule *Rule, item int) []pool.Startd {
	return slices.DeleteFunc(slices.Clone(rule.startds[item]), func(s pool.Startd) bool {
		return !ix.obeysGuards[s.Name]
	})
}
