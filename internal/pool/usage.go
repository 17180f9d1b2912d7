package pool

import (
	"maps"
	"slices"
)

// Usage is how full and how fragmented a pool is.
type Usage struct {
	SlotAds  int `json:"slotAds"`
	JobAds   int `json:"jobAds"`
	OtherAds int `json:"otherAds"`

	Nodes        int `json:"nodes"`
	EmptyNodes   int `json:"emptyNodes"`
	PartialNodes int `json:"partialNodes"`
	FullNodes    int `json:"fullNodes"`
	ClosedNodes  int `json:"closedNodes"` // offline, draining or kept by their owner, and running nothing

	TotalCpus   Cores `json:"totalCpus"`
	FreeCpus    Cores `json:"freeCpus"`
	TotalMemory MiB   `json:"totalMemoryMiB"`
	FreeMemory  MiB   `json:"freeMemoryMiB"`
	TotalGPUs   GPUs  `json:"totalGpus"`
	FreeGPUs    GPUs  `json:"freeGpus"`

	// ScatteredCpus are the free cores of nodes that are partly in use.
	ScatteredCpus Cores `json:"scatteredCpus"`
	// StrandedGPUs are free, but have no core or no memory to go with them.
	StrandedGPUs GPUs   `json:"strandedGpus"`
	Room         []Room `json:"room"`

	RunningJobs int `json:"runningJobs"`
	IdleJobs    int `json:"idleJobs"`
	HeldJobs    int `json:"heldJobs"`
}

// Room is how many jobs of one width could start now, going by cores alone.
type Room struct {
	Cpus Cores `json:"cpus"`
	Jobs int   `json:"jobs"`
}

// Usage adds the pool up. Offline slots are no capacity, and backfill slots offer the same resources a second time.
func (s *State) Usage() Usage {
	u := Usage{SlotAds: len(s.Ads.Slots), JobAds: len(s.Ads.Jobs), OtherAds: s.Ads.Other, Nodes: len(s.Nodes), Room: []Room{}}
	room, unlisted := map[Cores]int{}, s.Unlisted()
	for _, node := range s.Nodes {
		u.addNode(node, room, unlisted)
	}
	for _, width := range slices.Sorted(maps.Keys(room)) {
		u.Room = append(u.Room, Room{width, room[width]})
	}
	for _, j := range s.Jobs {
		switch {
		case j.Status == Idle:
			u.IdleJobs++
		case j.Status == Held:
			u.HeldJobs++
		case j.Status == Running || j.OnSlot():
			u.RunningJobs++
		}
	}
	return u
}

// Unlisted returns, for each partitionable slot, what is taken by jobs whose dynamic slots have no ads.
func (s *State) Unlisted() map[*Slot]Resources {
	taken := map[*Slot]Resources{}
	for _, j := range s.Jobs {
		if j.Slot == nil && j.Place != nil && j.Place.Kind == Partitionable {
			taken[j.Place] = taken[j.Place].Plus(j.size)
		}
	}
	for place, size := range taken {
		taken[place] = size.Min(place.Total().Minus(place.Size))
	}
	return taken
}

func (u *Usage) addNode(node *Node, room map[Cores]int, unlisted map[*Slot]Resources) {
	var total, free Resources
	inUse := false
	for _, slot := range node.Slots {
		if slot.Offline || slot.Backfill {
			continue
		}
		left := slot.Free()
		total, free = total.Plus(slot.Size).Plus(unlisted[slot]), free.Plus(left)
		// A parent knows of its children even when their ads are missing.
		carved := slot.Total().Cpus > slot.Size.Cpus
		inUse = inUse || slot.Claimed() || carved
		if left.Cpus == 0 || left.Memory == 0 {
			u.StrandedGPUs += left.GPUs
		}
		for width := Cores(1); width <= min(left.Cpus, 1024); width *= 2 {
			if slot.Kind == Partitionable {
				room[width] += int(left.Cpus / width)
			} else {
				room[width]++
			}
		}
	}
	u.TotalCpus, u.TotalMemory, u.TotalGPUs = u.TotalCpus+total.Cpus, u.TotalMemory+total.Memory, u.TotalGPUs+total.GPUs
	u.FreeCpus, u.FreeMemory, u.FreeGPUs = u.FreeCpus+free.Cpus, u.FreeMemory+free.Memory, u.FreeGPUs+free.GPUs
	switch {
	case inUse && free.Cpus > 0:
		u.PartialNodes++
		u.ScatteredCpus += free.Cpus
	case inUse:
		u.FullNodes++
	case free.Cpus > 0:
		u.EmptyNodes++
	default:
		u.ClosedNodes++
	}
}
