package classad

import (
	"iter"
	"slices"
)

// Attribute is a name, as its author spelled it, with its expression.
type Attribute struct {
	Name string
	Expr *Expr
}

// Ad is an immutable set of attributes. A nil Ad is empty.
type Ad struct {
	layout *layout
	exprs  []*Expr // those that the layout does not hold
	base   *Ad     // consulted for names that this ad lacks
	meter  *Meter
	line   int
}

// NewAd builds an ad. The later of two attributes with one name wins.
func NewAd(attributes ...Attribute) *Ad {
	fields := make([]field, len(attributes))
	exprs := make([]*Expr, len(attributes))
	for i, a := range attributes {
		fields[i] = field{NameOf(a.Name), a.Name}
		exprs[i] = a.Expr
	}
	return &Ad{layout: newLayout(fields), exprs: exprs}
}

// Template returns an empty ad with room for some attributes, for [Ad.Like].
func Template(names ...string) *Ad {
	attributes := make([]Attribute, len(names))
	for i, name := range names {
		attributes[i] = Attribute{Name: name}
	}
	return NewAd(attributes...)
}

// Like returns an ad with a template's attributes and new values for them, in order. It is much cheaper than NewAd.
// A nil value leaves the attribute out.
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
	return &Ad{layout: a.layout, exprs: a.exprs, base: a.base.Over(base), meter: base.Meter(), line: base.Line()}
}

// Repeats reports whether the ad's text gave an attribute more than once.
func (a *Ad) Repeats(name Name) bool {
	if a == nil || !a.layout.repeats {
		return false
	}
	isIt := func(f field) bool { return f.name.folded == name.folded }
	return slices.IndexFunc(a.layout.fields, isIt) != a.layout.position(name)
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
		if entry := a.layout.table[a.layout.cell(name)]; entry != 0 {
			if e := a.at(int(entry&positionMask) - 1); e != nil {
				return e
			}
		}
	}
	return nil
}

func (a *Ad) at(position int) *Expr {
	l := a.layout
	if l.own == nil {
		return a.exprs[position]
	}
	if index := l.own[position]; index != common {
		return a.exprs[index]
	}
	return l.first[position]
}

// Attributes yields each attribute once, in the order of the source.
func (a *Ad) Attributes() iter.Seq2[Name, Attribute] {
	return func(yield func(Name, Attribute) bool) {
		for level := a; level != nil; level = level.base {
			for position, f := range level.layout.fields {
				if level.layout.position(f.name) != position || level.at(position) == nil || a.hides(level, f.name) {
					continue
				}
				if !yield(f.name, Attribute{f.spelling, level.at(position)}) {
					return
				}
			}
		}
	}
}

func (a *Ad) hides(level *Ad, name Name) bool {
	for ; a != level; a = a.base {
		if position := a.layout.position(name); position >= 0 && a.at(position) != nil {
			return true
		}
	}
	return false
}

// NamesOf returns the names that any of the ads may have.
func NamesOf(ads []*Ad) map[Name]bool {
	names := map[Name]bool{}
	seen := map[*layout]bool{}
	for _, ad := range ads {
		for ; ad != nil; ad = ad.base {
			if seen[ad.layout] {
				continue
			}
			seen[ad.layout] = true
			for _, f := range ad.layout.fields {
				names[f.name] = true
			}
		}
	}
	return names
}

// Len returns the number of attributes.
func (a *Ad) Len() int {
	n := 0
	for range a.Attributes() {
		n++
	}
	return n
}
