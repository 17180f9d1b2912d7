package pool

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
	// StrandedCpus are free, but have no memory to go with them, or no GPU on a node that takes only jobs with one.
	StrandedCpus Cores `json:"strandedCpus"`
	// RefusingCpus are free, but on slots whose START is false whatever the job.
	RefusingCpus Cores `json:"refusingCpus"`
	// StrandedGPUs are free, but have no core or no memory to go with them.
	StrandedGPUs GPUs   `json:"strandedGpus"`
	Room         []Room `json:"room"`

	RunningJobs int `json:"runningJobs"`
	IdleJobs    int `json:"idleJobs"`
	HeldJobs    int `json:"heldJobs"`
}

// Room is how many jobs of one width could start now, going by the cores that are of use.
type Room struct {
	Cpus Cores `json:"cpus"`
	Jobs int   `json:"jobs"`
}

// Usage adds the pool up.
func (s *State) Usage() Usage {
	census := NewCensus()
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
