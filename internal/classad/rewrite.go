package classad

// rewrite copies a tree. Where replace returns a node, that stands for the whole subtree.
func rewrite(n node, replace func(node) node) node {
	if n == nil {
		return nil
	}
	if replacement := replace(n); replacement != nil {
		return replacement
	}
	one := func(child node) node { return rewrite(child, replace) }
	each := func(children []node) []node {
		copies := make([]node, len(children))
		for i, child := range children {
			copies[i] = one(child)
		}
		return copies
	}
	switch n := n.(type) {
	case *selection:
		return &selection{n.field, one(n.base)}
	case *subscript:
		return &subscript{one(n.base), one(n.index)}
	case *parentheses:
		return &parentheses{one(n.inner)}
	case *unary:
		return &unary{n.op, one(n.operand)}
	case *binary:
		return &binary{n.op, one(n.left), one(n.right)}
	case *logical:
		return &logical{n.op, each(n.operands)}
	case *conditional:
		return &conditional{one(n.test), one(n.yes), one(n.no)}
	case *call:
		return &call{n.spelling, n.function, each(n.args)}
	case *list:
		return &list{each(n.items)}
	case *record:
		var attributes []Attribute
		for _, a := range n.ad.Attributes() {
			attributes = append(attributes, Attribute{a.Name, exprOf(one(a.Expr.root()))})
		}
		return &record{NewAd(attributes...)}
	}
	return n
}

// FromOtherSide returns e as the opposite ad must write it: bare and MY names become TARGET names,
// and TARGET names become MY names.
func (e *Expr) FromOtherSide() *Expr {
	return exprOf(rewrite(e.root(), func(n node) node {
		r, ok := asReference(n)
		if !ok {
			return nil
		}
		side := "TARGET"
		if r.Side == TargetSide {
			side = "MY"
		}
		return &selection{field{r.Name, r.Spelling}, newReference(side)}
	}))
}

// MapStrings returns e with change applied to each of its string literals.
func (e *Expr) MapStrings(change func(string) string) *Expr {
	return exprOf(rewrite(e.root(), func(n node) node {
		if l, ok := n.(*literal); ok && l.value.kind == String {
			return &literal{StringValue(change(l.value.text()))}
		}
		return nil
	}))
}

// Fill returns e with each bare name that arguments defines replaced by that expression. It builds
// expressions from untrusted values without passing them through text.
func (e *Expr) Fill(arguments ...Attribute) *Expr {
	return exprOf(rewrite(e.root(), func(n node) node {
		if r, ok := n.(*reference); ok {
			for _, argument := range arguments {
				if compareFolded(argument.Name, r.spelling) == 0 {
					return enclose(argument.Expr.root())
				}
			}
		}
		return nil
	}))
}

// All returns the && of the terms, or true if there are none.
func All(terms ...*Expr) *Expr { return combine(opAnd, terms) }

// Any returns the || of the terms, or false if there are none.
func Any(terms ...*Expr) *Expr { return combine(opOr, terms) }

// ListOf returns the list of some items.
func ListOf(items ...*Expr) *Expr {
	nodes := make([]node, len(items))
	for i, item := range items {
		nodes[i] = item.root()
	}
	return exprOf(&list{nodes})
}

func combine(op operator, terms []*Expr) *Expr {
	switch len(terms) {
	case 0:
		return Literal(BoolValue(op == opAnd))
	case 1:
		return terms[0]
	}
	operands := make([]node, len(terms))
	for i, term := range terms {
		operands[i] = enclose(term.root())
	}
	return exprOf(&logical{op, operands})
}
