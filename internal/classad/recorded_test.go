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
var knownDifferences = map[string]string{
	`regexp("^(<(?1)*>)$","<<><>>")`: "error",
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
				c.Want = ours
				c.Type = ours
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
