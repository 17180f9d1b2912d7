package action

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Drain is an administrator's order that some nodes be emptied, and how far that has got.
type Drain struct {
	ID    string   `json:"id"`
	Nodes []string `json:"nodes"`
	// By is when they must be empty. A roll may have no such deadline.
	By    time.Time `json:"by,omitzero"`
	Until time.Time `json:"until"`
	// A cancelled drain is remembered until it would have ended, so that no other balancer brings it back.
	Cancelled bool `json:"cancelled,omitempty"`

	// MaxDown makes it a roll, which has no more than so many nodes closed at once. Racks have limits of their own.
	MaxDown int    `json:"maxDown,omitempty"`
	Racks   []Rack `json:"racks,omitempty"`
	// ReopenWhen is a ClassAd expression, in old syntax, that must hold on a node that has rebooted.
	ReopenWhen string `json:"reopenWhen,omitempty"`
	// Evict vacates what still runs at the deadline.
	Evict bool `json:"evict,omitempty"`
	// Awaited is true if somebody works on each node as soon as it is empty, so that it must then stay so.
	Awaited bool `json:"awaited,omitempty"`
	// Warned are the jobs that were listed as at risk when it was ordered.
	Warned []string `json:"warned,omitempty"`

	// Turns has the nodes that have been closed or released. It is replaced, and never changed.
	Turns map[string]Turn `json:"turns,omitempty"`
	// ClosedUntil is when their closures expire. A roll renews it.
	ClosedUntil time.Time `json:"closedUntil,omitzero"`
}

// Rack is some of a roll's nodes, and how many of them may be closed at once.
type Rack struct {
	Nodes   []string `json:"nodes"`
	MaxDown int      `json:"maxDown"`
}

// Turn is how far one node has got.
type Turn struct {
	Closed   time.Time `json:"closed,omitzero"`
	Empty    time.Time `json:"empty,omitzero"`
	Reopened time.Time `json:"reopened,omitzero"`
	// DaemonStart is when the startd had started that was found empty. A later one shows a reboot.
	DaemonStart time.Time `json:"daemonStart,omitzero"`
	Revision    int       `json:"revision"`
}

// NodeState is the stage of a Turn.
type NodeState string

// The states, in order.
const (
	NodeWaiting  NodeState = "waiting"
	NodeClosed   NodeState = "closed"
	NodeEmpty    NodeState = "empty"
	NodeReopened NodeState = "reopened"
)

// NodeStates lists them all.
var NodeStates = []NodeState{NodeWaiting, NodeClosed, NodeEmpty, NodeReopened}

// State returns the stage that it is in.
func (t Turn) State() NodeState {
	switch {
	case !t.Reopened.IsZero():
		return NodeReopened
	case !t.Empty.IsZero():
		return NodeEmpty
	case !t.Closed.IsZero():
		return NodeClosed
	}
	return NodeWaiting
}

// IsDown reports whether the node is closed, with or without jobs.
func (t Turn) IsDown() bool { return t.State() == NodeClosed || t.State() == NodeEmpty }

// supersedes lets a release by hand win over whatever a balancer has noted meanwhile.
func (t Turn) supersedes(other Turn) bool {
	return other.Reopened.IsZero() && (!t.Reopened.IsZero() || t.Revision > other.Revision)
}

// Rolls reports whether the nodes take turns.
func (d *Drain) Rolls() bool { return d.MaxDown > 0 }

// Reopens reports whether a node opens again once it has rebooted.
func (d *Drain) Reopens() bool { return d.Rolls() || d.ReopenWhen != "" }

// Condition returns ReopenWhen, parsed. It is true if there is none, and false if it does not parse.
func (d *Drain) Condition() *classad.Expr {
	if d.ReopenWhen == "" {
		return classad.All()
	}
	if e, err := classad.Parse(d.ReopenWhen, classad.OldSyntax); err == nil {
		return e
	}
	return classad.Any()
}

// InForce reports whether the drain is neither cancelled, nor over, nor done with every node.
func (d *Drain) InForce(now time.Time) bool {
	isOpenAgain := func(node string) bool { return d.Turns[node].State() == NodeReopened }
	isDone := !slices.ContainsFunc(d.Nodes, func(node string) bool { return !isOpenAgain(node) })
	return !d.Cancelled && now.Before(d.Until) && !isDone
}

// Covers reports whether one of its nodes is closed, or will be in the next cycle.
func (d *Drain) Covers(node string) bool {
	turn := d.Turns[node]
	return turn.IsDown() || !d.Rolls() && turn.State() == NodeWaiting
}

// ClosedNodes returns those that must stay closed through a restart.
func (d *Drain) ClosedNodes() []string {
	return slices.DeleteFunc(slices.Clone(d.Nodes), func(node string) bool {
		return d.Cancelled || !d.Turns[node].IsDown()
	})
}

// Release opens some nodes by hand, or spares them their turn.
func (d *Drain) Release(nodes []string, now time.Time) {
	turns := map[string]Turn{}
	maps.Copy(turns, d.Turns)
	for _, node := range nodes {
		turn := turns[node]
		turn.Reopened = now
		turns[node] = turn
	}
	d.Turns = turns
}

// IsAheadOf reports whether the drain knows anything that another copy of it does not.
func (d *Drain) IsAheadOf(other *Drain) bool {
	for node, turn := range d.Turns {
		if turn.supersedes(other.Turns[node]) {
			return true
		}
	}
	return d.Cancelled && !other.Cancelled || d.Awaited && !other.Awaited || d.ClosedUntil.After(other.ClosedUntil)
}

func (d *Drain) learnFrom(other *Drain) {
	turns := map[string]Turn{}
	maps.Copy(turns, d.Turns)
	for node, turn := range other.Turns {
		if turn.supersedes(turns[node]) {
			turns[node] = turn
		}
	}
	d.Turns = turns
	d.Cancelled = d.Cancelled || other.Cancelled
	d.Awaited = d.Awaited || other.Awaited
	if other.ClosedUntil.After(d.ClosedUntil) {
		d.ClosedUntil = other.ClosedUntil
	}
}

// FindDrain returns the drain of an ID, or nil.
func FindDrain(drains []Drain, id string) *Drain {
	if i := slices.IndexFunc(drains, func(d Drain) bool { return d.ID == id }); i >= 0 {
		return &drains[i]
	}
	return nil
}

// MergeDrains returns the drains that either list has and that are not over, each as far as either has got. The
// earliest deadline comes first.
func MergeDrains(ours, theirs []Drain, now time.Time) (all []Drain) {
	for _, d := range slices.Concat(ours, theirs) {
		known := FindDrain(all, d.ID)
		if known == nil && now.Before(d.Until) {
			all = append(all, d)
		} else if known != nil && d.IsAheadOf(known) {
			known.learnFrom(&d)
		}
	}
	slices.SortStableFunc(all, func(a, b Drain) int { return cmp.Or(a.By, a.Until).Compare(cmp.Or(b.By, b.Until)) })
	return all
}

// Promise is the room and the time that a drain has set aside for a move to come.
type Promise struct {
	Slot string    `json:"slot"`
	At   time.Time `json:"at"`
}

// Closure keeps new jobs off a node, for a drain or because the node is a black hole.
type Closure struct {
	Purpose Purpose       `json:"purpose"`
	Drain   string        `json:"drain,omitempty"` // its ID
	Machine string        `json:"machine"`
	Startds []pool.Startd `json:"startds"`
	steer.Closure
}
