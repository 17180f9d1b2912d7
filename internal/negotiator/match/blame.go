package match

import (
	"cmp"
	"regexp"
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// Culprit is what keeps a job off every node.
type Culprit string

// These last until the job or the pool is changed.
const (
	NoNodes    Culprit = "no-nodes" // none is open to jobs
	TooLarge   Culprit = "request"
	OwnClauses Culprit = "requirements" // the job's
	NodeClause Culprit = "start"
)

// These pass by themselves.
const (
	ClosedNodes Culprit = "closed"  // as while they drain
	NodeReading Culprit = "reading" // such as their load or their health
)

// Blame says why some nodes could not run a class of jobs, even when they are empty.
type Blame struct {
	Culprit Culprit
	// Clauses are those that together rule out every node that is large enough, the one that rules out most first.
	Clauses []string
	// With TooLarge, the job asks for Request, and the node that comes nearest has Nearest.
	Request, Nearest pool.Resources
	// Nodes are those that the job would take, unless it is to blame itself. Closed is what closes the first.
	Nodes  []string
	Closed reason.Reason
}

// Passes reports whether the job may yet run as it is.
func (b *Blame) Passes() bool { return b.Culprit == ClosedNodes || b.Culprit == NodeReading }

// Blame is for a class that suits no slot.
func (q *Queue) Blame(c *Class) Blame { return q.BlameOn(c, q.state.Roots) }

// BlameOn is for a class that suits none of some root slots.
func (q *Queue) BlameOn(c *Class, roots []*pool.Slot) Blame {
	if c.Ad == nil {
		return Blame{Culprit: NoNodes}
	}
	var closed, reading, refusing Blame
	var open []*pool.Slot
	var own, start, readings [][]string // for each node that is ruled out in that way, the clauses that do it
	for _, root := range roots {
		why := q.Closed(root)
		if !why.Applies() {
			open = append(open, root)
		}
		if root.Kind == pool.Dynamic || root.Backfill || !root.Total().Covers(c.Least) {
			continue
		}
		switch m := q.mismatchOn(c, root); {
		case why.Applies() && len(m.own)+len(m.start) == 0:
			closed.Closed = cmp.Or(closed.Closed, why)
			closed.Nodes = append(closed.Nodes, root.Machine)
		case why.Applies():
		case len(m.own) > 0:
			own = append(own, m.own)
		case len(m.start) > 0:
			start = append(start, m.start)
			refusing.Nodes = append(refusing.Nodes, root.Machine)
		case len(m.passing) > 0:
			readings = append(readings, m.passing)
			reading.Nodes = append(reading.Nodes, root.Machine)
		}
	}
	switch {
	case len(readings) > 0:
		return Blame{Culprit: NodeReading, Clauses: fewestToBlame(readings), Nodes: slices.Compact(reading.Nodes)}
	case len(closed.Nodes) > 0:
		return Blame{Culprit: ClosedNodes, Closed: closed.Closed, Nodes: slices.Compact(closed.Nodes)}
	case len(start) > 0:
		return Blame{Culprit: NodeClause, Clauses: fewestToBlame(start), Nodes: slices.Compact(refusing.Nodes)}
	case len(own) > 0:
		return Blame{Culprit: OwnClauses, Clauses: fewestToBlame(own)}
	case len(open) == 0:
		return Blame{Culprit: NoNodes}
	}
	return q.blameSize(c, open)
}

func (q *Queue) blameSize(c *Class, roots []*pool.Slot) Blame {
	b := Blame{Culprit: TooLarge, Request: c.Request}
	shortfall := func(size pool.Resources) float64 { return c.Request.Minus(size).ShareOf(c.Request) }
	for _, root := range roots {
		if size := q.Size(root); b.Nearest.IsZero() || shortfall(size) < shortfall(b.Nearest) {
			b.Nearest = size
		}
	}
	return b
}

// mismatch has the clauses that do not hold between a job and a slot: the job's own and the slot's that last, and
// those of either that may come to hold by themselves.
type mismatch struct{ own, start, passing []string }

func (q *Queue) mismatchOn(c *Class, root *pool.Slot) (m mismatch) {
	job := classad.Context{My: c.Ad, Target: q.emptiedAt(root).Ad(), Now: q.state.Now}
	slot := job.Swapped()
	if job.My.Lookup(requirements) == nil {
		return mismatch{own: []string{noRequirements}}
	}
	if slot.My.Lookup(requirements) == nil && !q.Closed(root).Applies() {
		return mismatch{start: []string{noRequirements}}
	}
	for _, clause := range failing(job, job.My.Lookup(requirements)) {
		if clause.isReading {
			m.passing = append(m.passing, clause.text)
		} else {
			m.own = append(m.own, clause.text)
		}
	}
	if len(m.own) > 0 {
		return m
	}
	policy := slot.My.Lookup(requirements)
	if q.Closed(root).Applies() {
		policy = slot.My.Lookup(startAttr) // the Requirements of a closed slot are just false
	}
	for _, clause := range failing(slot, policy) {
		if clause.isReading || !pool.LooksAtTarget(slot.My, clause.expr) {
			m.passing = append(m.passing, clause.text)
		} else {
			m.start = append(m.start, clause.text)
		}
	}
	return m
}

const noRequirements = "Requirements (there are none)"

// clause is an operand of the && of Requirements.
type clause struct {
	expr *classad.Expr
	text string
	// isReading is true if it tests something that a node measures.
	isReading bool
}

// readingNames match the attributes whose values come and go, by HTCondor's names and by the custom for health checks.
var readingNames = regexp.MustCompile(`(?i)LoadAvg$|^(Keyboard|Console)Idle$|^Clock(Min|Day)$|^Cpu(Is)?Busy|healthy`)

// failing returns the clauses of an expression, which may be nil, that do not hold.
func failing(c classad.Context, e *classad.Expr) (clauses []clause) {
	if e == nil || c.Eval(e).IsTrue() {
		return nil
	}
	for _, expr := range pool.Clauses(c.My, e) {
		if c.Eval(expr).IsTrue() {
			continue
		}
		failed := clause{expr: expr}
		failed.text, _ = expr.OldSyntax()
		c.My.Follow(expr, func(r classad.Reference, own *classad.Expr) {
			isKnown := own != nil || c.Target.Lookup(r.Name) != nil
			failed.isReading = failed.isReading || isKnown && readingNames.MatchString(r.Spelling)
		})
		clauses = append(clauses, failed)
	}
	return clauses
}

// maxBlamed is as many clauses as a person wants to read.
const maxBlamed = 5

// fewestToBlame picks the clause that rules out most nodes, then the one that rules out most of the rest, and so on.
func fewestToBlame(byNode [][]string) (blamed []string) {
	for len(byNode) > 0 && len(blamed) < maxBlamed {
		counts := map[string]int{}
		worst := ""
		for _, clause := range slices.Concat(byNode...) {
			counts[clause]++
			if counts[clause] > counts[worst] {
				worst = clause
			}
		}
		blamed = append(blamed, worst)
		byNode = slices.DeleteFunc(byNode, func(clauses []string) bool { return slices.Contains(clauses, worst) })
	}
	return blamed
}
