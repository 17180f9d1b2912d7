// Package groupcount moves objects between containers, at the least cost, so that rules on how much of one
// group sits in one place hold. It knows nothing of HTCondor. docs/solver.md defines the rules and the method.
package groupcount

import "math"

// None stands for no group, no item or no container.
const None = -1

// Problem is a start and what should hold. Objects, containers, items and groups are indexes.
// Every number in it is finite and not negative, except a capacity's NoLimit.
type Problem struct {
	Containers int
	Objects    []Object
	Capacities []Capacity
	Rules      []Rule
	Placement  Placement // nil lets any object go anywhere
}

// Object is a thing that can be moved.
type Object struct {
	Start  int
	Cost   float64
	Pinned bool
}

// Placement says where objects may go. It is asked as little as possible, so its answers may be costly.
type Placement interface {
	// Candidates lists the containers to consider, the preferred first. Nil means all, in any order.
	Candidates(object int) []int
	// Kind is equal for objects that get the same answers.
	Kind(object int) int
	// Allows reports whether the object may move to a container.
	Allows(object, container int) bool
}

// Screen is a Placement that can rule some moves out for less than it costs to score them.
type Screen interface {
	// RulesOut is true only where Allows is false.
	RulesOut(object, container int) bool
}

// NoLimit leaves a container out of a capacity.
var NoLimit = math.Inf(1)

// Capacity bounds the total load of each container.
type Capacity struct {
	Bound   Bound
	Limits  []float64 // by container
	Amounts []float64 // by object; nil means 1 each
	// StartAmounts, if set, is what an object takes for as long as it stays where it started.
	StartAmounts []float64
}

// Rule scores each pair of a scope item and a group.
type Rule struct {
	Items       []int // by container; None if it is in no item, or in one that is filtered out
	ItemCount   int
	Groups      []int // by object
	GroupCount  int
	Amounts     []float64 // by object; nil means 1 each
	Limit       Limit
	Bound       Bound
	ZeroAllowed bool
	Definition  Definition
	Goal        bool
	Weight      float64
	Squares     bool
}

// Pair is a scope item and a group.
type Pair struct{ Item, Group int }

// Limit gives each pair its number: the first that exists of ByPair, ByItem, ByGroup and Global.
type Limit struct {
	Base    Base
	Global  float64
	ByItem  map[int]float64
	ByGroup map[int]float64
	ByPair  map[Pair]float64
}

func (l *Limit) number(p Pair) float64 {
	if n, ok := l.ByPair[p]; ok {
		return n
	}
	if n, ok := l.ByItem[p.Item]; ok {
		return n
	}
	if n, ok := l.ByGroup[p.Group]; ok {
		return n
	}
	return l.Global
}

// Base is what a limit's number is multiplied by.
type Base uint8

// The bases.
const (
	Absolute Base = iota
	GroupSize
	ItemUse
)

// Bound is how a count must relate to its limit.
type Bound uint8

// The bounds.
const (
	Max Bound = iota
	Min
	Exact
	Multiple
)

// BoundNames spells each Bound.
var BoundNames = []string{"MAX", "MIN", "EXACT", "MULTIPLE"}

func (b Bound) String() string { return BoundNames[b] }

// Definition says where a moving object counts.
type Definition uint8

// The definitions.
const (
	After Definition = iota
	During
	Stayed
	DuringAndAfter
)

// DefinitionNames spells each Definition.
var DefinitionNames = []string{"AFTER", "DURING", "STAYED", "DURING_AND_AFTER"}

// BaseNames spells the relative bases, from GroupSize on.
var BaseNames = []string{"GROUP_SIZE", "SCOPE_ITEM_UTIL"}
