package quota

import (
	"slices"

	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
)

// widest returns the largest request among a group's idle jobs that could start on a root slot.
func (s *stage) widest(g *group, root *pool.Slot) (request pool.Resources, startable bool) {
	if g.widestOn[root.Index] == notAsked {
		g.widestOn[root.Index] = slices.IndexFunc(g.idle, func(c idleClass) bool {
			return c.Suits(root) && s.draft.Permits(c.job, root)
		})
	}
	first := g.widestOn[root.Index]
	if first == none {
		return request, false
	}
	return withoutDisk(g.idle[first].Request), true
}

// withoutDisk leaves out what is part of no profile and no minimum.
func withoutDisk(r pool.Resources) pool.Resources {
	r.Disk = 0
	return r
}

func (g *group) hasAllItsNodes() bool { return g.minNodes > 0 && g.Nodes >= g.minNodes }

// target returns the profile that a group should have on a root slot. It is empty for none.
func (s *stage) target(g *group, root *pool.Slot, owed pool.Resources) policy.Profile {
	used := g.usedOn[root.Index]
	widest, startable := s.widest(g, root)
	switch {
	case g.hasAllItsNodes():
		return policy.Profile{}
	case startable && g.minNodes > 0 && (!owed.IsZero() || !used.IsZero()):
		return s.profileFor(s.leastProfile(g).Max(widest), root)
	case startable && !owed.IsZero():
		// Room for less than one job is no use, however little is owed.
		return s.profileFor(used.Plus(owed.Max(widest)), root)
	}
	// What it runs beyond its minimum is surplus, which it has no claim to.
	wanted := used.Min(g.Effective.Minus(g.Reserved))
	if g.minNodes > 0 {
		wanted = wanted.Min(s.leastProfile(g))
	}
	if wanted.IsZero() {
		return policy.Profile{}
	}
	return s.profileFor(wanted, root)
}

// profileFor returns the least profile that covers wanted, or else the largest that the slot has room for.
// Without profiles a group reserves just what it wants.
func (s *stage) profileFor(wanted pool.Resources, root *pool.Slot) (profile policy.Profile) {
	wanted = withoutDisk(wanted)
	size := s.nodes.Queue.Size(root)
	if len(s.quotas.Profiles) == 0 {
		return policy.Profile{Size: wanted.Min(size)}
	}
	for _, larger := range s.quotas.Profiles {
		tooSmall := profile.Size.IsZero() || wanted.ShareOf(profile.Size) > 1 || wanted.GPUs > profile.Size.GPUs
		if tooSmall && size.Covers(larger.Size) {
			profile = larger
		}
	}
	return profile
}
