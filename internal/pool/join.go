package pool

import (
	"cmp"
	"slices"
	"strings"

	"condor-balancer/internal/classad"
)

// join gives each running job its slot, and each busy slot a job.
func (s *State) join() {
	InParallel(len(s.Jobs), func(from, to int) {
		for i, j := range s.Jobs[from:to] {
			j.Index = from + i
			if j.OnSlot() {
				s.place(j)
			}
		}
	})
	missing := standIns{State: s, answered: map[string]bool{}, ads: map[tenancy]*classad.Ad{}}
	for _, schedd := range s.Ads.Schedds {
		missing.answered[schedd] = true
	}
	for i, j := range s.Jobs {
		if i == 0 || j.Schedd != s.Jobs[i-1].Schedd {
			missing.answered[j.Schedd] = true
		}
		if j.Slot != nil && j.Slot.taken {
			j.size = j.Request(s.Now).Rounded()
			j.Slot = nil
		} else if j.Slot != nil {
			j.Slot.taken = true
		}
	}
	for _, slot := range s.Slots {
		if !slot.taken && slot.Running() {
			missing.add(slot)
		}
	}
}

// place finds a running job's slot. Slot names are reused, so the slot must not name another job.
func (s *State) place(j *Job) {
	slot := s.Slot(j.RemoteHost)
	switch {
	case slot == nil:
		j.Root = s.ParentOf(j.RemoteHost)
	case slot.Kind != Partitionable && (slot.JobID == j.ID || slot.JobID == "" && slot.Claimed()):
		j.Slot = slot
		j.Root = slot.Root
		return
	default:
		j.Root = slot.Root
	}
	j.size = j.Request(s.Now).Rounded()
}

// ParentOf finds the parent of a slot that has no ad, by its name.
func (s *State) ParentOf(name string) *Slot {
	slot, startd, _ := strings.Cut(classad.Fold(name), "@")
	if parent := s.slots[slot[:max(strings.LastIndexByte(slot, '_'), 0)]+"@"+startd]; parent != nil &&
		parent.Kind == Partitionable {
		return parent
	}
	return nil
}

// standIns makes, from what slots tell of their jobs, the ads that the schedds did not give.
type standIns struct {
	*State
	answered map[string]bool
	ads      map[tenancy]*classad.Ad
}

type tenancy struct {
	user, group string
	size        Resources
}

// add accounts for a busy slot that no job ad claims. A schedd knows first when a job has left a slot.
func (s *standIns) add(slot *Slot) {
	schedd, _, _ := strings.Cut(slot.JobID, "#")
	known := s.jobs[slot.JobID]
	missing := (known == nil || known.StandIn) && slot.JobID != "" && s.answered[schedd]
	// A parallel job has one ad for all its slots.
	if known != nil && !known.StandIn && !(known.OnSlot() && known.Parallel(s.Now)) ||
		missing && slices.Contains(s.Ads.Schedds, schedd) {
		return
	}
	v := ViewOf(slot.Ad, s.Now)
	t := tenancy{cmp.Or(v.Text(AttrRemoteOwner), v.Text(AttrRemoteUser)), WithoutDomain(v.Text(AttrAccounting)), slot.Size}
	if s.ads[t] == nil {
		s.ads[t] = t.ad()
	}
	// The slot may have more of the job's attributes, through STARTD_JOB_ATTRS.
	ad := s.ads[t].Over(slot.Ad)
	j := &Job{
		Run: Run{
			ID: cmp.Or(slot.JobID, slot.Name),
		},
		Index:       len(s.Jobs),
		Ad:          ad,
		Owner:       ViewOf(ad, s.Now).Text(AttrOwner),
		Status:      Running,
		RemoteHost:  slot.Name,
		Started:     slot.JobStart(),
		Slot:        slot,
		Root:        slot.Root,
		StandIn:     true,
		Unconfirmed: missing,
	}
	s.Jobs = append(s.Jobs, j)
	if known == nil {
		s.jobs[j.ID] = j
	}
}

var tenancyTemplate = classad.Template(
	"User",
	"Owner",
	"AccountingGroup",
	"AcctGroup",
	"RequestCpus",
	"RequestMemory",
	"RequestDisk",
	"RequestGPUs",
)

func (t tenancy) ad() *classad.Ad {
	values := make([]*classad.Expr, 4)
	for i, text := range []string{
		t.user,
		WithoutDomain(t.user),
		t.group,
		t.group[:max(strings.LastIndexByte(t.group, '.'), 0)],
	} {
		if text != "" {
			values[i] = classad.Literal(classad.StringValue(text))
		}
	}
	return tenancyTemplate.Like(append(values, t.size.Literals()...)...)
}
