package classad

import "slices"

func size(v Value) Value {
	switch v.kind {
	case Undefined:
		return v
	case String:
		return IntValue(int64(len(v.text())))
	case List:
		return IntValue(int64(len(v.list().items)))
	case Record:
		return IntValue(int64(v.record().ad.Len()))
	default:
		return errorValue
	}
}

// overList applies summary to the numbers in a list, skipping what is undefined.
func overList(summary func([]Value) Value) function {
	over := func(_ *scope, items []Value) Value {
		numbers := slices.DeleteFunc(items, func(item Value) bool { return item.kind == Undefined })
		if slices.ContainsFunc(numbers, func(item Value) bool { return !item.numeric() }) {
			return errorValue
		}
		return summary(numbers)
	}
	written := taking(0, unlimited, over)
	computed := ofOne(func(v Value) Value {
		if v.kind != List {
			return worstOrError(v)
		}
		return over(nil, v.Items())
	})
	return func(s *scope, args []node) Value {
		// A list that is written out, as in the default RequestDisk, need not be built.
		if len(args) == 1 {
			if l, ok := args[0].(*list); ok && s.run.spend(len(l.items)) {
				return written(s, l.items)
			}
		}
		return computed(s, args)
	}
}

// worstOrError is the result for an argument of the wrong type.
func worstOrError(v Value) Value {
	if v.kind == Undefined {
		return v
	}
	return errorValue
}

func sum(numbers []Value) Value {
	if len(numbers) == 0 {
		return IntValue(0)
	}
	total := numbers[0]
	for _, n := range numbers[1:] {
		total = applyBinary(opAdd, total, n)
	}
	return total
}

func average(numbers []Value) Value {
	if len(numbers) == 0 {
		return IntValue(0)
	}
	return applyBinary(opDivide, sum(numbers), RealValue(float64(len(numbers))))
}

func extreme(beats operator) func([]Value) Value {
	return func(numbers []Value) Value {
		if len(numbers) == 0 {
			return undefinedValue
		}
		best := numbers[0]
		for _, n := range numbers[1:] {
			if comparison(beats, n, best).IsTrue() {
				best = n
			}
		}
		if anyIs(Real, numbers) {
			return RealValue(best.float())
		}
		if len(numbers) > 1 {
			return toInteger(best)
		}
		return best
	}
}

func member(s *scope, args []Value) Value {
	if args[0].kind == Undefined {
		return undefinedValue
	}
	if args[0].kind == Error && args[1].kind != Undefined {
		return errorValue
	}
	return search(s, opEqual, args[0], args[1])
}

func identicalMember(s *scope, args []Value) Value { return search(s, opIs, args[0], args[1]) }

func search(s *scope, op operator, wanted, list Value) Value {
	if list.kind != List {
		return worstOrError(list)
	}
	if wanted.kind == List || wanted.kind == Record {
		return errorValue
	}
	for i := range list.list().items {
		if s.run.spend(wanted.weight()) && applyBinary(op, list.item(i), wanted).IsTrue() {
			return BoolValue(true)
		}
	}
	return BoolValue(false)
}

var comparisonsByName = map[string]operator{
	"<": opLess, "<=": opLessEqual, ">": opGreater, ">=": opGreaterEqual, "==": opEqual, "!=": opNotEqual,
	"is": opIs, "isnt": opIsnt, "=?=": opIs, "=!=": opIsnt,
}

// compareEach stops at the first element whose comparison is decisive: true for any, false for all.
func compareEach(decisive bool) eager {
	return func(s *scope, args []Value) Value {
		name, ok := args[0].Text()
		if !ok {
			return worstOrError(args[0])
		}
		op, ok := comparisonsByName[name]
		if !ok {
			return errorValue
		}
		if args[1].kind != List {
			return worstOrError(args[1])
		}
		for _, item := range args[1].Items() {
			if !s.run.spend(item.weight()) {
				return errorValue
			}
			outcome := applyBinary(op, item, args[2])
			switch outcome.kind {
			case Error:
				return outcome
			case Undefined:
				return BoolValue(false)
			default:
			}
			if outcome.IsTrue() == decisive {
				return BoolValue(decisive)
			}
		}
		return BoolValue(!decisive)
	}
}
