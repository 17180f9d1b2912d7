package classad

import (
	"fmt"
	"sync/atomic"
)

// Syntax is a way to write an expression.
type Syntax uint8

// The syntaxes.
const (
	OldSyntax Syntax = iota
	NewSyntax
	jsonSyntax
)

// Expr is an expression. Most are literals, which are their value and no more.
type Expr struct {
	literal literal
	formula *formula // nil for a literal
}

// formula is any other expression. One that a [Reader] returns holds only checked text until it is used.
type formula struct {
	source string
	syntax Syntax
	parsed atomic.Pointer[tree]
}

type tree struct {
	root    node
	summary atomic.Pointer[summary]
}

// SyntaxError says why text is not an expression.
type SyntaxError struct {
	Offset int // in bytes
	Cause  string
	// OverLimit is true of text that HTCondor may well accept.
	OverLimit bool
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at column %d", e.Cause, e.Offset+1) }

// Parse reads one whole expression.
func Parse(text string, syntax Syntax) (*Expr, error) {
	root, err := parse(text, syntax)
	if err != nil {
		return nil, err
	}
	return exprOf(root), nil
}

// MustParse reads an expression in old syntax that is part of the program.
func MustParse(text string) *Expr {
	e, err := Parse(text, OldSyntax)
	if err != nil {
		panic(fmt.Sprintf("%q: %v", text, err))
	}
	return e
}

// Literal returns an expression with a fixed value.
func Literal(v Value) *Expr { return &Expr{literal: literal{v}} }

func exprOf(root node) *Expr {
	if l, ok := root.(*literal); ok {
		return Literal(l.value)
	}
	e := &Expr{formula: &formula{}}
	e.formula.parsed.Store(&tree{root: root})
	return e
}

func (e *Expr) root() node {
	if e.formula == nil {
		return &e.literal
	}
	return e.formula.tree().root
}

func (f *formula) tree() *tree {
	if t := f.parsed.Load(); t != nil {
		return t
	}
	return f.parseSource()
}

func (f *formula) parseSource() *tree {
	root, err := parse(f.source, f.syntax)
	if err != nil {
		root = &literal{errorValue} // the reader has checked the source
	}
	t := &tree{root: root}
	f.parsed.Store(t)
	return t
}

func sameLiteral(a, b *Expr) bool {
	x := a.literal.value
	y := b.literal.value
	return a.formula == nil && b.formula == nil && (x == y || x.kind == String && y.kind == String && x.text() == y.text())
}

// Constant returns the value of an expression that is a single literal.
func (e *Expr) Constant() (Value, bool) { return e.literal.value, e.formula == nil }
