package quota

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/reserve"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// holding is a group's reservation on one node.
type holding struct {
	action.Reservation
	root *pool.Slot
	used pool.Resources // by the group, there
}

// flex gives a group what it is owed: as much of its minimum as it uses or asks for, less what it has.
// Its standing nodes are sized first, and only then are new ones added.
func (f *flexer) flex(t *tenant, earlier []action.Reservation) {
	slices.SortStableFunc(t.classes, func(a, b idleClass) int {
		return cmp.Compare(b.Request.ShareOf(t.Minimum), a.Request.ShareOf(t.Minimum))
	})
	t.widestOn = slices.Repeat([]int{notAsked}, len(f.State.Roots))
	t.usedOn = make([]pool.Resources, len(f.State.Roots))
	for i, j := range f.State.Jobs {
		if f.ours(t)(i) && j.Root != nil {
			t.usedOn[j.Root.Index] = t.usedOn[j.Root.Index].Plus(j.Size(f.State.Now))
		}
	}
	owed := t.Effective.Min(t.Used.Plus(t.Demand)).Minus(t.Used)
	for _, r := range f.Reservations {
		if r.Purpose == action.ForQuota && f.within(f.quotas.Group(r.For), t.index) {
			owed = owed.Minus(r.Unused)
		}
	}
	// A group that has all its cores, say, cannot use the memory that its minimum still lists.
	if t.Used.ShareOf(t.Effective) >= 1 {
		owed = pool.Resources{}
	}
	for _, h := range f.holdings(t, earlier) {
		owed = f.resize(t, h, owed)
	}
	for !owed.IsZero() && f.MayAdd() && (t.nodes == 0 || t.Nodes < t.nodes) {
		h, found := f.choose(t, owed)
		if !found {
			t.Note = cmp.Or(t.Note, "no node that could run its jobs can be reserved: each is taken, too small or runs a coordinator")
			return
		}
		owed = f.keep(t, h, owed)
	}
}

func (f *flexer) ours(t *tenant) func(job int) bool {
	return func(job int) bool { return f.groups[job] >= 0 && f.within(f.groups[job], t.index) }
}

// holdings returns a group's standing reservations, those that it uses most first.
func (f *flexer) holdings(t *tenant, earlier []action.Reservation) (holdings []holding) {
	for _, r := range earlier {
		if root := f.Standing(&r); root != nil && r.Purpose == action.ForQuota && r.For == t.Group {
			holdings = append(holdings, holding{r, root, t.usedOn[root.Index]})
		}
	}
	slices.SortStableFunc(holdings, func(a, b holding) int { return cmp.Compare(b.used.Cpus+b.Idle.Cpus, a.used.Cpus+a.Idle.Cpus) })
	return holdings
}

// widest returns the largest request among a group's idle jobs that a root slot could start.
func (f *flexer) widest(t *tenant, root *pool.Slot) (request pool.Resources, some bool) {
	first := t.widestOn[root.Index]
	if first == notAsked {
		first = slices.IndexFunc(t.classes, func(c idleClass) bool { return c.Suits(root) && f.Permits(c.job, root) })
		t.widestOn[root.Index] = first
	}
	if first < 0 {
		return request, false
	}
	// Disk is part of no profile, and of no minimum.
	request = t.classes[first].Request
	request.Disk = 0
	return request, true
}

// profileFor returns the least profile that covers wanted, or else the largest that the root slot has room for.
// Without profiles a group holds just what it wants.
func (f *flexer) profileFor(wanted pool.Resources, root *pool.Slot) (profile policy.Profile) {
	size := f.Queue.Size(root)
	wanted.Disk = 0
	if len(f.quotas.Profiles) == 0 {
		return policy.Profile{Size: wanted.Min(size)}
	}
	for _, p := range f.quotas.Profiles {
		if size.Covers(p.Size) && (profile.Size.IsZero() || wanted.ShareOf(profile.Size) > 1 || wanted.GPUs > profile.Size.GPUs) {
			profile = p
		}
	}
	return profile
}

// target returns the profile that a group should hold on a root slot. It is empty for none.
func (f *flexer) target(t *tenant, root *pool.Slot, used, owed pool.Resources) policy.Profile {
	widest, startable := f.widest(t, root)
	wanted := used
	switch {
	case t.nodes > 0 && t.Nodes >= t.nodes:
		return policy.Profile{}
	case startable && t.nodes > 0 && (!owed.IsZero() || !used.IsZero()):
		wanted = f.floor(t).Max(widest)
	case startable && !owed.IsZero():
		// Room for less than one job is no use, however little is owed.
		wanted = used.Plus(owed.Max(widest))
	case used.IsZero():
		return policy.Profile{}
	default:
		// What it runs beyond its minimum is surplus, which it has no claim to.
		wanted = used.Min(t.Effective.Minus(t.Reserved))
		if t.nodes > 0 {
			wanted = wanted.Min(f.floor(t))
		}
		if wanted.IsZero() {
			return policy.Profile{}
		}
	}
	return f.profileFor(wanted, root)
}

