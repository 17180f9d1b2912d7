package advice

import "slices"

// Definition is a word of a report, with what it means.
type Definition struct{ Name, Meaning string }

var simulationTerms = []Definition{
	{"Wide job", "One that asks for four cores or more."},
	{"Wait", "From a job's submission to its first start. Half of the jobs wait less than the median, and 95% less " +
		"than the 95th percentile. A job that never started counts with its wait until the end, and where that " +
		"decides a figure, it says \"over\"."},
	{"±", "The standard deviation over the seeds. Each seed draws, or shakes, the workload anew."},
	{"Stranded GPUs", "Those that are free, but have no core or no memory beside them, on average."},
	{"Core-hours lost", "Work that evicted jobs had to do again."},
	{"Core-hours idle", "Cores that stood free on nodes that were draining or reserved."},
}

var peerTerms = []Definition{
	{"stock", "HTCondor with its default settings."},
	{"depth-first", "The same with NEGOTIATOR_DEPTH_FIRST, which fills one node before the next."},
	{"defrag", "HTCondor with condor_defrag draining one machine an hour."},
	{"defrag-tuned", "The best of 24 settings of condor_defrag for this workload."},
	{"atlas", "HTCondor with the rank that the Atlas cluster published in 2015."},
	{"site", "HTCondor with this site's own ranks, DEFRAG_* and CLAIM_WORKLIFE."},
	{"easy", "A yardstick: EASY backfill, as in Slurm, with every run time known."},
	{"one-node", "A yardstick: the whole pool as one node."},
	{"balancer", "condor-balancer acting on your config."},
}

// Terms explains the figures, and the policies that were compared.
func (r *Simulation) Terms() []Definition {
	terms := slices.Clone(simulationTerms)
	for _, policy := range r.Policies {
		term := Definition{policy.Name, "condor-balancer acting on the config of that name."}
		if at := slices.IndexFunc(peerTerms, func(t Definition) bool { return t.Name == policy.Name }); at >= 0 {
			term = peerTerms[at]
		}
		terms = append(terms, term)
	}
	return terms
}
