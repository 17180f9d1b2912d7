// Package reason says why something is not done, as a code with arguments. Logic, JSON and metrics use the code.
// Only package words makes a sentence of it.
package reason

import (
	"cmp"
	"maps"
	"slices"
)

// Code is the kind of a reason. Scripts read codes from our JSON, so a released one never changes.
type Code string

// Reason is a code with its arguments. The zero Reason means that nothing is in the way.
type Reason struct {
	Code Code `json:"code"`
	// Name is the rule, knob, resource, owner or host that the code speaks of.
	Name string `json:"name,omitempty"`
	// Detail is what a tool or a person said.
	Detail string  `json:"detail,omitempty"`
	Count  float64 `json:"count,omitempty"`
	// UnixTime is when the reason ends.
	UnixTime int64 `json:"unixTime,omitempty"`
}

// None is no reason at all.
var None Reason

// Of returns a reason that has no arguments.
func Of(code Code) Reason { return Reason{Code: code} }

// Named returns a reason that speaks of one named thing.
func Named(code Code, name string) Reason { return Reason{Code: code, Name: name} }

// Counted returns a reason that gives one number.
func Counted(code Code, count int) Reason { return Reason{Code: code, Count: float64(count)} }

// Applies is false for None.
func (r Reason) Applies() bool { return r.Code != "" }

// Tally is how many jobs or slots share a reason.
type Tally struct {
	Reason Reason
	Count  int
}

// Counter counts equal reasons.
type Counter map[Reason]int

// Tallies lists the counts, the largest first.
func (c Counter) Tallies() []Tally {
	var tallies []Tally
	for r, count := range maps.All(c) {
		tallies = append(tallies, Tally{r, count})
	}
	slices.SortFunc(tallies, func(a, b Tally) int {
		return cmp.Or(
			cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.Reason.Code, b.Reason.Code),
			cmp.Compare(a.Reason.Name, b.Reason.Name),
			cmp.Compare(a.Reason.Detail, b.Reason.Detail),
		)
	})
	return tallies
}
