package advise

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/failures"
)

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

// EmptyNode is one that no waiting job needs.
type EmptyNode struct {
	Name  string
	Cores pool.Cores
}

func (e *examination) emptyNodes() Finding {
	f := Finding{Code: EmptyNodes}
	for _, node := range e.State.Nodes {
		if size, unneeded := e.isUnneeded(node); unneeded {
			f.CoreHours += inADay(size)
			f.Empty = append(f.Empty, EmptyNode{node.Name, size})
		}
	}
	count := len(f.Empty)
	if count < fewestEmptyNodes || count < alwaysEnough && float64(count) < leastEmptyShare*float64(len(e.State.Nodes)) {
		return Finding{}
	}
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
		wants := func(class idleClass) bool { return class.Suits(slot) }
		if size.IsZero() || slot.Free().Cpus < size.Cpus || len(e.Residents[slot.Index]) > 0 ||
			own.Eval(isGlidein).IsTrue() || explain.StateOf(e.Index, slot) != "" || slices.ContainsFunc(e.waiting, wants) {
			return 0, false
		}
		cores += size.Cpus
		stated = max(stated, pool.Amount(own.Eval(hostCores)))
	}
	return cores, cores > 0 && float64(cores) >= stated
}

func (e *examination) blackHoles() Finding {
	holes := failures.BlackHoles(e.State)
	if len(holes) == 0 {
		return Finding{}
	}
	for i := range holes {
		if node, err := e.State.FindNode(holes[i].Host); err == nil {
			holes[i].Host = node.Name
		}
	}
	// It is always free, so it can take and fail the work of the whole pool.
	f := Finding{Code: BlackHole, Holes: holes, CoreHours: inADay(e.queue.Total.Cpus)}
	f.Config, _ = e.unlessSet(e.Policy.BlackHoles.Fence, "BALANCER_FENCE_BLACK_HOLES = true\n")
	return f
}
