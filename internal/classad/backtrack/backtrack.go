// Package backtrack matches the PCRE patterns that Go's regexp cannot, or not as PCRE does. It counts its steps, so
// whether a match is cut off never depends on the machine's load.
package backtrack

import (
	"slices"
	"strings"
)

// Pattern may be used from several goroutines.
type Pattern struct {
	// Size is the length of its program, in which repeats are written out.
	Size int
	// MatchesEmpty is true if a match could have no bytes.
	MatchesEmpty bool

	start     step
	groups    int
	registers int
}

// step matches the rest of the pattern from a position.
type step func(m *machine, at int) bool

type machine struct {
	subject   string
	registers []int // the start and the end of each group, and then what loops and lookarounds remember
	spend     func(steps int) bool
	nonEmpty  bool
}

// Compile fails for a pattern that is not valid, or whose size would pass maxSize. options are PCRE's i, m, s and x.
func Compile(source, options string, maxSize int) (*Pattern, error) {
	p := &parser{rest: source, names: map[string]int{}}
	p.flags.apply(strings.ReplaceAll(options, "-", ""))
	tree, err := p.alternatives()
	if err != nil || p.rest != "" || p.highest > p.groups {
		return nil, errSyntax
	}
	c := &compiler{registers: 2 * (p.groups + 1), maxSize: maxSize}
	start := c.compile(tree, func(m *machine, at int) bool {
		m.registers[1] = at
		return !m.nonEmpty || at > m.registers[0]
	})
	if c.failed {
		return nil, errSyntax
	}
	least, _ := tree.width()
	return &Pattern{Size: c.size, MatchesEmpty: least == 0, start: start, groups: p.groups, registers: c.registers}, nil
}

// Find returns the offsets of the groups of the first match from a position on, or nil.
// It gives up once spend is false.
func (p *Pattern) Find(subject string, from int, spend func(steps int) bool) []int {
	m := p.newMachine(subject, spend)
	for at := from; at <= len(subject) && spend(1); at++ {
		if match := p.matchAt(m, at); match != nil {
			return match
		}
	}
	return nil
}

// NonEmptyAt is Find for a match that starts right at a position, and is not empty.
func (p *Pattern) NonEmptyAt(subject string, at int, spend func(steps int) bool) []int {
	m := p.newMachine(subject, spend)
	m.nonEmpty = true
	return p.matchAt(m, at)
}

func (p *Pattern) newMachine(subject string, spend func(steps int) bool) *machine {
	spend(p.registers)
	return &machine{subject: subject, spend: spend, registers: slices.Repeat([]int{-1}, p.registers)}
}

func (p *Pattern) matchAt(m *machine, at int) []int {
	m.registers[0] = at
	if !p.start(m, at) {
		return nil
	}
	return m.registers[:2*(p.groups+1)]
}

// with sets a register for the rest of the match, and puts it back if that fails.
func (m *machine) with(register, value int, rest step, at int) bool {
	old := m.registers[register]
	m.registers[register] = value
	if rest(m, at) {
		return true
	}
	m.registers[register] = old
	return false
}
