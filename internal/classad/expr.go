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

// Expr is an expression. One that a [Reader] returns holds only checked text until it is used.
type Expr struct {
	source string
	parsed atomic.Pointer[tree]
	syntax Syntax
}

type tree struct {
	root     node
	constant bool
	value    Value // when constant
	summary  atomic.Pointer[summary]
}

// SyntaxError says why text is not an expression.
type SyntaxError struct {
	Offset int // in bytes
	Cause  string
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
func Literal(v Value) *Expr {
	all := &struct {
		Expr
		tree    tree
		literal literal
	}{literal: literal{v}}
	all.tree.root, all.tree.constant, all.tree.value = &all.literal, true, v
	all.parsed.Store(&all.tree)
	return &all.Expr
}

func exprOf(root node) *Expr {
	e := &Expr{}
	e.parsed.Store(treeOf(root))
	return e
}

func treeOf(root node) *tree {
	if l, ok := root.(*literal); ok {
		return &tree{root: root, constant: true, value: l.value}
	}
	return &tree{root: root}
}

func (e *Expr) tree() *tree {
	if t := e.parsed.Load(); t != nil {
		return t
	}
	return e.parseSource()
}

func (e *Expr) parseSource() *tree {
	root, err := parse(e.source, e.syntax)
	if err != nil {
		root = &literal{errorValue} // the reader has checked the source
	}
	t := treeOf(root)
	e.parsed.Store(t)
	return t
}

// Constant returns the value of an expression that is a single literal.
func (e *Expr) Constant() (Value, bool) {
	t := e.tree()
	return t.value, t.constant
}
