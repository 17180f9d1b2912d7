package classad

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
)

func isKind(kind Kind) function {
	return ofOne(func(v Value) Value { return BoolValue(v.kind == kind) })
}

var numberPrefix = regexp.MustCompile(
	`(?i)^[+-]?(0x[0-9a-f]+(\.[0-9a-f]*)?(p[+-]?\d+)?|(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)`)

// leadingNumber reads as much of s as C's strtod would.
func leadingNumber(s string) (float64, bool) {
	text := Fold(numberPrefix.FindString(trimSpace(s)))
	switch {
	case strings.HasSuffix(text, "nan"):
		return math.NaN(), true
	case strings.Contains(text, "x") && !strings.Contains(text, "p"):
		text += "p0"
	}
	f, _ := strconv.ParseFloat(text, 64) // out of range is infinite
	return f, text != ""
}

func toReal(v Value) Value {
	switch v.kind {
	case Undefined:
		return v
	case Boolean, Integer, AbsTime:
		return RealValue(float64(v.integer()))
	case Real:
		return v
	case RelTime:
		return RealValue(math.Trunc(v.real()))
	case String:
		if f, ok := leadingNumber(v.text()); ok {
			return RealValue(f)
		}
	default:
	}
	return errorValue
}

func toInteger(v Value) Value {
	if v.kind == Boolean || v.kind == Integer || v.kind == AbsTime {
		return IntValue(v.integer())
	}
	v = toReal(v)
	if v.kind == Real {
		return IntValue(truncate(v.real()))
	}
	return v
}

func toBoolean(v Value) Value {
	switch v.kind {
	case Undefined:
		return v
	case Boolean, Integer, Real:
		return BoolValue(v.IsTrue())
	case RelTime:
		return BoolValue(v.real() != 0)
	case String:
		if word := Fold(v.text()); word == "true" || word == "false" {
			return BoolValue(word == "true")
		}
		return undefinedValue
	default:
		return errorValue
	}
}

func rounding(round func(float64) float64) function {
	return ofOne(func(v Value) Value {
		if v.kind == Integer {
			return v
		}
		v = toReal(v)
		if v.kind != Real {
			return errorValue
		}
		return IntValue(truncate(round(v.real())))
	})
}

func pow(_ *scope, args []Value) Value {
	base := args[0]
	exponent := args[1]
	if base.kind == Integer && exponent.kind == Integer && exponent.integer() >= 0 {
		return IntValue(truncate(math.Pow(base.float(), exponent.float()) + 0.5))
	}
	base = toReal(base)
	exponent = toReal(exponent)
	if base.kind != Real || exponent.kind != Real {
		return errorValue
	}
	return RealValue(math.Pow(base.real(), exponent.real()))
}

func quantize(_ *scope, args []Value) Value {
	v := args[0]
	step := args[1]
	amount := toReal(v)
	if amount.kind != Real {
		return errorValue
	}
	if step.kind == List {
		steps := step.Items()
		if len(steps) == 0 {
			return v
		}
		for _, step = range steps {
			if candidate := toReal(step); candidate.kind != Real {
				return errorValue
			} else if candidate.real() >= amount.real() {
				return step
			}
		}
	}
	size := toReal(step)
	switch {
	case size.kind != Real:
		return errorValue
	case math.Abs(size.real()) <= 1e-8:
		return v
	case v.kind == Integer && step.kind == Integer:
		return IntValue((v.integer() + step.integer() - 1) / step.integer() * step.integer())
	}
	return RealValue(math.Ceil(amount.real()/size.real()) * size.real())
}

// random depends only on the context's clock, so that a snapshot always gives the same plan.
func random(s *scope, args []Value) Value {
	s.run.draws++
	source := rand.New(rand.NewPCG(uint64(s.run.now.UnixNano()), s.run.draws))
	switch {
	case len(args) == 0:
		return RealValue(source.Float64())
	case args[0].kind == Integer && args[0].integer() > 0:
		return IntValue(source.Int64N(args[0].integer()))
	case args[0].kind == Real && args[0].real() > 0:
		return RealValue(source.Float64() * args[0].real())
	}
	return errorValue
}
