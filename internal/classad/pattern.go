package classad

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

// pattern is a PCRE pattern. Go's linear-time engine runs it where it can.
type pattern struct {
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
	size         int // of its program, which is what compiling it and each byte of a subject can cost
}

type patternKey struct{ source, options string }

const maxCachedPatterns = 1024

var patternCache = struct {
	sync.RWMutex
	patterns map[patternKey]*pattern
}{patterns: map[patternKey]*pattern{}}

// compilePattern returns nil for a pattern that is not valid.
func compilePattern(run *evaluation, source, options string) *pattern {
	// The price is the same whether the pattern is cached or not, or the result would depend on what ran before.
	if len(source) > maxPatternBytes || !run.spend(len(source)) {
		return nil
	}
	p := cachedPattern(source, options)
	if p != nil {
		run.spend(p.size)
	}
	return p
}

func cachedPattern(source, options string) *pattern {
	key := patternKey{source, options}
	patternCache.RLock()
	p, known := patternCache.patterns[key]
	patternCache.RUnlock()
	if known {
		return p
	}
	p = newPattern(source, options)
	patternCache.Lock()
	defer patternCache.Unlock()
	if len(patternCache.patterns) >= maxCachedPatterns {
		clear(patternCache.patterns)
	}
	patternCache.patterns[key] = p
	return p
}

func newPattern(source, options string) *pattern {
	p := &pattern{size: len(source)}
	source = widen(source)
	for _, flag := range "imsx" {
		if strings.ContainsRune(options, flag) {
			source = "(?" + string(flag) + ")" + source
		}
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err == nil {
		p.size += programSize(tree)
		if p.size > maxPatternBytes {
			return nil
		}
		p.linear, _ = regexp.Compile(source) // it has parsed
		return p
	}
	p.backtracking, err = regexp2.Compile(fromPCRE(source), regexp2.RE2)
	if err != nil {
		return nil
	}
	p.backtracking.MatchTimeout = maxBacktrackTime
	return p
}

// programSize counts what repeats expand to.
func programSize(tree *syntax.Regexp) int {
	size := 1 + len(tree.Rune)
	for _, part := range tree.Sub {
		size += programSize(part)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

// widen makes each byte a rune, because HTCondor matches bytes and both engines match runes.
func widen(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return s
	}
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return string(runes)
}

// find returns up to most matches (all if negative), each as pairs of offsets for its groups.
func (p *pattern) find(run *evaluation, subject string, most int) (matches [][]int) {
	search := (1 + len(subject)) * (1 + p.size/bytesPerStep)
	if !run.spend(search) {
		return nil
	}
	wide := widen(subject)
	if p.linear == nil {
		return p.backtrack(run, wide, most)
	}
	// At worst each further match searches to the end again. Few do, so they get a discount.
	if again := 1 + search/bytesPerStep; most < 0 {
		most = 1 + (run.limit-run.steps)/again
		defer func() { run.spend(again * len(matches)) }()
	}
	matches = p.linear.FindAllStringSubmatchIndex(wide, most)
	if len(wide) == len(subject) {
		return matches
	}
	narrow := make([]int, len(wide)+1)
	n := 0
	for offset := range wide + "." {
		narrow[offset] = n
		n++
	}
	for _, match := range matches {
		for i, offset := range match {
			if offset > 0 {
				match[i] = narrow[offset]
			}
		}
	}
	return matches
}

func (p *pattern) backtrack(run *evaluation, subject string, most int) (matches [][]int) {
	started := time.Now()
	m, err := p.backtracking.FindStringMatch(subject)
	for ; m != nil && time.Since(started) < maxBacktrackTime; m, err = p.backtracking.FindNextMatch(m) {
		matches = append(matches, groupOffsets(m))
		if len(matches) == most {
			break
		}
	}
	run.backtracked += time.Since(started)
	if err != nil || run.backtracked >= maxBacktrackTime {
		run.failed = true
	}
	return matches
}

func groupOffsets(m *regexp2.Match) (offsets []int) {
	for _, group := range m.Groups() {
		switch matched := len(group.Captures) > 0; {
		case group.Name == resetGroup && matched:
			offsets[0] = group.Index
		case group.Name == resetGroup:
		case matched:
			offsets = append(offsets, group.Index, group.Index+group.Length)
		default:
			offsets = append(offsets, -1, -1)
		}
	}
	return offsets
}

const resetGroup = "matchreset"

// pcreToken matches a quantifier (with a possessive mark, if any), an escape, a class or one character.
var pcreToken = regexp.MustCompile(`(?s)\(\?|((?:[*+?]|\{\d+,?\d*\})[+?]?)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|.`)

// fromPCRE rewrites what regexp2 lacks: possessive quantifiers, \K and \h.
func fromPCRE(source string) string {
	var out []byte
	var groups []int
	atom := 0
	for _, token := range pcreToken.FindAllStringSubmatch(source, -1) {
		text := token[0]
		quantifier := token[1] != ""
		switch {
		case quantifier && len(text) > 1 && strings.HasSuffix(text, "+"):
			out = slices.Insert(out, atom, []byte("(?>")...)
			text = text[:len(text)-1] + ")"
		case quantifier:
		case text[0] == '(':
			groups = append(groups, len(out))
		case text == ")" && len(groups) > 0:
			atom = groups[len(groups)-1]
			groups = groups[:len(groups)-1]
		case text == `\K`:
			text = "(?<" + resetGroup + ">)"
		case text == `\h`:
			atom = len(out)
			text = `[ \t]`
		default:
			atom = len(out)
		}
		out = append(out, text...)
	}
	return string(out)
}
