// Package pool gives the ads of a pool their meaning: nodes, slots and jobs, and whether a job fits a slot.
package pool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"condor-balancer/internal/classad"
)

// State is a pool at one moment. Its lists are in an order that does not depend on the order of the ads.
type State struct {
	Ads    *Ads
	Now    time.Time
	Nodes  []*Node
	Slots  []*Slot
	Places []*Slot // the slots that jobs are matched to
	Jobs   []*Job  // with a stand-in for each running job whose ad is missing

	slots   map[string]*Slot
	jobs    map[string]*Job
	typical map[batch]time.Duration
}

// Node is one host.
type Node struct {
	Name  string
	Slots []*Slot
}

// NewState joins slots to their parents and jobs to their slots.
func NewState(ads *Ads) *State {
	s := &State{Ads: ads, Now: ads.Now(), slots: map[string]*Slot{}, jobs: map[string]*Job{}}
	s.addSlots()
	s.addJobs()
	s.typical = typicalRunTimes(ads.History, s.Now)
	return s
}

// Slot returns the slot of that name, or nil.
func (s *State) Slot(name string) *Slot { return s.slots[classad.Fold(name)] }

// Job returns the job with that GlobalJobId, or nil.
func (s *State) Job(id string) *Job { return s.jobs[id] }

// Find returns the one job that a person's id means.
func (s *State) Find(id string) (*Job, error) {
	var found []string
	for _, j := range s.Jobs {
		if !j.StandIn && j.Named(id) {
			found = append(found, j.ID)
		}
	}
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("there is no job %q", id)
	case 1:
		return s.jobs[found[0]], nil
	}
	return nil, fmt.Errorf("several schedds have a job %s; give one of %q", id, found)
}

func (s *State) addSlots() {
	for _, ad := range s.Ads.Slots {
		slot := NewSlot(ad, s.Now)
		if known := s.Slot(slot.Name); known == nil || !slot.Heard.Before(known.Heard) {
			s.slots[classad.Fold(slot.Name)] = slot
		}
	}
	for _, slot := range s.slots {
		s.Slots = append(s.Slots, slot)
	}
	slices.SortFunc(s.Slots, func(a, b *Slot) int {
		return cmp.Or(strings.Compare(classad.Fold(a.Machine), classad.Fold(b.Machine)), strings.Compare(classad.Fold(a.Name), classad.Fold(b.Name)))
	})
	for i, slot := range s.Slots {
		if i == 0 || !strings.EqualFold(slot.Machine, s.Slots[i-1].Machine) {
			s.Nodes = append(s.Nodes, &Node{Name: slot.Machine})
		}
		node := s.Nodes[len(s.Nodes)-1]
		node.Slots, slot.Machine = append(node.Slots, slot), node.Name
		if parent := s.parentOf(slot.Name); slot.Kind == Dynamic && parent != nil {
			slot.Place = parent
		} else {
			s.Places = append(s.Places, slot)
		}
	}
}

func (s *State) parentOf(name string) *Slot {
	if parent := s.Slot(parentName(name)); parent != nil && parent.Kind == Partitionable {
		return parent
	}
	return nil
}

func (s *State) addJobs() {
	answered := map[string]bool{}
	for _, schedd := range s.Ads.Schedds {
		answered[schedd] = true
	}
	for _, ad := range s.Ads.Jobs {
		j := NewJob(ad, s.Now)
		s.jobs[j.ID], answered[j.Schedd] = j, true
	}
	for _, j := range s.jobs {
		s.Jobs = append(s.Jobs, j)
	}
	slices.SortFunc(s.Jobs, func(a, b *Job) int {
		return cmp.Or(strings.Compare(a.Schedd, b.Schedd), a.Cluster-b.Cluster, a.Proc-b.Proc, strings.Compare(a.ID, b.ID))
	})
	taken := map[*Slot]bool{}
	for _, j := range s.Jobs {
		if j.OnSlot() {
			s.place(j, taken)
		}
	}
	for _, slot := range s.Slots {
		if slot.Running() && !taken[slot] {
			s.addStandIn(slot, answered)
		}
	}
}

// addStandIn accounts for a busy slot that no job ad claims. A schedd knows first when a job has left a slot.
func (s *State) addStandIn(slot *Slot, answered map[string]bool) {
	schedd, _, _ := strings.Cut(slot.JobID, "#")
	known := s.jobs[slot.JobID]
	missing := known == nil && slot.JobID != "" && answered[schedd]
	// A parallel job has one ad for all its slots.
	if known != nil && !(known.OnSlot() && known.Parallel(s.Now)) || missing && slices.Contains(s.Ads.Schedds, schedd) {
		return
	}
	ad := slot.standIn(s.Now)
	s.Jobs = append(s.Jobs, &Job{
		Run: Run{ID: cmp.Or(slot.JobID, slot.Name)}, Ad: ad, Owner: viewOf(ad, s.Now).text(attrOwner), Status: Running,
		RemoteHost: slot.Name, Started: slot.JobStart(), Slot: slot, Place: slot.Place, StandIn: true, Unconfirmed: missing,
	})
}

// place finds a running job's slot. Slot names are reused, so the slot must not name another job.
func (s *State) place(j *Job, taken map[*Slot]bool) {
	slot := s.Slot(j.RemoteHost)
	if slot == nil || slot.Kind == Partitionable {
		j.Place = cmp.Or(slot, s.parentOf(j.RemoteHost))
		return
	}
	j.Place = slot.Place
	if !taken[slot] && (slot.JobID == j.ID || slot.JobID == "" && slot.Claimed()) {
		j.Slot, taken[slot] = slot, true
	}
}
