package sim

import (
	"cmp"
	"fmt"
	"slices"

	"condor-balancer/internal/pool"
)

// Defrag is the config of condor_defrag.
type Defrag struct {
	PerHour    float64 `json:"perHour"`    // DEFRAG_DRAINING_MACHINES_PER_HOUR
	Concurrent int     `json:"concurrent"` // DEFRAG_MAX_CONCURRENT_DRAINING; 0 is no limit
	// Whole is how many free cores make a machine whole, and end its drain. 0 is all of them.
	Whole pool.Cores `json:"whole"`
	// Retire stands for a MaxJobRetirementTime that lets every job finish. The default evicts them all at once.
	Retire bool `json:"retire"`
}

func (d Defrag) String() string {
	text := fmt.Sprintf("machines an hour: %g", d.PerHour)
	if d.Concurrent > 0 {
		text += fmt.Sprintf(", %d at once", d.Concurrent)
	}
	if d.Whole > 0 {
		text += fmt.Sprintf(", whole at %g cores", d.Whole)
	}
	if d.Retire {
		return text + ", jobs finish"
	}
	return text + ", jobs are evicted"
}

const defragInterval = 600

type defragState struct {
	polled moment
	credit float64
}

// pollDefrag drains the machines that would lose least, without a look at the queue.
func (p *Pool) pollDefrag() {
	d := p.setup.Defrag
	if d == nil || p.now-p.defrag.polled < defragInterval {
		return
	}
	p.defrag.polled = p.now
	p.defrag.credit += d.PerHour * defragInterval / 3600
	type candidate struct {
		*node
		badput float64
	}
	var candidates []candidate
	draining := 0
	for _, n := range p.nodes {
		whole := n.free.Cpus >= min(cmp.Or(d.Whole, n.Size.Cpus), n.Size.Cpus)
		n.draining = n.draining && !whole
		if n.draining {
			draining++
		} else if !whole && !n.Static {
			c := candidate{node: n}
			for _, claim := range n.claims {
				c.badput += float64(claim.size.Cpus) * float64(p.now-claim.job.started)
			}
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.badput, b.badput) })
	count := min(int(p.defrag.credit), len(candidates))
	p.defrag.credit -= float64(int(p.defrag.credit))
	if d.Concurrent > 0 {
		count = min(count, max(d.Concurrent-draining, 0))
	}
	for _, c := range candidates[:count] {
		c.draining = true
		for i := 0; !d.Retire && i < len(c.claims); i++ {
			p.vacate(c.claims[i].job)
		}
	}
}
