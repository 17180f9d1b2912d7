package groupcount

import (
	"encoding/binary"
	"math"
)

// classes gives one number to objects that no term and no placement can tell apart.
// It looks only at the objects that it is asked about, which in a large pool are few.
type classes struct {
	problem *Problem
	terms   []*term
	known   []int32 // by object: its class + 1, or 0
	numbers map[string]int32
	key     []byte
}

func newClasses(p *Problem, terms []*term) *classes {
	return &classes{problem: p, terms: terms, known: make([]int32, len(p.Objects)), numbers: map[string]int32{}}
}

func (c *classes) of(object int) int {
	if c.known[object] == 0 {
		c.describe(object)
		c.known[object] = c.numbers[string(c.key)]
		if c.known[object] == 0 {
			c.known[object] = int32(len(c.numbers) + 1)
			c.numbers[string(c.key)] = c.known[object]
		}
	}
	return int(c.known[object] - 1)
}

func (c *classes) describe(object int) {
	kind := None
	if p := c.problem; p.Placement != nil && !p.Objects[object].Pinned {
		kind = p.Placement.Kind(object)
	}
	c.key = binary.AppendVarint(c.key[:0], int64(kind))
	for _, t := range c.terms {
		c.key = binary.AppendVarint(c.key, int64(t.Groups[object]))
		if t.Amounts != nil || t.startAmounts != nil {
			c.key = binary.NativeEndian.AppendUint64(c.key, math.Float64bits(t.amount(object, false)))
			c.key = binary.NativeEndian.AppendUint64(c.key, math.Float64bits(t.amount(object, true)))
		}
	}
}
