package policy_test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/policy"
)

const rule = "BALANCER_RULES = spread\nBALANCER_RULE_spread_SCOPE = Machine\n" +
	"BALANCER_RULE_spread_PARTITION = Owner\nBALANCER_RULE_spread_LIMIT = 3\n"

func read(text string) (*policy.Policy, error) {
	c, err := config.Load("pool.conf", config.Options{Text: text})
	if err != nil {
		return nil, err
	}
	return policy.Read(c)
}

func TestErrorsNameTheLineAndTheFix(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"BALANCER_RULE_spread_BOUND = MXA": `:5: BALANCER_RULE_spread_BOUND is "MXA"; use MAX, MIN, ` +
			`EXACT or MULTIPLE`,
		"BALANCER_MOOD = act":                        ":5: BALANCER_MOOD is not a knob; did you mean BALANCER_MODE?",
		"BALANCER_RULE_sprad_EXCEPT = a":             "did you mean BALANCER_RULE_spread_EXCEPT?",
		"BALANCER_MODE = act # now":                  "a comment needs a line of its own",
		"BALANCER_RANK = pakc":                       "use pack",
		"BALANCER_MOVABLE = a +":                     ":5: BALANCER_MOVABLE is \"a +\"; that is not a ClassAd expression",
		"BALANCER_MOVABLE = $(NOTHING)":              "expands to nothing",
		"BALANCER_RULE_spread_LIMIT = -1":            "not below 0",
		"BALANCER_RULE_spread_LIMIT = NaN":           "use a number",
		"BALANCER_RULE_spread_LIMIT =":               ":1: rule spread needs BALANCER_RULE_spread_LIMIT",
		"BALANCER_RULE_spread_ITEM_LIMITS = a=50%":   "mixes numbers and shares",
		"BALANCER_RULE_spread_ITEM_LIMITS = a=1 A=2": "one limit",
		"BALANCER_RULE_spread_PAIR_LIMITS = a=1":     "ITEM/GROUP=LIMIT",
		"BALANCER_COOL_DOWN = soon":                  "such as 90s",
		"BALANCER_WINDOWS = Mon 25:00-26:00":         "list days, hours or both",
		"BALANCER_INTERVAL = 1h":                     ":5: BALANCER_LEASE_TIME must be",
		"BALANCER_SCHEDD_LOAD = 0":                   "0.001",
		"BALANCER_QUOTAS = a":                        "needs BALANCER_QUOTA_a_USERS",
		"BALANCER_QUOTAS = a.b":                      "needs its parent a",
		"BALANCER_PROFILES = big":                    "needs BALANCER_PROFILE_big_CPUS",

		"BALANCER_WINDOWS = Mon-Fri, 22:00-06:00":               "not clear on which days 22:00-06:00 holds",
		"BALANCER_WINDOWS = 22:00-06:00, Mon-Fri":               "not clear on which days",
		"BALANCER_WINDOWS = Sat 01:00-03:00, 05:00-07:00":       "not clear on which days",
		"BALANCER_WINDOWS = Fri, Sat 22:00-06:00":               "not clear whether Fri is open all day",
		"BALANCER_ACT_ON_NODES = 0.1":                           "the same for every ad",
		"BALANCER_ACT_ON_JOBS = 1/10.0":                         "the same for every ad",
		`BALANCER_ACT_ON_NODES = "node3"`:                       "the same for every ad",
		"BALANCER_PREEMPTIBLE_NODES = 80":                       "such as 80%",
		"BALANCER_MOVABLE = 2":                                  "the same for every ad",
		"BALANCER_RULE_spread_LIMIT = 0.7":                      "write a share as 70%",
		"BALANCER_MAX_BLACK_HOLES = 0.05":                       "with its sign",
		"BALANCER_SCHEDD_LOAD = 20":                             "such as 20%",
		`BALANCER_RULE_spread_SCOPE = "Machine"`:                "leave them out",
		"BALANCER_RULE_spread_EXCEPT = a # b is well again":     "a comment needs a line of its own",
		"BALANCER_COOL_DOWN = 1M":                               "such as 90s",
		"BALANCER_MEMORY_RESERVE = 2X":                          "such as 512M or 2G",
		"BALANCER_QUOTAS = a\nBALANCER_QUOTA_a_MIN_CPUS = 0.25": "such as 25%",
		"BALANCER_QUOTAS = a\nBALANCER_QUOTA_a_USERS = cms*":    "each owner by name",

		"BALANCER_RULE_spread_BOUND = MIN\nBALANCER_RULE_spread_PREVENT = limits": "only a MAX",

		"BALANCER_QUOTA_a.b_MIN_CPUS = 8":  ":5: BALANCER_QUOTA_a.b_MIN_CPUS is for a.b, which BALANCER_QUOTAS does not list",
		"BALANCER_PROFILE_big_MEMORY = 64": "is for big, which BALANCER_PROFILES does not list",

		"BALANCER_QUOTAS = physics\nBALANCER_QUOTA_physcs_USERS = a": "did you mean BALANCER_QUOTA_physics_USERS?",
	} {
		_, err := read(rule + line)
		if err == nil || !strings.Contains(err.Error(), "pool.conf:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestValues(t *testing.T) {
	t.Parallel()
	p, err := read(
		strings.ToLower(
			rule,
		) + "balancer_mode = ACT\nBALANCER_COOL_DOWN = 2 * $(HOUR)\nBALANCER_FENCE_TIME = 1.5d\n" +
			"BALANCER_OVERCOMMIT_FACTOR = 0\n" +
			`BALANCER_RULE_SPREAD_GROUP_LIMITS = "a b"=7, c = 1` +
			"\nBALANCER_RULE_spread_ITEM_LIMITS = n1=5\nBALANCER_RULE_old_SCOPE = Rack",
	)
	if err != nil {
		t.Fatal(err)
	}
	r := p.Rule("Spread")
	got := fmt.Sprint(
		r.Mode,
		p.Budget.CoolDown,
		p.FenceTime,
		r.LimitOf("n2", "A B"),
		r.LimitOf("n1", "c"),
		r.LimitOf("n2", "d"),
		p.Admission.Factors[0],
		len(p.Warnings),
	)
	if want := "act2h0m0s 36h0m0s 7 5 3 1.2 2"; got != want {
		t.Errorf("got %s, not %s", got, want)
	}
}

var update = flag.Bool("update", false, "rewrite the tables of docs/knobs.md")

func TestTheKnobReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	const path, marker = "../../docs/knobs.md", "<!-- `go test ./internal/policy -update` writes what follows. -->\n"
	var tables strings.Builder
	for _, section := range policy.Sections() {
		fmt.Fprintf(&tables, "\n## %s\n\n| Knob | Default | Meaning |\n|---|---|---|\n", section.Title)
		for _, k := range section.Knobs {
			if k.Default != "" {
				k.Default = "`" + strings.ReplaceAll(k.Default, "|", `\|`) + "`"
			}
			fmt.Fprintf(&tables, "| `%s%s` | %s | %s |\n", section.Prefix, k.Name, k.Default, k.Help)
		}
	}
	page, err := os.ReadFile(path)
	head, has, _ := strings.Cut(string(page), marker)
	if *update && err == nil {
		has = tables.String()
		err = os.WriteFile(path, []byte(head+marker+tables.String()), 0o644)
	}
	if err != nil || has != tables.String() {
		t.Errorf("docs/knobs.md differs from the code (%v); run go test ./internal/policy -update", err)
	}
}

// A new knob cannot be forgotten: some test besides this one must at least set it.
func TestEveryKnobIsSetByATest(t *testing.T) {
	t.Parallel()
	var tests strings.Builder
	for _, folder := range []string{"..", "../../cmd"} {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".txtar") {
				text, _ := os.ReadFile(path)
				tests.Write(text)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, section := range policy.Sections() {
		for _, k := range section.Knobs {
			if !regexp.MustCompile(k.Name + `( ?=|")`).MatchString(tests.String()) {
				t.Errorf("no test sets %s%s", section.Prefix, k.Name)
			}
		}
	}
}
