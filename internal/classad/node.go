package classad

// node is one element of a parsed expression.
type node interface {
	eval(s *scope) Value
}

type (
	literal struct{ value Value }

	// reference is a bare name, or with absolute set, ".name".
	reference struct {
		field
		special  special
		absolute bool
	}

	// selection is "base.name".
	selection struct {
		field
		base node
	}

	subscript   struct{ base, index node }
	parentheses struct{ inner node }

	unary struct {
		op      operator
		operand node
	}

	binary struct {
		op          operator
		left, right node
	}

	// logical is a run of && or of ||, kept flat because real ones are long.
	logical struct {
		op       operator
		operands []node
	}

	// conditional with no yes branch is "test ?: no".
	conditional struct{ test, yes, no node }

	call struct {
		spelling string
		function function // nil if unknown
		args     []node
	}

	list   struct{ items []node }
	record struct{ ad *Ad }
)

// special marks the names that mean something when no ad defines them.
type special uint8

const (
	ordinaryName special = iota
	selfName
	targetName
	parentName
	rootName
	currentTimeName
)

var specialNames = [...]struct {
	name    Name
	meaning special
}{
	{NameOf("my"), selfName}, {NameOf("self"), selfName},
	{NameOf("target"), targetName}, {NameOf("other"), targetName},
	{NameOf("parent"), parentName}, {NameOf("root"), rootName}, {NameOf("toplevel"), rootName},
	{NameOf("CurrentTime"), currentTimeName},
}

func specialOf(name Name) special {
	for i := range specialNames {
		if specialNames[i].name.folded == name.folded {
			return specialNames[i].meaning
		}
	}
	return ordinaryName
}

func newReference(spelling string) *reference {
	name := NameOf(spelling)
	return &reference{field: field{name, spelling}, special: specialOf(name)}
}

type operator uint8

const (
	opNone operator = iota
	opOr
	opAnd
	opBitOr
	opBitXor
	opBitAnd
	opEqual
	opNotEqual
	opIs
	opIsnt
	opLess
	opLessEqual
	opGreater
	opGreaterEqual
	opShiftLeft
	opShiftRight
	opShiftRightUnsigned
	opAdd
	opSubtract
	opMultiply
	opDivide
	opModulo
	opNot
	opBitNot
)

// operators gives each operator's spelling, and how tightly it binds between two operands (0: it cannot).
var operators = [...]struct {
	spelling   string
	precedence int
}{
	opOr: {"||", 1}, opAnd: {"&&", 2}, opBitOr: {"|", 3}, opBitXor: {"^", 4}, opBitAnd: {"&", 5},
	opEqual: {"==", 6}, opNotEqual: {"!=", 6}, opIs: {"=?=", 6}, opIsnt: {"=!=", 6},
	opLess: {"<", 7}, opLessEqual: {"<=", 7}, opGreater: {">", 7}, opGreaterEqual: {">=", 7},
	opShiftLeft: {"<<", 8}, opShiftRight: {">>", 8}, opShiftRightUnsigned: {">>>", 8},
	opAdd: {"+", 9}, opSubtract: {"-", 9},
	opMultiply: {"*", 10}, opDivide: {"/", 10}, opModulo: {"%", 10},
	opNot: {"!", 0}, opBitNot: {"~", 0},
}
