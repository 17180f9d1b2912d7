package census

import "condor-balancer/internal/pool"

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

	TotalCpus   pool.Cores `json:"totalCpus"`
	FreeCpus    pool.Cores `json:"freeCpus"`
	TotalMemory pool.MiB   `json:"totalMemoryMiB"`
	FreeMemory  pool.MiB   `json:"freeMemoryMiB"`
	TotalGPUs   pool.GPUs  `json:"totalGpus"`
	FreeGPUs    pool.GPUs  `json:"freeGpus"`

	// ScatteredCpus are the free cores of nodes that are partly in use.
	ScatteredCpus pool.Cores `json:"scatteredCpus"`
	// StrandedCpus are free, but have no memory to go with them, or no GPU on a node that takes only jobs with one.
	StrandedCpus pool.Cores `json:"strandedCpus"`
	// RefusingCpus are free, but on slots whose START is false whatever the job.
	RefusingCpus pool.Cores `json:"refusingCpus"`
	// StrandedGPUs are free, but have no core or no memory to go with them.
	StrandedGPUs pool.GPUs `json:"strandedGpus"`
	Room         []Room    `json:"room"`

	Idle Idle `json:"-"`

	RunningJobs int `json:"runningJobs"`
	IdleJobs    int `json:"idleJobs"`
	HeldJobs    int `json:"heldJobs"`
}

// Idle is what runs no job, by the state of its slot.
type Idle struct{ Claimed, Draining, Refusing, Open pool.Resources }

// Room is how many jobs of one width could start now, going by the cores that are of use.
type Room struct {
	Cpus pool.Cores `json:"cpus"`
	Jobs int        `json:"jobs"`
}

// Of adds a pool up.
func Of(s *pool.State) Usage {
	census := New()
	census.Newest = s.Now
	for _, slot := range s.Slots {
		census.rows = append(census.rows, census.rowOf(slot))
	}
	u := census.Usage()
	u.SlotAds = len(s.Ads.Slots)
	u.JobAds = len(s.Ads.Jobs)
	u.OtherAds = s.Ads.Other
	u.RunningJobs = 0
	for _, j := range s.Jobs {
		switch {
		case j.Status == pool.Idle:
			u.IdleJobs++
		case j.Status == pool.Held:
			u.HeldJobs++
		case j.Status == pool.Running || j.OnSlot():
			u.RunningJobs++
		}
	}
	return u
}
