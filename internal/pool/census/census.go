// Package census adds a pool up: how full it is, and how fragmented.
package census

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Census adds slots up as they are read, and keeps a few numbers of each instead of its ad.
type Census struct {
	// Newest is the latest time that a daemon stamped on an ad.
	Newest time.Time

	ads   int
	rows  []row
	seed  maphash.Seed
	slots map[uint64]int32 // by a hash of the name: the index in rows
	nodes map[string]int32
}

type row struct {
	size  pool.Resources
	total pool.Resources // of a slot that is not dynamic
	heard int64
	node  int32

	counts, free, inUse, running, partitionable, stranded, refusing bool
	claimed, idle, draining                                         bool
}

// New starts with no slots.
func New() *Census {
	return &Census{Newest: time.Unix(0, 0), seed: maphash.MakeSeed(), slots: map[uint64]int32{}, nodes: map[string]int32{}}
}

// Skimming says what [pool.Ads.Add] and a census look at in an ad.
func Skimming() classad.Skimming {
	return classad.Skimming{
		Names: []classad.Name{
			pool.AttrMyType, pool.AttrName, pool.AttrMachine, pool.AttrSlotID, pool.AttrSlotType,
			pool.AttrState, pool.AttrActivity, pool.AttrHeard, pool.AttrSlotTime,
			pool.AttrCpus, pool.AttrMemory, pool.AttrDisk, pool.AttrGPUs,
			pool.AttrTotalCpus, pool.AttrTotalMemory, pool.AttrTotalDisk, pool.AttrTotalGPUs,
			pool.AttrDynamic, pool.AttrPartitionable, pool.AttrDataSlot, pool.AttrBackfill,
			pool.AttrOffline, pool.AttrAbsent, pool.AttrDraining, pool.AttrStatus,
		},
		// Where cores are free, START says whether they are of use, and it may name any attribute.
		Enough: func(ad *classad.Ad) bool {
			state, _ := pool.LiteralIn(ad, pool.AttrState).Text()
			return state == "Claimed" || pool.Amount(pool.LiteralIn(ad, pool.AttrCpus)) == 0
		},
	}
}

// Add counts a slot ad. Of two for one slot, the later counts.
func (c *Census) Add(ad *classad.Ad) {
	c.ads++
	c.Newest = pool.NewestOnSlot(c.Newest, ad)
	slot := pool.NewSlot(ad, c.Newest)
	r := c.rowOf(slot)
	key := maphash.String(c.seed, classad.Fold(slot.Name))
	if i, known := c.slots[key]; !known {
		c.slots[key] = int32(len(c.rows))
		c.rows = append(c.rows, r)
	} else if r.heard >= c.rows[i].heard {
		r.node = c.rows[i].node
		c.rows[i] = r
	}
}

// rowOf leaves out offline slots, which are no capacity, and backfill slots, which offer the same resources a second
// time.
func (c *Census) rowOf(slot *pool.Slot) row {
	node, known := c.nodes[classad.Fold(slot.Machine)]
	if !known {
		node = int32(len(c.nodes))
		c.nodes[classad.Fold(slot.Machine)] = node
	}
	r := row{
		size:          slot.Size,
		heard:         slot.Heard.Unix(),
		node:          node,
		counts:        !slot.Offline && !slot.Backfill,
		free:          !slot.Free().IsZero(),
		running:       slot.Running(),
		partitionable: slot.Kind == pool.Partitionable,
		inUse:         slot.Claimed(),
		claimed:       slot.Claimed() || slot.Kind == pool.Dynamic,
		idle:          !slot.Claimed() || slot.In("Idle"),
		draining:      slot.Draining,
	}
	if slot.Kind != pool.Dynamic {
		// A parent knows of its children even when their ads are missing.
		r.total = slot.Total()
		r.inUse = r.inUse || r.total.Cpus > slot.Size.Cpus
	}
	r.stranded = r.free && slot.Size.Cpus > 0 && isStranded(slot)
	r.refusing = r.free && slot.Size.Cpus > 0 && slot.RefusesAll(cmp.Or(slot.Heard, c.Newest))
	return r
}

