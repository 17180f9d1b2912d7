package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/htcondor/config"
)

// Kind says whether a rule must hold or is only pursued.
type Kind string

// The kinds of rule.
const (
	Constraint Kind = "constraint"
	Goal       Kind = "goal"
)

// Rule bounds how much of one group of jobs runs in one item of a scope.
type Rule struct {
	Name                        string
	Scope, Partition, Dimension *classad.Expr // Dimension is nil where each job counts 1

	Limit        Limit
	Overrides    []Override // the most specific first
	RelativeTo   groupcount.Base
	Only, Except []string

	Bound       groupcount.Bound
	ZeroAllowed bool
	Definition  groupcount.Definition
	Kind        Kind
	Weight      float64
	Squares     bool

	Mode    Mode
	Prevent Prevention // as configured; see Prevention
	// EscapesStart names a host of the pool on which START cannot keep the rule. Policy.For sets it.
	EscapesStart string
	// OnlyOnStatic is true if all such hosts have only static slots, so that no others need concurrency limits.
	OnlyOnStatic bool
}

func (r *Rule) knobs() []Knob {
	return []Knob{
		{
			"SCOPE",
			"",
			"Required. An expression over the slot that names the place in which jobs are counted, such as `Machine` or `Rack`.",
			label(&r.Scope),
		},
		{
			"PARTITION",
			"",
			"Required. An expression over the job that names its group. Undefined means not governed.",
			label(&r.Partition),
		},
		{"LIMIT", "", "Required. A number, or a share such as `70%`.", r.Limit.parse},
		{"PAIR_LIMITS", "", "Limits for one group in one place: `node1/alice=2, node2/bob=4`.", r.overrides(true, true)},
		{"ITEM_LIMITS", "", "Limits by place, where the pair has none: `node1=2, node2=4`.", r.overrides(true, false)},
		{
			"GROUP_LIMITS",
			"",
			"Limits by group, where the place has none: `alice=2, \"two words\"=4`.",
			r.overrides(false, true),
		},
		{
			"RELATIVE_TO",
			"GROUP_SIZE",
			"What a share is of: `GROUP_SIZE` or `SCOPE_ITEM_UTIL`.",
			numbered(&r.RelativeTo, groupcount.GroupSize, groupcount.BaseNames),
		},
		{
			"DIMENSION",
			"",
			"An expression over the job for its amount, such as `RequestCpus`. Empty counts jobs.",
			expression(&r.Dimension),
		},
		{"BOUND", "MAX", "`MAX`, `MIN`, `EXACT` or `MULTIPLE`.", numbered(&r.Bound, 0, groupcount.BoundNames)},
		{"ZERO_ALLOWED", "false", "With `MIN`, a place may also hold none of a group.", boolean(&r.ZeroAllowed)},
		{
			"DEFINITION",
			"AFTER",
			"Where a moving job counts: `AFTER`, `DURING`, `STAYED` or `DURING_AND_AFTER`.",
			numbered(&r.Definition, 0, groupcount.DefinitionNames),
		},
		{"ONLY", "", "The only places that the rule looks at, by their [names](rules.md#names).", names(&r.Only)},
		{"EXCEPT", "", "Places that the rule does not look at.", names(&r.Except)},
		{
			"KIND",
			"constraint",
			"A `constraint` is repaired at any price within the budgets, and a `goal` at `BALANCER_GOAL_PRICE`.",
			choice(&r.Kind, Constraint, Goal),
		},
		{"WEIGHT", "1", "Multiplies a goal.", number(&r.Weight, 0)},
		{"SQUARES", "false", "Square each of a goal's violations, which evens them out.", boolean(&r.Squares)},
		{
			"MODE",
			"act",
			"`observe` only reports this rule, while others act. `act` still needs `BALANCER_MODE = act`.",
			choice(&r.Mode, Observe, Act),
		},
		{
			"PREVENT",
			"auto",
			"How the limit is kept at match time: `start`, `limits`, `none`, or `auto` for the fastest that holds in the pool.",
			choice(&r.Prevent, PreventAuto, PreventByStart, PreventByLimits, PreventNone),
		},
	}
}

var ruleName = regexp.MustCompile(`^\w+$`)

func ruleNames(rules *[]Rule) func(string) error {
	return func(value string) error {
		for _, name := range config.List(value) {
			if !ruleName.MatchString(name) {
				return errors.New("use letters, digits and _ in a rule's name")
			}
			if slices.ContainsFunc(*rules, func(r Rule) bool { return strings.EqualFold(r.Name, name) }) {
				return fmt.Errorf("list %s once", name)
			}
			*rules = append(*rules, Rule{Name: name})
		}
		return nil
	}
}

func (r *reader) readRule(rule *Rule, mode Mode) {
	prefix := rulePrefix + rule.Name + "_"
	before := len(r.problems)
	setDefaults(rule.knobs())
	r.read(prefix, rule.knobs())
	for _, required := range []string{"SCOPE", "PARTITION", "LIMIT"} {
		if !r.defined(prefix + required) {
			r.fail(rulesKnob, fmt.Sprintf("rule %s needs %s%s", rule.Name, prefix, required))
		}
	}
	if len(r.problems) > before {
		return
	}
	if slices.ContainsFunc(rule.Overrides, func(o Override) bool { return o.Relative != rule.Limit.Relative }) {
		r.fail(
			prefix+"LIMIT",
			fmt.Sprintf("rule %s mixes numbers and shares; use one kind of limit, or two rules", rule.Name),
		)
	}
	hasFraction := slices.ContainsFunc(rule.Overrides, func(o Override) bool { return o.isFraction() })
	if rule.Dimension == nil && (hasFraction || rule.Limit.isFraction()) {
		r.fail(prefix+"LIMIT", fmt.Sprintf("rule %s has a limit of less than one job; write a share as 70%%", rule.Name))
	}
	if !rule.Limit.Relative && r.defined(prefix+"RELATIVE_TO") {
		r.fail(prefix+"RELATIVE_TO", fmt.Sprintf("%sRELATIVE_TO needs a limit that is a share, such as 70%%", prefix))
	}
	if why := rule.cannotPrevent(rule.Prevent); why != "" && rule.Prevent != PreventAuto {
		r.fail(prefix+"PREVENT", fmt.Sprintf("%sPREVENT is %q, but %s", prefix, rule.Prevent, why))
	}
	if mode == Observe {
		rule.Mode = Observe
	}
}

// Base returns what the rule's limits are multiplied by.
func (r *Rule) Base() groupcount.Base {
	if r.Limit.Relative {
		return r.RelativeTo
	}
	return groupcount.Absolute
}

// FixedCeiling reports whether the rule is a MAX with limits that are plain numbers.
func (r *Rule) FixedCeiling() bool { return r.Bound == groupcount.Max && !r.Limit.Relative }

// PerHost reports whether the rule's items are hosts.
func (r *Rule) PerHost() bool { return isAttribute(r.Scope, "Machine") }

// Scores reports whether the rule's filter lets an item through.
func (r *Rule) Scores(item string) bool {
	if r.Only == nil && r.Except == nil {
		return true
	}
	naming := r.ItemNaming()
	return (r.Only == nil || naming.AnyMeans(r.Only, item)) && !naming.AnyMeans(r.Except, item)
}

func isAttribute(e *classad.Expr, name string) bool {
	return strings.TrimPrefix(classad.Fold(e.String()), "my.") == classad.Fold(name)
}
