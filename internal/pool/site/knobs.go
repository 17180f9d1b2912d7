// Package site is a site's own policy: what its negotiator, schedds and startds are configured with.
package site

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
)

// Kind is a kind of daemon, as HTCondor's config spells it.
type Kind string

// The daemons whose config bears on a plan.
const (
	OfNegotiator Kind = "NEGOTIATOR"
	OfSchedd     Kind = "SCHEDD"
	OfStartd     Kind = "STARTD"
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)$`)
}

// Only these are kept, so that a snapshot holds none of a site's paths, hosts or secrets.
var wanted = map[Kind]*regexp.Regexp{
	OfNegotiator: anyOf(
		`NEGOTIATOR_(SLOT_CONSTRAINT|JOB_CONSTRAINT|CONSIDER_PREEMPTION|MATCHLIST_CACHING|(PRE|POST)_JOB_RANK)`,
		`NEGOTIATOR_USE_SLOT_WEIGHTS|PREEMPTION_REQUIREMENTS|DAEMON_LIST|BALANCER(CONFIG|RANKS|GPUSHARE)`,
		`NEGOTIATOR_DEPTH_FIRST|DEFRAG_(DRAINING_(MACHINES_PER_HOUR|SCHEDULE)|MAX_(CONCURRENT_DRAINING|WHOLE_MACHINES))`,
		`DEFRAG_(INTERVAL|WHOLE_MACHINE_EXPR|(CANCEL_)?REQUIREMENTS|RANK)`,
		`.+_LIMIT$|CONCURRENCY_LIMIT_DEFAULT(_.+)?`,
		`GROUP_NAMES|GROUP_QUOTA_.+|GROUP_(ACCEPT_SURPLUS|AUTOREGROUP)(_.+)?`,
		`GROUP_SORT_EXPR|GROUP_PRIO_FACTOR_.+|(DEFAULT|NICE_USER)_PRIO_FACTOR|PRIORITY_HALFLIFE`,
		`NEGOTIATOR_(ALLOW_QUOTA_OVERSUBSCRIPTION|STRICT_ENFORCE_QUOTA|IGNORE_USER_PRIORITIES|USE_WEIGHTED_DEMAND)`,
		`NEGOTIATOR_(SLOT_POOLSIZE|SUBMITTER)_CONSTRAINT|GROUP_DYNAMIC_MACH_CONSTRAINT`,
		`USE_GLOBAL_JOB_PRIOS|ALLOW_PSLOT_PREEMPTION`,
	),
	OfSchedd: anyOf(
		`SYSTEM_PERIODIC_(REMOVE|HOLD|RELEASE)(_.+)?|SYSTEM_ON_VACATE_COOL_DOWN`,
		`FLOCK_TO|FLOCK_NEGOTIATOR_HOSTS|CLAIM_PARTITIONABLE_LEFTOVERS|BALANCERCONFIG`,
		`MAX_JOBS_RUNNING|MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER|START_(SCHEDULER|LOCAL|VANILLA)_UNIVERSE|SCHEDD_SLOT_WEIGHT`,
		`MAX_CONCURRENT_UPLOADS_PER_USER|SCHEDD_ENABLE_PER_USER_MATCH_LIMITS`,
	),
	OfStartd: anyOf(`MODIFY_REQUEST_EXPR_REQUEST(CPUS|MEMORY|DISK)|SLOT_WEIGHT|CLAIM_WORKLIFE|MAXJOBRETIREMENTTIME`),
}

// These match a pattern above, but are words for people, or knobs of ours.
var unwanted = anyOf(`SYSTEM_PERIODIC_.*_(REASON|SUBCODE)(_.+)?`, `BALANCER_.*`)

// Pattern matches the names of a kind of daemon's wanted knobs, and a few more, in a form that condor_config_val takes.
func Pattern(kind Kind) string {
	return strings.TrimSuffix(strings.TrimPrefix(wanted[kind].String(), "^("), ")$")
}

// Knob is a setting with its macros expanded.
type Knob struct {
	Name, Value string
	Position    config.Position
}

// Knobs is the part of one daemon's config that bears on a plan. A nil Knobs is HTCondor's defaults.
type Knobs struct{ byName map[string]Knob }

// Pick takes a kind of daemon's knobs from some configs. The first that sets a knob wins.
func Pick(kind Kind, configs ...*config.Config) (*Knobs, error) {
	k := &Knobs{byName: map[string]Knob{}}
	for _, c := range slices.Backward(configs) {
		// A knob with the daemon's name before it beats the plain one.
		for _, prefix := range []string{"", string(kind) + "."} {
			if err := k.take(c, kind, prefix); err != nil {
				return nil, err
			}
		}
	}
	return k, nil
}

func (k *Knobs) take(c *config.Config, kind Kind, prefix string) error {
	for _, macro := range c.Macros() {
		name, hasPrefix := strings.CutPrefix(strings.ToUpper(macro.Name), prefix)
		if !hasPrefix || !wanted[kind].MatchString(name) || unwanted.MatchString(name) {
			continue
		}
		value, err := c.Get(macro.Name)
		if err != nil {
			return err
		}
		k.byName[name] = Knob{macro.Name[len(prefix):], strings.ReplaceAll(value, "\n", " "), macro.Position}
	}
	return nil
}

// ParseDump reads the output of `condor_config_val -dump`.
func ParseDump(kind Kind, file, text string) (*Knobs, error) {
	c, err := config.ParseDump(file, text, string(kind))
	if err != nil {
		return nil, err
	}
	if len(c.Macros()) == 0 && !strings.Contains(text, dumpHeading) {
		return nil, fmt.Errorf("%s:1: there are no settings; did condor_config_val fail?", file)
	}
	return Pick(kind, c)
}

const dumpHeading = "# The knobs that bear on a plan.\n"

// Dump writes what ParseDump reads.
func (k *Knobs) Dump() string {
	var text strings.Builder
	text.WriteString(dumpHeading)
	for _, knob := range k.All() {
		fmt.Fprintf(&text, "%s = %s\n", knob.Name, strings.ReplaceAll(knob.Value, "$", "$(DOLLAR)"))
	}
	return text.String()
}

// All returns the knobs that are set, ordered by name.
func (k *Knobs) All() (all []Knob) {
	if k == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(k.byName)) {
		all = append(all, k.byName[name])
	}
	return all
}

func (k *Knobs) equal(other *Knobs) bool {
	return k == other || k != nil && other != nil && maps.Equal(k.byName, other.byName)
}

// Get returns a knob. Its value is empty if it is not set.
func (k *Knobs) Get(name string) Knob {
	if k == nil {
		return Knob{}
	}
	return k.byName[strings.ToUpper(name)]
}

// List returns the items of a knob.
func (k *Knobs) List(name string) []string { return config.List(k.Get(name).Value) }

// Expr parses a knob. It is nil if the knob is not set.
func (k *Knobs) Expr(name string) (e *classad.Expr, err error) {
	knob := k.Get(name)
	if knob.Value == "" {
		return e, nil
	}
	e, err = classad.Parse(knob.Value, classad.OldSyntax)
	if err != nil {
		cause := fmt.Sprintf("%s is not a ClassAd expression: %v", name, err)
		return nil, &config.Problem{Position: knob.Position, Cause: cause}
	}
	return e, nil
}

func (k *Knobs) value(name string) classad.Value {
	e, _ := k.Expr(name) // what does not parse is neither a number nor a truth
	return classad.Context{}.Eval(e)
}

// Number returns a knob that is set to a number, or to arithmetic.
func (k *Knobs) Number(name string) (number float64, isSet bool) {
	number, isSet = k.value(name).Float()
	if math.IsNaN(number) {
		return 0, false
	}
	return min(max(number, -maxNumber), maxNumber), isSet
}

// maxNumber keeps sums and products finite.
const maxNumber = 1e15

// NumberOr returns a knob's number, or otherwise if it has none.
func (k *Knobs) NumberOr(name string, otherwise float64) float64 {
	if number, isSet := k.Number(name); isSet {
		return number
	}
	return otherwise
}

// Bool returns a knob's truth, or otherwise if it has none.
func (k *Knobs) Bool(name string, otherwise bool) bool {
	if truth, isWord := config.Bool(k.Get(name).Value); isWord {
		return truth
	}
	if number, isSet := k.Number(name); isSet {
		return number != 0
	}
	return otherwise
}

// Map returns the knobs after a change to each.
func (k *Knobs) Map(change func(Knob) Knob) *Knobs {
	if k == nil {
		return nil
	}
	changed := &Knobs{byName: map[string]Knob{}}
	for _, knob := range k.All() {
		knob = change(knob)
		changed.byName[strings.ToUpper(knob.Name)] = knob
	}
	return changed
}
