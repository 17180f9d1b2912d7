package classad

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
)

// recordedCase is an answer recorded from HTCondor 25.7.2.
type recordedCase struct {
	ID, Expr, My, Target, Syntax, Want, Type string
	WantOld                                  string `json:"want_old"`
	Match                                    *bool
}

// knownDifferences are listed in docs/languages.md.
var knownDifferences = map[string]struct{ value, kind string }{
	`regexp("^(<(?1)*>)$","<<><>>")`: {"error", "error"},
	// Here the recording differs from the tools of 23.9.6 and 25.14.1, and we follow those.
	`countMatches(Capability, AvailableGPUs)`: {"3", "integer"},
	`evalInEachContext(Capability, AvailableGPUs)`: {
		"{ 7.000000000000000E+00,9.000000000000000E+00,8.000000000000000E+00 }", "list",
	},
}

func mustRead(t testing.TB, text string) *Ad {
	t.Helper()
	ads, err := ReadAll(strings.NewReader(text), "test")
	if err != nil {
		t.Fatal(err)
	}
	if len(ads) == 0 {
		return nil
	}
	return ads[0]
}

func recordedCases(t testing.TB) []recordedCase {
	t.Helper()
	data, err := os.ReadFile("testdata/expressions.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var cases []recordedCase
	for line := range bytes.Lines(data) {
		var c recordedCase
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestRecordedAnswers(t *testing.T) {
	for _, c := range recordedCases(t) {
		t.Run(c.ID, func(t *testing.T) {
			syntax := OldSyntax
			if c.Syntax == "new" {
				syntax = NewSyntax
			}
			e, err := Parse(c.Expr, syntax)
			if (err != nil) != (c.Type == "parse_error") {
				t.Fatalf("%s: parse error %v, want type %s", c.Expr, err, c.Type)
			}
			if err != nil {
				return
			}
			if ours, differs := knownDifferences[c.Expr]; differs {
				c.Want = ours.value
				c.Type = ours.kind
			}
			context := Context{My: mustRead(t, c.My), Target: mustRead(t, c.Target), Now: time.Now()}
			got := context.Eval(e)
			if got.String() != c.Want || got.Kind().String() != c.Type {
				t.Errorf("%s = %s (%s), want %s (%s)", c.Expr, got, got.Kind(), c.Want, c.Type)
			}
			if old, _ := Literal(got).OldSyntax(); c.WantOld != "" && old != c.WantOld {
				t.Errorf("%s = %s in old syntax, want %s", c.Expr, old, c.WantOld)
			}
			if c.Match != nil && context.Matches() != *c.Match {
				t.Errorf("match is %t", !*c.Match)
			}
		})
	}
}

// The answers are those of HTCondor 25.14.1.
func TestEdgesOfTheFunctions(t *testing.T) {
	t.Parallel()
	const when = `absTime("2026-09-01T04:05:06Z")`
	for text, want := range map[string]string{
		`eval(undefined)`:                                     "error",
		`evalInEachContext(Size, {})`:                         "{  }",
		`countMatches(Ok, {[Ok=true],[Ok=false],[Ok=true]})`:  "2",
		`sum(evalInEachContext(Size, {[Size=1],[Size=2]}))`:   "3",
		`regexps("(a)|(b)", "a", "\\2")`:                      "error",
		`regexps("(a)|(b)", "b", "[\\1]")`:                    `"[]"`,
		`regexp("a$", "a\n")`:                                 "true",
		`splitTime(undefined)`:                                "undefined",
		`formatTime(splitTime(` + when + `), "%F %H")`:        `"2026-09-01 04"`,
		`formatTime(` + when + `, "%-d|%_H|%0e|%05d|%_5S")`:   `"1| 4|01|00001|    6"`,
		`formatTime(` + when + `, "%^a|%#b|%#p|%10B")`:        `"TUE|SEP|am| September"`,
		`formatTime(` + when + `, "%f %N %L %v %+ %:z %q %")`: `"%f %N %L %v %+ %:z %q %"`,
	} {
		e, err := Parse(text, NewSyntax)
		if got := (Context{}).Eval(e).String(); err != nil || got != want {
			t.Errorf("%s is %s, and not %s", text, got, want)
		}
	}
}

func TestXMLGivesTheAdsOfLong(t *testing.T) {
	t.Parallel()
	const xml = `<?xml version="1.0"?>
<!DOCTYPE classads SYSTEM "classads.dtd">
<classads><c>
<a n="I"><i>-3</i></a><a n="R"><r>1.5E+00</r></a><a n="S"><s>a "b" &lt;\303\251</s></a><a n="B"><b v="t"/></a>
<a n="U"><un/></a><a n="E"><e>I &gt; 0 &amp;&amp; B</e></a><a n="L"><l><i>1</i><c><a n="X"><er/></a></c></l></a>
</c></classads>`
	got := mustRead(t, xml)
	want := mustRead(
		t,
		"I = -3\nR = 1.5\nS = \"a \\\"b\\\" <é\"\nB = true\nU = undefined\nE = I > 0 && B\nL = {1, [X = error]}",
	)
	for name, a := range want.Attributes() {
		if e := got.Lookup(name); e == nil || e.String() != a.Expr.String() {
			t.Errorf("%s is %v, and not %v", a.Name, e, a.Expr)
		}
	}
	if _, err := ReadAll(strings.NewReader(xml[:len(xml)-20]), "cut.xml"); err == nil ||
		!strings.Contains(err.Error(), "cut.xml:5: the XML is cut off") {
		t.Errorf("a file that is cut off gave %v", err)
	}
}
