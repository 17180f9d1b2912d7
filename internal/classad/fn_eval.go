package classad

import (
	"slices"
	"strings"
)

func ifThenElse(s *scope, args []node) Value {
	if len(args) != 3 {
		return errorValue
	}
	return choose(s, args[0].eval(s), args[1], args[2])
}

func evalString(s *scope, args []Value) Value {
	text, ok := toString(args[0]).Text()
	if !ok {
		return errorValue
	}
	if !s.run.spend(len(text)) {
		return errorValue
	}
	root, err := parse(text, NewSyntax)
	if err != nil {
		return errorValue
	}
	return s.enter(root)
}

// referent finds the attribute that n names, without evaluating it.
func (s *scope) referent(n node) (e *Expr, home *scope, isReference bool) {
	switch n := n.(type) {
	case *reference:
		e, home = s.find(n.name)
		if e == nil {
			e, home = s.other.find(n.name)
		}
		return e, home, true
	case *selection:
		if base := n.base.eval(s); base.kind == Record {
			e, home = base.record().find(n.name)
		}
		return e, home, true
	}
	return nil, nil, false
}

func unparseAttribute(s *scope, args []node) Value {
	if len(args) != 1 {
		return errorValue
	}
	switch e, _, isReference := s.referent(args[0]); {
	case !isReference:
		return errorValue
	case e == nil:
		return StringValue("")
	default:
		text := e.String()
		s.run.spend(len(text) / bytesPerStep)
		return StringValue(text)
	}
}

// unresolved lists the names that an attribute needs from another ad, or tests them against a pattern.
func unresolved(s *scope, args []node) Value {
	if len(args) < 1 || len(args) > 2 {
		return errorValue
	}
	e, home, isReference := s.referent(args[0])
	if !isReference {
		return errorValue
	}
	if e == nil {
		return undefinedValue
	}
	var needs []Reference
	home.ad.Follow(e, func(r Reference, own *Expr) {
		if s.run.spend(1) && own == nil && r.Side != MySide {
			needs = append(needs, r)
		}
	})
	slices.SortFunc(needs, func(a, b Reference) int { return compareFolded(sortKey(a), sortKey(b)) })
	names := make([]string, len(needs))
	for i, need := range needs {
		names[i] = need.Spelling
	}
	if len(args) == 1 {
		return StringValue(strings.Join(names, ","))
	}
	pattern, ok := args[1].eval(s).Text()
	if !ok {
		return errorValue
	}
	return anyMatch(s, pattern, "i", stringListValue(s, names).Items())
}

// sortKey orders names as they are written, TARGET included.
func sortKey(r Reference) string {
	if r.Side == TargetSide {
		return "target." + r.Spelling
	}
	return r.Spelling
}

// inEachContext evaluates args[0] inside each ad of the list args[1]. If that is no list, it returns its value.
func inEachContext(s *scope, args []node) (results []Value, contexts Value) {
	if len(args) != 2 {
		return nil, errorValue
	}
	// A named attribute stands for its expression, which still sees the rest of its own ad.
	test := args[0]
	around := s
	contexts = args[1].eval(s)
	if e, home, _ := s.referent(test); e != nil {
		test = e.root()
		around = home
	}
	for _, context := range contexts.Items() {
		if context.kind != Record {
			results = append(results, worstOrError(context))
			continue
		}
		results = append(results, around.child(context.record().ad).enter(test))
	}
	return results, contexts
}

func evalInEachContext(s *scope, args []node) Value {
	results, contexts := inEachContext(s, args)
	if contexts.kind != List {
		return worstOrError(contexts)
	}
	return listValue(s, results)
}

func countMatches(s *scope, args []node) Value {
	results, contexts := inEachContext(s, args)
	if contexts.kind != List && contexts.kind != Undefined {
		return errorValue
	}
	var count int64
	for _, result := range results {
		if result.IsTrue() {
			count++
		}
	}
	return IntValue(count)
}
