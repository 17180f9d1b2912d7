package config

import (
	"fmt"
	"slices"
	"strings"
)

// Limits on what a config may expand to, far above real use.
const (
	maxValueBytes = 4 << 20
	maxMacroDepth = 200
	maxMacroUses  = 1_000_000
	// maxCopiedBytes bounds the text that is copied for one value, or for all definitions that add to themselves.
	maxCopiedBytes = 256 << 20
)

var tooMuchCopied = fmt.Sprintf("macros repeat more than %d MiB of one another's text", maxCopiedBytes>>20)

// expansion is the state of expanding one value.
type expansion struct {
	config *Config
	at     Position // of the text in hand
	open   []string // the macros being expanded, outermost first
	depth  int
	uses   int
	copied int
}

func (x *expansion) fail(cause string) error { return problem(x.at, cause) }

func (x *expansion) macro(name string) (string, error) {
	if strings.EqualFold(name, "DOLLAR") {
		return "$", nil
	}
	m := x.config.lookup(name)
	if i := slices.IndexFunc(x.open, func(open string) bool { return strings.EqualFold(open, name) }); i >= 0 {
		chain := strings.Join(x.open[i:], " -> ") + " -> " + name
		return "", &Problem{Position: x.at, Cause: "macros refer to one another in a loop: " + chain, Loop: true}
	}
	outer := x.at
	x.at = m.Position
	x.open = append(x.open, name)
	value, err := x.text(m.Raw)
	x.at = outer
	x.open = x.open[:len(x.open)-1]
	return value, err
}

func (x *expansion) text(raw string) (string, error) {
	x.depth++
	defer func() { x.depth-- }()
	x.uses++
	if x.depth > maxMacroDepth || x.uses > maxMacroUses {
		return "", x.fail(
			fmt.Sprintf("macros nest more than %d deep, or expand more than %d times", maxMacroDepth, maxMacroUses),
		)
	}
	var out strings.Builder
	for i := 0; i < len(raw); {
		value, end, err := x.next(raw, i)
		if err != nil {
			return "", err
		}
		out.WriteString(value)
		x.copied += len(value)
		if x.copied > maxCopiedBytes {
			return "", x.fail(tooMuchCopied)
		}
		if out.Len() > maxValueBytes {
			return "", x.fail(fmt.Sprintf("the value expands to more than %d MiB", maxValueBytes>>20))
		}
		i = end
	}
	return out.String(), nil
}

// next expands what starts at raw[i], and returns where that ends.
func (x *expansion) next(raw string, i int) (value string, end int, err error) {
	if plain, _, _ := strings.Cut(raw[i:], "$"); plain != "" {
		return plain, i + len(plain), nil
	}
	if strings.HasPrefix(raw[i:], "$$") {
		return "$$", i + 2, nil // left for HTCondor to expand at match time
	}
	if use, ok := macroUseAt(raw, i); ok {
		value, err = x.use(use)
		return value, use.end, err
	}
	if call, ok := functionCallAt(raw, i); ok {
		value, err = x.call(call)
		return value, call.end, err
	}
	return "$", i + 1, nil
}

func (x *expansion) use(use macroUse) (string, error) {
	name, err := x.text(use.name)
	switch {
	case err != nil:
		return "", err
	case !isMacroName(name):
		return "$(" + name + ")", nil
	case x.config.lookup(name).Raw == "" && use.fallback != "":
		return x.text(use.fallback)
	}
	return x.macro(name)
}

// macroUse is $(name) or $(name:fallback).
type macroUse struct {
	name, fallback string
	end            int
}

func macroUseAt(raw string, start int) (macroUse, bool) {
	if !strings.HasPrefix(raw[start:], "$(") || start > 0 && raw[start-1] == '$' {
		return macroUse{}, false
	}
	colon := 0
	depth := 0
	for i := start + 2; i < len(raw) && depth < maxMacroDepth; i++ {
		switch c := raw[i]; {
		case c == ')' && depth == 0 && colon == 0:
			return macroUse{name: raw[start+2 : i], end: i + 1}, true
		case c == ')' && depth == 0:
			return macroUse{name: raw[start+2 : colon], fallback: raw[colon+1 : i], end: i + 1}, true
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ':' && depth == 0 && colon == 0:
			colon = i
		case depth > 0, isNameByte(c), c == '$', colon > 0 && strings.IndexByte(` ,\:`, c) >= 0:
		default:
			return macroUse{}, false
		}
	}
	return macroUse{}, false
}

func isNameByte(c byte) bool {
	return c == '_' || c == '.' || c == '/' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func nameLength(s string) int {
	n := 0
	for n < len(s) && isNameByte(s[n]) {
		n++
	}
	return n
}

func isMacroName(s string) bool { return s != "" && nameLength(s) == len(s) }
