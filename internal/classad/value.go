package classad

import (
	"math"
	"unsafe"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds of value.
const (
	Undefined Kind = iota
	Error
	Boolean
	Integer
	Real
	String
	AbsTime
	RelTime
	List
	Record
)

// String returns the kind's name in HTCondor's manual.
func (k Kind) String() string {
	return [...]string{
		"undefined",
		"error",
		"boolean",
		"integer",
		"real",
		"string",
		"abstime",
		"reltime",
		"list",
		"classad",
	}[k]
}

// Value is the result of an evaluation. The zero Value is undefined.
// It is a union, so that it fits in registers and a string needs no allocation. Only this file touches ref.
type Value struct {
	kind Kind
	zone int32          // seconds east of UTC, for AbsTime
	bits uint64         // for String, its length
	ref  unsafe.Pointer // a String's bytes, a List's elements or a Record's scope
}

// elements stay unevaluated until they are used.
type elements struct {
	items []node
	scope *scope
}

var (
	undefinedValue = Value{}
	errorValue     = Value{kind: Error}
)

// BoolValue returns b as a value.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Boolean, bits: 1}
	}
	return Value{kind: Boolean}
}

// IntValue returns i as a value.
func IntValue(i int64) Value { return Value{kind: Integer, bits: uint64(i)} }

// RealValue returns f as a value.
func RealValue(f float64) Value { return Value{kind: Real, bits: math.Float64bits(f)} }

// StringValue returns s as a value.
func StringValue(s string) Value {
	return Value{kind: String, bits: uint64(len(s)), ref: unsafe.Pointer(unsafe.StringData(s))}
}

func (s *scope) value() Value {
	if s == nil {
		return undefinedValue
	}
	return Value{kind: Record, ref: unsafe.Pointer(s)}
}

func (s *scope) list(items []node) Value {
	return Value{kind: List, ref: unsafe.Pointer(&elements{items, s})}
}

func relTimeValue(seconds float64) Value {
	return Value{kind: RelTime, bits: math.Float64bits(seconds)}
}

func absTimeValue(unix int64, zone int32) Value {
	return Value{kind: AbsTime, zone: zone, bits: uint64(unix)}
}

func listValue(s *scope, values []Value) Value {
	items := make([]node, len(values))
	for i, v := range values {
		items[i] = &literal{v}
	}
	s.run.spend(len(values))
	return s.list(items)
}

func stringListValue(s *scope, texts []string) Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = StringValue(text)
	}
	return listValue(s, values)
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

func (v Value) integer() int64  { return int64(v.bits) }
func (v Value) real() float64   { return math.Float64frombits(v.bits) }
func (v Value) text() string    { return unsafe.String((*byte)(v.ref), v.bits) }
func (v Value) list() *elements { return (*elements)(v.ref) }
func (v Value) record() *scope  { return (*scope)(v.ref) }

// run returns the evaluation that a list or a record still belongs to, or nil.
func (v Value) run() *evaluation {
	switch v.kind {
	case List:
		return v.list().scope.run
	case Record:
		return v.record().run
	default:
		return nil
	}
}

func (v Value) exceptional() bool { return v.kind <= Error }
func (v Value) numeric() bool     { return Boolean <= v.kind && v.kind <= Real }

// float is the value of a numeric v.
func (v Value) float() float64 {
	if v.kind == Real {
		return v.real()
	}
	return float64(v.integer())
}

// Bool returns the truth of a boolean or a number.
func (v Value) Bool() (truth, ok bool) {
	if v.kind == Real {
		return v.real() != 0, true
	}
	return v.numeric() && v.bits != 0, v.numeric()
}

// IsTrue reports whether the value would satisfy a Requirements expression.
func (v Value) IsTrue() bool {
	truth, _ := v.Bool()
	return truth
}

// Float returns the value of a number or a boolean.
func (v Value) Float() (float64, bool) {
	if !v.numeric() {
		return 0, false
	}
	return v.float(), true
}

// Int returns the value of a number or a boolean, without any fraction.
func (v Value) Int() (int64, bool) {
	switch {
	case v.kind == Real:
		return truncate(v.real()), true
	case v.numeric():
		return v.integer(), true
	}
	return 0, false
}

// Text returns the contents of a string.
func (v Value) Text() (string, bool) {
	if v.kind != String {
		return "", false
	}
	return v.text(), true
}

// Items evaluates the elements of a list. It returns nil for any other value.
func (v Value) Items() []Value {
	if v.kind != List {
		return nil
	}
	values := make([]Value, len(v.list().items))
	for i := range values {
		values[i] = v.item(i)
	}
	return values
}

func (v Value) item(i int) Value { return v.list().scope.enter(v.list().items[i]) }

// truncate converts as x86 does, on every platform.
func truncate(f float64) int64 {
	if !(math.Abs(f) < 1<<63) {
		return math.MinInt64
	}
	return int64(f)
}
