package backtrack_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"condor-balancer/internal/classad/backtrack"
)

func unlimited(int) bool { return true }

func TestWhatGoLacks(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ pattern, subject, want string }{
		{`a(?=b)`, "ac ab", "[3 4]"},
		{`a(?!b)`, "ab ac", "[3 4]"},
		{`(?<=a|bc)d`, "cd bcd", "[5 6]"},
		{`(?<!a)d`, "ad d", "[3 4]"},
		{`(?i)(a.)\1`, "xabAB", "[1 5 1 3]"},
		{`(?<n>a)\k<n>`, "aa", "[0 2 0 1]"},
		{`a++a`, "aaa", "[]"},
		{`(?>a|ab)c`, "abc", "[]"},
		{`a\Kb`, "ab", "[1 2]"},
		{`a$`, "a\n", "[0 1]"},
		{`a\z`, "a\n", "[]"},
		{`(?x) a \h b # comment`, "a\tb", "[0 3]"},
		{`\Qa.\E+`, "ab a..", "[3 6]"},
		{`(?!(a)b)a`, "ab ac", "[3 4 -1 -1]"},
		{"\xe9.", "\xe9\xff", "[0 2]"},
	} {
		p, err := backtrack.Compile(c.pattern, "", 1000)
		if err != nil {
			t.Errorf("%s: %v", c.pattern, err)
		} else if got := fmt.Sprint(p.Find(c.subject, 0, unlimited)); got != c.want {
			t.Errorf("%s in %q gives %s, not %s", c.pattern, c.subject, got, c.want)
		}
	}
}

func TestWrongPatternsAreRefused(t *testing.T) {
	t.Parallel()
	for _, pattern := range []string{
		`(`,
		`)`,
		`*`,
		`a**`,
		`[a`,
		`\`,
		`\2(a)`,
		`(?<=a+)b`,
		`(a)(?1)`,
		`a{2,1}`,
		`(a{999}){999}`,
	} {
		if _, err := backtrack.Compile(pattern, "", 1000); err == nil {
			t.Errorf("%s was accepted", pattern)
		}
	}
}

func TestTheStepsOfAMatchAreAlwaysTheSame(t *testing.T) {
	t.Parallel()
	p, err := backtrack.Compile(`^(?=a)(a+)+$`, "", 1000)
	if err != nil {
		t.Fatal(err)
	}
	stepsFor := func(length int) (used int) {
		p.Find(strings.Repeat("a", length)+"b", 0, func(steps int) bool {
			used += steps
			return used < 100_000
		})
		return used
	}
	few := stepsFor(8)
	again := stepsFor(8)
	cutOff := stepsFor(60)
	if few != again || few > 10_000 || cutOff > 101_000 {
		t.Errorf("took %d, %d and %d steps", few, again, cutOff)
	}
}

func TestItAgreesWithGoWhereBothApply(t *testing.T) {
	t.Parallel()
	atom := rapid.SampledFrom([]string{"a", "B", ".", `\d`, "[^a]", "(a|b1)", "(?:ab)", "(?i:b)", `\.`})
	quantifier := rapid.SampledFrom([]string{"", "", "*", "+", "?", "*?", "+?", "{2}", "{1,2}", "|", `\b`})
	rapid.Check(t, func(t *rapid.T) {
		var pattern string
		for range rapid.IntRange(1, 4).Draw(t, "length") {
			pattern += atom.Draw(t, "atom") + quantifier.Draw(t, "quantifier")
		}
		subject := rapid.StringMatching(`[abB1. ]{0,8}`).Draw(t, "subject")
		p, err := backtrack.Compile(pattern, "", 1000)
		if err != nil {
			t.Fatal(err)
		}
		want := regexp.MustCompile(pattern).FindStringSubmatchIndex(subject)
		if got := p.Find(subject, 0, unlimited); !slices.Equal(got, want) {
			t.Fatalf("%s gives %v, not %v", pattern, got, want)
		}
	})
}
