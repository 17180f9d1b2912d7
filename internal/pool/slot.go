package pool

import (
	"cmp"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/reason"
)

// SlotKind is how a slot came to be.
type SlotKind string

// The kinds of slot.
const (
	Static        SlotKind = "static"
	Partitionable SlotKind = "partitionable"
	Dynamic       SlotKind = "dynamic"
)

// Startd is one execute daemon. A host may run several.
type Startd struct {
	Name    string `json:"name"`
	Address string `json:"address"`
}

// Slot is a slot ad.
type Slot struct {
	Ad              *classad.Ad
	Name, Machine   string
	Startd          Startd
	ID              int // a dynamic slot has its parent's
	Kind            SlotKind
	State, Activity string
	Size            Resources // of a partitionable slot, what is left
	Heard           time.Time // by the collector; zero if the ad came from the startd

	Backfill, Offline, Draining bool
	// Data is true for a slot that holds a job's shared input files. It names the job, but does not run it.
	Data bool

	// Root is where the slot's resources go back to: a dynamic slot's parent, if that is known, or else itself.
	Root  *Slot
	Index int    // of a root slot, in State.Roots
	JobID string // the GlobalJobId of what it runs

	key    string // the name in lower case
	closed reason.Code
	taken  bool // by a job ad
}

// NewSlot reads a slot ad.
func NewSlot(ad *classad.Ad, now time.Time) *Slot {
	s := &Slot{}
	s.read(ad, now)
	return s
}

func (s *Slot) read(ad *classad.Ad, now time.Time) {
	v := ViewOf(ad, now)
	*s = Slot{
		Ad:       ad,
		Name:     v.Text(AttrName),
		ID:       v.Count(AttrSlotID),
		Kind:     Static,
		State:    v.Text(AttrState),
		Activity: v.Text(AttrActivity),
		Size: v.resources(
			AttrCpus,
			AttrMemory,
			AttrDisk,
			AttrGPUs,
		),
		Heard:    v.Moment(AttrHeard),
		JobID:    v.Text(AttrGlobalJobID),
		Backfill: v.Is(AttrBackfill),
		Offline:  v.Is(AttrOffline) || v.Is(AttrAbsent),
	}
	s.key = classad.Fold(s.Name)
	s.Draining = v.Is(AttrDraining) || s.In("Drained")
	s.Root = s
	s.Startd = Startd{startdOf(s.Name), v.Text(AttrAddress)}
	s.Machine = cmp.Or(v.Text(AttrMachine), s.Name[strings.LastIndexByte(s.Name, '@')+1:])
	switch {
	case v.Is(AttrDynamic) || strings.EqualFold(v.Text(AttrSlotType), "Dynamic"):
		s.Kind = Dynamic
	case v.Is(AttrPartitionable) || strings.EqualFold(v.Text(AttrSlotType), "Partitionable"):
		s.Kind = Partitionable
	}
	if v.Is(AttrDataSlot) {
		s.Data = true
		s.Kind = Dynamic
		s.JobID = ""
	}
	s.closed = s.whyClosed()
}

func startdOf(slotName string) string {
	if _, startd, found := strings.Cut(slotName, "@"); found {
		return startd
	}
	return slotName
}

// parentOf returns the partitionable slot, such as slot1@host, that a slot such as slot1_3@host is carved from.
func (n *Node) parentOf(child *Slot) *Slot {
	if child.Data {
		return n.parentByID(child)
	}
	key := child.key
	slot, _, _ := strings.Cut(key, "@")
	cut := strings.LastIndexByte(slot, '_')
	for i := 0; cut >= 0 && i < len(n.partitionable); i++ {
		if parent := n.partitionable[i].key; len(parent) > cut && parent[:cut] == key[:cut] &&
			parent[cut:] == key[len(slot):] {
			return n.partitionable[i]
		}
	}
	return nil
}

// parentByID is for a data slot, whose name, such as data1_1@host, does not have its parent's in it.
func (n *Node) parentByID(child *Slot) *Slot {
	for _, parent := range n.partitionable {
		if parent.ID == child.ID && parent.Startd == child.Startd {
			return parent
		}
	}
	return nil
}

// In reports whether the slot is in that state or activity.
func (s *Slot) In(stateOrActivity string) bool {
	return strings.EqualFold(s.State, stateOrActivity) || strings.EqualFold(s.Activity, stateOrActivity)
}

