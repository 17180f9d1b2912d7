package config

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"condor-balancer/internal/classad"
)

// functionCall is $NAME(arguments). As in HTCondor, the arguments end at the first closing parenthesis.
type functionCall struct {
	name, arguments string
	end             int
}

var functionPattern = regexp.MustCompile(
	`^\$(INT|REAL|STRING|EVAL|SUBSTR|CHOICE|RANDOM_CHOICE|RANDOM_INTEGER|DIRNAME|BASENAME|F[abdfnpquwx]*)\(([^)]*)\)`)

func functionCallAt(raw string, start int) (functionCall, bool) {
	if strings.HasPrefix(raw[start:], "$ENV(") {
		return environmentCallAt(raw, start)
	}
	m := functionPattern.FindStringSubmatch(raw[start:])
	if m == nil {
		return functionCall{}, false
	}
	return functionCall{name: m[1], arguments: m[2], end: start + len(m[0])}, true
}

// environmentCallAt reads $ENV(...), whose arguments alone may hold macros and parentheses.
func environmentCallAt(raw string, start int) (functionCall, bool) {
	first := start + len("$ENV(")
	depth := 1
	for i := first; i < len(raw) && depth < maxMacroDepth; i++ {
		switch raw[i] {
		case '(':
			depth++
		case ')':
			depth--
		}
		if depth == 0 {
			return functionCall{name: "ENV", arguments: raw[first:i], end: i + 1}, true
		}
	}
	return functionCall{}, false
}

func (x *expansion) environment(arguments string) (string, error) {
	arguments, err := x.text(arguments)
	name, fallback, hasFallback := strings.Cut(arguments, ":")
	if value, isSet := x.config.options.getenv(name); isSet {
		return value, err
	}
	if hasFallback {
		return fallback, err
	}
	return "UNDEFINED", err
}

func (x *expansion) call(call functionCall) (string, error) {
	first, rest, _ := strings.Cut(call.arguments, ",")
	first = strings.TrimSpace(first)
	rest = strings.TrimSpace(rest)
	switch call.name {
	case "ENV":
		return x.environment(call.arguments)
	case "INT", "REAL", "STRING":
		return x.formatted(call, first, rest)
	case "EVAL":
		return x.evaluated(call.arguments)
	case "SUBSTR":
		return x.substring(call, first, rest)
	case "CHOICE":
		return x.choice(call, first, rest)
	case "RANDOM_CHOICE":
		choices := commaList(call.arguments)
		return x.text(choices[rand.IntN(len(choices))])
	case "RANDOM_INTEGER":
		return x.randomInteger(call)
	}
	path, err := x.argument(first)
	return filePart(call.name, path, rest), err
}

func commaList(s string) []string {
	items := strings.Split(s, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

func (x *expansion) refuse(call functionCall, why string) error {
	return x.fail(fmt.Sprintf("$%s(%s): %s", call.name, call.arguments, why))
}

// argument is the value of the macro that text names, or else text itself.
func (x *expansion) argument(text string) (string, error) {
	if isMacroName(text) && x.config.lookup(text).Raw != "" {
		return x.macro(text)
	}
	return text, nil
}

// evaluate returns an argument's text and, if that is an expression, its value.
func (x *expansion) evaluate(argument string) (text string, value *classad.Value, err error) {
	text, err = x.argument(argument)
	if err != nil {
		return "", nil, err
	}
	if e, invalid := classad.Parse(text, classad.OldSyntax); invalid == nil {
		v := classad.Context{Now: time.Now()}.Eval(e)
		value = &v
	}
	return text, value, nil
}

func (x *expansion) number(call functionCall, argument string) (classad.Value, error) {
	text, value, err := x.evaluate(argument)
	if err != nil {
		return classad.Value{}, err
	}
	if value != nil {
		if _, ok := value.Float(); ok {
			return *value, nil
		}
	}
	return classad.Value{}, x.refuse(call, fmt.Sprintf("%q is not a number", text))
}

func (x *expansion) integers(call functionCall, list string) (numbers []int64, err error) {
	for _, argument := range commaList(list) {
		value, err := x.number(call, argument)
		if err != nil {
			return nil, err
		}
		n, _ := value.Int()
		numbers = append(numbers, n)
	}
	return numbers, nil
}

func (x *expansion) evaluated(argument string) (string, error) {
	text, value, err := x.evaluate(argument)
	if value == nil {
		return text, err
	}
	if s, ok := value.Text(); ok {
		return s, nil
	}
	return value.String(), nil
}

var formatPattern = regexp.MustCompile(`^((?:[^%]|%%)*%[-+ #0]*\d{0,3}(?:\.\d{0,3})?)l{0,2}([a-zA-Z])((?:[^%]|%%)*)$`)

func (x *expansion) formatted(call functionCall, argument, format string) (string, error) {
	style := map[string]struct{ format, verbs string }{
		"INT": {"%d", "diuxXo"}, "REAL": {"%.16G", "eEfFgG"}, "STRING": {"%s", "s"},
	}[call.name]
	m := formatPattern.FindStringSubmatch(cmp.Or(format, style.format))
	if m == nil || !strings.Contains(style.verbs, m[2]) {
		return "", x.refuse(call, fmt.Sprintf("%q is not a format for it", format))
	}
	format = m[1] + strings.NewReplacer("i", "d", "u", "d").Replace(m[2]) + m[3]
	if call.name == "STRING" {
		text, value, err := x.evaluate(argument)
		if value != nil && value.Kind() == classad.String {
			text, _ = value.Text()
		}
		return fmt.Sprintf(format, text), err
	}
	value, err := x.number(call, argument)
	if call.name == "INT" {
		n, _ := value.Int()
		return fmt.Sprintf(format, n), err
	}
	f, _ := value.Float()
	return fmt.Sprintf(format, f), err
}

func (x *expansion) substring(call functionCall, name, bounds string) (string, error) {
	numbers, err := x.integers(call, bounds)
	if err != nil {
		return "", err
	}
	text, err := x.macro(name)
	numbers = append(numbers, int64(len(text)))
	return classad.Substring(text, numbers[0], numbers[1]), err
}

func (x *expansion) choice(call functionCall, index, list string) (string, error) {
	numbers, err := x.integers(call, index)
	if err != nil {
		return "", err
	}
	list, err = x.argument(list)
	if err != nil {
		return "", err
	}
	if choices := commaList(list); 0 <= numbers[0] && numbers[0] < int64(len(choices)) {
		return choices[numbers[0]], nil
	}
	return "", nil
}

func (x *expansion) randomInteger(call functionCall) (string, error) {
	numbers, err := x.integers(call, call.arguments)
	if err != nil {
		return "", err
	}
	numbers = append(numbers, 1)
	if len(numbers) < 3 || numbers[2] < 1 || numbers[1] < numbers[0] || numbers[1]-numbers[0]+1 <= 0 {
		return "", x.refuse(call, "give a minimum, a maximum that is no less, and optionally a positive step")
	}
	low := numbers[0]
	high := numbers[1]
	step := numbers[2]
	return fmt.Sprint(low + step*rand.Int64N((high-low)/step+1)), nil
}
