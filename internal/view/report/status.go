package report

import (
	"fmt"
	"strconv"
	"time"

	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/census"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Status is the output of status.
type Status struct {
	Time time.Time `json:"time"`
	census.Usage
	SilentSchedds []pool.Silence `json:"silentSchedds"`
	// CoreUse and GPUUse give each core and GPU one cause, the worst first.
	CoreUse []CoreUse `json:"coreUse"`
	GPUUse  []GPUUse  `json:"gpuUse"`
	// Groups has each before its subgroups. It is empty for a dump of slots alone.
	Groups []Group `json:"groups"`
	// Notes say what the groups' figures take no account of.
	Notes []string `json:"notes"`

	hasJobs bool
}

// NewStatus reports a pool's use and fragmentation, and how it is shared.
func NewStatus(ads *pool.Ads, usage census.Usage, account *explain.Account) *Status {
	r := NewSlotStatus(usage, ads.Now())
	r.SilentSchedds = terminal.NonNil(ads.Silent)
	r.hasJobs = ads.HasJobs
	r.Groups = NewGroups(account.Groups)
	r.Notes = words.Reasons(account.Caveats)
	r.CoreUse, r.GPUUse = []CoreUse{}, []GPUUse{}
	r.addUses(account)
	return r
}

// NewSlotStatus reports on a dump of slots alone.
func NewSlotStatus(usage census.Usage, now time.Time) *Status {
	r := &Status{
		Time: now.UTC(), Usage: usage, SilentSchedds: []pool.Silence{}, Groups: []Group{}, Notes: []string{},
		CoreUse: []CoreUse{}, GPUUse: []GPUUse{},
	}
	r.addUses(explain.AccountOfSlots(usage))
	return r
}

// Print writes it as text.
func (r *Status) Print(p *terminal.Page) {
	p.Line(
		"Pool at ",
		words.Moment(r.Time),
		": ",
		words.Count(r.SlotAds, "slot ad"),
		", ",
		words.Count(r.JobAds, "job ad"),
	)
	p.Heading(
		fmt.Sprintf(
			"%s: %d empty, %d partly used, %d full, %d closed",
			words.Count(r.Nodes, "node"),
			r.EmptyNodes,
			r.PartialNodes,
			r.FullNodes,
			r.ClosedNodes,
		),
	)
	if r.hasJobs {
		p.Line(fmt.Sprintf("Jobs: %d running, %d idle, %d held", r.RunningJobs, r.IdleJobs, r.HeldJobs))
	} else {
		p.Line(fmt.Sprintf("Jobs: %d running, going by the slots", r.RunningJobs))
	}
	p.Line()
	p.Row("", "TOTAL", "FREE", "USED")
	resource := func(name string, total, free float64) {
		if total > 0 {
			p.Row(name, words.Number(total), words.Number(free), fmt.Sprintf("%.0f%%", 100*(total-free)/total))
		}
	}
	resource("Cores", float64(r.TotalCpus), float64(r.FreeCpus))
	resource("Memory (MiB)", float64(r.TotalMemory), float64(r.FreeMemory))
	resource("GPUs", float64(r.TotalGPUs), float64(r.FreeGPUs))
	r.printUses(p)
	p.Heading(
		"Fragmentation: ",
		words.Number(r.ScatteredCpus),
		" of the ",
		words.Number(r.FreeCpus),
		" free cores are on partly used nodes",
	)
	if len(r.Room) > 0 {
		p.Row("CORES A JOB", "JOBS THAT FIT")
	}
	for _, room := range r.Room {
		p.Row(words.Number(room.Cpus), strconv.Itoa(room.Jobs))
	}
	if r.StrandedCpus > 0 {
		p.Line("Stranded cores, with no memory, disk or GPU to go with them: ", words.Number(r.StrandedCpus))
	}
	if r.StrandedGPUs > 0 {
		p.Line("Free GPUs with no core or memory to go with them: ", words.Number(r.StrandedGPUs))
	}
	if r.RefusingCpus > 0 {
		p.Line("Free cores on slots whose START refuses every job: ", words.Number(r.RefusingCpus))
	}
	if len(r.Groups) > 1 {
		p.Heading("Accounting groups")
		printGroups(p, r.Groups)
		p.List("Notes", r.Notes)
	}
	var silent []string
	for _, s := range r.SilentSchedds {
		silent = append(silent, s.Schedd+": "+s.Cause)
	}
	p.List("Schedds that did not answer", silent)
}
