package classad

import (
	"bytes"
	"fmt"
	"slices"
)

// maxSharedValues stops the search for equal values under a name, such as Name, that has none.
const maxSharedValues = 8192

// column is what a reader remembers about one spelling of an attribute name.
type column struct {
	field
	next   *column // what followed it last time, and so most likely now
	last   *Expr
	values map[string]*Expr
}

// builder makes ads that share their layouts and expressions.
type builder struct {
	columns map[string]*column
	layouts map[uint64]*layout
	start   column
	current []*column
	exprs   []*Expr
	line    int
	bytes   int
	fault   *ReadError
}

func newBuilder() builder {
	return builder{columns: map[string]*column{}, layouts: map[uint64]*layout{}}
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
		c = &column{field: field{NameOf(spelling), spelling}, values: map[string]*Expr{}}
		b.columns[spelling] = c
	}
	previous.next = c
	return c
}

func (b *builder) reject(line int, cause string) {
	if b.fault == nil {
		b.fault = &ReadError{Line: line, Cause: cause}
	}
}

func (b *builder) add(line int, name, value []byte, syntax Syntax) {
	if b.line == 0 {
		b.line = line
	}
	if b.bytes += len(name) + len(value); b.bytes > maxAdBytes || len(b.current) >= maxAttributes {
		b.reject(line, fmt.Sprintf("the ad is larger than %d MiB or %d attributes", maxAdBytes>>20, maxAttributes))
		return
	}
	c := b.column(name)
	e := c.last
	if e == nil || e.source != string(value) || e.syntax != syntax {
		e = c.values[string(value)]
	}
	if e == nil || e.syntax != syntax {
		e = &Expr{source: string(value), syntax: syntax}
		if !isPlain(value) {
			if _, err := parse(e.source, syntax); err != nil {
				b.reject(line, fmt.Sprintf("the value of %.60q is not an expression: %v", name, err))
				return
			}
		}
		if len(c.values) < maxSharedValues {
			c.values[e.source] = e
		}
	}
	c.last = e
	b.current, b.exprs = append(b.current, c), append(b.exprs, e)
}

// isPlain recognises the numbers and strings that are valid in every syntax, without parsing.
func isPlain(value []byte) bool {
	n := len(value)
	if n == 0 || n > maxValueBytes {
		return false
	}
	if value[0] == '"' {
		return n > 1 && bytes.IndexByte(value[1:], '"') == n-2 && bytes.IndexByte(value, '\\') < 0 &&
			bytes.IndexByte(value, 0) < 0 && bytes.IndexByte(value, '\n') < 0
	}
	points := 0
	for _, c := range value {
		if c == '.' {
			points++
		} else if !isDigit(c) {
			return false
		}
	}
	return points <= 1 && isDigit(value[0]) && isDigit(value[n-1]) && (value[0] != '0' || n == 1 || value[1] == '.')
}

func (b *builder) finish() (*Ad, *ReadError) {
	ad, fault := &Ad{layout: b.layout(), exprs: slices.Clone(b.exprs), line: b.line}, b.fault
	b.current, b.exprs, b.line, b.bytes, b.fault = b.current[:0], b.exprs[:0], 0, 0, nil
	return ad, fault
}

func (b *builder) layout() *layout {
	var hash uint64
	for _, c := range b.current {
		hash = hash*31 + c.name.hash
	}
	l := b.layouts[hash]
	if l != nil && slices.EqualFunc(l.fields, b.current, func(f field, c *column) bool { return f.spelling == c.spelling }) {
		return l
	}
	fields := make([]field, len(b.current))
	for i, c := range b.current {
		fields[i] = c.field
	}
	b.layouts[hash] = newLayout(fields)
	return b.layouts[hash]
}
