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
	// Shut ends the backfill, so that a node that is empty stays so.
	Shut bool `json:"shut,omitempty"`
	// Leaving are the jobs that go back to the queue at their next checkpoint.
	Leaving []string `json:"leaving,omitempty"`
}

func (c Closure) equal(other Closure) bool {
	return c.By.Equal(other.By) && c.Until.Equal(other.Until) && slices.Equal(c.Overrunning, other.Overrunning) &&
		slices.Equal(c.Backfill, other.Backfill) && c.Shut == other.Shut && slices.Equal(c.Leaving, other.Leaving)
}

var endsInTime = classad.MustParse(
	`Free && (Declared > 0 && time() + Declared < Until && !identicalMember(TARGET.Owner, Overrunning)) =?= true`)

func (c Closure) expr(declared *classad.Expr) *classad.Expr {
	admits := []*classad.Expr{closedTemplate.Fill(until(c.Until))}
	if c.By.IsZero() || c.Shut {
		return admits[0]
	}
	admits = append(admits, endsInTime.Fill(
		classad.Attribute{Name: "Free", Expr: notBusy},
		classad.Attribute{Name: "Declared", Expr: declared},
		until(c.By),
		classad.Attribute{Name: "Overrunning", Expr: listOf(c.Overrunning)},
	))
	return classad.Any(append(admits, backfillTerms(c.Backfill, declared)...)...)
}

func listOf(names []string) *classad.Expr {
	list := make([]*classad.Expr, len(names))
	for i, name := range names {
		list[i] = classad.Literal(classad.StringValue(name))
	}
	return classad.ListOf(list...)
}

var leavingTemplate = classad.MustParse(`time() < Until && identicalMember(MY.GlobalJobId, Jobs) =?= true`)

// leaves returns the value of LeavesAttr.
func (g *Guard) leaves() *classad.Expr {
	if g == nil {
		return nothing
	}
	var terms []*classad.Expr
	for _, c := range g.Closures {
		if len(c.Leaving) > 0 {
			terms = append(terms, leavingTemplate.Fill(until(c.Until), classad.Attribute{Name: "Jobs", Expr: listOf(c.Leaving)}))
		}
	}
	if len(terms) == 0 {
		return nothing
	}
	return classad.Any(terms...)
}

func isShut(c Closure) bool    { return c.Shut }
func isOfDrain(c Closure) bool { return c.Shut || !c.By.IsZero() }

// closedUntil returns when the last closure of some kind expires, or 0.
func (g *Guard) closedUntil(isOfKind func(Closure) bool) *classad.Expr {
	var last int64
	for i := 0; g != nil && i < len(g.Closures); i++ {
		if c := g.Closures[i]; isOfKind(c) {
			last = max(last, c.Until.Unix())
		}
	}
	return classad.Literal(classad.IntValue(last))
}
