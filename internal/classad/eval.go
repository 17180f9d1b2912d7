package classad

import "time"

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
	self   payload // lets the scope be a value without an allocation
}

type evaluation struct {
	my, target  scope
	now         time.Time
	backtracked time.Duration
	draws       uint64
	depth       int
	steps       int
	failed      bool
}

func (c Context) start() *evaluation {
	run := &evaluation{now: c.Now}
	run.my = scope{ad: c.My, run: run, self: payload{scope: &run.my}}
	if c.Target != nil {
		run.target = scope{ad: c.Target, other: &run.my, run: run, self: payload{scope: &run.target}}
		run.my.other = &run.target
	}
	return run
}

// Eval evaluates e as if it were an attribute of c.My. A nil e is undefined.
func (c Context) Eval(e *Expr) Value {
	if e == nil {
		return undefinedValue
	}
	if t := e.parsed.Load(); t != nil && t.constant {
		return t.value
	}
	return c.run(e.tree())
}

func (c *Context) run(t *tree) Value {
	if t.constant {
		return t.value
	}
	run := c.start()
	v := run.my.enter(t.root)
	if run.failed {
		return errorValue
	}
	return v
}

// Attr evaluates an attribute of c.My.
func (c Context) Attr(name Name) Value { return c.Eval(c.My.Lookup(name)) }

// Constant returns an attribute's value if that is a literal or missing, which is most of them. It is the fast part of Attr.
func (a *Ad) Constant(name Name) (Value, bool) {
	e := a.Lookup(name)
	if e == nil {
		return undefinedValue, true
	}
	t := e.tree()
	return t.value, t.constant
}

// Swapped returns the context as the target sees it.
func (c Context) Swapped() Context { return Context{My: c.Target, Target: c.My, Now: c.Now} }

var requirements = NameOf("Requirements")

// Accepts reports whether c.My's Requirements hold for c.Target.
func (c Context) Accepts() bool { return c.Attr(requirements).IsTrue() }

// Matches reports whether each ad's Requirements hold for the other.
func (c Context) Matches() bool { return c.Accepts() && c.Swapped().Accepts() }

// spend charges work to the evaluation, and reports whether it may go on.
func (run *evaluation) spend(steps int) bool {
	if run.steps += steps; run.steps > maxEvalSteps {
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
	t := e.tree()
	if t.constant {
		return t.value
	}
	return s.enter(t.root)
}

func (s *scope) child(ad *Ad) *scope {
	child := &scope{ad: ad, parent: s, run: s.run}
	child.self.scope = child
	return child
}

func (s *scope) value() Value {
	if s == nil {
		return undefinedValue
	}
	return Value{kind: Record, ref: &s.self}
}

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

func (n *literal) eval(*scope) Value       { return n.value }
func (n *parentheses) eval(s *scope) Value { return n.inner.eval(s) }
func (n *record) eval(s *scope) Value      { return s.child(n.ad).value() }

func (n *list) eval(s *scope) Value {
	return Value{kind: List, ref: &payload{items: n.items, scope: s}}
}

func (n *reference) eval(s *scope) Value {
	if n.absolute {
		// The root of a match is the pair of ads, which has no attributes.
		if s = s.top(); s.other != nil {
			return undefinedValue
		}
	}
	if e, home := s.find(n.name); e != nil {
		return home.attribute(e)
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

func (n *selection) eval(s *scope) Value { return selectFrom(s, n.base.eval(s), n.field) }

func selectFrom(s *scope, base Value, f field) Value {
	switch base.kind {
	case Record:
		if e, home := base.ref.scope.find(f.name); e != nil {
			return home.attribute(e)
		}
		return base.ref.scope.special(specialOf(f.name))
	case List:
		items := make([]node, len(base.ref.items))
		for i, item := range base.ref.items {
			items[i] = &selection{f, item}
		}
		return listValue(s, (&list{items}).eval(base.ref.scope).Items())
	case Undefined:
		return undefinedValue
	default:
		return errorValue
	}
}

func (n *subscript) eval(s *scope) Value {
	base, index := n.base.eval(s), n.index.eval(s)
	switch {
	case base.exceptional() || index.exceptional():
		return worstOf(base, index)
	case base.kind == Record && index.kind == String:
		if e := base.ref.scope.ad.Lookup(NameOf(index.text())); e != nil {
			return base.ref.scope.attribute(e)
		}
		return undefinedValue
	case base.kind == List && index.kind == Integer && index.bits < uint64(len(base.ref.items)):
		return base.item(int(index.integer()))
	}
	return errorValue
}

func (n *conditional) eval(s *scope) Value {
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

func (n *unary) eval(s *scope) Value { return applyUnary(n.op, n.operand.eval(s)) }

func (n *binary) eval(s *scope) Value {
	left, right := n.left.eval(s), n.right.eval(s)
	s.run.spend(1 + left.weight())
	return applyBinary(n.op, left, right)
}

// weight is the number of steps that it costs to read the value through.
func (v Value) weight() int {
	if v.kind != String {
		return 0
	}
	return len(v.ref.text) / bytesPerStep
}
