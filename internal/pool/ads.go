package pool

import (
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool/site"
)

// Ads is a pool as its daemons described it at one moment.
type Ads struct {
	Time                 time.Time // zero if it was not recorded
	Slots, Jobs, History []*classad.Ad
	Other                int  // how many ads were neither slots nor jobs
	HasJobs              bool // the queues were read, even if they were empty

	// Accounting has the negotiator's record of each submitter, and the schedds' of the owners that have a limit.
	Accounting []*classad.Ad
	// RunTimes is what a daemon had learned before History. It may be nil.
	RunTimes *RunTimes

	Site             site.Recording
	CollectorVersion string
	Schedds          []string // those whose whole queue is known to be in Jobs
	Remembered       []string // those of which the jobs that wait for admission may be as they were some minutes ago
	Silent           []Silence
	SetAside         []string // why each unreadable ad was left out
	Misread          []string // why some ads that were kept may not mean what they seem to
}

// Silence is a schedd that did not answer.
type Silence struct {
	Schedd string `json:"schedd"`
	Cause  string `json:"cause"`
}

// Add files an ad by its type. If the ad lacks an attribute without which it is of no use, Add names that instead.
func (a *Ads) Add(ad *classad.Ad) (lacking string) {
	kind, _ := LiteralIn(ad, AttrMyType).Text()
	switch is := func(wanted string) bool { return strings.EqualFold(kind, wanted) }; {
	case is("Job") || kind == "" && ad.Lookup(AttrCpus) == nil && (ad.Lookup(AttrStatus) != nil ||
		ad.Lookup(AttrCluster) != nil):
		if ad.Lookup(AttrStatus) == nil {
			return "JobStatus"
		}
		if ad.Lookup(AttrGlobalJobID) == nil && ad.Lookup(AttrProc) == nil {
			return "GlobalJobId"
		}

		a.Jobs = append(a.Jobs, ad)
		a.HasJobs = true
	case is("Machine") || is("Slot") || kind == "":
		if ViewOf(ad, a.Time).Text(AttrName) == "" {
			return "Name"
		}
		if ad.Lookup(AttrCpus) == nil {
			return "Cpus"
		}
		if lacking := textInPlaceOf(ad, slotNumbers); lacking != "" {
			return lacking
		}
		a.Slots = append(a.Slots, ad)
	case is("Accounting"):
		a.Accounting = append(a.Accounting, ad)
		a.Other++
	default:
		a.Other++
	}
	return ""
}

// TextInJob names what a job's ad lacks because it has text there, or returns "".
func TextInJob(ad *classad.Ad) (lacking string) { return textInPlaceOf(ad, jobNumbers) }

// No tool of HTCondor's makes these a string. A program that saved the dump again may have.
var (
	jobNumbers = spell(
		"JobStatus", "ClusterId", "ProcId", "JobUniverse", "NumShadowStarts", "JobCurrentStartDate", "QDate",
		"EnteredCurrentStatus", "ServerTime", "RequestCpus", "RequestMemory", "RequestDisk", "RequestGPUs",
		"AllowPreemption",
	)
	slotNumbers = spell(
		"Cpus", "Memory", "Disk", "GPUs", "TotalSlotCpus", "TotalSlotMemory", "TotalSlotDisk", "TotalSlotGPUs",
		"SlotID", "LastHeardFrom",
		"PartitionableSlot", "DynamicSlot",
	)
)

func textInPlaceOf(ad *classad.Ad, numbers []spelled) (lacking string) {
	for _, a := range numbers {
		if LiteralIn(ad, a.name).Kind() == classad.String {
			return "number or truth in " + a.spelling + ", but text"
		}
	}
	return ""
}

type spelled struct {
	name     classad.Name
	spelling string
}

func spell(spellings ...string) (all []spelled) {
	for _, spelling := range spellings {
		all = append(all, spelled{classad.NameOf(spelling), spelling})
	}
	return all
}

// Now returns when the ads were recorded, or else when they were stamped.
func (a *Ads) Now() time.Time {
	if !a.Time.IsZero() {
		return a.Time
	}
	return a.Stamped()
}

// Stamped returns the newest time that a daemon stamped on an ad. It does not depend on our clock.
func (a *Ads) Stamped() time.Time {
	now := time.Unix(0, 0)
	for _, ad := range a.Slots {
		now = NewestOnSlot(now, ad)
	}
	for _, ad := range a.Jobs {
		now = newest(now, ad, AttrServerTime)
	}
	return now
}

// NewestOnSlot returns the later of a time and the one that a daemon stamped on a slot's ad.
func NewestOnSlot(t time.Time, slot *classad.Ad) time.Time {
	return newest(t, slot, AttrHeard, AttrSlotTime)
}

// newest returns the later of a time and the first of an ad's attributes that is set. Daemons write those as literals.
func newest(t time.Time, ad *classad.Ad, names ...classad.Name) time.Time {
	for _, name := range names {
		if stamped := Moment(LiteralIn(ad, name)); stamped.After(t) {
			return stamped
		} else if !stamped.IsZero() {
			break
		}
	}
	return t
}
