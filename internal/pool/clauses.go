package pool

import (
	"slices"
	"time"

	"condor-balancer/internal/classad"
)

// maxNesting bounds how far a clause that only names an attribute, such as START, is followed.
const maxNesting = 4

// Clauses returns the operands of the outermost && of an expression in an ad. One that only names a formula of that ad
// gives way to the formula's.
func Clauses(ad *classad.Ad, e *classad.Expr) []*classad.Expr { return appendClauses(nil, ad, e, 0) }

func appendClauses(clauses []*classad.Expr, ad *classad.Ad, e *classad.Expr, depth int) []*classad.Expr {
	for _, clause := range e.Conjuncts() {
		var formula *classad.Expr
		if named, isName := clause.AsReference(); isName && named.Side != classad.TargetSide && depth < maxNesting {
			formula = ad.Lookup(named.Name)
		}
		if formula != nil && len(formula.References()) > 0 {
			clauses = appendClauses(clauses, ad, formula, depth+1)
		} else {
			clauses = append(clauses, clause)
		}
	}
	return clauses
}

// LooksAtTarget reports whether the value of an expression in an ad may depend on the ad that it is matched with.
func LooksAtTarget(ad *classad.Ad, e *classad.Expr) bool {
	looks := e.Dynamic()
	ad.Follow(e, func(r classad.Reference, own *classad.Expr) {
		looks = looks || own == nil && r.Side != classad.MySide || own != nil && own.Dynamic()
	})
	return looks
}

// RefusesAll reports whether a slot's START is false whatever the job, as on a node that fails its health check.
func (s *Slot) RefusesAll(now time.Time) bool { return len(RefusingClauses(s.Ad, now)) > 0 }

// RefusingClauses returns the clauses of a slot's START that are so.
func RefusingClauses(slot *classad.Ad, now time.Time) []*classad.Expr {
	start := slot.Lookup(AttrStart)
	alone := classad.Context{My: slot, Now: now}
	if start == nil || alone.Eval(start).IsTrue() {
		return nil
	}
	return slices.DeleteFunc(Clauses(slot, start), func(clause *classad.Expr) bool {
		holds, known := alone.Eval(clause).Bool()
		return !known || holds || LooksAtTarget(slot, clause)
	})
}
