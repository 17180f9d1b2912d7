package classad

import (
	"slices"
	"sync"
)

// Side says which ad a reference names.
type Side uint8

// The sides.
const (
	EitherSide Side = iota
	MySide
	TargetSide
)

// Reference is a use of an attribute.
type Reference struct {
	Name     Name
	Spelling string
	Side     Side
}

// References returns the attributes that e names. It is not complete if e.Dynamic().
func (e *Expr) References() []Reference { return e.summary().references }

// Dynamic reports whether e computes the name of an attribute, as eval() and MY[x] can.
func (e *Expr) Dynamic() bool { return e.summary().isDynamic() }

// DynamicOnlyFor returns the lists for whose members e computes a name, if it does so nowhere else.
// While no ad has any of them, its references are complete.
func (e *Expr) DynamicOnlyFor() []Name {
	if s := e.summary(); !s.dynamic {
		return s.dynamicFor
	}
	return nil
}

type summary struct {
	references []Reference
	dynamic    bool
	dynamicFor []Name
	terms      []string
	termsOnce  sync.Once
}

// summaryOfLiterals is empty, and its terms are never asked for.
var summaryOfLiterals summary

func (e *Expr) summary() *summary {
	if e.formula == nil {
		return &summaryOfLiterals
	}
	t := e.formula.tree()
	if s := t.summary.Load(); s != nil {
		return s
	}
	s := summarize(t.root)
	t.summary.Store(s)
	return s
}

func (s *summary) isDynamic() bool { return s.dynamic || len(s.dynamicFor) > 0 }

func summarize(root node) *summary {
	s := &summary{}
	rewrite(root, func(n node) node {
		if r, ok := asReference(n); ok {
			s.references = append(s.references, r)
			return n
		}
		switch n := n.(type) {
		case *call:
			if s.addLoop(n) {
				return n
			}
			s.dynamic = s.dynamic || Fold(n.spelling) == "eval"
		case *reference:
			s.dynamic = s.dynamic || n.special != currentTimeName
		}
		return nil
	})
	return s
}

// addLoop takes a call that evaluates an expression for each member of a named list, and reports whether it was one.
func (s *summary) addLoop(c *call) bool {
	if name := Fold(c.spelling); len(c.args) != 2 || name != "evalineachcontext" && name != "countmatches" {
		return false
	}
	list, named := asReference(c.args[1])
	if !named {
		return false
	}
	body := summarize(c.args[0])
	s.references = append(append(s.references, body.references...), list)
	if body.isDynamic() {
		s.dynamicFor = append(s.dynamicFor, list.Name)
	}
	return true
}

func asReference(n node) (Reference, bool) {
	switch n := n.(type) {
	case *reference:
		return Reference{n.name, n.spelling, EitherSide}, n.special == ordinaryName
	case *selection:
		if base, ok := n.base.(*reference); ok && base.special == selfName {
			return Reference{n.name, n.spelling, MySide}, true
		} else if ok && base.special == targetName {
			return Reference{n.name, n.spelling, TargetSide}, true
		}
	}
	return Reference{}, false
}

// Follow visits, once each, the references of e and of the attributes of a that those lead to.
// own is the attribute of a that the reference names, or nil if it must come from elsewhere.
func (a *Ad) Follow(e *Expr, visit func(r Reference, own *Expr)) {
	type key struct {
		name Name
		side Side
	}
	seen := map[key]bool{}
	for pending := []*Expr{e}; len(pending) > 0; pending = pending[1:] {
		for _, r := range pending[0].References() {
			if seen[key{r.Name, r.Side}] {
				continue
			}
			seen[key{r.Name, r.Side}] = true
			var own *Expr
			if r.Side != TargetSide {
				own = a.Lookup(r.Name)
			}
			visit(r, own)
			if own != nil {
				pending = append(pending, own)
			}
		}
	}
}

// Requires reports whether e can only be true if clause is: clause is one of the terms of its outermost &&.
func (e *Expr) Requires(clause *Expr) bool {
	wanted := clause.terms()
	return !slices.ContainsFunc(wanted, func(term string) bool { return !slices.Contains(e.terms(), term) })
}

// terms returns the conjuncts as text in lower case.
func (e *Expr) terms() []string {
	if e.formula == nil {
		return []string{Fold(e.String())}
	}
	s := e.summary()
	s.termsOnce.Do(func() {
		for _, n := range conjuncts(nil, e.root()) {
			s.terms = append(s.terms, Fold(unparse(n, NewSyntax)))
		}
	})
	return s.terms
}

// Conjuncts returns the terms of e's outermost &&.
func (e *Expr) Conjuncts() (terms []*Expr) {
	for _, n := range conjuncts(nil, e.root()) {
		terms = append(terms, exprOf(n))
	}
	return terms
}

// Disjuncts returns the terms of e's outermost ||.
func (e *Expr) Disjuncts() (terms []*Expr) {
	for _, n := range operandsOf(opOr, nil, e.root()) {
		terms = append(terms, exprOf(n))
	}
	return terms
}

// Equality returns the two sides, if e is a comparison with == or =?=.
func (e *Expr) Equality() (sides [2]*Expr, ok bool) {
	b, ok := bare(e.root()).(*binary)
	if !ok || b.op != opEqual && b.op != opIs {
		return sides, false
	}
	return [2]*Expr{exprOf(bare(b.left)), exprOf(bare(b.right))}, true
}

// AsReference returns the attribute, if e is just its name.
func (e *Expr) AsReference() (Reference, bool) { return asReference(bare(e.root())) }

func conjuncts(terms []node, n node) []node { return operandsOf(opAnd, terms, n) }

func operandsOf(op operator, terms []node, n node) []node {
	chain, ok := bare(n).(*logical)
	if !ok || chain.op != op {
		return append(terms, bare(n))
	}
	for _, operand := range chain.operands {
		terms = operandsOf(op, terms, operand)
	}
	return terms
}

func bare(n node) node {
	for p, ok := n.(*parentheses); ok; p, ok = n.(*parentheses) {
		n = p.inner
	}
	return n
}
