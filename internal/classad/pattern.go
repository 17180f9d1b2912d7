package classad

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode/utf8"

	"condor-balancer/internal/classad/backtrack"
)

// pattern is a PCRE pattern. Go's linear-time engine runs it where it can.
type pattern struct {
	linear       *regexp.Regexp // nil if Go cannot parse it
	backtracking func() *backtrack.Pattern
	hasDollar    bool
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
	p := &pattern{size: len(source), hasDollar: strings.Contains(source, "$")}
	original := source
	p.backtracking = sync.OnceValue(func() *backtrack.Pattern {
		compiled, _ := backtrack.Compile(original, options, maxPatternBytes) // nil if it is not valid
		return compiled
	})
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
	if p.backtracking() == nil {
		return nil
	}
	p.size += p.backtracking().Size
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

// widen makes each byte a rune, because HTCondor matches bytes and Go matches runes.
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
	// Unlike Go's, PCRE's $ also matches before a final line break.
	if p.linear == nil || p.hasDollar && strings.HasSuffix(subject, "\n") && p.backtracking() != nil {
		return p.backtrack(run, subject, most)
	}
	wide := widen(subject)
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

// backtrack is only asked for several matches of a pattern whose matches are not empty.
func (p *pattern) backtrack(run *evaluation, subject string, most int) (matches [][]int) {
	for from := 0; len(matches) != most; {
		match := p.backtracking().Find(subject, from, run.spend)
		if match == nil {
			break
		}
		matches = append(matches, match)
		from = match[1]
	}
	return matches
}

func (p *pattern) mayMatchEmpty() bool {
	return p.backtracking() != nil && p.backtracking().MatchesEmpty
}
