package classad

import (
	"cmp"
	"math"
)

// worstOf is the result of a strict operation of which one operand is undefined or error.
func worstOf(a, b Value) Value {
	if a.kind == Error || b.kind == Error {
		return errorValue
	}
	return undefinedValue
}

func applyUnary(op operator, v Value) Value {
	signed := v.kind == Integer || v.kind == Real || v.kind == RelTime
	switch {
	case v.exceptional(), op == opAdd && signed:
		return v
	case op == opNot && v.numeric():
		return BoolValue(!v.IsTrue())
	case op == opBitNot && v.kind == Integer:
		return IntValue(^v.integer())
	case op == opSubtract && v.kind == Integer:
		return IntValue(-v.integer())
	case op == opSubtract && signed:
		v.bits = math.Float64bits(-v.real())
		return v
	}
	return errorValue
}

func applyBinary(op operator, a, b Value) Value {
	switch {
	case op == opIs || op == opIsnt:
		return identity(op, a, b)
	case a.exceptional() || b.exceptional():
		return worstOf(a, b)
	case opEqual <= op && op <= opGreaterEqual:
		return comparison(op, a, b)
	case op < opAdd:
		return bitwise(op, a, b)
	case !a.numeric() || !b.numeric():
		return timeArithmetic(op, a, b)
	case a.kind == Real || b.kind == Real:
		return realArithmetic(op, a.float(), b.float())
	}
	return integerArithmetic(op, a.integer(), b.integer())
}

func identity(op operator, a, b Value) Value {
	var same bool
	switch {
	case a.kind != b.kind:
	case a.kind == List || a.kind == Record:
		return errorValue
	case a.kind == String:
		same = a.text() == b.text()
	case a.kind == Real || a.kind == RelTime:
		same = a.real() == b.real()
	default:
		same = a.bits == b.bits && a.zone == b.zone
	}
	return BoolValue(same == (op == opIs))
}

func comparison(op operator, a, b Value) Value {
	switch {
	case a.kind == String && b.kind == String:
		return ordered(op, compareFolded(a.text(), b.text()), 0)
	case a.numeric() && b.numeric() && (a.kind == Real || b.kind == Real):
		return ordered(op, a.float(), b.float())
	case a.numeric() && b.numeric(), a.kind == AbsTime && b.kind == AbsTime:
		return ordered(op, a.integer(), b.integer())
	case a.kind == RelTime && b.kind == RelTime:
		return ordered(op, a.real(), b.real())
	}
	return errorValue
}

func ordered[T cmp.Ordered](op operator, a, b T) Value {
	switch op {
	case opEqual:
		return BoolValue(a == b)
	case opNotEqual:
		return BoolValue(a != b)
	case opLess:
		return BoolValue(a < b)
	case opLessEqual:
		return BoolValue(a <= b)
	case opGreater:
		return BoolValue(a > b)
	default:
		return BoolValue(a >= b)
	}
}

func bitwise(op operator, a, b Value) Value {
	if a.kind != Integer || b.kind != Integer {
		return errorValue
	}
	x := a.integer()
	y := b.integer()
	switch op {
	case opBitOr:
		return IntValue(x | y)
	case opBitXor:
		return IntValue(x ^ y)
	case opBitAnd:
		return IntValue(x & y)
	case opShiftLeft:
		return IntValue(x << (y & 63))
	case opShiftRight:
		if x < 0 {
			return IntValue(x >> min(max(y, 0), 63)) // HTCondor shifts a negative number one bit at a time
		}
		return IntValue(x >> (y & 63))
	default:
		if x < 0 {
			return IntValue(int64(a.bits>>1) >> ((y - 1) & 63))
		}
		return IntValue(x >> (y & 63))
	}
}

func integerArithmetic(op operator, a, b int64) Value {
	switch {
	case op == opAdd:
		return IntValue(a + b)
	case op == opSubtract:
		return IntValue(a - b)
	case op == opMultiply:
		return IntValue(a * b)
	case b == 0:
		return errorValue
	case op == opModulo:
		return IntValue(a % b)
	case a == math.MinInt64 && b == -1:
		return IntValue(math.MaxInt64)
	}
	return IntValue(a / b)
}

func realArithmetic(op operator, a, b float64) Value {
	var result float64
	switch op {
	case opAdd:
		result = a + b
	case opSubtract:
		result = a - b
	case opMultiply:
		result = a * b
	case opDivide:
		result = a / b
	default:
		return errorValue
	}
	// HTCondor takes positive infinity, and only that, for an overflow.
	if math.IsInf(result, 1) {
		return errorValue
	}
	return RealValue(result)
}

func timeArithmetic(op operator, a, b Value) Value {
	if (op == opAdd && b.kind == AbsTime) || (op == opMultiply && b.kind == RelTime) {
		a, b = b, a
	}
	sign := 1.0
	if op == opSubtract {
		sign = -1
	}
	additive := op == opAdd || op == opSubtract
	scalar := b.kind == Integer || b.kind == Real
	switch {
	case additive && a.kind == AbsTime && b.kind == RelTime:
		return absTimeValue(a.integer()+truncate(sign*b.real()), a.zone)
	case additive && a.kind == RelTime && b.kind == RelTime:
		return relTimeValue(a.real() + sign*b.real())
	case op == opSubtract && a.kind == AbsTime && b.kind == AbsTime:
		return relTimeValue(float64(a.integer() - b.integer()))
	case op == opMultiply && a.kind == RelTime && scalar:
		return relTimeValue(a.real() * b.float())
	case op == opDivide && a.kind == RelTime && scalar:
		return relTimeValue(a.real() / b.float())
	}
	return errorValue
}
