package policy

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/htcondor/config"
	"condor-balancer/internal/pool"
)

const (
	profilePrefix = prefix + "PROFILE_"
	quotaPrefix   = prefix + "QUOTA_"
)

// Profile is a named size of node.
type Profile struct {
	Name string
	Size pool.Resources
}

func resourceKnobs(name string, r *pool.Resources) []Knob {
	return []Knob{
		{name + "CPUS", "", "Cores.", number((*float64)(&r.Cpus), 0)},
		{name + "MEMORY", "", "Memory in MiB.", memory(&r.Memory)},
		{name + "GPUS", "", "GPUs.", number((*float64)(&r.GPUs), 0)},
	}
}

func (p *Profile) knobs() []Knob { return resourceKnobs("", &p.Size) }

// Quota is what one accounting group gets whenever it asks.
type Quota struct {
	Name string
	// Minimum is all that the group and those nested in it are promised.
	Minimum pool.Resources
	// Share is a minimum that is given as parts of the pool instead. Quotas.In turns it into Minimum.
	Share pool.Resources
	// Nodes, if not 0, promises the minimum as that many nodes of a profile or a larger one.
	Nodes, Profile int
	Users          []string
}

// Anyone in a quota's users leaves it to the site to say who may use the group.
const Anyone = "*"

func (q *Quota) knobs(profiles []Profile) []Knob {
	return append(
		[]Knob{
			{"MIN_CPUS", "", "Cores, or a share of the pool's, such as `25%`.",
				amountOrShare(amount(&q.Minimum.Cpus), &q.Share.Cpus),
			},
			{"MIN_MEMORY", "", "Memory in MiB, or a share.", amountOrShare(memory(&q.Minimum.Memory), &q.Share.Memory)},
			{"MIN_GPUS", "", "GPUs, or a share.", amountOrShare(amount(&q.Minimum.GPUs), &q.Share.GPUs)},
		},
		Knob{
			"MIN_NODES",
			"",
			"Instead: a number of nodes and their least profile, such as `2 large`.",
			func(value string) error {
				count, profile, _ := strings.Cut(strings.Join(strings.Fields(value), " "), " ")
				q.Profile = slices.IndexFunc(profiles, func(p Profile) bool { return strings.EqualFold(p.Name, profile) })
				if integer(&q.Nodes, 1)(count) != nil || q.Profile < 0 {
					return errors.New("use a number and a name from BALANCER_PROFILES")
				}
				return nil
			},
		},
		Knob{
			"USERS",
			"",
			"Required. The owners who may submit to the group, or `*` if the site checks that itself.",
			owners(&q.Users),
		},
	)
}

// amount parses a number of cores or GPUs. One below 1 was most likely meant as a share.
func amount[T ~float64](field *T) func(string) error {
	return func(value string) error {
		parsed, ok := arithmetic(value)
		if !ok || parsed != 0 && parsed < 1 {
			return errors.New("use a number of at least 1, or a share with its sign, such as 25%")
		}
		*field = T(parsed)
		return nil
	}
}

func amountOrShare[T ~float64](parseAmount func(string) error, share *T) func(string) error {
	return func(value string) error {
		digits, isShare := strings.CutSuffix(value, "%")
		if !isShare {
			return parseAmount(value)
		}
		var percent float64
		err := number(&percent, 0)(strings.TrimSpace(digits))
		if percent > 100 {
			return errors.New("a share is at most 100%")
		}
		*share = T(percent / 100)
		return err
	}
}

// QuotaKnob names the negotiator's knob that the generated config sets for the group.
func (q *Quota) QuotaKnob() string {
	if q.Share.IsZero() {
		return "GROUP_QUOTA_" + q.Name
	}
	return "GROUP_QUOTA_DYNAMIC_" + q.Name
}

// In returns the quotas with their shares of a pool turned into minimums.
func (q *Quotas) In(total pool.Resources) *Quotas {
	resolved := *q
	resolved.Groups = slices.Clone(q.Groups)
	nested := make([]pool.Resources, len(q.Groups))
	for i, g := range slices.Backward(q.Groups) {
		shared := g.Share.List()
		for resource, amount := range total.List() {
			const roundingSlack = 1e-9
			shared[resource] = math.Floor(shared[resource]*amount + roundingSlack)
		}
		minimum := g.Minimum.Max(pool.FromList(shared)).Max(nested[i])
		resolved.Groups[i].Minimum = minimum
		if parent := q.Parent(i); parent >= 0 {
			nested[parent] = nested[parent].Plus(minimum)
		}
	}
	return &resolved
}

var groupName = regexp.MustCompile(`^\w+(\.\w+)*$`)