// leastMemory is the smallest slot that a startd carves by default.
const leastMemory pool.MiB = 128

func probe(gpus int) *classad.Ad {
	return classad.NewAd(pool.SetInt("RequestCpus", 1), pool.SetInt("RequestMemory", 1), pool.SetInt("RequestGPUs", gpus))
}

var (
	jobWithGPU, jobWithNoGPU = probe(1), probe(0)
)

// isStranded reports whether a slot's free cores are of no use: it has no memory or disk left, or no GPU and takes
// only jobs that ask for one.
func isStranded(s *pool.Slot) bool {
	noMemory := s.Size.Memory < leastMemory && s.Ad.Lookup(pool.AttrMemory) != nil
	if noMemory || s.Size.Disk == 0 && s.Total().Disk > 0 {
		return true
	}
	if s.Size.GPUs > 0 || s.Total().GPUs == 0 {
		return false
	}
	refuses := func(job *classad.Ad) bool {
		starts, known := classad.Context{My: s.Ad, Target: job, Now: s.Heard}.Attr(pool.AttrStart).Bool()
		return known && !starts
	}
	return refuses(jobWithNoGPU) && !refuses(jobWithGPU)
}

// Usage goes by the slots alone.
func (c *Census) Usage() Usage {
	u := Usage{SlotAds: c.ads, Nodes: len(c.nodes), Room: []Room{}}
	freeCpus := make([]pool.Cores, len(c.nodes))
	inUse := make([]bool, len(c.nodes))
	// A dump may lack the dynamic slots, or their parents.
	listed := make([]pool.Resources, len(c.nodes))
	stated := make([]pool.Resources, len(c.nodes))
	room := map[pool.Cores]int{}
	for _, r := range c.rows {
		if r.running {
			u.RunningJobs++
		}
		if !r.counts {
			continue
		}
		listed[r.node] = listed[r.node].Plus(r.size)
		stated[r.node] = stated[r.node].Plus(r.total)
		inUse[r.node] = inUse[r.node] || r.inUse
		u.Idle.add(r)
		if r.free {
			freeCpus[r.node] += r.size.Cpus
			u.addFree(r, room)
		}
	}
	for node, free := range freeCpus {
		u.addTotal(listed[node].Max(stated[node]))
		u.addNode(free, inUse[node])
	}
	for _, width := range slices.Sorted(maps.Keys(room)) {
		u.Room = append(u.Room, Room{width, room[width]})
	}
	return u
}

func (i *Idle) add(r row) {
	switch {
	case !r.idle:
	case r.claimed:
		i.Claimed = i.Claimed.Plus(r.size)
	case r.draining:
		i.Draining = i.Draining.Plus(r.size)
	case r.refusing || !r.free:
		i.Refusing = i.Refusing.Plus(r.size)
	default:
		i.Open = i.Open.Plus(r.size)
	}
}

func (u *Usage) addTotal(size pool.Resources) {
	u.TotalCpus += size.Cpus
	u.TotalMemory += size.Memory
	u.TotalGPUs += size.GPUs
}

func (u *Usage) addFree(r row, room map[pool.Cores]int) {
	u.FreeCpus += r.size.Cpus
	u.FreeMemory += r.size.Memory
	u.FreeGPUs += r.size.GPUs
	if r.size.Cpus == 0 || r.size.Memory == 0 {
		u.StrandedGPUs += r.size.GPUs
	}
	if r.refusing {
		u.RefusingCpus += r.size.Cpus
		return
	}
	if r.stranded {
		u.StrandedCpus += r.size.Cpus
		return
	}
	for width := pool.Cores(1); width <= min(r.size.Cpus, 1024); width *= 2 {
		if r.partitionable {
			room[width] += int(r.size.Cpus / width)
		} else {
			room[width]++
		}
	}
}

func (u *Usage) addNode(free pool.Cores, inUse bool) {
	switch {
	case inUse && free > 0:
		u.PartialNodes++
		u.ScatteredCpus += free
	case inUse:
		u.FullNodes++
	case free > 0:
		u.EmptyNodes++
	default:
		u.ClosedNodes++
	}
}