// resize flexes one node up at once, and down only after it has been too large for a while.
func (f *flexer) resize(t *tenant, h holding, owed pool.Resources) pool.Resources {
	target := f.target(t, h.root, h.used, owed)
	now := f.State.Now
	if target.Size.Covers(h.Size) {
		h.Surplus = time.Time{}
	} else {
		h.Surplus = cmp.Or(h.Surplus, now)
		if now.Sub(h.Surplus) < f.quotas.FlexDelay {
			return f.keep(t, h, owed)
		}
	}
	if target.Size.IsZero() {
		return owed
	}
	h.Profile = target.Name
	h.Size = target.Size
	h.Surplus = time.Time{}
	return f.keep(t, h, owed)
}

// choose picks the cheapest node among those that would take the group furthest.
func (f *flexer) choose(t *tenant, owed pool.Resources) (holding, bool) {
	targets := slices.Repeat([]int{-1}, len(f.State.Roots)) // by place, among profiles
	var profiles []policy.Profile
	for _, root := range f.Queue.Roots {
		if !f.Open(root) || !f.Queue.Size(root).Covers(f.floor(t)) {
			continue
		}
		if _, startable := f.widest(t, root); startable {
			used := t.usedOn[root.Index]
			if target := f.target(t, root, used, owed); target.Size.Minus(used).Min(owed) != (pool.Resources{}) {
				if !slices.Contains(profiles, target) {
					profiles = append(profiles, target)
				}
				targets[root.Index] = slices.Index(profiles, target)
			}
		}
	}
	for _, profile := range slices.SortedStableFunc(slices.Values(profiles), func(a, b policy.Profile) int { return cmp.Compare(b.Size.ShareOf(owed), a.Size.ShareOf(owed)) }) {
		wanted := slices.Index(profiles, profile)
		if o, found := f.Cheapest(f.need(t, profile.Size), func(root *pool.Slot) bool { return targets[root.Index] == wanted }); found {
			r := action.Reservation{
				Purpose: action.ForQuota, For: t.Group, Profile: profile.Name, Size: profile.Size, Member: member(t.Group),
				Reason: fmt.Sprintf("group %s has idle jobs, and uses %g cores of its minimum of %s", t.Group, t.Used.Cpus, t.Effective),
			}
			return holding{r, o.Root, t.usedOn[o.Root.Index]}, true
		}
	}
	return holding{}, false
}

func (f *flexer) need(t *tenant, size pool.Resources) reserve.Need {
	need := reserve.Need{Size: size, For: t.Group, Ours: f.ours(t), Leavers: f.FreeElsewhere()}
	if f.quotas.Evict {
		need.Expendable = func(j *pool.Job) bool { return f.surplus([]*pool.Job{j}) }
	}
	return need
}

// surplus reports whether every group stays at or above its own minimum without some jobs.
func (f *flexer) surplus(jobs []*pool.Job) bool {
	lost := map[int]pool.Resources{}
	for _, j := range jobs {
		if group := f.groups[j.Index]; group >= 0 {
			lost[group] = lost[group].Plus(j.Size(f.State.Now))
			if t := f.tenants[group]; !t.Effective.IsZero() && t.Used.Minus(lost[group]).ShareOf(t.Effective) < 1 {
				return false
			}
		}
	}
	return true
}

// keep plans a holding, and returns what is owed after it. Jobs leave only for room that the group's idle jobs will fill.
func (f *flexer) keep(t *tenant, h holding, owed pool.Resources) pool.Resources {
	o, _ := f.Assess(h.root, f.need(t, h.Size))
	o.Leavers = nil
	if widest, startable := f.widest(t, h.root); startable && !owed.IsZero() {
		asked := t.Demand.Min(owed).Max(widest)
		urgent, _ := f.Assess(h.root, f.need(t, h.Size.Min(h.used.Plus(asked))))
		o.Leavers = urgent.Leavers
	}
	evict := f.quotas.Evict && f.surplus(o.Leavers)
	for _, j := range o.Leavers {
		if group := f.groups[j.Index]; group >= 0 && evict {
			f.tenants[group].Used = f.tenants[group].Used.Minus(j.Size(f.State.Now))
		}
	}
	f.Keep(h.Reservation, o, evict)
	t.Reserved = t.Reserved.Plus(h.Size)
	t.Nodes++
	if o.Unused.ShareOf(owed) >= 1 {
		return pool.Resources{}
	}
	return owed.Minus(o.Unused)
}
