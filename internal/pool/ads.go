package pool

import (
	"time"

	"condor-balancer/internal/classad"
)

// Ads is a pool as its daemons described it at one moment.
type Ads struct {
	Time                 time.Time // zero if it was not recorded
	Slots, Jobs, History []*classad.Ad
	Other                int  // how many ads were neither slots nor jobs
	HasJobs              bool // the queues were read, even if they were empty

	CollectorVersion string
	Schedds          []string // those whose whole queue is known to be in Jobs
	Silent           []Silence
	SetAside         []string // why each unreadable ad was left out
}

// Silence is a schedd that did not answer.
type Silence struct {
	Schedd string `json:"schedd"`
	Cause  string `json:"cause"`
}

// Add files an ad by its type. If the ad lacks an attribute without which it is of no use, Add names that instead.
func (a *Ads) Add(ad *classad.Ad) (lacking string) {
	v := viewOf(ad, a.Time)
	switch kind := classad.Fold(v.text(attrMyType)); {
	case kind == "job" || kind == "" && ad.Lookup(attrCpus) == nil && (ad.Lookup(attrStatus) != nil || ad.Lookup(attrCluster) != nil):
		if ad.Lookup(attrStatus) == nil {
			return "JobStatus"
		} else if ad.Lookup(attrGlobalJobID) == nil && ad.Lookup(attrProc) == nil {
			return "GlobalJobId"
		}
		a.Jobs, a.HasJobs = append(a.Jobs, ad), true
	case kind == "machine" || kind == "slot" || kind == "":
		if v.text(attrName) == "" {
			return "Name"
		} else if ad.Lookup(attrCpus) == nil {
			return "Cpus"
		}
		a.Slots = append(a.Slots, ad)
	default:
		a.Other++
	}
	return ""
}

// Now returns when the ads were recorded, or else the newest time that a daemon stamped on one.
func (a *Ads) Now() time.Time {
	if !a.Time.IsZero() {
		return a.Time
	}
	newest := time.Unix(0, 0)
	consider := func(ads []*classad.Ad, names ...classad.Name) {
		for _, ad := range ads {
			if t := viewOf(ad, newest).moment(names...); t.After(newest) {
				newest = t
			}
		}
	}
	consider(a.Slots, attrHeard, attrSlotTime)
	consider(a.Jobs, attrServerTime)
	return newest
}
