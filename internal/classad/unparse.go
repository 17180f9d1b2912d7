package classad

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// String returns the value in new syntax.
func (v Value) String() string { return unparse(&literal{v}, NewSyntax) }

// String returns the expression in new syntax.
func (e *Expr) String() string { return unparse(e.root(), NewSyntax) }

// String returns the ad as one line of new syntax.
func (a *Ad) String() string { return unparse(&record{a}, NewSyntax) }

// OldSyntax returns the expression as one line of old syntax. That syntax has no way to write a control
// character, nor a string that ends in a backslash; ok is false if the expression holds one.
func (e *Expr) OldSyntax() (text string, ok bool) {
	p := printer{syntax: OldSyntax}
	p.node(e.root())
	return p.String(), !p.lossy
}

func unparse(n node, syntax Syntax) string {
	p := printer{syntax: syntax}
	p.node(n)
	return p.String()
}

type printer struct {
	strings.Builder
	syntax Syntax
	lossy  bool
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

func (p *printer) enclosed(opener string, items []node, separator, closer string) {
	p.write(opener)
	for i, item := range items {
		if i > 0 {
			p.write(separator)
		}
		p.node(item)
	}
	p.write(closer)
}

func (p *printer) node(n node) {
	// Lists that share their elements can be exponentially long in print.
	if p.Len() > maxAdBytes {
		p.lossy = true
		return
	}
	switch n := n.(type) {
	case *literal:
		p.value(n.value)
	case *reference:
		if n.absolute {
			p.write(".")
		}
		p.name(n.spelling)
	case *selection:
		p.node(n.base)
		if l, ok := n.base.(*literal); ok && l.value.kind == Integer {
			p.write(" ") // or the dot would be part of the number
		}
		p.write(".")
		p.name(n.spelling)
	case *subscript:
		p.enclosed("", []node{n.base, n.index}, "[", "]")
	case *parentheses:
		p.enclosed("(", []node{n.inner}, "", ")")
	case *unary:
		p.write(" ", operators[n.op].spelling)
		p.node(n.operand)
	case *binary:
		p.enclosed("", []node{n.left, n.right}, p.infix(n.op), "")
	case *logical:
		p.enclosed("", n.operands, p.infix(n.op), "")
	case *conditional:
		if n.yes == nil {
			p.enclosed("", []node{n.test, n.no}, " ?: ", "")
			return
		}
		p.enclosed("", []node{n.test, n.yes}, " ? ", " : ")
		p.node(n.no)
	case *call:
		p.name(n.spelling)
		p.enclosed("(", n.args, ",", ")")
	case *list:
		p.enclosed("{ ", n.items, ",", " }")
	case *record:
		p.ad(n.ad)
	}
}

func (p *printer) infix(op operator) string {
	switch {
	case op == opIs && p.syntax == NewSyntax:
		return " is "
	case op == opIsnt && p.syntax == NewSyntax:
		return " isnt "
	}
	return " " + operators[op].spelling + " "
}

func (p *printer) ad(ad *Ad) {
	var attributes []Attribute
	for _, a := range ad.Attributes() {
		attributes = append(attributes, a)
	}
	// HTCondor keeps attributes by length, then by name.
	slices.SortFunc(attributes, func(a, b Attribute) int {
		return cmp.Or(len(a.Name)-len(b.Name), compareFolded(a.Name, b.Name))
	})
	p.write("[ ")
	for i, a := range attributes {
		if i > 0 {
			p.write("; ")
		}
		p.name(a.Name)
		p.write(" = ")
		p.node(a.Expr.root())
	}
	p.write(" ]")
}

func (p *printer) name(name string) {
	if IsIdentifier(name) && keyword(name).kind == nameToken {
		p.write(name)
	} else {
		p.escaped(name, '\'')
	}
}

func (p *printer) value(v Value) {
	switch v.kind {
	case Undefined, Error:
		p.write(v.kind.String())
	case Boolean:
		fmt.Fprint(p, v.IsTrue())
	case Integer:
		fmt.Fprint(p, v.integer())
	case Real:
		p.real(v.real())
	case String:
		p.string(v.text())
	case AbsTime:
		p.write(`absTime("`, formatAbsTime(v), `")`)
	case RelTime:
		p.write(`relTime("`, formatRelTime(v.real()), `")`)
	case List:
		p.node(&list{v.list().items})
	case Record:
		p.ad(v.record().ad)
	}
}

func (p *printer) real(f float64) {
	switch {
	case math.IsNaN(f):
		p.write(`real("NaN")`)
	case math.IsInf(f, 1):
		p.write(`real("INF")`)
	case math.IsInf(f, -1):
		p.write(`real("-INF")`)
	case f == 0:
		fmt.Fprintf(p, "%.1f", f)
	case p.syntax == NewSyntax:
		fmt.Fprintf(p, "%.15E", f)
	default:
		text := fmt.Sprintf("%.16G", f)
		p.write(text)
		if !strings.ContainsAny(text, ".E") {
			p.write(".0")
		}
	}
}

func (p *printer) string(s string) {
	if p.syntax == NewSyntax {
		p.escaped(s, '"')
		return
	}
	if strings.HasSuffix(s, `\`) || strings.ContainsFunc(s, func(r rune) bool { return r < ' ' && r != '\t' }) {
		p.lossy = true
	}
	p.write(`"`, strings.ReplaceAll(s, `"`, `\"`), `"`)
}

func (p *printer) escaped(s string, quote byte) {
	p.WriteByte(quote)
	for _, c := range []byte(s) {
		if i := strings.IndexByte(escapedBytes, c); i >= 0 {
			p.write(`\`, escapeLetters[i:i+1])
		} else if c == quote || c == '\\' {
			p.write(`\`, string(rune(c)))
		} else if c < ' ' || c > '~' {
			fmt.Fprintf(p, `\%03o`, c)
		} else {
			p.WriteByte(c)
		}
	}
	p.WriteByte(quote)
}
