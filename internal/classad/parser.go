package classad

import "fmt"

type parser struct {
	lexer
	depth int
	links int // operators on the path to the deepest leaf so far, which bounds the tree's height
}

func parse(source string, syntax Syntax) (node, error) {
	if len(source) > maxValueBytes {
		return nil, &SyntaxError{
			Cause:     fmt.Sprintf("the expression is longer than %d MiB", maxValueBytes>>20),
			OverLimit: true,
		}
	}
	if syntax == jsonSyntax {
		return parseJSON(source)
	}
	p := parser{lexer: lexer{source: source, syntax: syntax}}
	p.advance()
	root := p.expression()
	if p.token.kind != endToken {
		p.unexpected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	return root, nil
}

func (p *parser) unexpected(wanted string) {
	found := "the end"
	if p.token.kind != endToken {
		found = fmt.Sprintf("%.40q", p.token.text)
	}
	p.fail(p.token.offset, fmt.Sprintf("expected %s but found %s", wanted, found))
}

func (p *parser) refuse(cause string) {
	first := p.err == nil
	p.fail(p.token.offset, cause)
	if first {
		p.err.OverLimit = true
	}
}

func (p *parser) accept(punctuation string) bool {
	if p.token.kind != punctuationToken || p.token.text != punctuation {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(punctuation string) {
	if !p.accept(punctuation) {
		p.unexpected(`"` + punctuation + `"`)
	}
}

func (p *parser) name() string {
	if p.token.kind != nameToken {
		p.unexpected("a name")
	}
	name := p.token.text
	p.advance()
	return name
}

func (p *parser) nested(rule func() node) node {
	p.depth++
	if p.depth > maxNesting {
		p.refuse(fmt.Sprintf("the expression nests more than %d deep", maxNesting))
		return &literal{errorValue}
	}
	n := rule()
	p.depth--
	return n
}

func (p *parser) link() {
	p.links++
	if p.links > maxOperatorChain {
		p.refuse(fmt.Sprintf("the expression chains more than %d operators", maxOperatorChain))
	}
}

func (p *parser) expression() node { return p.nested(p.conditional) }

func (p *parser) conditional() node {
	test := p.binary(1)
	if !p.accept("?") {
		return test
	}
	if p.accept(":") {
		// With a space, "? :" binds loosely; the parentheses keep that when it is printed as "?:".
		return &conditional{test: enclose(test), no: enclose(p.expression())}
	}
	yes := p.expression()
	p.expect(":")
	return &conditional{test, yes, p.expression()}
}

func enclose(n node) node {
	switch n.(type) {
	case *unary, *binary, *logical, *conditional:
		return &parentheses{n}
	}
	return n
}

func (p *parser) binary(loosest int) node {
	outer := p.links
	left := p.unary()
	for p.token.kind == operatorToken && operators[p.token.op].precedence >= loosest {
		op := p.token.op
		p.advance()
		height := p.links
		p.links = outer
		right := p.binary(operators[op].precedence + 1)
		p.links = max(p.links, height)
		if run, ok := left.(*logical); ok && run.op == op {
			run.operands = append(run.operands, right)
		} else if op == opAnd || op == opOr {
			left = &logical{op, []node{left, right}}
		} else {
			left = &binary{op, left, right}
			p.link()
		}
	}
	return left
}

func (p *parser) unary() node {
	if op := p.token.op; op == opAdd || op == opSubtract || op == opNot || op == opBitNot {
		p.advance()
		return &unary{op, p.nested(p.unary)}
	}
	return p.postfix()
}

func (p *parser) postfix() node {
	n := p.primary()
	for {
		switch {
		case p.accept("."):
			name := p.name()
			n = &selection{field{NameOf(name), name}, n}
		case p.accept("["):
			n = &subscript{n, p.expression()}
			p.expect("]")
		case p.token.kind == elvisToken:
			p.advance()
			n = &conditional{test: n, no: p.nested(p.postfix)}
		default:
			return n
		}
		p.link()
	}
}

func (p *parser) primary() node {
	switch t := p.token; {
	case t.kind == literalToken:
		p.advance()
		return &literal{t.value}
	case t.kind == nameToken:
		p.advance()
		if p.accept("(") {
			return newCall(t.text, p.sequence(")"))
		}
		return newReference(t.text)
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		return &parentheses{inner}
	case p.accept("{"):
		return &list{p.sequence("}")}
	case p.accept("["):
		return p.record()
	case p.accept("."):
		r := newReference(p.name())
		r.absolute = true
		return r
	}
	p.unexpected("a value")
	return &literal{errorValue}
}

// sibling parses one of several expressions that sit side by side, so their heights do not add up.
func (p *parser) sibling(outer int) node {
	height := p.links
	p.links = outer
	n := p.expression()
	p.links = max(p.links, height)
	return n
}

func (p *parser) sequence(closer string) []node {
	if p.accept(closer) {
		return nil
	}
	var items []node
	for outer := p.links; ; {
		items = append(items, p.sibling(outer))
		// Function arguments may also be separated by semicolons.
		if !p.accept(",") && (closer != ")" || !p.accept(";")) {
			p.expect(closer)
			return items
		}
	}
}

func (p *parser) record() node {
	var attributes []Attribute
	for outer := p.links; p.err == nil && !p.accept("]"); {
		if p.accept(";") {
			continue
		}
		name := p.name()
		p.expect("=")
		attributes = append(attributes, Attribute{name, exprOf(p.sibling(outer))})
		if !p.accept(";") {
			p.expect("]")
			break
		}
	}
	return &record{NewAd(attributes...)}
}
