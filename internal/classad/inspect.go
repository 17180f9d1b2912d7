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
func (e *Expr) Dynamic() bool { return e.summary().dynamic }

type summary struct {
	references []Reference
	dynamic    bool
	terms      []string
	termsOnce  sync.Once
}

func (e *Expr) summary() *summary {
	if e.formula == nil {
		return &summary{}
	}
	t := e.formula.tree()
	if s := t.summary.Load(); s != nil {
		return s
	}
	s := &summary{}
	rewrite(t.root, func(n node) node {
		if r, ok := asReference(n); ok {
			s.references = append(s.references, r)
			return n
		}
		switch n := n.(type) {
		case *call:
			s.dynamic = s.dynamic || Fold(n.spelling) == "eval"
		case *reference:
			s.dynamic = s.dynamic || n.special != currentTimeName
		}
		return nil
	})
	t.summary.Store(s)
	return s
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

func conjuncts(terms []node, n node) []node {
	and, ok := bare(n).(*logical)
	if !ok || and.op != opAnd {
		return append(terms, bare(n))
	}
	for _, operand := range and.operands {
		terms = conjuncts(terms, operand)
	}
	return terms
}

func bare(n node) node {
	for p, ok := n.(*parentheses); ok; p, ok = n.(*parentheses) {
		n = p.inner
	}
	return n
}
