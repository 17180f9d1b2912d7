package advice

import (
	"fmt"
	"math"
	"strings"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// Request is a smaller one for some jobs of one owner.
type Request struct {
	Owner string `json:"owner"`
	// Batch is a JobBatchName or a cluster. It is empty for all the owner's other jobs with that request.
	Batch       string         `json:"batch"`
	Present     pool.Resources `json:"present"`
	Recommended pool.Resources `json:"recommended"`
	// RerunShare of the jobs would run twice. With those, they would reserve MemorySaved less, as a share.
	RerunShare  float64    `json:"rerunShare"`
	MemorySaved float64    `json:"memorySaved"`
	CoresFreed  pool.Cores `json:"coresFreed"`
	// Message is for the owner.
	Message string `json:"message"`
}

func batchName(b pool.Batch) string {
	if b.Name == "" && b.Cluster > 0 {
		return fmt.Sprint("cluster ", b.Cluster)
	}
	return b.Name
}

func (f *Finding) oversized(all []advise.Oversized, lacksRetries bool) {
	for i := range all {
		o := &all[i]
		batch := batchName(o.Batch)
		in := ""
		if batch != "" {
			in = " in " + terminal.Plain(batch) // its owner wrote it, and the message has lines
		}
		f.add(
			fmt.Sprintf(
				"%s asks for %s%s, and %s. That frees %s cores",
				o.Owner,
				o.Request,
				in,
				whatFits(o),
				words.Share(float64(o.Frees)),
			),
		)
		f.Requests = append(f.Requests, Request{
			Owner:       o.Owner,
			Batch:       batch,
			Present:     o.Request,
			Recommended: o.Fits,
			RerunShare:  o.Reruns,
			MemorySaved: o.Saving,
			CoresFreed:  o.Frees,
			Message: fmt.Sprintf(
				"Your jobs%s ask for %s each, and %s.\nSmaller jobs start sooner. In your submit file, please use:\n%s",
				in,
				o.Request,
				whatFits(o),
				submitLines(o, lacksRetries),
			),
		})
	}
	f.Summary = "Far more is asked for than is used, by " + namesOf(
		all,
		func(o advise.Oversized) string { return o.Owner },
	)
	f.Cost = "kept from others, with memory priced at the cores that go with it"
	f.Remedy = "Tell the owners what would fit. The balancer changes no request."
}

func whatFits(o *advise.Oversized) string {
	var parts []string
	if o.Fits.Memory != o.Request.Memory {
		reruns := ""
		if o.Reruns > 0 {
			reruns = fmt.Sprintf(" all but %.0f%%, which would run again", math.Ceil(100*o.Reruns))
		}
		parts = append(
			parts,
			fmt.Sprintf("half of %d finished jobs used at most %g MiB, and none more than %g; request_memory = %g would fit%s",
				o.MemoryKnown, o.Median.Memory, o.Most.Memory, o.Fits.Memory, reruns),
		)
	}
	if o.Fits.Cpus != o.Request.Cpus {
		parts = append(parts, fmt.Sprintf("none of %d finished jobs averaged more than %.2g cores; "+
			"request_cpus = %g would fit, but slow any part that runs in parallel", o.CoresKnown, o.Most.Cpus, o.Fits.Cpus))
	}
	return strings.Join(parts, "; and ")
}

// submitLines let a job that passes the smaller request run again with the present one.
func submitLines(o *advise.Oversized, lacksRetries bool) (lines string) {
	if o.Fits.Cpus != o.Request.Cpus {
		lines = fmt.Sprintf("  request_cpus = %g\n", o.Fits.Cpus)
	}
	switch {
	case o.Fits.Memory == o.Request.Memory:
		return lines
	case lacksRetries:
		return lines + fmt.Sprintf(
			"  request_memory = ifThenElse(NumHolds =?= undefined, %.0f, %.0f)\n",
			o.Fits.Memory,
			o.Request.Memory,
		) +
			"  periodic_release = HoldReasonCode == 34 && NumHolds == 1\n"
	}
	return lines + fmt.Sprintf("  request_memory = %.0f\n  retry_request_memory = %.0f\n", o.Fits.Memory, o.Request.Memory)
}

func ownerName(m advise.Misuse) string { return m.Owner }

func (f *Finding) unusedGPUs(all []advise.Misuse) {
	for _, m := range all {
		f.add(
			fmt.Sprintf(
				"%d of the %d GPU jobs of %s use %.0f%% of their GPUs, on average",
				m.Jobs,
				m.Measured,
				m.Owner,
				100*m.Used.GPUs/m.Asked.GPUs,
			),
		)
	}
	f.Summary = "GPUs are taken and not used, by " + namesOf(all, ownerName)
	f.Cost = "kept from others, with GPUs priced at the cores that go with them"
	f.Remedy = "Ask the owners whether their program finds its GPU. If it needs none, they can leave request_gpus out."
}

func (f *Finding) overusedCores(all []advise.Misuse) {
	for _, m := range all {
		f.add(
			fmt.Sprintf(
				"%d of %d jobs of %s ask for %.2g and use %.2g cores, on average",
				m.Jobs,
				m.Measured,
				m.Owner,
				m.Asked.Cpus,
				m.Used.Cpus,
			),
		)
	}
	f.Summary = "More cores are used than were asked for, by " + namesOf(all, ownerName)
	f.Cost = "taken from the jobs beside them, and charged to nobody"
	f.Remedy = "Ask the owners to raise request_cpus, or to have their program start no more threads than that."
}

func (f *Finding) memoryHolds(all []advise.Misuse) {
	for _, m := range all {
		f.add(fmt.Sprintf("%s of %s ran out of the %.0f MiB of memory that they ask for, after %s in all",
			words.Count(m.Jobs, "job"), m.Owner, m.Asked.Memory, words.Work(m.LostCoreSeconds)))
	}
	f.Summary = "Jobs are held for passing their memory, of " + namesOf(all, ownerName)
	f.Cost = "lost, each time that they are run as they are"
	f.Remedy = "Ask the owners to raise request_memory before they release them, or they will be held again."
}
