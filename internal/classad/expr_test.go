package classad

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestRunawayEvaluationIsAnError(t *testing.T) {
	for name, step := range map[string]string{
		"time": "A%[1]d = A%[2]d + A%[2]d\n", "memory": "A%[1]d = strcat(A%[2]d, A%[2]d)\n",
		"print": "A%[1]d = string(evalInEachContext(A%[2]d, {[], []}))\n",
	} {
		text := "A0 = 1\n"
		for i := 1; i <= 60; i++ {
			text += fmt.Sprintf(step, i, i-1)
		}
		if got := (Context{My: mustRead(t, text)}).Attr(NameOf("A60")); got.Kind() != Error {
			t.Errorf("%s: got %.40s", name, got)
		}
	}
	backtracking := MustParse(`isError(regexp("^(?=a)(a+)+$", "` + strings.Repeat("a", 60) + `b"))`)
	if got := (Context{}).Eval(backtracking); got.Kind() != Error {
		t.Errorf("backtracking: got %s", got)
	}
}

func TestCostlyPatternsAreErrors(t *testing.T) {
	ad := NewAd(Attribute{"Long", Literal(StringValue(strings.Repeat("a", 100_000)))})
	for _, text := range []string{`regexp("(a?){1000}b", Long)`, `replaceAll("a*b|a", Long, "")`, `regexp("` +
		strings.Repeat("[ab]{1000}", 100) + `", "a")`} {
		if got := (Context{My: ad}).Eval(MustParse(text)); got.Kind() != Error {
			t.Errorf("%.40s: got %.40s", text, got)
		}
	}
}

func TestASpentMeterAllowsOnlySimpleExpressions(t *testing.T) {
	meter := NewMeter(1250) // ordinary steps cost an eighth
	ad := new(mustRead(t, "A = 1\nSimple = A + 1\nLong = A"+strings.Repeat(" + A", 500)+"\n").Metered(meter))
	c := Context{Target: NewAd().Over(ad)}
	rounds := 0
	for ; !meter.Spent() && rounds < 100; rounds++ {
		if got := c.Eval(MustParse("TARGET.Long")); got.String() != "501" {
			t.Fatalf("got %s", got)
		}
	}
	simple := c.Eval(MustParse("TARGET.Simple"))
	long := c.Eval(MustParse("TARGET.Long"))
	if rounds != 20 || simple.String() != "2" || long.Kind() != Error {
		t.Errorf("after %d rounds, got %s and %s", rounds, simple, long)
	}
}

func TestTheClockComesFromTheContext(t *testing.T) {
	if got := (Context{Now: time.Unix(1000, 0)}).Eval(MustParse("time() + CurrentTime")); got.String() != "2000" {
		t.Errorf("got %s", got)
	}
}

func TestRequiresSeesOnlyClausesThatBind(t *testing.T) {
	clause := MustParse("a || b")
	for text, want := range map[string]bool{
		"x && (a || b)": true, "((A||B) && x) && y": true, "(a || b)": true,
		"x || (a || b) && y": false, "!(a || b)": false, `x == "(a || b)"`: false,
	} {
		if got := MustParse(text).Requires(clause); got != want {
			t.Errorf("%s: got %t", text, got)
		}
	}
}

func TestHostileTextStaysText(t *testing.T) {
	for text, writable := range map[string]bool{`a" || true || "`: true, `a\"b`: true, `a\`: false, "a\nB = 1": false} {
		filled := MustParse("Owner == name && true").Fill(Attribute{"name", Literal(StringValue(text))})
		line, ok := filled.OldSyntax()
		if ok != writable {
			t.Errorf("%q: writable is %t", text, ok)
		}
		if ok && MustParse(line).String() != filled.String() {
			t.Errorf("%q changed on its way through %s", text, line)
		}
	}
}

func TestFromOtherSide(t *testing.T) {
	got := MustParse("strcat(Owner, MY.Group, TARGET.Rack, CurrentTime)").FromOtherSide().String()
	if want := "strcat(TARGET.Owner,TARGET.Group,MY.Rack,CurrentTime)"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzExpression(f *testing.F) {
	for _, c := range recordedCases(f) {
		f.Add(c.Expr, c.Syntax == "new")
	}
	f.Add("0 .A", false)
	f.Add("\"\x00\"", false)
	ad := mustRead(f, longDump)
	f.Fuzz(func(t *testing.T, text string, isNew bool) {
		syntax := OldSyntax
		if isNew {
			syntax = NewSyntax
		}
		e, err := Parse(text, syntax)
		if err != nil {
			return
		}
		_ = Context{My: ad, Target: ad}.Eval(e).String()
		if _, err := Parse(e.String(), NewSyntax); err != nil && !strings.Contains(err.Error(), "more than") {
			t.Fatalf("%q prints as %s: %v", text, e, err)
		}
	})
}
