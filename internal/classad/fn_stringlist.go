package classad

import (
	"iter"
	"slices"
	"strings"
)

const defaultDelimiters = ", "

func byteSetOf(members string) (set [256]bool) {
	for i := range len(members) {
		set[members[i]] = true
	}
	return set
}

// listItems yields the trimmed, non-empty items of a string list.
func listItems(list, delimiters string) iter.Seq[string] {
	return func(yield func(string) bool) {
		ends := byteSetOf(delimiters)
		for list != "" {
			end := 0
			for end < len(list) && !ends[list[end]] {
				end++
			}
			if item := trimSpace(list[:end]); item != "" && !yield(item) {
				return
			}
			list = list[min(end+1, len(list)):]
		}
	}
}

func itemSet(list, delimiters string, normal func(string) string) map[string]bool {
	set := map[string]bool{}
	for item := range listItems(list, delimiters) {
		set[normal(item)] = true
	}
	return set
}

func sameCase(s string) string { return s }

func stringListSize(_ *scope, args []string) Value {
	return IntValue(int64(len(slices.Collect(listItems(args[0], optional(args, 1, defaultDelimiters))))))
}

func overStringList(summary func([]Value) Value, ifEmpty Value) function {
	return taking(1, 2, onStrings(func(_ *scope, args []string) Value {
		var numbers []Value
		whole := true
		for item := range listItems(args[0], optional(args, 1, defaultDelimiters)) {
			f, ok := leadingNumber(item)
			if !ok {
				return errorValue
			}
			numbers = append(numbers, RealValue(f))
			whole = whole && strings.Trim(item, "+-0123456789") == ""
		}
		switch {
		case len(numbers) == 0:
			return ifEmpty
		case whole:
			return toInteger(summary(numbers))
		}
		return summary(numbers)
	}))
}

// extremeFrom starts, as HTCondor's string list functions do, from a limit of the 32-bit floats.
func extremeFrom(beats operator, start float64) func([]Value) Value {
	return func(numbers []Value) Value { return extreme(beats)(append(numbers, RealValue(start))) }
}

// orEmpty lets one undefined argument stand for an empty string.
func orEmpty(f func(first, second, delimiters string) bool) eager {
	return func(_ *scope, args []Value) Value {
		texts := [3]string{2: defaultDelimiters}
		for i, arg := range args {
			if arg.kind == String {
				texts[i] = arg.text()
			} else if arg.kind != Undefined {
				return errorValue
			}
		}
		if args[0].kind == Undefined && args[1].kind == Undefined {
			return undefinedValue
		}
		return BoolValue(f(texts[0], texts[1], texts[2]))
	}
}

func stringListMember(normal func(string) string) func(wanted, list, delimiters string) bool {
	return func(wanted, list, delimiters string) bool {
		wanted = normal(wanted)
		for item := range listItems(list, delimiters) {
			if len(item) == len(wanted) && normal(item) == wanted {
				return true
			}
		}
		return false
	}
}

func stringListSubset(normal func(string) string) func(part, whole, delimiters string) bool {
	return func(part, whole, delimiters string) bool {
		set := itemSet(whole, delimiters, normal)
		for item := range listItems(part, delimiters) {
			if !set[normal(item)] {
				return false
			}
		}
		return part == "" || whole != ""
	}
}

func stringListsIntersect(_ *scope, args []string) Value {
	delimiters := optional(args, 2, defaultDelimiters)
	set := itemSet(args[1], delimiters, sameCase)
	for item := range listItems(args[0], delimiters) {
		if set[item] {
			return BoolValue(true)
		}
	}
	return BoolValue(false)
}

func stringListRegexpMember(s *scope, args []string) Value {
	items := slices.Collect(listItems(args[1], optional(args, 2, defaultDelimiters)))
	if len(items) == 0 {
		return undefinedValue
	}
	return anyMatch(s, args[0], Fold(optional(args, 3, "")), stringListValue(s, items).Items())
}

// split drops the gaps between separators, except that a repeated visible separator marks an empty item.
func split(s *scope, args []string) Value {
	text := args[0]
	separators := byteSetOf(optional(args, 1, ", \t"))
	var items []string
	var previous byte
	start := 0
	for start < len(text) && separators[text[start]] {
		start++
	}
	for i := start; i <= len(text); i++ {
		if i < len(text) && !separators[text[i]] {
			continue
		}
		c := byteAt(text, i)
		if i > start {
			items = append(items, text[start:i])
			previous = 0
		} else if c == previous && c != 0 {
			items = append(items, "")
		}
		if !isSpace(c) {
			previous = c
		}
		start = i + 1
	}
	return stringListValue(s, items)
}

func splitUserName(s *scope, args []string) Value {
	user, domain, _ := strings.Cut(args[0], "@")
	return stringListValue(s, []string{user, domain})
}

func splitSlotName(s *scope, args []string) Value {
	slot, host, found := strings.Cut(args[0], "@")
	if !found {
		host = slot
		slot = ""
	}
	return stringListValue(s, []string{slot, host})
}
