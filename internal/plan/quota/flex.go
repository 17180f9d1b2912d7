package quota

import (
	"cmp"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/negotiator/match"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/clearing"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// reservation is a group's reservation with its slot.
type reservation struct {
	action.Reservation
	root *pool.Slot
}

// flex gives a group what it is owed. Its standing reservations are resized first, and only then are new ones added.
func (s *stage) flex(g *group) {
	owed := s.owedTo(g)
	for _, r := range s.standing(g) {
		if s.resize(g, &r, owed) {
			owed = s.keep(g, s.chooseAgain(g, r, owed), owed)
		}
	}
	for !owed.IsZero() && s.nodes.MayAdd() && !g.hasAllItsNodes() {
		r, found := s.choose(g, owed)
		if !found {
			g.Note = cmp.Or(g.Note, reason.Of(reason.NoNodeToReserve))
			return
		}
		owed = s.keep(g, r, owed)
	}
}

// owedTo returns as much of its minimum as a group uses or asks for, less what it and its nested groups have.
func (s *stage) owedTo(g *group) pool.Resources {
	// A group that has all its cores, say, cannot use the memory that its minimum still lists.
	if g.Used.ShareOf(g.Effective) >= 1 {
		return pool.Resources{}
	}
	return g.Effective.Min(g.Used.Plus(g.Demand)).Minus(g.Used).Minus(s.awaiting(g))
}

// awaiting returns the room that is reserved for a group and its nested groups, and that they do not use yet.
func (s *stage) awaiting(g *group) (room pool.Resources) {
	for _, r := range s.Reservations {
		if s.within(s.quotas.Group(r.For), g) {
			room = room.Plus(r.Unused)
		}
	}
	return room
}

// owedAfter returns what a group is still owed once a reservation is in the plan.
// One resource of its minimum is enough, but of its demand it needs every resource that its reservations can have.
func (s *stage) owedAfter(g *group, r *action.Reservation, owed pool.Resources) pool.Resources {
	left := owed.Minus(r.Unused)
	if r.Unused.ShareOf(owed) < 1 {
		return left
	}
	hasMinimum := g.Used.Plus(s.awaiting(g)).ShareOf(g.Effective) >= 1
	anotherWouldHelp := r.Size.ShareOf(left) > 0
	if hasMinimum || !anotherWouldHelp {
		return pool.Resources{}
	}
	return left
}

// standing returns a group's reservations from the last cycle, those that are of most use to it first.
func (s *stage) standing(g *group) (standing []reservation) {
	for _, r := range s.ix.Controls.Reservations {
		if root := s.nodes.ReservedSlot(&r); root != nil && r.Purpose == action.ForQuota && r.For == g.Group {
			r.Motive = g.motive()
			standing = append(standing, reservation{r, root})
		}
	}
	cores := func(r reservation) pool.Cores { return g.usedOn[r.root.Index].Cpus + r.Idle.Cpus }
	slices.SortStableFunc(standing, func(a, b reservation) int { return cmp.Compare(cores(b), cores(a)) })
	return standing
}

// resize grows a reservation at once, and shrinks it only after it has been too large for a while.
// It reports whether anything is left of it.
func (s *stage) resize(g *group, r *reservation, owed pool.Resources) bool {
	target := s.target(g, r.root, owed)
	if !target.Size.Covers(r.Size) {
		r.Surplus = cmp.Or(r.Surplus, s.ix.Now)
		if s.ix.Now.Sub(r.Surplus) < s.quotas.FlexDelay {
			return true
		}
	}
	r.Profile = target.Name
	r.Size = target.Size
	r.Surplus = time.Time{}
	return !target.Size.IsZero()
}

// chooseAgain takes a reservation to another node, if the group has gained nothing yet and that is much cheaper.
func (s *stage) chooseAgain(g *group, r reservation, owed pool.Resources) reservation {
	need := s.need(g, r.Size)
	here, _ := s.nodes.Assess(r.root, need)
	if here.Waiting == 0 || !g.usedOn[r.root.Index].IsZero() || !s.nodes.MayAdd() || s.nodes.HasMovedJobs(&r.Reservation) {
		return r
	}
	need.Begun = func(root *pool.Slot) *action.Reservation {
		if root != r.root {
			return nil
		}
		return &r.Reservation
	}
	asGood := func(o *clearing.Option) bool {
		return need.Prefers(o, &here) && s.target(g, o.Root, owed).Size == r.Size
	}
	option, found := s.nodes.Cheapest(need, asGood)
	if !found {
		return r
	}
	moved := g.newReservation(policy.Profile{Name: r.Profile, Size: r.Size})
	moved.Latest = r.Latest
	return reservation{moved, option.Root}
}

// choose picks the cheapest node among those that would take the group furthest.
func (s *stage) choose(g *group, owed pool.Resources) (reservation, bool) {
	profiles, profileOn := s.usefulProfiles(g, owed)
	furthestFirst := slices.SortedStableFunc(slices.Values(profiles), func(a, b policy.Profile) int {
		return cmp.Compare(b.Size.ShareOf(owed), a.Size.ShareOf(owed))
	})
	for _, profile := range furthestFirst {
		number := slices.Index(profiles, profile)
		suits := func(o *clearing.Option) bool { return profileOn[o.Root.Index] == number }
		if option, found := s.nodes.Cheapest(s.need(g, profile.Size), suits); found {
			return reservation{g.newReservation(profile), option.Root}, true
		}
	}
	return reservation{}, false
}

// usefulProfiles returns what the group could reserve, and by the index of each root slot which of those, or none.
func (s *stage) usefulProfiles(g *group, owed pool.Resources) (profiles []policy.Profile, profileOn []int) {
	profileOn = slices.Repeat([]int{none}, len(s.ix.Roots))
	for _, root := range s.nodes.Queue.Roots {
		if !s.draft.Reservable(root) || !s.nodes.Queue.Size(root).Covers(s.leastProfile(g)) {
			continue
		}
		if _, startable := s.widest(g, root); !startable {
			continue
		}
		target := s.target(g, root, owed)
		if gain := target.Size.Minus(g.usedOn[root.Index]).Min(owed); gain.IsZero() {
			continue
		}
		if !slices.Contains(profiles, target) {
			profiles = append(profiles, target)
		}
		profileOn[root.Index] = slices.Index(profiles, target)
	}
	return profiles, profileOn
}

var inGroup = classad.MustParse(`regexp(Pattern, TARGET.AccountingGroup, "i")`)

func (g *group) newReservation(profile policy.Profile) action.Reservation {
	member, _ := inGroup.Fill(pool.SetText("Pattern", g.quota.Pattern())).OldSyntax() // a group's name is plain
	return action.Reservation{
		Purpose: action.ForQuota,
		For:     g.Group,
		Profile: profile.Name,
		Size:    profile.Size,
		Member:  member,
		Motive:  g.motive(),
	}
}

func (g *group) motive() action.Motive {
	return action.Motive{
		Code: reason.GroupMinimum, For: g.Group, Cores: g.Used.Cpus, Minimum: g.Effective, NoneIdle: g.Demand.IsZero(),
	}
}

func (s *stage) need(g *group, size pool.Resources) clearing.Need {
	need := clearing.Need{
		Size:      size,
		For:       g.Group,
		Ours:      func(job int) bool { return s.within(s.groupOf[job], g) },
		FreeCores: s.nodes.FreeCores(),
	}
	if s.quotas.Evict {
		need.Expendable = func(j *pool.Job) bool { return s.areSurplus([]*pool.Job{j}) }
	}
	return need
}

// areSurplus reports whether every group stays at or above its own minimum without some jobs.
func (s *stage) areSurplus(jobs []*pool.Job) bool {
	lost := map[int]pool.Resources{}
	for _, j := range jobs {
		number := s.groupOf[j.Index]
		if number == none {
			continue
		}
		lost[number] = lost[number].Plus(j.Size(s.ix.Now))
		g := s.groups[number]
		if !g.Effective.IsZero() && g.Used.Minus(lost[number]).ShareOf(g.Effective) < 1 {
			return false
		}
	}
	return true
}

// keep puts a reservation in the plan, and returns what is owed after it.
func (s *stage) keep(g *group, r reservation, owed pool.Resources) pool.Resources {
	option, _ := s.nodes.Assess(r.root, s.need(g, r.Size))
	option.Leavers = s.leaversFor(g, r, owed)
	evict := s.quotas.Evict && s.areSurplus(option.Leavers)
	kept, moves := s.nodes.Reserve(r.Reservation, option, evict)
	if len(moves) == 0 {
		option.Leavers = nil
	}
	s.nodes.Backfill(&kept, option, func(j *pool.Job, _ *match.Class) (time.Duration, bool) {
		return 0, s.within(s.groupOf[j.Index], g)
	})
	if option.Waiting == 0 {
		kept.Latest = time.Time{}
	}
	s.Reservations = append(s.Reservations, kept)
	s.Moves = append(s.Moves, moves...)
	if evict && len(moves) > 0 {
		s.discount(option.Leavers)
	}
	g.Reserved = g.Reserved.Plus(r.Size)
	g.Nodes++
	return s.owedAfter(g, &kept, owed)
}

// leaversFor lets jobs leave only for room that the group's idle jobs will fill, which may be less than its profile.
func (s *stage) leaversFor(g *group, r reservation, owed pool.Resources) []*pool.Job {
	widest, startable := s.widest(g, r.root)
	if !startable || owed.IsZero() {
		return nil
	}
	asked := g.Demand.Min(owed).Max(widest)
	urgent := r.Size.Min(g.usedOn[r.root.Index].Plus(asked))
	option, _ := s.nodes.Assess(r.root, s.need(g, urgent))
	cleared := s.nodes.Without(r.root, option.Leavers)
	gains := func(c idleClass) bool { return c.StartsOn(cleared) }
	if option.Leavers == nil || !slices.ContainsFunc(g.idle, gains) {
		return nil
	}
	return option.Leavers
}

// discount takes jobs that may be evicted off their groups' use, so that no later eviction counts on them.
func (s *stage) discount(jobs []*pool.Job) {
	for _, j := range jobs {
		if number := s.groupOf[j.Index]; number != none {
			g := s.groups[number]
			g.Used = g.Used.Minus(j.Size(s.ix.Now))
		}
	}
}
