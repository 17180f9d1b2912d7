package generate

import (
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

func preventedBy(p *policy.Policy, way policy.Prevention) (rules []*policy.Rule) {
	for i := range p.Rules {
		if has, _ := p.Rules[i].Prevention(); has == way {
			rules = append(rules, &p.Rules[i])
		}
	}
	return rules
}

func limitsEveryMatch(p *policy.Policy) bool {
	return slices.ContainsFunc(preventedBy(p, policy.PreventByLimits), (*policy.Rule).LimitsEveryMatch)
}

// countedByStart includes the rules that the pool's other nodes have sent to concurrency limits. So a node keeps them
// even while the schedds' config is behind.
func countedByStart(p *policy.Policy) (rules []*policy.Rule) {
	for _, rule := range p.Rules {
		rule.EscapesStart = ""
		if way, _ := rule.Prevention(); way == policy.PreventByStart {
			rules = append(rules, &rule)
		}
	}
	return rules
}

func bind(name string, e *classad.Expr) classad.Attribute {
	return classad.Attribute{Name: name, Expr: e}
}

func fill(template string, arguments ...classad.Attribute) *classad.Expr {
	return classad.MustParse(template).Fill(arguments...)
}

func is(e *classad.Expr, naming policy.Naming, name string) *classad.Expr {
	pattern := pool.SetText("Pattern", naming.Pattern(name))
	return fill(`regexp(Pattern, strcat(Value, "/"), "i")`, bind("Value", e), pattern)
}

// scored is true for the items that a rule's filter lets through.
func scored(rule *policy.Rule, item *classad.Expr) *classad.Expr {
	var only, terms []*classad.Expr
	for _, name := range rule.Only {
		only = append(only, is(item, rule.ItemNaming(), name))
	}
	if only != nil {
		terms = append(terms, classad.Any(only...))
	}
	for _, name := range rule.Except {
		terms = append(terms, fill(`!Excepted`, bind("Excepted", is(item, rule.ItemNaming(), name))))
	}
	return classad.All(terms...)
}

// byLimit picks, for a pair, the value that stands for its limit.
func byLimit(rule *policy.Rule, item, group *classad.Expr, value func(policy.Limit) classad.Value) *classad.Expr {
	choice := classad.Literal(value(rule.Limit))
	for _, o := range slices.Backward(rule.Overrides) {
		var tests []*classad.Expr
		if o.Item != "" {
			tests = append(tests, is(item, rule.ItemNaming(), o.Item))
		}
		if o.Group != "" {
			tests = append(tests, is(group, rule.GroupNaming(), o.Group))
		}
		choice = fill(
			`ifThenElse(Test, Special, Other)`,
			bind("Test", classad.All(tests...)),
			pool.Set("Special", value(o.Limit)),
			bind("Other", choice),
		)
	}
	return choice
}

// jobOwnerAttr is RemoteOwner, but for data slots.
const jobOwnerAttr = "BalancerJobOwner"

var (
	childOwners = classad.MustParse(`MY.Child` + jobOwnerAttr + ` ?: MY.ChildRemoteOwner`)
	// Under a consumption policy, which NumClaims shows, the negotiator makes several matches from one ad. Only the
	// startd can count those, and its own list has no owner yet for the latest claims. Those may be anyone's.
	unnamedClaims = fill(
		`ifThenElse(MY.NumClaims =!= undefined, (size(Owners) - size(replaceAll("undefined(?=[, }])", Owners, ""))) / 9, 0)`,
		bind("Owners", fill(`string(Children) ?: ""`, bind("Children", childOwners))),
	)
	// Owners who share an accounting user share claims, and a claim counts for the owner that it was made for.
	keepsItsOwner = classad.MustParse(`MY.Activity =!= "Idle" || (MY.RemoteOwner ?: TARGET.User) =?= TARGET.User || ` +
		steer.OnDataSlot)
)

// startLimits counts an owner among a slot's children. ClassAds cannot count the equal members of a list, so it
// measures how much shorter their names get without that owner's. RemoteOwner is the one attribute that a child has
// from the moment of its claim, and that a user cannot choose.
func startLimits(rules []*policy.Rule, rollout policy.Rollout) *classad.Expr {
	var terms []*classad.Expr
	for _, rule := range rules {
		item := classad.MustParse("MY.Machine")
		group := rule.Partition.FromOtherSide()
		key := `strcat("<", TARGET.User, ">")`
		if rule.ByOwner() {
			key = `strcat("<", TARGET.Owner, "@")`
		}
		count := fill(
			`(size(Owners) - size(replaceAll(strcat("\Q", Key), Owners, ""))) / size(Key) + Unnamed`,
			bind("Owners", fill(`strcat("<", join("><", Children) ?: "", ">")`, bind("Children", childOwners))),
			bind("Key", classad.MustParse(key)),
			bind("Unnamed", unnamedClaims),
		)
		limit := byLimit(rule, item, group, func(l policy.Limit) classad.Value { return classad.IntValue(int64(l.Number)) })
		below := fill(`MY.DynamicSlot =?= true ? SameOwner : Count < Limit`,
			bind("SameOwner", keepsItsOwner), bind("Count", count), bind("Limit", limit))
		if rule.Only != nil || rule.Except != nil {
			below = classad.Any(fill(`!Scored`, bind("Scored", scored(rule, item))), below)
		}
		terms = append(terms, below)
	}
	exempt := []*classad.Expr{classad.MustParse(steer.IsAccepted)}
	if rollout.Nodes != nil {
		// From the other side and back, every name says MY, so that no job can answer for the node.
		exempt = append(exempt, isNot(rollout.Nodes.FromOtherSide().FromOtherSide()))
	}
	if rollout.Jobs != nil {
		exempt = append(exempt, isNot(rollout.Jobs.FromOtherSide()))
	}
	return classad.Any(append(exempt, classad.All(terms...))...)
}

// isNot is true unless a test holds. As in a plan, a number but 0 counts as true.
func isNot(test *classad.Expr) *classad.Expr {
	return fill(`(Test && true) =!= true`, bind("Test", test))
}

const ownLimitsAttr, allLimitsAttr = steer.OwnLimitsAttr, steer.AllLimitsAttr

// cachingMap tells an expression whether the negotiator that evaluates it caches matches.
const cachingMap = "BalancerMatchlist"

// The negotiator evaluates limits for each slot only if they are no string without one, and it matches no job whose
// limits are "". One that caches matches aborts when such a limit is reached, as a job's own may be in a pool that
// lacks our manager config. There the job keeps the plain limits that it came with.
const limitsBySlot = `ifThenElse(TARGET.Machine =?= undefined, ` +
	`ifThenElse(isString(MY.BalancerOwnLimits) && userMap("` + cachingMap + `", "caching") =!= "false", ` +
	`MY.BalancerOwnLimits, undefined), ` +
	`ifThenElse(MY.BalancerAllLimits == "", undefined, MY.BalancerAllLimits))`

// A family of concurrency limits has one default, so a rule has a family for each of its different numbers.
func limitFamily(rule *policy.Rule) string {
	return steer.LimitPrefix + strings.ToLower(rule.Name) + "_"
}

func limitsOf(rule *policy.Rule) []policy.Limit {
	limits := []policy.Limit{rule.Limit}
	for _, o := range rule.Overrides {
		if !slices.Contains(limits, o.Limit) {
			limits = append(limits, o.Limit)
		}
	}
	return limits
}

var onStaticSlot = classad.MustParse(`TARGET.PartitionableSlot =!= true && TARGET.DynamicSlot =!= true`)

// concurrencyLimits adds the limit of each rule's pair to a job's own. A job cannot name ours itself, which would
// use up another group's. The negotiator ignores a name that is not two identifiers.
func concurrencyLimits(rules []*policy.Rule, rollout policy.Rollout) *classad.Expr {
	limits := fill(
		`ifThenElse(isString(MY.`+ownLimitsAttr+`) && !regexp(Prefix, MY.`+ownLimitsAttr+`, "i"), MY.`+ownLimitsAttr+`, "")`,
		pool.SetText("Prefix", steer.LimitPrefix),
	)
	for _, rule := range rules {
		item := rule.Scope.FromOtherSide()
		group := rule.Partition
		family := byLimit(
			rule,
			item,
			group,
			func(l policy.Limit) classad.Value { return classad.IntValue(int64(slices.Index(limitsOf(rule), l))) },
		)
		name := fill(`strcat(Prefix, Family, ".x", replaceAll("[^A-Za-z0-9]", strcat(Item, "__", Group), "_"))`,
			pool.SetText("Prefix", ","+limitFamily(rule)), bind("Family", family), bind("Item", item), bind("Group", group))
		governed := []*classad.Expr{fill(`isString(strcat(Item, Group))`, bind("Item", item), bind("Group", group))}
		if rule.OnlyOnStatic {
			governed = append(governed, onStaticSlot)
		}
		if rule.Only != nil || rule.Except != nil {
			governed = append(governed, scored(rule, item))
		}
		if rollout.Nodes != nil {
			governed = append(governed, fill(`!Outside`, bind("Outside", isNot(rollout.Nodes.FromOtherSide()))))
		}
		if rollout.Jobs != nil {
			governed = append(governed, fill(`!Outside`, bind("Outside", isNot(rollout.Jobs))))
		}
		if rule.Dimension != nil {
			name = fill(`strcat(Name, ":", real(Amount))`, bind("Name", name), bind("Amount", rule.Dimension))
			governed = append(governed, fill(`(Amount > 0) =?= true`, bind("Amount", rule.Dimension)))
		}
		limits = fill(
			`strcat(Before, ifThenElse(Governed, Name, ""))`,
			bind("Before", limits),
			bind("Governed", classad.All(governed...)),
			bind("Name", name),
		)
	}
	return limits
}
