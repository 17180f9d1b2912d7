package quota

import (
	"math"

	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/reason"
)

// scaleToPool shrinks minimums that the pool cannot meet, each by the share of its scarcest resource.
func (s *stage) scaleToPool() {
	var promised pool.Resources
	for _, g := range s.groups {
		if s.quotas.Parent(g.number) == none {
			promised = promised.Plus(g.Minimum)
		}
	}
	for _, g := range s.groups {
		share, scarce := s.scarcest(g, promised)
		if share == 1 {
			continue
		}
		g.Effective = g.Minimum.Times(share)
		if g.minNodes > 0 {
			const roundingSlack = 1e-9
			g.minNodes = int(math.Floor(float64(g.minNodes)*share + roundingSlack))
			g.Effective = s.leastProfile(g).Times(float64(g.minNodes))
		}
		g.Note = reason.Reason{Code: reason.MinimumScaled, Name: scarce, Count: 100 * share}
	}
}

// scarcest returns the share of a group's minimum that the pool can meet, and what it runs out of first.
func (s *stage) scarcest(g *group, promised pool.Resources) (share float64, resource string) {
	share = 1
	for i, total := range s.nodes.Queue.Total.List() {
		if g.Minimum.List()[i] > 0 && total/promised.List()[i] < share {
			share = total / promised.List()[i]
			resource = pool.ResourceNames[i]
		}
	}
	if nodes := s.nodeShare(g); nodes < share {
		return nodes, "nodes of that profile"
	}
	return share, resource
}

// nodeShare compares the nodes that are large enough for a group with the claims of all who need as much or more.
func (s *stage) nodeShare(g *group) float64 {
	if g.quota.Nodes == 0 {
		return 1
	}
	wanted := 0
	for _, other := range s.quotas.Groups {
		if other.Profile >= g.quota.Profile {
			wanted += other.Nodes
		}
	}
	largeEnough := 0
	for _, root := range s.nodes.Queue.Roots {
		if s.nodes.Queue.Size(root).Covers(s.leastProfile(g)) {
			largeEnough++
		}
	}
	return float64(largeEnough) / float64(wanted)
}

// leastProfile is the least that a group reserves on a node.
func (s *stage) leastProfile(g *group) pool.Resources {
	if g.quota.Nodes == 0 {
		return pool.Resources{}
	}
	return s.quotas.Profiles[g.quota.Profile].Size
}
