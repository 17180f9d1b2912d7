package admit

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/match"
)

// unit is work that is admitted whole or not at all.
type unit struct {
	tenant   *tenant
	jobs     []*pool.Job
	only     [1]*pool.Job // holds jobs for a unit of one
	size     pool.Resources
	number   int // in the order of the queue
	priority float64
	since    time.Time

	runnable, admitted, short bool
}

// unitKey has the owner and schedd in it, so that nobody can tie their job to another's.
type unitKey struct {
	schedd, owner, name string
	cluster             int
}

// wider orders aged units: the larger first, since the smaller get in by themselves, and then the older.
func (u *unit) wider(other *unit, total pool.Resources) bool {
	return other == nil || cmp.Or(cmp.Compare(u.size.ShareOf(total), other.size.ShareOf(total)), other.since.Compare(u.since)) > 0
}

// tenant is a group with a quota, or else an owner. A user may name any other group, so those do not count.
type tenant struct {
	name          string
	minimum, held pool.Resources
	units         []*unit
	share         float64
}

func (a *admission) tenantOf(j *pool.Job) *tenant {
	name := j.Owner
	minimum := pool.Resources{}
	if quotas := &a.Policy.Quotas; len(quotas.Groups) > 0 {
		if group := a.groups(j.AccountingGroup(a.now)); group >= 0 {
			name = "group " + quotas.Groups[group].Name
			minimum = quotas.Groups[group].Minimum
		}
	}
	t := a.tenants[name]
	if t == nil {
		t = &tenant{name: name, minimum: minimum}
		a.tenants[name] = t
		a.order = append(a.order, t)
	}
	return t
}

func (a *admission) enqueue(j *pool.Job, class *match.Class, size pool.Resources, units map[unitKey]*unit) {
	var key unitKey
	if j.Parallel(a.now) {
		key = unitKey{schedd: j.Schedd, owner: j.Owner, cluster: j.Cluster}
	} else if e := a.Policy.Admission.Unit; e != nil {
		if name, named := pool.Label(j.Eval(e, a.now)); named {
			key = unitKey{schedd: j.Schedd, owner: j.Owner, name: name}
		}
	}
	var u *unit
	if key != (unitKey{}) {
		u = units[key]
	}
	if u == nil {
		u = &unit{tenant: a.tenantOf(j), number: j.Index, priority: j.Priority(a.now), since: j.IdleSince(a.now), runnable: true}
		u.jobs = u.only[:0]
		u.tenant.units = append(u.tenant.units, u)
		if key != (unitKey{}) {
			units[key] = u
		}
	}
	u.jobs = append(u.jobs, j)
	u.size = u.size.Plus(size)
	u.runnable = u.runnable && class.Runnable
}

func (t *tenant) sortUnits() {
	slices.SortFunc(t.units, func(a, b *unit) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.since.Unix(), b.since.Unix()), a.number-b.number)
	})
}

// shareOf is below 0 for a tenant under its minimum, and otherwise its largest share of any resource of the pool.
func (a *admission) shareOf(t *tenant) float64 {
	if met := t.held.ShareOf(t.minimum); !t.minimum.IsZero() && met < 1 {
		return met - 1
	}
	return t.held.Minus(t.minimum).ShareOf(a.Queue.Total)
}

// owed returns what the tenant's minimum still covers, and as much as wanted of what the minimum does not name.
func (t *tenant) owed(wanted pool.Resources) pool.Resources {
	owed := t.minimum.Minus(t.held).List()
	for i, minimum := range t.minimum.List() {
		if minimum == 0 {
			owed[i] = wanted.List()[i]
		}
	}
	return pool.FromList(owed)
}

// inTurn orders tenants by whose turn it is.
func inTurn(a, b *tenant) int {
	return cmp.Or(cmp.Compare(a.share, b.share), cmp.Compare(a.name, b.name))
}

// requeue moves the first tenant back to its root slot after its share has grown.
func requeue(order []*tenant) {
	first := order[0]
	root, _ := slices.BinarySearchFunc(order[1:], first, inTurn)
	copy(order, order[1:root+1])
	order[root] = first
}
