package backtrack

import (
	"regexp/syntax"
	"strings"
)

// byteSet has a bit for each byte, since HTCondor matches bytes and not characters.
type byteSet [4]uint64

func (s *byteSet) has(b byte) bool { return s[b/64]&(1<<(b%64)) != 0 }

func (s *byteSet) add(b rune, foldCase bool) {
	s[b/64] |= 1 << (b % 64)
	if letter := b | ' '; foldCase && letter >= 'a' && letter <= 'z' {
		s.add(b^' ', false)
	}
}

// Go lacks these classes of PCRE's.
var pcreClasses = strings.NewReplacer(`\\`, `\\`, `\h`, `\t\x20\xa0`, `\e`, `\x1b`)

// parseClass leaves an escape, a dot or a bracketed class to Go's parser.
func parseClass(text string, f flags) (*byteSet, error) {
	if text == `\h` {
		text = `[\h]`
	}
	var runes []rune
	for _, b := range []byte(pcreClasses.Replace(text)) {
		runes = append(runes, rune(b))
	}
	options := syntax.Perl
	if f.foldCase {
		options |= syntax.FoldCase
	}
	if f.dotAll {
		options |= syntax.DotNL
	}
	tree, err := syntax.Parse(string(runes), options)
	if err != nil {
		return nil, errSyntax
	}
	ranges := tree.Rune
	switch tree.Op {
	case syntax.OpLiteral:
		ranges = []rune{tree.Rune[0], tree.Rune[0]}
	case syntax.OpAnyChar:
		ranges = []rune{0, 0xff}
	case syntax.OpAnyCharNotNL:
		ranges = []rune{0, '\n' - 1, '\n' + 1, 0xff}
	}
	set := &byteSet{}
	for i := 0; i+1 < len(ranges); i += 2 {
		for b := ranges[i]; b <= min(ranges[i+1], 0xff); b++ {
			set.add(b, tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase != 0)
		}
	}
	return set, nil
}

// assertion consumes a test of the position, or returns nil.
func (p *parser) assertion() func(subject string, at int) bool {
	switch {
	case p.flags.multiLine && p.skip("^"):
		return func(s string, at int) bool { return at == 0 || s[at-1] == '\n' && at < len(s) }
	case p.flags.multiLine && p.skip("$"):
		return func(s string, at int) bool { return at == len(s) || s[at] == '\n' }
	case p.skip("^") || p.skip(`\A`):
		return func(_ string, at int) bool { return at == 0 }
	case p.skip("$") || p.skip(`\Z`):
		return func(s string, at int) bool { return at == len(s) || s[at:] == "\n" }
	case p.skip(`\z`):
		return func(s string, at int) bool { return at == len(s) }
	case p.skip(`\b`):
		return atWordBoundary
	case p.skip(`\B`):
		return func(s string, at int) bool { return !atWordBoundary(s, at) }
	}
	return nil
}

func atWordBoundary(s string, at int) bool {
	before := at > 0 && syntax.IsWordChar(rune(s[at-1]))
	after := at < len(s) && syntax.IsWordChar(rune(s[at]))
	return before != after
}
