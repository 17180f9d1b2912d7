package steer

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
)

// Closure keeps new jobs off all of a startd's slots, but for those that should end before a deadline.
type Closure struct {
	// By is that deadline. With none, no job starts.
	By    time.Time `json:"by,omitzero"`
	Until time.Time `json:"until"`
	// A job that declares a run time is taken at its word, unless its owner is one of Overrunning.
	Overrunning []string `json:"overrunning,omitempty"`
	// Backfill are the other jobs that should end in time.
	Backfill []Filler `json:"backfill,omitempty"`
}

func (c Closure) equal(other Closure) bool {
	return c.By.Equal(other.By) && c.Until.Equal(other.Until) && slices.Equal(c.Overrunning, other.Overrunning) &&
		slices.Equal(c.Backfill, other.Backfill)
}

var endsInTime = classad.MustParse(
	`Free && (Declared > 0 && time() + Declared < Until && !identicalMember(TARGET.Owner, Overrunning)) =?= true`)

func (c Closure) expr(declared *classad.Expr) *classad.Expr {
	admits := []*classad.Expr{closedTemplate.Fill(until(c.Until))}
	if c.By.IsZero() {
		return admits[0]
	}
	owners := make([]*classad.Expr, len(c.Overrunning))
	for i, owner := range c.Overrunning {
		owners[i] = classad.Literal(classad.StringValue(owner))
	}
	admits = append(admits, endsInTime.Fill(
		classad.Attribute{Name: "Free", Expr: notBusy},
		classad.Attribute{Name: "Declared", Expr: declared},
		until(c.By),
		classad.Attribute{Name: "Overrunning", Expr: classad.ListOf(owners...)},
	))
	return classad.Any(append(admits, backfillTerms(c.Backfill, declared)...)...)
}
