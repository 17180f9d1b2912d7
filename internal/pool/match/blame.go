package match

import (
	"slices"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Culprit is what keeps a job off every node.
type Culprit string

// The culprits.
const (
	NoNodes    Culprit = "no-nodes" // none is open to jobs
	TooLarge   Culprit = "request"
	OwnClauses Culprit = "requirements" // the job's
	NodeClause Culprit = "start"
)

// Blame says why no node could run a class of jobs, even when it is empty.
type Blame struct {
	Culprit Culprit
	// Clauses are those that together rule out every node that is large enough, the one that rules out most first.
	Clauses []string
	// With TooLarge, the job asks for Request, and the node that comes nearest has Nearest.
	Request, Nearest pool.Resources
}

// Blame is for a class that is not runnable.
func (q *Queue) Blame(c *Class) Blame {
	if len(q.Roots) == 0 || c.Ad == nil {
		return Blame{Culprit: NoNodes}
	}
	large := slices.DeleteFunc(slices.Clone(q.Roots), func(root *pool.Slot) bool { return !c.fits(root) })
	if len(large) == 0 {
		return Blame{Culprit: TooLarge, Request: c.Request, Nearest: q.nearest(c.Request)}
	}
	var pairs []classad.Context // the job, and each of those nodes when it is empty
	for _, root := range large {
		pairs = append(pairs, classad.Context{My: c.Ad, Target: q.emptiedAt(root).Ad(), Now: q.state.Now})
	}
	accepted := slices.DeleteFunc(slices.Clone(pairs), func(pair classad.Context) bool { return !pair.Accepts() })
	if len(accepted) == 0 {
		return Blame{Culprit: OwnClauses, Clauses: fewestToBlame(pairs)}
	}
	for i := range accepted {
		accepted[i] = accepted[i].Swapped()
	}
	return Blame{Culprit: NodeClause, Clauses: fewestToBlame(accepted)}
}

func (q *Queue) nearest(request pool.Resources) (nearest pool.Resources) {
	shortfall := func(size pool.Resources) float64 { return request.Minus(size).ShareOf(request) }
	for _, root := range q.Roots {
		if size := q.Size(root); nearest.IsZero() || shortfall(size) < shortfall(nearest) {
			nearest = size
		}
	}
	return nearest
}

// maxNesting bounds how far a clause that only names an attribute, such as START, is followed.
const maxNesting = 4

// failing returns the clauses of an expression that do not hold.
func failing(c classad.Context, e *classad.Expr, depth int) (clauses []string) {
	if e == nil {
		return []string{"Requirements (there are none)"}
	}
	for _, clause := range e.Conjuncts() {
		if c.Eval(clause).IsTrue() {
			continue
		}
		text, _ := clause.OldSyntax()
		own := c.My.Lookup(classad.NameOf(text))
		if own != nil && len(own.References()) > 0 && depth < maxNesting {
			clauses = append(clauses, failing(c, own, depth+1)...)
		} else {
			clauses = append(clauses, text)
		}
	}
	return clauses
}

// maxBlamed is as many clauses as a person wants to read.
const maxBlamed = 5

// fewestToBlame picks the clause that rules out most pairs, then the one that rules out most of the rest, and so on.
func fewestToBlame(pairs []classad.Context) (blamed []string) {
	var open [][]string
	for _, pair := range pairs {
		if clauses := failing(pair, pair.My.Lookup(requirements), 0); len(clauses) > 0 {
			open = append(open, clauses)
		}
	}
	for len(open) > 0 && len(blamed) < maxBlamed {
		counts := map[string]int{}
		worst := ""
		for _, clause := range slices.Concat(open...) {
			counts[clause]++
			if counts[clause] > counts[worst] {
				worst = clause
			}
		}
		blamed = append(blamed, worst)
		open = slices.DeleteFunc(open, func(clauses []string) bool { return slices.Contains(clauses, worst) })
	}
	return blamed
}

func (q *Queue) emptiedAt(root *pool.Slot) *pool.Vacancy {
	if q.emptied[root.Index] == nil {
		q.emptied[root.Index] = pool.NewVacancy(root, steer.Unguarded, q.state.Now)
		q.emptied[root.Index].Empty()
	}
	return q.emptied[root.Index]
}
