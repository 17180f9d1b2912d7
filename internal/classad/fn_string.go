package classad

import "strings"

func toString(v Value) Value {
	switch {
	case v.exceptional() || v.kind == String:
		return v
	case v.kind == AbsTime:
		return StringValue(formatAbsTime(v))
	case v.kind == RelTime:
		return StringValue(formatRelTime(v.real()))
	}
	run := v.run()
	if run != nil && run.failed {
		return errorValue
	}
	text := v.String()
	if run != nil && !run.spend(len(text)/bytesPerStep) {
		return errorValue
	}
	return StringValue(text)
}

// textOf is empty for a value that has no text.
func textOf(v Value) string {
	text, _ := toString(v).Text()
	return text
}

func strcat(_ *scope, args []Value) Value {
	var joined strings.Builder
	for _, arg := range args {
		arg = toString(arg)
		if arg.exceptional() {
			return arg
		}
		joined.WriteString(arg.text())
	}
	return StringValue(joined.String())
}

func join(s *scope, args []Value) Value {
	separator := args[0]
	items := args[1:]
	if last := args[len(args)-1]; len(args) <= 2 && last.kind == List {
		items = last.Items()
		if len(args) == 1 {
			separator = undefinedValue
		}
	}
	if separator.kind == Error || anyIs(Error, items) {
		return errorValue
	}
	glue := textOf(separator)
	var joined strings.Builder
	defined := len(items) == 0 && args[0].kind != Undefined
	for _, item := range items {
		if part, ok := toString(item).Text(); ok && s.run.spend((len(part)+len(glue))/bytesPerStep) {
			if joined.Len() > 0 {
				joined.WriteString(glue)
			}
			joined.WriteString(part)
			defined = true
		}
	}
	if !defined {
		return undefinedValue
	}
	return StringValue(joined.String())
}

func changeCase(change func(byte) byte) function {
	return ofOne(func(v Value) Value {
		v = toString(v)
		if v.kind != String {
			return v
		}
		return StringValue(mapBytes(v.text(), change))
	})
}

func substr(_ *scope, args []Value) Value {
	if args[0].kind != String || args[1].kind != Integer || args[len(args)-1].kind != Integer {
		return errorValue
	}
	length := int64(len(args[0].text()))
	if len(args) == 3 {
		length = int64(int32(args[2].integer()))
	}
	return StringValue(Substring(args[0].text(), int64(int32(args[1].integer())), length))
}

// Substring cuts s as substr() does: a negative offset or length counts from the end.
func Substring(s string, offset, length int64) string {
	if offset < 0 {
		offset += int64(len(s))
	}
	s = s[min(max(offset, 0), int64(len(s))):]
	if length < 0 {
		length += int64(len(s))
	}
	return s[:min(max(length, 0), int64(len(s)))]
}

func compareStrings(compare func(a, b string) int) eager {
	return lenient(strict(func(_ *scope, args []Value) Value {
		return IntValue(int64(compare(textOf(args[0]), textOf(args[1]))))
	}))
}

// byteAt reads a string as C does, with a zero after its end.
func byteAt(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

func commonPrefix(a, b string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	return i
}

func compareBytes(a, b string) int {
	i := commonPrefix(a, b)
	return int(byteAt(a, i)) - int(byteAt(b, i))
}

// CompareVersions orders strings as versioncmp() does, with runs of digits compared as numbers.
func CompareVersions(a, b string) int {
	differ := commonPrefix(a, b)
	start := differ
	for start > 0 && isDigit(a[start-1]) {
		start--
	}
	if !isDigit(byteAt(a, start)) || !isDigit(byteAt(b, start)) {
		return compareBytes(a, b)
	}
	aZeros, aDigits := digitRun(a[start:])
	bZeros, bDigits := digitRun(b[start:])
	switch {
	case aZeros != bZeros:
		return bZeros - aZeros // leading zeros make a fraction
	case aZeros == 0 && len(aDigits) != len(bDigits):
		return len(aDigits) - len(bDigits)
	}
	return compareBytes(a, b)
}

// digitRun splits the number at the start of s into a count of leading zeros and the rest.
func digitRun(s string) (zeros int, digits string) {
	end := 0
	for isDigit(byteAt(s, end)) {
		end++
	}
	for zeros < end-1 && s[zeros] == '0' {
		zeros++
	}
	return zeros, s[zeros:end]
}

func versionTest(op operator) eager {
	order := compareStrings(CompareVersions)
	return func(s *scope, args []Value) Value { return applyBinary(op, order(s, args), IntValue(0)) }
}

func versionInRange(_ *scope, args []Value) Value {
	if anyIs(Undefined, args[1:]) {
		return undefinedValue
	}
	if args[0].kind == Undefined || anyIs(Error, args) {
		return errorValue
	}
	version := textOf(args[0])
	low := textOf(args[1])
	high := textOf(args[2])
	return BoolValue(CompareVersions(low, version) <= 0 && CompareVersions(version, high) <= 0)
}
