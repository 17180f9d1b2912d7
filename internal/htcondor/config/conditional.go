package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

type conditional struct {
	at      Position
	active  bool // the branch in hand is being read
	decided bool // no later branch can be
	sawElse bool
}

// conditionals is the stack of open ifs.
type conditionals []conditional

func isConditional(keyword string) bool {
	return slices.Contains([]string{"if", "elif", "else", "endif"}, keyword)
}

func (open *conditionals) active() bool { return len(*open) == 0 || (*open)[len(*open)-1].active }

func (open *conditionals) apply(keyword string, at Position, holds func() (bool, error)) (err error) {
	if keyword == "if" {
		*open = append(*open, conditional{at: at, decided: !open.active()})
	}
	if len(*open) == 0 {
		return problem(at, keyword+" has no if")
	}
	top := &(*open)[len(*open)-1]
	switch {
	case keyword == "endif":
		*open = (*open)[:len(*open)-1]
	case top.sawElse:
		return problem(at, keyword+" comes after else")
	case keyword == "else":
		top.active = !top.decided
		top.sawElse = true
	case top.decided:
		top.active = false
	default:
		top.active, err = holds()
		top.decided = top.active
	}
	return err
}

var versionTest = regexp.MustCompile(`(?i)^version\s*(<=|>=|==|!=|<|>)\s*(\d+\.\d+(?:\.\d+)?)$`)

func (l *loader) condition(raw string, at Position) (bool, error) {
	text, err := (&expansion{config: l.Config, at: at}).text(raw)
	if err != nil {
		return false, err
	}
	text, negated := strings.CutPrefix(strings.TrimSpace(text), "!")
	text = strings.TrimSpace(text)
	if words := strings.Fields(text); len(words) > 0 && strings.EqualFold(words[0], "defined") {
		return l.defined(words[1:]) != negated, nil
	}
	if m := versionTest.FindStringSubmatch(text); m != nil {
		return versionHolds(l.options.Version, m[1], m[2]) != negated, nil
	}
	if truth, ok := Bool(text); ok || text == "" {
		return truth != negated, nil
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return (number != 0) != negated, nil
	}
	return false, problem(at, fmt.Sprintf(
		"if cannot test %q; use defined NAME, version >= X.Y, a boolean, a number, or $INT(NAME) for an expression", text))
}

// defined is also true of text that is no name, such as the value of a macro that is set.
func (l *loader) defined(words []string) bool {
	if len(words) != 1 || !isMacroName(words[0]) {
		return len(words) > 0
	}
	_, isBool := Bool(words[0])
	_, err := strconv.ParseFloat(words[0], 64)
	return isBool || err == nil || l.lookup(words[0]).Raw != ""
}

// versionHolds compares only as many parts as wanted has, so 25.7.2 == 25.7.
func versionHolds(running, op, wanted string) bool {
	parts := func(version string) (numbers []int) {
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part) // matched as digits
			numbers = append(numbers, n)
		}
		return numbers
	}
	have := parts(running)
	want := parts(wanted)
	order := slices.Compare(have[:min(len(have), len(want))], want)
	return map[string]bool{
		"<": order < 0, "<=": order <= 0, "==": order == 0, "!=": order != 0, ">=": order >= 0, ">": order > 0,
	}[op]
}
