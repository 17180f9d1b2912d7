package classad

import (
	"bytes"
	"hash/maphash"
	"math"
	"strconv"
)

// recentLiterals holds some of the values that a column has had, by their hash.
type recentLiterals [1024]*Expr

// maxSharedExprs bounds what a reader keeps alive of the ads that its caller has dropped.
const maxSharedExprs = 1 << 16

// expr returns the expression that a text stands for, and the same one as before wherever that is cheap to find.
func (b *builder) expr(c *column, text []byte, syntax Syntax) (*Expr, error) {
	if isPlainString(text) {
		return c.sharedString(text[1 : len(text)-1]), nil
	}
	if v, ok := plainNumber(text); ok {
		return c.sharedNumber(v), nil
	} else if e := b.parsed[syntax][string(text)]; e != nil {
		return e, nil
	}
	source := string(text)
	root, err := parse(source, syntax)
	if err != nil {
		return nil, err
	}
	// A tree is many times larger than its text, and most are never evaluated.
	e := &Expr{formula: &formula{source: source, syntax: syntax}}
	if l, ok := root.(*literal); ok {
		e = Literal(l.value)
	}
	if b.parsed[syntax] == nil || len(b.parsed[syntax]) >= maxSharedExprs {
		b.parsed[syntax] = map[string]*Expr{}
	}
	b.parsed[syntax][source] = e
	return e, nil
}

// cell returns where a value with that hash is remembered. A column gets a table only once it is seen to vary.
func (c *column) cell(hash uint64) **Expr {
	if c.last == nil {
		return &c.last
	}
	if c.recent == nil {
		c.recent = &recentLiterals{}
	}
	return &c.recent[hash%uint64(len(c.recent))]
}

func (c *column) sharedString(text []byte) *Expr {
	is := func(e *Expr) bool {
		return e != nil && e.literal.value.kind == String && e.literal.value.text() == string(text)
	}
	if is(c.last) {
		return c.last
	}
	cell := c.cell(maphash.Bytes(nameSeed, text))
	if !is(*cell) {
		*cell = Literal(StringValue(string(text)))
	}
	return *cell
}

func (c *column) sharedNumber(v Value) *Expr {
	if c.last != nil && c.last.literal.value == v {
		return c.last
	}
	const scatter = 0x9e3779b97f4a7c15
	cell := c.cell(v.bits * scatter >> 48)
	if *cell == nil || (*cell).literal.value != v {
		*cell = Literal(v)
	}
	return *cell
}

// isPlainString recognises the strings that mean the same in every syntax.
func isPlainString(text []byte) bool {
	n := len(text)
	return n > 1 && n <= maxValueBytes && text[0] == '"' && bytes.IndexByte(text[1:], '"') == n-2 &&
		bytes.IndexByte(text, '\\') < 0 && bytes.IndexByte(text, 0) < 0 && bytes.IndexByte(text, '\n') < 0
}

// plainNumber reads the numbers that mean the same in every syntax.
func plainNumber(text []byte) (Value, bool) {
	const longest = 32
	n := len(text)
	if n == 0 || n > longest || !isDigit(text[0]) || !isDigit(text[n-1]) || n > 1 && text[0] == '0' && text[1] != '.' {
		return Value{}, false
	}
	var whole int64
	points := 0
	for _, c := range text {
		switch {
		case c == '.':
			points++
		case !isDigit(c) || points == 0 && whole >= math.MaxInt64/10:
			return Value{}, false
		case points == 0:
			whole = 10*whole + int64(c-'0')
		}
	}
	if points == 0 {
		return IntValue(whole), true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return RealValue(f), err == nil
}
