package classad

import (
	"bytes"
	"hash/maphash"
	"math"
	"strconv"
)

// recentLiterals holds some of the values that a column has had, by their hash.
type recentLiterals struct {
	exprs [1024]*Expr
	// tags has more bits of each hash. It spares a look at a value that is far away in memory, and is not the one.
	tags             [1024]uint8
	searches, misses int
}

// A column whose values are hardly ever the same goes without a table for a while.
const (
	searchesJudged = 512
	fewestHits     = searchesJudged / 16
	unsharedValues = 32 * searchesJudged
)

// scatter is an odd number whose multiples differ in their high bits.
const scatter = 0x9e3779b97f4a7c15

// maxSharedBytes bounds what a reader keeps alive of the ads that its caller has dropped.
const maxSharedBytes = 8 << 20

// parsedText is an expression that is neither a plain string nor a plain number.
type parsedText struct {
	source string
	expr   *Expr
}

// expr returns the expression that a text stands for, and the same one as before wherever that is cheap to find.
func (b *builder) expr(c *column, text []byte, syntax Syntax) (*Expr, error) {
	if isPlainString(text) {
		return c.sharedString(text[1 : len(text)-1]), nil
	}
	if v, ok := plainNumber(text); ok {
		return c.sharedNumber(v), nil
	}
	known, err := b.parsedExpr(text, syntax)
	return known.expr, err
}

func (b *builder) parsedExpr(text []byte, syntax Syntax) (parsedText, error) {
	if known, ok := b.parsed[syntax][string(text)]; ok {
		return known, nil
	}
	source := string(text)
	root, err := parse(source, syntax)
	if err != nil {
		return parsedText{}, err
	}
	// A tree is many times larger than its text, and most are never evaluated.
	e := &Expr{formula: &formula{source: source, syntax: syntax}}
	if l, ok := root.(*literal); ok {
		e = Literal(l.value)
	}
	const overhead = 128
	b.parsedBytes += len(source) + overhead
	if b.parsed[syntax] == nil || b.parsedBytes > maxSharedBytes {
		b.parsed[syntax] = map[string]parsedText{}
		b.parsedBytes = 0
	}
	b.parsed[syntax][source] = parsedText{source, e}
	return parsedText{source, e}, nil
}

// search returns a recent value that may have that hash, or nil.
func (c *column) search(hash uint64) *Expr {
	if c.recent == nil {
		return nil
	}
	c.recent.searches++
	if cell := hash >> 54; c.recent.tags[cell] == uint8(hash>>46) {
		return c.recent.exprs[cell]
	}
	return nil
}

// share remembers a value that search has not found. A column gets a table only once it is seen to vary.
func (c *column) share(hash uint64, e *Expr) *Expr {
	if c.last == nil || c.unshared > 0 {
		c.unshared = max(c.unshared-1, 0)
		return e
	}
	if c.recent == nil {
		c.recent = &recentLiterals{}
	}
	r := c.recent
	r.exprs[hash>>54] = e
	r.tags[hash>>54] = uint8(hash >> 46)
	r.misses++
	if r.searches >= searchesJudged {
		if r.searches-r.misses < fewestHits {
			c.recent = nil
			c.unshared = unsharedValues
		}
		r.searches = 0
		r.misses = 0
	}
	return e
}

func (c *column) sharedString(text []byte) *Expr {
	is := func(e *Expr) bool {
		return e != nil && e.literal.value.kind == String && e.literal.value.text() == string(text)
	}
	if is(c.last) {
		return c.last
	}
	hash := maphash.Bytes(nameSeed, text)
	if e := c.search(hash); is(e) {
		return e
	}
	return c.share(hash, Literal(StringValue(string(text))))
}

func (c *column) sharedNumber(v Value) *Expr {
	if c.last != nil && c.last.literal.value == v {
		return c.last
	}
	hash := v.bits * scatter
	if e := c.search(hash); e != nil && e.literal.value == v {
		return e
	}
	return c.share(hash, Literal(v))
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
