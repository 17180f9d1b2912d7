package classad

import "slices"

// function gets its arguments unevaluated.
type function func(s *scope, args []node) Value

// eager is a function that needs only its arguments' values.
type eager func(s *scope, args []Value) Value

const unlimited = maxEvalSteps

// taking checks the number of arguments and evaluates them.
func taking(fewest, most int, f eager) function {
	return func(s *scope, args []node) Value {
		if len(args) < fewest || len(args) > most {
			return errorValue
		}
		run := s.run
		result := errorValue
		base := len(run.arguments)
		for i := 0; i < len(args) && !run.failed; i++ {
			v := args[i].eval(s)
			run.arguments = append(run.arguments, v)
			if v.kind == String {
				run.spend(len(v.text()) / argumentBytesPerStep)
			}
		}
		if !run.failed {
			result = f(s, slices.Clip(run.arguments[base:]))
		}
		run.arguments = run.arguments[:base]
		return result
	}
}

// ofOne adapts a function of one value without allocating.
func ofOne(f func(Value) Value) function {
	return func(s *scope, args []node) Value {
		if len(args) != 1 {
			return errorValue
		}
		v := args[0].eval(s)
		if !s.run.spend(v.weight()) {
			return errorValue
		}
		return f(v)
	}
}

// strict makes f undefined or error when an argument is.
func strict(f eager) eager {
	return func(s *scope, args []Value) Value {
		switch {
		case anyIs(Error, args):
			return errorValue
		case anyIs(Undefined, args):
			return undefinedValue
		}
		return f(s, args)
	}
}

// lenient makes f undefined when an argument is, even beside an error.
func lenient(f eager) eager {
	return func(s *scope, args []Value) Value {
		if anyIs(Undefined, args) {
			return undefinedValue
		}
		return f(s, args)
	}
}

// onStrings makes f an error unless every argument is a string.
func onStrings(f func(s *scope, args []string) Value) eager {
	return func(s *scope, args []Value) Value {
		texts := make([]string, len(args))
		for i, arg := range args {
			if arg.kind != String {
				return errorValue
			}
			texts[i] = arg.text()
		}
		return f(s, texts)
	}
}

func anyIs(kind Kind, values []Value) bool {
	for _, v := range values {
		if v.kind == kind {
			return true
		}
	}
	return false
}

func optional(args []string, i int, fallback string) string {
	if i < len(args) {
		return args[i]
	}
	return fallback
}

func newCall(spelling string, args []node) *call {
	return &call{spelling: spelling, function: functions[Fold(spelling)], args: args}
}

func (n *call) eval(s *scope) Value {
	if n.function == nil || !s.run.spend(1+len(n.args)) {
		return errorValue
	}
	return n.function(s, n.args)
}
