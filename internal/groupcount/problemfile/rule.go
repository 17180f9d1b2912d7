package problemfile

import (
	"fmt"
	"slices"
	"strings"

	"condor-balancer/internal/groupcount"
)

// choice returns the index of value among choices, where an empty value means the first.
func (x *indexer) choice(value string, choices []string, section, key string) uint8 {
	i := slices.Index(choices, strings.ToUpper(value))
	if i < 0 && value != "" {
		x.fail(fmt.Sprintf("%s is %q; use %s", key, value, strings.Join(choices, ", ")), section, value)
	}
	return uint8(max(i, 0))
}

func declared[V any](x *indexer, kind, name string, all map[string]V, section, key string) V {
	value, ok := all[name]
	if !ok {
		x.fail(fmt.Sprintf("%s: unknown %s %q; the file has %q", section, kind, name, sorted(all)), section, key, name)
	}
	return value
}

func (x *indexer) amounts(dimension, section string) []float64 {
	if dimension == "" {
		return nil
	}
	return declared(x, "dimension", dimension, x.dimensions, section, "dimension")
}

func (x *indexer) numberOr(value *float64, fallback float64, path ...string) float64 {
	if value == nil {
		return fallback
	}
	return x.number(*value, path...)
}

func (x *indexer) capacity(c Capacity) groupcount.Capacity {
	const section = "capacities"
	limits := slices.Repeat([]float64{x.numberOr(c.Limit, groupcount.NoLimit, section, "limit")}, len(x.named.Containers))
	each(x, x.containers, x.named.Containers, c.Limits, []string{section, "limits"}, func(container int, limit float64) {
		limits[container] = x.number(limit, section, "limits", x.named.Containers[container])
	})
	return groupcount.Capacity{
		Bound:  groupcount.Bound(x.choice(c.Bound, groupcount.BoundNames, section, "bound")),
		Limits: limits, Amounts: x.amounts(c.Dimension, section),
	}
}

func (x *indexer) rule(r Rule, section string) groupcount.Rule {
	scope := declared(x, "scope", r.Scope, x.scopes, section, "scope")
	partition := declared(x, "partition", r.PartitionName, x.partitions, section, "partitionName")
	return groupcount.Rule{
		Items: x.filtered(scope, r.Filter, section), ItemCount: len(scope.numbers),
		Groups: partition.of, GroupCount: len(partition.numbers),
		Amounts:     x.amounts(r.Dimension, section),
		Limit:       x.limit(r, scope, partition, section),
		Bound:       groupcount.Bound(x.choice(r.Bound, groupcount.BoundNames, section, "bound")),
		ZeroAllowed: r.ZeroAllowed,
		Definition:  groupcount.Definition(x.choice(r.Definition, groupcount.DefinitionNames, section, "definition")),
		Goal:        section == "goals", Weight: x.numberOr(r.Weight, 1, section, "weight"), Squares: r.Squares,
	}
}

func (x *indexer) filtered(scope labelling, f Filter, section string) []int {
	scored := slices.Repeat([]bool{f.ItemsWhitelist == nil}, len(scope.numbers))
	mark := func(items []string, value bool, key string) {
		for _, name := range items {
			if item, ok := x.find(scope.names, name, section, key); ok {
				scored[item] = value
			}
		}
	}
	mark(f.ItemsWhitelist, true, "itemsWhitelist")
	mark(f.ItemsBlacklist, false, "itemsBlacklist")
	items := slices.Clone(scope.of)
	for container, item := range items {
		if item != groupcount.None && !scored[item] {
			items[container] = groupcount.None
		}
	}
	return items
}

func (x *indexer) limit(r Rule, scope, partition labelling, section string) groupcount.Limit {
	limit := groupcount.Limit{
		Global:  x.numberOr(r.Limit.GlobalLimit, 1, section, "globalLimit"),
		ByItem:  x.numbersBy(scope.names, r.Limit.ScopeItemLimits, section, "scopeItemLimits"),
		ByGroup: x.numbersBy(partition.names, r.Limit.GroupLimits, section, "groupLimits"),
		ByPair:  map[groupcount.Pair]float64{},
	}
	const key = "scopeItemToGroupLimits"
	for _, name := range sorted(r.Limit.ScopeItemToGroupLimits) {
		item, _ := x.find(scope.names, name, section, key)
		for group, n := range x.numbersBy(partition.names, r.Limit.ScopeItemToGroupLimits[name], section, key, name) {
			limit.ByPair[groupcount.Pair{Item: item, Group: group}] = n
		}
	}
	base := groupcount.GroupSize + groupcount.Base(
		x.choice(r.LimitRelativeTo, groupcount.BaseNames, section, "limitRelativeTo"),
	)
	if x.choice(r.Limit.Type, []string{"ABSOLUTE", "RELATIVE"}, section, "type") == 1 {
		limit.Base = base
	}
	return limit
}

// numbersBy lets a limit name a group that has no object now, since groups come and go.
func (x *indexer) numbersBy(n names, entries map[string]float64, path ...string) map[int]float64 {
	numbers := map[int]float64{}
	for _, name := range sorted(entries) {
		value := x.number(entries[name], append(path, name)...)
		if i, known := n.numbers[name]; known {
			numbers[i] = value
		} else if n.kind != "group" {
			x.find(n, name, path...)
		}
	}
	return numbers
}
