package classad

import (
	"iter"
	"math/bits"
)

// Attribute is a name, as its author spelled it, with its expression.
type Attribute struct {
	Name string
	Expr *Expr
}

// Ad is an immutable set of attributes. A nil Ad is empty.
type Ad struct {
	layout *layout
	exprs  []*Expr
	base   *Ad // consulted for names that this ad lacks
	line   int
}

type field struct {
	name     Name
	spelling string
}

// layout maps names to positions. Ads with the same attributes share one.
type layout struct {
	fields []field
	table  []int32 // open addressing; position + 1, or 0 for an empty cell
}

func newLayout(fields []field) *layout {
	l := &layout{fields: fields, table: make([]int32, 2<<bits.Len(uint(len(fields))))}
	for position, f := range fields {
		// The later of two equal names wins.
		l.table[l.cell(f.name)] = int32(position + 1)
	}
	return l
}

func (l *layout) cell(name Name) uint64 {
	mask := uint64(len(l.table) - 1)
	for cell := name.hash & mask; ; cell = (cell + 1) & mask {
		if entry := l.table[cell]; entry == 0 || l.fields[entry-1].name.folded == name.folded {
			return cell
		}
	}
}

// position returns -1 for a name that is absent.
func (l *layout) position(name Name) int { return int(l.table[l.cell(name)]) - 1 }

// NewAd builds an ad. The later of two attributes with one name wins.
func NewAd(attributes ...Attribute) *Ad {
	fields := make([]field, len(attributes))
	exprs := make([]*Expr, len(attributes))
	for i, a := range attributes {
		fields[i], exprs[i] = field{NameOf(a.Name), a.Name}, a.Expr
	}
	return &Ad{layout: newLayout(fields), exprs: exprs}
}

// Like returns an ad with a's own attributes and new values for them, in order. It is much cheaper than NewAd.
func (a *Ad) Like(exprs ...*Expr) *Ad {
	if len(exprs) != len(a.exprs) {
		panic("classad: Like needs one value for each attribute")
	}
	return &Ad{layout: a.layout, exprs: exprs}
}

// With returns the ad with some attributes added or replaced, without copying it.
func (a *Ad) With(attributes ...Attribute) *Ad { return NewAd(attributes...).Over(a) }

// Over returns an ad that has a's attributes, and base's where a has none.
func (a *Ad) Over(base *Ad) *Ad {
	if a == nil {
		return base
	}
	return &Ad{layout: a.layout, exprs: a.exprs, base: a.base.Over(base), line: base.Line()}
}

// Line returns the line of its file on which the ad starts, or 0.
func (a *Ad) Line() int {
	if a == nil {
		return 0
	}
	return a.line
}

// Lookup returns an attribute's expression, or nil.
func (a *Ad) Lookup(name Name) *Expr {
	for ; a != nil; a = a.base {
		if position := a.layout.position(name); position >= 0 {
			return a.exprs[position]
		}
	}
	return nil
}

// Attributes yields each attribute once, in the order of the source.
func (a *Ad) Attributes() iter.Seq2[Name, Attribute] {
	return func(yield func(Name, Attribute) bool) {
		for level := a; level != nil; level = level.base {
			for position, f := range level.layout.fields {
				if level.layout.position(f.name) != position || a.hides(level, f.name) {
					continue
				}
				if !yield(f.name, Attribute{f.spelling, level.exprs[position]}) {
					return
				}
			}
		}
	}
}

func (a *Ad) hides(level *Ad, name Name) bool {
	for ; a != level; a = a.base {
		if a.layout.position(name) >= 0 {
			return true
		}
	}
	return false
}

// Len returns the number of attributes.
func (a *Ad) Len() int {
	n := 0
	for range a.Attributes() {
		n++
	}
	return n
}

// Filter returns an ad with only the attributes that keep accepts.
func (a *Ad) Filter(keep func(Name) bool) *Ad {
	var fields []field
	var exprs []*Expr
	for name, attribute := range a.Attributes() {
		if keep(name) {
			fields, exprs = append(fields, field{name, attribute.Name}), append(exprs, attribute.Expr)
		}
	}
	return &Ad{layout: newLayout(fields), exprs: exprs, line: a.Line()}
}
