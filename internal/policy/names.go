package policy

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/pool"
)

// Naming is how the names in one kind of list are read. Case never matters, and * stands for any text.
type Naming uint8

// The kinds.
const (
	ByValue Naming = iota
	ByHost         // the domain may be left out
	ByOwner        // a domain may be added
	ByUser         // the domain may be left out
)

// ItemNaming says how a rule's lists name its places.
func (r *Rule) ItemNaming() Naming {
	if r.PerHost() {
		return ByHost
	}
	return ByValue
}

// GroupNaming says how they name its groups.
func (r *Rule) GroupNaming() Naming {
	switch {
	case r.ByOwner():
		return ByOwner
	case isAttribute(r.Partition, "User"):
		return ByUser
	}
	return ByValue
}

// IsPattern reports whether a name is meant to match several.
func IsPattern(typed string) bool { return strings.Contains(typed, "*") }

// Means reports whether a name in a list means some value.
func (n Naming) Means(typed, value string) bool {
	short := value
	switch {
	case n == ByHost && !IsPattern(typed):
		return pool.NamesHost(typed, value)
	case n == ByHost:
		short, _, _ = strings.Cut(value, ".")
	case n == ByOwner:
		return matches(typed, value) || matches(pool.WithoutDomain(typed), value)
	case n == ByUser:
		short = pool.WithoutDomain(value)
	}
	return matches(typed, value) || matches(typed, short)
}

// AnyMeans reports whether some name of a list does.
func (n Naming) AnyMeans(list []string, value string) bool {
	return slices.ContainsFunc(list, func(typed string) bool { return n.Means(typed, value) })
}

var onlyStars = strings.NewReplacer(`\`, `\\`, `?`, `\?`, `[`, `\[`)

func matches(typed, value string) bool {
	if !IsPattern(typed) {
		return strings.EqualFold(typed, value)
	}
	matched, _ := path.Match(onlyStars.Replace(strings.ToLower(typed)), strings.ToLower(value)) // all else is escaped
	return matched
}

// Pattern returns Means as a regular expression for HTCondor, over a value with a slash after it. That stands in for
// a dollar sign, which a job transform would take for a macro.
func (n Naming) Pattern(typed string) string {
	spell := func(name string) string { return strings.ReplaceAll(regexp.QuoteMeta(name), `\*`, `[^/]*`) }
	pattern := spell(typed)
	switch owner := pool.WithoutDomain(typed); {
	case n == ByHost && !strings.Contains(typed, "."):
		pattern += "|" + strings.ReplaceAll(pattern, `[^/]*`, `[^/.]*`) + `[.][^/]*`
	case n == ByOwner && owner != typed:
		pattern += "|" + spell(owner)
	case n == ByUser:
		pattern += `(@[^/@]*)?`
	}
	return "^(" + pattern + ")/(?!.)"
}

// names parses a list.
func names(field *[]string) func(string) error {
	return func(value string) error {
		all, ok := entries(value, nameEntry)
		if !ok {
			return errors.New(`list names, with quotes around one that has a space or any of , = /`)
		}
		*field = slices.Concat(all...)
		if slices.ContainsFunc(*field, func(name string) bool { return strings.HasPrefix(name, "#") }) {
			return errors.New("list only names")
		}
		return nil
	}
}

// owners parses a list of job owners, who are known without their domain.
func owners(field *[]string) func(string) error {
	return func(value string) error {
		err := names(field)(value)
		for i, user := range *field {
			(*field)[i] = pool.WithoutDomain(user)
			if IsPattern(user) && user != Anyone {
				return errors.New("list each owner by name")
			}
		}
		return err
	}
}

// List is a knob's names, as they were read.
type List struct {
	Knob   string
	Naming Naming
	// OfGroups is true if they name a rule's groups, and not its places.
	OfGroups bool
	Names    []string
	// Spares is true if a name that misses may cost a job its place.
	Spares bool
}

// Lists returns those of the rule's knobs that name anything.
func (r *Rule) Lists() []List {
	knob := rulePrefix + r.Name + "_"
	items, groups := r.ItemNaming(), r.GroupNaming()
	lists := []List{
		{knob + "ONLY", items, false, r.Only, false},
		{knob + "EXCEPT", items, false, r.Except, true},
		{knob + "PAIR_LIMITS", items, false, nil, true},
		{knob + "PAIR_LIMITS", groups, true, nil, true},
		{knob + "ITEM_LIMITS", items, false, nil, true},
		{knob + "GROUP_LIMITS", groups, true, nil, true},
	}
	pairItems, pairGroups, lone, loneGroups := &lists[2].Names, &lists[3].Names, &lists[4].Names, &lists[5].Names
	for _, o := range r.Overrides {
		switch {
		case o.Group == "":
			*lone = append(*lone, o.Item)
		case o.Item == "":
			*loneGroups = append(*loneGroups, o.Group)
		default:
			*pairItems = append(*pairItems, o.Item)
			*pairGroups = append(*pairGroups, o.Group)
		}
	}
	return slices.DeleteFunc(lists, func(l List) bool { return len(l.Names) == 0 })
}

// Lists returns every knob that names hosts, owners or groups.
func (p *Policy) Lists() (lists []List) {
	for i := range p.Rules {
		lists = append(lists, p.Rules[i].Lists()...)
	}
	lists = append(lists,
		List{Knob: prefix + "SCHEDDS", Naming: ByHost, Names: p.Schedds},
		List{Knob: prefix + "COORDINATOR_USERS", Naming: ByOwner, Names: p.Quotas.CoordinatorUsers},
		List{Knob: prefix + "GPUS_OFF", Names: p.Node.GPUsOff},
	)
	for _, g := range p.Quotas.Groups {
		lists = append(lists, List{Knob: quotaPrefix + g.Name + "_USERS", Naming: ByOwner, Names: g.Users})
	}
	return slices.DeleteFunc(lists, func(l List) bool { return len(l.Names) == 0 })
}
