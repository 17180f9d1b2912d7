package classad

import (
	"math/bits"
	"slices"
)

type field struct {
	name     Name
	spelling string
}

// layout maps names to positions. Ads with the same attributes share one. A reader's layout also holds the values
// on which its ads agree, which are most of them.
type layout struct {
	fields  []field
	table   []uint32 // open addressing
	repeats bool     // two fields have one name
	shadows bool     // a field has a name such as TARGET

	first   []*Expr // by position, of the first ad
	own     []int16 // by position, the index among each ad's own values, or common; nil if all are its own
	varying int
}

const common = -1

// A cell of the table has a position + 1 in its low bits, or 0. The rest is from the name's hash, so that a search
// seldom looks at a field that it does not want.
const positionMask = 1<<22 - 1

func tagOf(name Name) uint32 { return uint32(name.hash>>32) &^ positionMask }

func newLayout(fields []field) *layout {
	l := &layout{fields: fields, table: make([]uint32, 4<<bits.Len(uint(len(fields))))}
	for position, f := range fields {
		// The later of two equal names wins.
		cell := l.cell(f.name)
		l.repeats = l.repeats || l.table[cell] != 0
		l.table[cell] = tagOf(f.name) | uint32(position+1)
		l.shadows = l.shadows || specialOf(f.name) != ordinaryName
	}
	return l
}

func (l *layout) cell(name Name) uint64 {
	mask := uint64(len(l.table) - 1)
	for cell := name.hash & mask; ; cell = (cell + 1) & mask {
		entry := l.table[cell]
		position := entry ^ tagOf(name)
		if entry == 0 || position <= positionMask && l.fields[position-1].name.folded == name.folded {
			return cell
		}
	}
}

// position returns -1 for a name that is absent.
func (l *layout) position(name Name) int { return int(l.table[l.cell(name)]&positionMask) - 1 }

func newSharedLayout(fields []field, first []*Expr) *layout {
	l := newLayout(fields)
	l.first, l.own = slices.Clone(first), slices.Repeat([]int16{common}, len(first))
	return l
}

// store returns an ad with these values.
// If it is the first to differ in one, it gets a layout in which that one varies too.
func (l *layout) store(exprs []*Expr) *Ad {
	ad := &Ad{layout: l, exprs: make([]*Expr, l.varying)}
	for position, index := range l.own {
		if e := exprs[position]; index != common {
			ad.exprs[index] = e
		} else if first := l.first[position]; e != first && !sameLiteral(e, first) {
			return l.widened(exprs).store(exprs)
		}
	}
	return ad
}

func (l *layout) widened(exprs []*Expr) *layout {
	wider := *l
	wider.own = slices.Clone(l.own)
	for position, index := range l.own {
		e := exprs[position]
		first := l.first[position]
		if index == common && e != first && !sameLiteral(e, first) {
			wider.own[position] = int16(wider.varying)
			wider.varying++
		}
	}
	return &wider
}
