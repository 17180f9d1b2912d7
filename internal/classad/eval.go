package classad

import (
	"sync"
	"time"
)

// Context is what an expression is evaluated against. Either ad may be nil.
type Context struct {
	My, Target *Ad
	Now        time.Time // what time() returns; it also seeds random()
}

// scope is an ad and its place among the ads around it.
type scope struct {
	ad     *Ad
	parent *scope
	other  *scope // for MY and TARGET themselves: the opposite one
	run    *evaluation
}

type evaluation struct {
	my, target   scope
	now          time.Time
	draws        uint64
	depth        int
	steps, limit int
	failed       bool
	arguments    []Value // a stack, for the calls under way
}

var evaluations = sync.Pool{New: func() any { return &evaluation{} }}

// Eval evaluates e as if it were an attribute of c.My. A nil e is undefined.
func (c Context) Eval(e *Expr) Value {
	if e == nil {
		return undefinedValue
	}
	if e.formula == nil {
		return e.literal.value
	}
	return c.run(e.formula)
}

func (c *Context) run(f *formula) Value {
	root := f.tree().root
	// Most of a policy's expressions just name an attribute, with or without a default.
	first := root
	if c, ok := root.(*conditional); ok && c.yes == nil {
		first = c.test
	}
	if r, ok := first.(*reference); ok && !r.absolute {
		if e := c.My.Lookup(r.name); e != nil && e.formula == nil && e.literal.value.kind != Undefined {
			return e.literal.value
		}
	}
	mine := c.My.Meter()
	theirs := c.Target.Meter()
	run, _ := evaluations.Get().(*evaluation)
	run.limit = maxEvalSteps
	if mine.Spent() || theirs.Spent() {
		run.limit = maxStepsWhenSpent
	}
	run.my.ad = c.My
	run.now = c.Now
	run.my.run = run
	if c.Target != nil {
		run.target.ad = c.Target
		run.target.other = &run.my
		run.my.other = &run.target
		run.target.run = run
	}
	v := run.my.enter(root)
	if run.failed {
		v = errorValue
	}
	mine.charge(run)
	theirs.charge(run)
	if v.run() == nil {
		*run = evaluation{arguments: run.arguments}
		evaluations.Put(run)
	}
	return v
}

// Attr evaluates an attribute of c.My.
func (c Context) Attr(name Name) Value { return c.Eval(c.My.Lookup(name)) }

// Swapped returns the context as the target sees it.
func (c Context) Swapped() Context { return Context{My: c.Target, Target: c.My, Now: c.Now} }

var requirements = NameOf("Requirements")

// Accepts reports whether c.My's Requirements hold for c.Target.
func (c Context) Accepts() bool { return c.Attr(requirements).IsTrue() }

// Matches reports whether each ad's Requirements hold for the other.
func (c Context) Matches() bool { return c.Accepts() && c.Swapped().Accepts() }

// spend charges work to the evaluation, and reports whether it may go on.
func (run *evaluation) spend(steps int) bool {
	run.steps += steps
	if run.steps > run.limit {
		run.failed = true
	}
	return !run.failed
}

// enter evaluates a tree other than the one in hand, which is the only way to loop.
func (s *scope) enter(n node) Value {
	run := s.run
	if run.depth >= maxEvalDepth {
		run.failed = true
	}
	if !run.spend(1) {
		return errorValue
	}
	run.depth++
	v := n.eval(s)
	run.depth--
	return v
}

func (s *scope) attribute(e *Expr) Value {
	if e.formula == nil {
		return e.literal.value
	}
	return s.enter(e.formula.tree().root)
}

func (s *scope) child(ad *Ad) *scope { return &scope{ad: ad, parent: s, run: s.run} }

