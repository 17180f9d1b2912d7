package pool

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"condor-balancer/internal/classad"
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
	size  Resources
	total Resources // of a slot that is not dynamic
	heard int64
	node  int32

	counts, free, inUse, running, partitionable, stranded, refusing bool
}

// NewCensus starts with no slots.
func NewCensus() *Census {
	return &Census{Newest: time.Unix(0, 0), seed: maphash.MakeSeed(), slots: map[uint64]int32{}, nodes: map[string]int32{}}
}

// CensusSkimming says what [Ads.Add] and a census look at in an ad.
func CensusSkimming() classad.Skimming {
	return classad.Skimming{
		Names: []classad.Name{
			attrMyType, attrName, attrMachine, attrSlotID, attrSlotType, attrState, attrActivity, attrHeard, attrSlotTime,
			attrCpus, attrMemory, attrDisk, attrGPUs, attrTotalCpus, attrTotalMemory, attrTotalDisk, attrTotalGPUs,
			attrDynamic, attrPartitionable, attrDataSlot, attrBackfill, attrOffline, attrAbsent, attrDraining, attrStatus,
		},
		// Where cores are free, START says whether they are of use, and it may name any attribute.
		Enough: func(ad *classad.Ad) bool {
			state, _ := literal(ad, attrState).Text()
			return state == "Claimed" || Amount(literal(ad, attrCpus)) == 0
		},
	}
}

// Add counts a slot ad. Of two for one slot, the later counts.
func (c *Census) Add(ad *classad.Ad) {
	c.ads++
	c.Newest = newest(c.Newest, ad, attrHeard, attrSlotTime)
	var slot Slot
	slot.read(ad, c.Newest)
	r := c.rowOf(&slot)
	key := maphash.String(c.seed, slot.key)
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
func (c *Census) rowOf(slot *Slot) row {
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
		partitionable: slot.Kind == Partitionable,
		inUse:         slot.Claimed(),
	}
	if slot.Kind != Dynamic {
		// A parent knows of its children even when their ads are missing.
		r.total = slot.Total()
		r.inUse = r.inUse || r.total.Cpus > slot.Size.Cpus
	}
	r.stranded = r.free && slot.Size.Cpus > 0 && slot.stranded()
	r.refusing = r.free && slot.Size.Cpus > 0 && slot.RefusesAll(cmp.Or(slot.Heard, c.Newest))
	return r
}

// leastMemory is the smallest slot that a startd carves by default.
const leastMemory MiB = 128

func probe(gpus int) *classad.Ad {
	return classad.NewAd(SetInt("RequestCpus", 1), SetInt("RequestMemory", 1), SetInt("RequestGPUs", gpus))
}

var (
	attrStart                = attribute("Start")
	jobWithGPU, jobWithNoGPU = probe(1), probe(0)
)

// stranded reports whether the slot's free cores are of no use: it has no memory or disk left, or no GPU and takes
// only jobs that ask for one.
func (s *Slot) stranded() bool {
	noMemory := s.Size.Memory < leastMemory && s.Ad.Lookup(attrMemory) != nil
	if noMemory || s.Size.Disk == 0 && s.Total().Disk > 0 {
		return true
	}
	if s.Size.GPUs > 0 || s.Total().GPUs == 0 {
		return false
	}
	refuses := func(job *classad.Ad) bool {
		starts, known := classad.Context{My: s.Ad, Target: job, Now: s.Heard}.Attr(attrStart).Bool()
		return known && !starts
	}
	return refuses(jobWithNoGPU) && !refuses(jobWithGPU)
}

// Usage goes by the slots alone.
func (c *Census) Usage() Usage {
	u := Usage{SlotAds: c.ads, Nodes: len(c.nodes), Room: []Room{}}
	freeCpus := make([]Cores, len(c.nodes))
	inUse := make([]bool, len(c.nodes))
	// A dump may lack the dynamic slots, or their parents.
	listed := make([]Resources, len(c.nodes))
	stated := make([]Resources, len(c.nodes))
	room := map[Cores]int{}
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

func (u *Usage) addTotal(size Resources) {
	u.TotalCpus += size.Cpus
	u.TotalMemory += size.Memory
	u.TotalGPUs += size.GPUs
}

func (u *Usage) addFree(r row, room map[Cores]int) {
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
	for width := Cores(1); width <= min(r.size.Cpus, 1024); width *= 2 {
		if r.partitionable {
			room[width] += int(r.size.Cpus / width)
		} else {
			room[width]++
		}
	}
}

func (u *Usage) addNode(free Cores, inUse bool) {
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
