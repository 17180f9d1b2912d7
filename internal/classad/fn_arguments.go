package classad

import (
	"maps"
	"os/user"
	"slices"
	"strings"
)

// splitArguments reads HTCondor's version 2 quoting: single quotes group, and two of them are one.
func splitArguments(text string) (words []string, ok bool) {
	var word []byte
	quoted := false
	started := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\'' && quoted && byteAt(text, i+1) == '\'':
			word = append(word, c)
			i++
		case c == '\'':
			quoted = !quoted
			started = true
		case quoted || !isSpace(c):
			word = append(word, c)
			started = true
		case started:
			words = append(words, string(word))
			word = nil
			started = false
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words, !quoted
}

func joinArguments(words []string) string {
	var text []byte
	for i, word := range words {
		if i > 0 {
			text = append(text, ' ')
		}
		if word == "" {
			text = append(text, "''"...)
		}
		quoted := false
		for _, c := range []byte(word) {
			if needsQuotes := isSpace(c) || c == '\''; needsQuotes != quoted {
				text = append(text, '\'')
				quoted = needsQuotes
			}
			text = append(text, c)
			if c == '\'' {
				text = append(text, c)
			}
		}
		if quoted {
			text = append(text, '\'')
		}
	}
	return string(text)
}

// quotingVersion returns 0 for a version that does not exist.
func quotingVersion(args []Value) int64 {
	if len(args) == 1 {
		return 2
	}
	if v := args[1]; v.kind == Integer && (v.bits == 1 || v.bits == 2) {
		return v.integer()
	}
	return 0
}

func argsToList(s *scope, args []Value) Value {
	text, ok := args[0].Text()
	if !ok || quotingVersion(args) == 0 {
		return errorValue
	}
	words := strings.Fields(text)
	if quotingVersion(args) == 2 {
		words, ok = splitArguments(text)
		if !ok {
			return errorValue
		}
	}
	return stringListValue(s, words)
}

func listToArgs(s *scope, args []Value) Value {
	if args[0].kind != List || quotingVersion(args) == 0 {
		return errorValue
	}
	return onStrings(func(s *scope, words []string) Value {
		for _, word := range words {
			if !s.run.spend(len(word)/bytesPerStep) || quotingVersion(args) == 1 && strings.ContainsAny(word, spaces) {
				return errorValue
			}
		}
		if quotingVersion(args) == 1 {
			return StringValue(strings.Join(words, " "))
		}
		return StringValue(joinArguments(words))
	})(s, args[0].Items())
}

func mergeEnvironment(_ *scope, args []Value) Value {
	var settings []string
	for _, arg := range args {
		text, isString := arg.Text()
		words, ok := splitArguments(text)
		if !ok || !isString && arg.kind != Undefined {
			return errorValue
		}
		settings = append(settings, words...)
	}
	return environment(settings)
}

func envV1ToV2(_ *scope, args []string) Value {
	return environment(slices.Collect(listItems(args[0], ";")))
}

func environment(settings []string) Value {
	latest := map[string]int{}
	for i, setting := range settings {
		name, _, ok := strings.Cut(setting, "=")
		if !ok || name == "" {
			return errorValue
		}
		latest[name] = i
	}
	var merged []string
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		merged = append(merged, settings[latest[name]])
	}
	return StringValue(joinArguments(merged))
}

func userHome(s *scope, args []Value) Value {
	const lookupSteps = maxEvalSteps / 100
	if name, ok := args[0].Text(); ok && s.run.spend(lookupSteps) {
		if account, err := user.Lookup(name); err == nil {
			return StringValue(account.HomeDir)
		}
	}
	if len(args) == 2 && args[1].kind == String && args[1].text() != "" {
		return args[1]
	}
	return undefinedValue
}

// userMap gives what HTCondor does for a map that is not loaded; maps live in each daemon's own config.
func userMap(_ *scope, args []Value) Value {
	switch {
	case anyIs(Error, args[:2]):
		return errorValue
	case len(args) == 4:
		return args[3]
	}
	return undefinedValue
}