// Claimed reports whether a user holds the slot, with or without a job on it.
func (s *Slot) Claimed() bool {
	return s.Kind != Partitionable && !s.Data && (s.In("Claimed") || s.In("Matched") || s.In("Preempting"))
}

// Running reports whether the slot has a job that is not on its way out.
func (s *Slot) Running() bool { return s.Claimed() && s.In("Claimed") && !s.In("Idle") }

// Closed says why the slot offers no capacity.
func (s *Slot) Closed() reason.Reason { return reason.Of(s.closed) }

// IsRoot reports whether jobs are matched to this slot itself, and not to a parent of it.
func (s *Slot) IsRoot() bool { return s.Root == s }

func (s *Slot) whyClosed() reason.Code {
	switch {
	case s.Offline:
		return reason.Offline
	case s.Draining:
		return reason.Draining
	case s.Backfill:
		return reason.BackfillOnly
	case s.In("Owner"):
		return reason.KeptByOwner
	case s.Kind == Dynamic:
		return reason.DynamicSlot
	}
	return ""
}

// Free returns what the slot can give to new jobs.
func (s *Slot) Free() Resources {
	if s.closed != "" || s.Claimed() {
		return Resources{}
	}
	return s.Size
}

// Total returns the slot's size when it runs nothing.
func (s *Slot) Total() Resources {
	if s.Kind != Partitionable {
		return s.Size
	}
	return ViewOf(s.Ad, s.Heard).resources(AttrTotalCpus, AttrTotalMemory, AttrTotalDisk, AttrTotalGPUs).Max(s.Size)
}

// Stale reports whether the collector has not heard of the slot for longer than limit.
func (s *Slot) Stale(now time.Time, limit time.Duration) bool {
	return !s.Heard.IsZero() && now.Sub(s.Heard) > limit
}

// Clock returns the time at which the startd wrote the ad, by its own clock.
func (s *Slot) Clock() time.Time { return ViewOf(s.Ad, s.Heard).Moment(AttrSlotTime) }

// DaemonStart returns when the slot's startd started, by its own clock.
func (s *Slot) DaemonStart() time.Time { return ViewOf(s.Ad, s.Heard).Moment(AttrDaemonStart) }

// JobStart returns when the slot's job began.
func (s *Slot) JobStart() time.Time { return ViewOf(s.Ad, s.Heard).Moment(AttrJobStart) }

// Prefers reports whether the slot's own Rank would let a job preempt the one that it has.
func (s *Slot) Prefers(job *classad.Ad, now time.Time) bool {
	current, _ := ViewOf(s.Ad, now).Attr(AttrCurrentRank).Float()
	return s.RankOf(job, now) > current
}

// Preference returns the slot's Rank, or nil if that is the same for every job.
func (s *Slot) Preference() *classad.Expr {
	if e := s.Ad.Lookup(AttrRank); e != nil && len(e.References()) > 0 {
		return e
	}
	return nil
}

// RankOf returns how much the slot likes a job.
func (s *Slot) RankOf(job *classad.Ad, now time.Time) float64 {
	rank, _ := classad.Context{My: s.Ad, Target: job, Now: now}.Attr(AttrRank).Float()
	return rank
}

// Asleep reports whether the node is switched off until the negotiator matches a job to it.
func (s *Slot) Asleep() bool { return s.Offline && !ViewOf(s.Ad, s.Heard).Is(AttrAbsent) }

// Defragmenting reports whether condor_defrag is draining the slot.
func (s *Slot) Defragmenting() bool {
	return s.Draining && strings.Contains(classad.Fold(ViewOf(s.Ad, s.Heard).Text(AttrDrainReason)), "defrag")
}

// Version returns the HTCondor version of a daemon's ad, such as 25.0.9.
func Version(ad *classad.Ad) string {
	if fields := strings.Fields(ViewOf(ad, time.Time{}).Text(AttrCondorVersion)); len(fields) > 1 {
		return fields[1]
	}
	return ""
}

// HasConsumptionPolicy reports whether the negotiator itself carves the slot, and so can match it many times a cycle.
func (s *Slot) HasConsumptionPolicy() bool {
	return s.Kind == Partitionable && s.Ad.Lookup(AttrConsumedCpus) != nil
}

// RetiresBy reports whether the slot is a glidein that has stopped taking jobs by some time.
func (s *Slot) RetiresBy(t time.Time) bool {
	retires := ViewOf(s.Ad, t).Moment(AttrGlideinRetires)
	return !retires.IsZero() && !t.Before(retires)
}
