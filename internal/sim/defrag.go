package sim

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
)

// Defrag is the config of condor_defrag.
type Defrag struct {
	PerHour    float64       // DEFRAG_DRAINING_MACHINES_PER_HOUR
	Concurrent int           // DEFRAG_MAX_CONCURRENT_DRAINING; 0 is no limit
	MaxWhole   int           // DEFRAG_MAX_WHOLE_MACHINES; 0 is no limit
	Interval   time.Duration // DEFRAG_INTERVAL; 0 is the default
	// These are over a slot, and nil for the default. Cancel ends a drain, and by default is Whole.
	Whole, Cancel, Requirements, Rank *classad.Expr
	// Retirement is how long a job may run before a drain evicts it. If it is nil, the slot's ad tells.
	Retirement *classad.Expr
}

// forever is a MaxJobRetirementTime that lets every job finish.
var forever = classad.MustParse("2000000000")

func (d *Defrag) String() string {
	text := fmt.Sprintf("machines an hour: %g", d.PerHour)
	if d.Concurrent > 0 {
		text += fmt.Sprintf(", %d at once", d.Concurrent)
	}
	if d.Whole != nil {
		text += ", whole when " + d.Whole.String()
	}
	if d.Retirement == forever {
		return text + ", jobs finish"
	}
	return text + ", jobs are evicted once their retirement time is over"
}

const defragInterval = 10 * time.Minute

var (
	isEmpty       = classad.MustParse("Cpus == TotalSlotCpus")
	leastBadput   = classad.MustParse("-ExpectedMachineGracefulDrainingBadput")
	ownRetirement = classad.MustParse("MY.MaxJobRetirementTime")
	badputLayout  = classad.Template("ExpectedMachineGracefulDrainingBadput", "ExpectedMachineQuickDrainingBadput")
)

type defragState struct {
	polled moment
	credit float64
}

// pollDefrag drains the machines that rank highest, without a look at the queue.
func (p *Pool) pollDefrag() {
	d := p.setup.Defrag
	if d == nil {
		return
	}
	interval := cmp.Or(d.Interval, defragInterval)
	if p.now-p.defrag.polled < seconds(interval) {
		return
	}
	p.defrag.polled = p.now
	p.defrag.credit += d.PerHour * interval.Hours()
	count := int(p.defrag.credit + 1e-9) // a rate of one for each interval may round to a hair less
	p.defrag.credit -= float64(count)

	candidates, draining, whole := p.surveyDefrag(d)
	if d.Concurrent > 0 {
		count = min(count, max(d.Concurrent-draining, 0))
	}
	if d.MaxWhole > 0 && whole >= d.MaxWhole {
		return
	}
	for _, c := range candidates[:min(count, len(candidates))] {
		p.drain(c.node, cmp.Or(d.Retirement, ownRetirement))
	}
}

type drainable struct {
	*node
	rank float64
}

// surveyDefrag cancels the drains that have done enough, and returns the nodes that could be next, the best first.
func (p *Pool) surveyDefrag(d *Defrag) (candidates []drainable, draining, whole int) {
	for _, n := range p.nodes {
		if n.Static {
			continue
		}
		badput := 0.0
		for _, c := range n.claims {
			badput += float64(c.Size.Cpus) * float64(p.now-c.job.started)
		}
		slot := classad.Context{My: badputLayout.Like(integer(badput), integer(badput)).Over(p.slotAd(n)), Now: p.Now()}
		isWhole := slot.Eval(cmp.Or(d.Whole, isEmpty)).IsTrue()
		if n.offer.Closed && slot.Eval(cmp.Or(d.Cancel, d.Whole, isEmpty)).IsTrue() {
			n.offer.Closed = false
			p.matchmaker.Changed(n.offer)
		}
		switch {
		case n.offer.Closed:
			draining++
		case isWhole:
			whole++
		case len(n.claims) > 0 && slot.Eval(cmp.Or(d.Requirements, yes)).IsTrue():
			rank, _ := slot.Eval(cmp.Or(d.Rank, leastBadput)).Float()
			candidates = append(candidates, drainable{n, rank})
		}
	}
	slices.SortStableFunc(candidates, func(a, b drainable) int { return cmp.Compare(b.rank, a.rank) })
	return candidates, draining, whole
}

// drain lets every job run until the last of them has had its retirement time, as a graceful drain does.
func (p *Pool) drain(n *node, retirement *classad.Expr) {
	n.offer.Closed = true
	over := p.now
	for _, c := range n.claims {
		promised := classad.Context{My: p.claimAd(c), Target: p.jobAd(c.job), Now: p.Now()}.Eval(retirement)
		over = max(over, c.job.started+seconds(pool.Seconds(promised)))
	}
	for _, c := range n.claims {
		if over == p.now {
			p.vacate(c.job)
		} else if over < c.job.end() {
			p.events.push(event{at: over, kind: retired, job: c.job, run: c.job.starts})
		}
	}
}
