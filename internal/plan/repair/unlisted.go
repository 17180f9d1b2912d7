package repair

import (
	"condor-balancer/internal/groupcount"
	"condor-balancer/internal/plan/index"
)

// Unlisted sums up a rule that is broken almost everywhere, as a minimum for each owner in each rack can be.
type Unlisted struct {
	Rule string `json:"rule"`
	// Violations and Unfixed count the pairs with no job at all that are left out of those two lists.
	Violations int `json:"violations"`
	Unfixed    int `json:"unfixed"`
}

// maxEmptyListed is how many of one rule's pairs without a job are listed. The others are bounded by the jobs.
const maxEmptyListed = 10_000

// abridge returns the breaches to list, and by rule how many are not.
func abridge(ix *index.Index, breaches []groupcount.Breach) (listed []groupcount.Breach, unlisted []int) {
	unlisted = make([]int, len(ix.Rules))
	empty := make([]int, len(ix.Rules))
	for _, b := range breaches {
		if b.Count == 0 {
			empty[b.Rule]++
		}
		if b.Count == 0 && empty[b.Rule] > maxEmptyListed {
			unlisted[b.Rule]++
		} else {
			listed = append(listed, b)
		}
	}
	return listed, unlisted
}

func summarize(ix *index.Index, before, after []int) (all []Unlisted) {
	for i, rule := range ix.Rules {
		if before[i]+after[i] > 0 {
			all = append(all, Unlisted{rule.Name, before[i], after[i]})
		}
	}
	return all
}