func (s *scope) top() *scope {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// find looks in this ad, then in those around it.
func (s *scope) find(name Name) (*Expr, *scope) {
	for ; s != nil; s = s.parent {
		if e := s.ad.Lookup(name); e != nil {
			return e, s
		}
	}
	return nil, nil
}

// shadows reports whether this ad, or one around it, may define a name such as TARGET.
func (s *scope) shadows() bool {
	for ; s != nil; s = s.parent {
		for ad := s.ad; ad != nil; ad = ad.base {
			if ad.layout.shadows {
				return true
			}
		}
	}
	return false
}

func (n *literal) eval(*scope) Value  { return n.value }
func (n *record) eval(s *scope) Value { return s.child(n.ad).value() }
func (n *list) eval(s *scope) Value   { return s.list(n.items) }

func (n *parentheses) eval(s *scope) Value {
	s.run.steps++
	return n.inner.eval(s)
}

func (n *reference) eval(s *scope) Value {
	if n.absolute {
		// The root of a match is the pair of ads, which has no attributes.
		s = s.top()
		if s.other != nil {
			return undefinedValue
		}
	}
	if n.special == ordinaryName || s.shadows() {
		if e, home := s.find(n.name); e != nil {
			return home.attribute(e)
		}
	}
	if n.special != ordinaryName {
		return s.special(n.special)
	}
	if s.other != nil {
		if e := s.other.ad.Lookup(n.name); e != nil {
			return s.other.attribute(e)
		}
	}
	return undefinedValue
}

func (s *scope) special(name special) Value {
	switch name {
	case selfName:
		return s.value()
	case targetName:
		return s.top().other.value()
	case parentName:
		return s.parent.value()
	case rootName:
		return s.top().value()
	case currentTimeName:
		return IntValue(s.run.now.Unix())
	default:
		return undefinedValue
	}
}

func (n *selection) eval(s *scope) Value {
	s.run.steps++
	switch base := n.base.eval(s); base.kind {
	case Record:
		if e, home := base.record().find(n.name); e != nil {
			return home.attribute(e)
		}
		return base.record().special(specialOf(n.name))
	case List:
		items := make([]node, len(base.list().items))
		for i, item := range base.list().items {
			items[i] = &selection{n.field, item}
		}
		return listValue(s, base.list().scope.list(items).Items())
	case Undefined:
		return undefinedValue
	default:
		return errorValue
	}
}

func (n *subscript) eval(s *scope) Value {
	base := n.base.eval(s)
	index := n.index.eval(s)
	s.run.spend(1 + index.weight())
	switch {
	case base.exceptional() || index.exceptional():
		return worstOf(base, index)
	case base.kind == Record && index.kind == String:
		if e := base.record().ad.Lookup(NameOf(index.text())); e != nil {
			return base.record().attribute(e)
		}
		return undefinedValue
	case base.kind == List && index.kind == Integer && index.bits < uint64(len(base.list().items)):
		return base.item(int(index.integer()))
	}
	return errorValue
}

func (n *conditional) eval(s *scope) Value {
	s.run.steps++
	test := n.test.eval(s)
	if n.yes != nil {
		return choose(s, test, n.yes, n.no)
	}
	if test.kind == Undefined {
		return n.no.eval(s)
	}
	return test
}

func choose(s *scope, test Value, yes, no node) Value {
	switch truth, ok := test.Bool(); {
	case truth:
		return yes.eval(s)
	case ok:
		return no.eval(s)
	case test.kind == Undefined:
		return undefinedValue
	}
	return errorValue
}

func (n *logical) eval(s *scope) Value {
	s.run.spend(len(n.operands))
	decisive := n.op == opOr
	result := BoolValue(!decisive)
	for _, operand := range n.operands {
		v := operand.eval(s)
		switch truth, ok := v.Bool(); {
		case ok && truth == decisive:
			return BoolValue(decisive)
		case v.kind == Undefined:
			result = undefinedValue
		case !ok:
			return errorValue
		}
	}
	return result
}

func (n *unary) eval(s *scope) Value {
	s.run.steps++
	return applyUnary(n.op, n.operand.eval(s))
}

func (n *binary) eval(s *scope) Value {
	left := n.left.eval(s)
	right := n.right.eval(s)
	s.run.spend(1 + left.weight())
	return applyBinary(n.op, left, right)
}

// weight is the number of steps that it costs to read the value through.
func (v Value) weight() int {
	if v.kind != String {
		return 0
	}
	return len(v.text()) / bytesPerStep
}
