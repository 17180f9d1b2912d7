package admit

import (
	"cmp"
	"time"

	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy"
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

// submitter is a group with a quota, or else an owner. A user may name any other group, so those do not count.
type submitter struct {
	name    string
	minimum pool.Resources
	has     pool.Resources // running and admitted
	units   []*unit
	// share is below 0 while it has less than its minimum. From there on it is its largest share of any resource.
	share float64
}

func (s *submitter) add(size pool.Resources) { s.has = s.has.Plus(size) }

func (s *submitter) belowMinimum() bool { return s.share < 0 }

func (s *submitter) updateShare(total pool.Resources) {
	if met := s.has.ShareOf(s.minimum); !s.minimum.IsZero() && met < 1 {
		s.share = met - 1
		return
	}
	s.share = s.has.Minus(s.minimum).ShareOf(total)
}

// owed returns what the minimum still covers, and as much as wanted of what the minimum does not name.
func (s *submitter) owed(wanted pool.Resources) pool.Resources {
	owed := s.minimum.Minus(s.has).List()
	for i, minimum := range s.minimum.List() {
		if minimum == 0 {
			owed[i] = wanted.List()[i]
		}
	}
	return pool.FromList(owed)
}

// submitters sorts jobs by whose they are.
type submitters struct {
	ix      *index.Index
	groups  []policy.Quota
	quotaOf func(group string) int
	byName  map[string]*submitter
	all     []*submitter
	units   map[unitKey]*unit // those that may have several jobs
}

func newSubmitters(ix *index.Index, total pool.Resources) *submitters {
	return &submitters{
		groups:  ix.Policy.Quotas.In(total).Groups,
		ix:      ix,
		quotaOf: ix.Policy.Quotas.Finder(),
		byName:  map[string]*submitter{},
		units:   map[unitKey]*unit{},
	}
}

func (all *submitters) of(j *pool.Job) *submitter {
	name := j.Owner
	var minimum pool.Resources
	if groups := all.groups; len(groups) > 0 {
		if i := all.quotaOf(j.AccountingGroup(all.ix.Now)); i >= 0 {
			name = "group " + groups[i].Name
			minimum = groups[i].Minimum
		}
	}
	s := all.byName[name]
	if s == nil {
		s = &submitter{name: name, minimum: minimum}
		all.byName[name] = s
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
