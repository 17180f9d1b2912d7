package classad

import (
	"errors"
	"fmt"
	"slices"
)

// column is what a reader remembers about one spelling of an attribute name.
type column struct {
	field
	next *column // what followed it last time, and so most likely now
	last *Expr

	// text is the piece of the file that last gave it a value, if the same piece anywhere else would mean the same.
	text   []byte
	lines  int
	syntax Syntax

	recent   *recentLiterals
	unshared int // for how many more values it has no table
}

// builder makes ads that share their layouts and expressions.
type builder struct {
	columns     map[string]*column
	families    map[uint64]*family
	parsed      [jsonSyntax + 1]map[string]parsedText
	parsedBytes int
	family      *family // of the last ad
	start       column
	current     []*column
	exprs       []*Expr
	line        int
	bytes       int
	fault       *ReadError
	refused     int // bytes of attributes, in all ads
}

// family is the ads that have the same attributes in the same order.
type family struct {
	columns []*column
	layout  *layout
}

func newBuilder() builder {
	return builder{columns: map[string]*column{}, families: map[uint64]*family{}, family: &family{}}
}

func (b *builder) empty() bool { return b.line == 0 }

func (b *builder) previous() *column {
	if len(b.current) == 0 {
		return &b.start
	}
	return b.current[len(b.current)-1]
}

func (b *builder) column(name []byte) *column {
	previous := b.previous()
	if c := previous.next; c != nil && c.spelling == string(name) {
		return c
	}
	c := b.columns[string(name)]
	if c == nil {
		spelling := string(name)
		c = &column{field: field{NameOf(spelling), spelling}}
		b.columns[spelling] = c
	}
	previous.next = c
	return c
}

func (b *builder) reject(line int, cause string, overLimit bool) {
	b.refused += leastRefusedBytes
	if b.fault == nil {
		b.fault = &ReadError{Line: line, Cause: cause, OverLimit: overLimit}
	}
}

// repeat takes the attributes at the start of window that are as they were last time, which most are.
// It returns how many bytes and lines they take up.
func (b *builder) repeat(line int, window []byte, syntax Syntax) (size, lines int) {
	window = window[:max(min(len(window), maxAdBytes-b.bytes), 0)]
	current := b.current
	exprs := b.exprs
	for c := b.previous().next; c != nil && len(current) < maxAttributes; c = c.next {
		end := size + len(c.text)
		if end == size || end > len(window) || c.syntax != syntax || string(window[size:end]) != string(c.text) {
			break
		}
		current = append(current, c)
		exprs = append(exprs, c.last)
		size = end
		lines += c.lines
	}
	if size > 0 && b.line == 0 {
		b.line = line
	}
	b.current = current
	b.exprs = exprs
	b.bytes += size
	return size, lines
}

var adTooLarge = fmt.Sprintf("the ad is larger than %d MiB or %d attributes", maxAdBytes>>20, maxAttributes)

// add returns the attribute's column, or nil if it is refused.
func (b *builder) add(line int, name, value []byte, syntax Syntax) *column {
	if b.line == 0 {
		b.line = line
	}
	size := len(name) + len(value)
	if b.bytes+size > maxAdBytes || len(b.current) >= maxAttributes {
		b.refused += size
		b.reject(line, adTooLarge, true)
		return nil
	}
	b.bytes += size
	c := b.column(name)
	e, err := b.expr(c, value, syntax)
	if err != nil {
		if wrong, ok := errors.AsType[*SyntaxError](err); ok && wrong.OverLimit {
			b.reject(line, fmt.Sprintf("the value of %.60q is refused: %s", name, wrong.Cause), true)
		} else {
			b.reject(line, fmt.Sprintf("the value of %.60q is not an expression: %v", name, err), false)
		}
		return nil
	}
	c.last = e
	c.text = c.text[:0]
	c.syntax = syntax
	b.current = append(b.current, c)
	b.exprs = append(b.exprs, e)
	return c
}

// remember lets repeat recognise the text that add has just been given. A nil column is ignored.
func (c *column) remember(text []byte, lines int) {
	if c != nil {
		c.text = append(c.text, text...)
		c.lines = lines
	}
}

func (b *builder) finish() (*Ad, *ReadError) {
	if b.family.layout == nil || !slices.Equal(b.family.columns, b.current) {
		b.family = b.findFamily()
	}
	ad := b.family.layout.store(b.exprs)
	fault := b.fault
	b.family.layout = ad.layout
	ad.line = b.line
	b.current = b.current[:0]
	b.exprs = b.exprs[:0]
	b.line = 0
	b.bytes = 0
	b.fault = nil
	return ad, fault
}

func (b *builder) findFamily() *family {
	var hash uint64
	for _, c := range b.current {
		hash = hash*31 + c.name.hash
	}
	if f := b.families[hash]; f != nil && slices.Equal(f.columns, b.current) {
		return f
	}
	fields := make([]field, len(b.current))
	for i, c := range b.current {
		fields[i] = c.field
	}
	b.families[hash] = &family{slices.Clone(b.current), newSharedLayout(fields, b.exprs)}
	return b.families[hash]
}
