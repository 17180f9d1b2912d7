package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"condor-balancer/internal/htcondor/config"
)

// reader sets knobs from a config, and collects what is wrong with them.
type reader struct {
	config   *config.Config
	known    map[string]bool // by name, as the reference page spells it
	problems []error
}

func (r *reader) fail(name, cause string) {
	macro, _ := r.config.Definition(name)
	r.problems = append(r.problems, &config.Problem{Position: macro.Position, Cause: cause})
}

func (r *reader) defined(name string) bool {
	value, err := r.config.Get(name)
	return err != nil || value != ""
}

func (r *reader) firstDefined(names ...string) string {
	return names[max(slices.IndexFunc(names, r.defined), 0)]
}

func (r *reader) read(prefix string, knobs []Knob) {
	for _, k := range knobs {
		name := prefix + k.Name
		r.known[name] = true
		value, err := r.config.Get(name)
		if err != nil {
			r.problems = append(r.problems, err)
			continue
		}
		value = strings.TrimSpace(value)
		if value == "" {
			// Falling back to the default would opt in jobs that the administrator may have meant to leave out.
			if macro, ok := r.config.Definition(name); ok && strings.Contains(macro.Raw, "$") {
				r.fail(name, fmt.Sprintf("%s is %q, which expands to nothing", name, macro.Raw))
			}
			continue
		}
		if err := k.set(value); err != nil {
			if strings.Contains(value, " #") {
				err = fmt.Errorf("%w (a comment needs a line of its own)", err)
			}
			r.fail(name, fmt.Sprintf("%s is %q; %v", name, value, err))
		}
	}
}

// checkNames refuses unknown knobs, and warns of the knobs of a rule that is not in force.
func (r *reader) checkNames(rules []Rule) (warnings []*config.Problem) {
	known := slices.Sorted(maps.Keys(r.known))
	warned := map[string]bool{}
	for _, macro := range r.config.Macros() {
		upper := strings.ToUpper(macro.Name)
		if !strings.HasPrefix(upper, prefix) ||
			slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, upper) }) {
			continue
		}
		nearest := slices.MinFunc(known, func(a, b string) int { return distance(a, upper) - distance(b, upper) })
		rule, ok := memberOf(macro.Name, rulePrefix, new(Rule).knobs())
		// One letter off a rule in force is a slip, and dropping that knob could widen the rule.
		slip := slices.ContainsFunc(rules, func(r Rule) bool { return len(rule) > 3 && distance(r.Name, rule) <= typo })
		whole := r.defined(rulePrefix+rule+"_SCOPE") && r.defined(rulePrefix+rule+"_PARTITION")
		switch {
		case !ok || slip && !whole:
			r.fail(macro.Name, whyUnknown(macro.Name, nearest))
		case !warned[strings.ToUpper(rule)]:
			warned[strings.ToUpper(rule)] = true
			cause := fmt.Sprintf("rule %s is not in force, since %s does not list it", rule, rulesKnob)
			warnings = append(warnings, &config.Problem{Position: macro.Position, Cause: cause})
		}
	}
	return warnings
}

// typo is the greatest distance between two names that we put down to typing.
const typo = 2

func whyUnknown(name, nearest string) string {
	const unlisted = "%s is for %s, which %s does not list"
	if distance(name, nearest) > typo {
		if group, ok := memberOf(name, quotaPrefix, new(Quota).knobs(nil)); ok {
			return fmt.Sprintf(unlisted, name, group, prefix+"QUOTAS")
		}
		if profile, ok := memberOf(name, profilePrefix, new(Profile).knobs()); ok {
			return fmt.Sprintf(unlisted, name, profile, prefix+"PROFILES")
		}
	}
	return fmt.Sprintf("%s is not a knob; did you mean %s?", name, nearest)
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToUpper(a), strings.ToUpper(b))
}

// memberOf returns the rule, group or profile whose name stands between a prefix and one of its knobs.
func memberOf(name, kindPrefix string, knobs []Knob) (string, bool) {
	upper := strings.ToUpper(name)
	for _, k := range knobs {
		end := len(name) - len(k.Name) - 1
		if strings.HasPrefix(upper, kindPrefix) && strings.HasSuffix(upper, "_"+k.Name) && end > len(kindPrefix) {
			return name[len(kindPrefix):end], true
		}
	}
	return "", false
}
