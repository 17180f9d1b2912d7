package admit

import (
	"cmp"
	"time"

	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/pool"
)

// unit is work that is admitted whole or not at all.
type unit struct {
	submitter *submitter
	jobs      []*pool.Job
	single    [1]*pool.Job // backs jobs for a unit of one, which nearly all are
	class     *match.Class // of its last job
	size      pool.Resources
	position  int // in the queue
	priority  float64
	since     time.Time

	runnable, admitted bool
}

// unitKey has the owner and schedd in it, so that nobody can tie their job to another's.
type unitKey struct {
	schedd, owner, name string
	cluster             int
}

// widerThan prefers the older of two that are as wide. Any unit is wider than nil.
func (u *unit) widerThan(other *unit, total pool.Resources) bool {
	if other == nil {
		return true
	}
	width := cmp.Compare(u.size.ShareOf(total), other.size.ShareOf(total))
	return cmp.Or(width, other.since.Compare(u.since)) > 0
}

// submitters sorts jobs by whom the negotiator charges for them.
type submitters struct {
	ix       *index.Index
	minimums []minimum // as the policy lists them
	quotaOf  func(group string) int
	known    map[submitterKey]*submitter
	all      []*submitter
	units    map[unitKey]*unit // those that may have several jobs
}

type submitterKey struct {
	who   *negotiator.Submitter
	quota int
}

func newSubmitters(ix *index.Index, total pool.Resources) *submitters {
	all := &submitters{
		ix:      ix,
		quotaOf: ix.Policy.Quotas.Finder(),
		known:   map[submitterKey]*submitter{},
		units:   map[unitKey]*unit{},
	}
	for _, g := range ix.Policy.Quotas.In(total).Groups {
		all.minimums = append(all.minimums, minimum{promised: g.Minimum})
	}
	return all
}

func (all *submitters) of(j *pool.Job) *submitter {
	key := submitterKey{all.ix.Accounts().Submitter(j), -1}
	if len(all.minimums) > 0 {
		key.quota = all.quotaOf(j.AccountingGroup(all.ix.Now))
	}
	s := all.known[key]
	if s == nil {
		s = &submitter{Submitter: key.who, due: all.ix.Dues().Submitters[key.who], minimum: &minimum{}}
		if key.quota >= 0 {
			s.minimum = &all.minimums[key.quota]
		}
		all.known[key] = s
		all.all = append(all.all, s)
	}
	return s
}

// enqueue adds a waiting job to its unit.
func (all *submitters) enqueue(j *pool.Job, size pool.Resources, class *match.Class) {
	var u *unit
	if key, shared := all.keyOf(j); !shared {
		u = all.newUnit(j)
	} else {
		if all.units[key] == nil {
			all.units[key] = all.newUnit(j)
		}
		u = all.units[key]
	}
	u.jobs = append(u.jobs, j)
	u.size = u.size.Plus(size)
	u.class = class
	u.runnable = u.runnable && class.Runnable
}

func (all *submitters) keyOf(j *pool.Job) (key unitKey, shared bool) {
	if j.Parallel(all.ix.Now) {
		return unitKey{schedd: j.Schedd, owner: j.Owner, cluster: j.Cluster}, true
	}
	name, named := pool.Label(j.Eval(all.ix.Policy.Admission.Unit, all.ix.Now))
	return unitKey{schedd: j.Schedd, owner: j.Owner, name: name}, named
}

func (all *submitters) newUnit(first *pool.Job) *unit {
	u := &unit{
		submitter: all.of(first),
		position:  first.Index,
		priority:  first.Priority(all.ix.Now),
		since:     first.IdleSince(all.ix.Now),
		runnable:  true,
	}
	u.jobs = u.single[:0]
	u.submitter.units = append(u.submitter.units, u)
	return u
}
