package sim

import (
	"slices"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/negotiator"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/sim/outcome"
)

func widthOf(request pool.Resources) int { return usage.WidthOf(request.Cpus) }

// meter adds up what happens. Its sums are in seconds.
type meter struct {
	running                     pool.Cores
	finished, failed, evictions int

	ran, lost, heldIdle, emptyNodes, strandedGPUs float64

	waits   [len(usage.Widths)][]int64
	held    map[string]pool.Cores // by slot, as the balancer last reserved
	kept    map[string]pool.Cores // the same, for one wide job
	heldFor map[string]bool       // the wide jobs of those reservations
	// These are in slot weight. The dues were last worked out at duesAt.
	got, due map[*negotiator.Group]float64
	duesAt   moment

	// The last sample.
	empty int
}

func (m *meter) wait(j *job, seconds int64) {
	m.waits[widthOf(j.Class.Request)] = append(m.waits[widthOf(j.Class.Request)], seconds)
}

func (p *Pool) pass(until moment) {
	p.meter.ran += float64(p.meter.running) * float64(until-p.now)
	p.now = until
}

// duesInARun is how often the dues are worked out, at most.
const duesInARun = 2000

// sampleShares takes the groups to have had, and to have been due, since the last sample what they are now.
func (p *Pool) sampleShares() {
	m := &p.meter
	if m.got == nil {
		m.got, m.due, m.duesAt = map[*negotiator.Group]float64{}, map[*negotiator.Group]float64{}, p.now
	}
	span := p.now - m.duesAt
	if span == 0 || span < seconds(p.scenario.Length)/duesInARun {
		return
	}
	m.duesAt = p.now
	for g, due := range p.matchmaker.Dues().Groups {
		m.due[g] += due * float64(span)
		m.got[g] += g.Used * float64(span)
	}
}

// sample looks at the nodes right after a negotiation, when whatever is free has been turned down or kept back.
func (p *Pool) sample() {
	m := &p.meter
	span := p.setup.Cycle.Seconds()
	m.empty = 0
	for _, n := range p.nodes {
		if len(n.claims) == 0 {
			m.empty++
		}
		if n.offer.Free.Cpus == 0 || n.offer.Free.Memory == 0 {
			m.strandedGPUs += span * float64(n.offer.Free.GPUs)
		} else if n.offer.Closed {
			m.heldIdle += span * float64(n.offer.Free.Cpus)
		} else if n.guard != nil {
			held := m.held[n.slot.Name]
			if kept := m.kept[n.slot.Name]; kept > 0 && kept <= n.offer.Free.Cpus {
				held = max(held, kept)
				p.reservationIsStale = true
			}
			m.heldIdle += span * float64(min(n.offer.Free.Cpus, held))
		}
	}
	m.emptyNodes += span * float64(m.empty)
	p.sampleShares()
}

func (m *meter) hold(reserved action.Reserved) {
	m.held = map[string]pool.Cores{}
	m.heldFor = map[string]bool{}
	m.kept = map[string]pool.Cores{}
	for i := range reserved.Reservations {
		r := &reserved.Reservations[i]
		m.heldFor[r.Job] = true
		m.held[r.Slot.Name] = r.Unused.Cpus
	}
	for i := range reserved.Kept {
		m.kept[reserved.Kept[i].Slot.Name] = reserved.Kept[i].Size.Cpus
	}
}

func waitOf(waits []int64) usage.Wait {
	if len(waits) == 0 {
		return usage.Wait{}
	}
	slices.Sort(waits)
	return usage.Wait{Jobs: len(waits), Median: float64(waits[len(waits)/2]), P95: float64(waits[(len(waits)*95-1)/100])}
}

func (p *Pool) point() usage.Point {
	point := usage.Point{
		Hours:      p.Uptime().Hours(),
		Use:        float64(p.meter.running / max(p.scenario.Total().Cpus, 1)),
		EmptyNodes: p.meter.empty,
	}
	for _, j := range p.jobs {
		if j.status == pool.Idle {
			point.Idle++
			point.WideIdle += min(widthOf(j.Class.Request), 1)
		}
	}
	return point
}

// outcome counts a job that is still waiting with the wait that it has had so far.
func (p *Pool) outcome() outcome.Outcome {
	m := p.meter
	length := max(p.Uptime().Seconds(), 1)
	o := outcome.Outcome{}
	for _, j := range p.jobs {
		if j.starts == 0 && j.queue.isRunnable() {
			m.wait(j, seconds(p.Uptime()-j.Submit))
			o.NeverStarted[widthOf(j.Class.Request)]++
		} else if j.starts == 0 {
			o.Unrunnable++
		}
	}
	o.Finished = m.finished
	o.Failed = m.failed
	o.Evictions = m.evictions
	o.Use = max(m.ran-m.lost, 0) / length / float64(max(p.scenario.Total().Cpus, 1))
	o.EmptyNodes = m.emptyNodes / length
	o.StrandedGPUs = m.strandedGPUs / length
	o.LostCoreHours = m.lost / 3600
	o.IdleCoreHours = m.heldIdle / 3600
	for _, g := range p.matchmaker.Groups.InOrder() {
		o.Groups = append(o.Groups, outcome.GroupHours{Name: g.Name, Due: m.due[g] / 3600, Got: max(m.got[g], 0) / 3600})
	}
	o.WideWait = waitOf(slices.Concat(m.waits[1:]...))
	for i, waits := range m.waits {
		o.Waits[i] = waitOf(waits)
	}
	return o
}