func (q *Quotas) parseGroups(value string) error {
	for _, name := range config.List(value) {
		if !groupName.MatchString(name) ||
			slices.ContainsFunc(q.Groups, func(g Quota) bool { return strings.EqualFold(g.Name, name) }) {
			return errors.New("list each group once, with letters, digits, _ and dots")
		}
		q.Groups = append(q.Groups, Quota{Name: name})
	}
	// Parents come before their children.
	slices.SortStableFunc(
		q.Groups,
		func(a, b Quota) int { return strings.Count(a.Name, ".") - strings.Count(b.Name, ".") },
	)
	return nil
}

func (q *Quotas) parseProfiles(value string) error {
	for _, name := range config.List(value) {
		if !ruleName.MatchString(name) ||
			slices.ContainsFunc(q.Profiles, func(p Profile) bool { return strings.EqualFold(p.Name, name) }) {
			return errors.New("list each profile once, with letters, digits and _")
		}
		q.Profiles = append(q.Profiles, Profile{Name: name})
	}
	return nil
}

func (r *reader) readQuotas(q *Quotas) {
	for i := range q.Profiles {
		p := &q.Profiles[i]
		r.read(profilePrefix+p.Name+"_", p.knobs())
		if p.Size.Cpus < 1 {
			r.fail(prefix+"PROFILES", fmt.Sprintf("profile %s needs %s%[1]s_CPUS", p.Name, profilePrefix))
		} else if i > 0 && (!p.Size.Covers(q.Profiles[i-1].Size) || p.Size == q.Profiles[i-1].Size) {
			r.fail(
				prefix+"PROFILES",
				fmt.Sprintf("profile %s is not larger than %s; list profiles from the smallest up", p.Name, q.Profiles[i-1].Name),
			)
		}
	}
	for i := range q.Groups {
		r.readQuota(q, i)
	}
	r.addUpNested(q)
	var mayMark []*classad.Expr
	for _, user := range q.CoordinatorUsers {
		mayMark = append(mayMark, classad.MustParse("MY.Owner =?= Name").Fill(pool.SetText("Name", user)))
	}
	if q.Coordinator != nil {
		q.Coordinator = q.Coordinator.Fill(classad.Attribute{Name: "MayMark", Expr: classad.Any(mayMark...)})
	}
}

// addUpNested promises each group at least what those nested in it are promised.
func (r *reader) addUpNested(q *Quotas) {
	nested := make([]Quota, len(q.Groups))
	for i := len(q.Groups) - 1; i >= 0; i-- {
		g := &q.Groups[i]
		g.Minimum = g.Minimum.Max(nested[i].Minimum)
		g.Share = g.Share.Max(nested[i].Share)
		if g.Minimum.IsZero() && g.Share.IsZero() && len(r.problems) == 0 {
			r.fail(prefix+"QUOTAS", fmt.Sprintf("group %s needs a minimum, such as %s%[1]s_MIN_CPUS", g.Name, quotaPrefix))
		}
		if parent := q.Parent(i); parent >= 0 {
			nested[parent].Minimum = nested[parent].Minimum.Plus(g.Minimum)
			nested[parent].Share = nested[parent].Share.Plus(g.Share)
		}
	}
}

func (r *reader) readQuota(q *Quotas, i int) {
	g := &q.Groups[i]
	knob := quotaPrefix + g.Name + "_"
	before := len(r.problems)
	r.read(knob, g.knobs(q.Profiles))
	if len(r.problems) > before {
		return
	}
	if cut := strings.LastIndexByte(g.Name, '.'); cut > 0 && (q.Parent(i) < 0 || len(q.Groups[q.Parent(i)].Name) != cut) {
		r.fail(
			prefix+"QUOTAS",
			fmt.Sprintf("group %s needs its parent %s in BALANCER_QUOTAS, or the negotiator drops it", g.Name, g.Name[:cut]),
		)
	}
	switch {
	case g.Users == nil:
		r.fail(prefix+"QUOTAS", fmt.Sprintf("group %s needs %sUSERS, or anyone could draw on its minimum", g.Name, knob))
	case g.Nodes > 0 && !g.Minimum.IsZero():
		r.fail(knob+"MIN_NODES", fmt.Sprintf("group %s has a minimum of nodes and one of resources; use one kind", g.Name))
	case g.Nodes > 0:
		g.Minimum = q.Profiles[g.Profile].Size.Times(float64(g.Nodes))
	}
}

// Pattern matches the AccountingGroup of the group's jobs, and of the groups nested in it.
func (q *Quota) Pattern() string { return "^" + regexp.QuoteMeta(q.Name+".") }
