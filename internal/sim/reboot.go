package sim

import (
	"slices"

	"condor-balancer/internal/pool"
)

// Host is what can be seen of a machine from outside.
type Host struct {
	Name        string
	Cores, Idle pool.Cores
}

// Hosts returns the machines, in the order of their nodes.
func (p *Pool) Hosts() (hosts []Host) {
	for _, n := range p.nodes {
		if len(hosts) == 0 || hosts[len(hosts)-1].Name != n.slot.Machine {
			hosts = append(hosts, Host{Name: n.slot.Machine})
		}
		host := &hosts[len(hosts)-1]
		host.Cores += n.Size.Cpus
		host.Idle += n.Size.Cpus
		for _, c := range n.claims {
			host.Idle -= c.Size.Cpus
		}
	}
	return hosts
}

// HasWaitingJobs reports whether any job is ready to start.
func (p *Pool) HasWaitingJobs() bool {
	for range p.firstWaiting() {
		return true
	}
	return false
}

// Reboot restarts a machine's startds, which evicts their jobs. They keep their guards, as real ones do.
func (p *Pool) Reboot(host string) {
	for _, n := range p.nodes {
		if n.slot.Machine == host {
			for _, c := range slices.Clone(n.claims) {
				p.evict(c.job)
			}
			n.booted = p.now
			n.ad = nil
		}
	}
}

// SetDraining begins or cancels a graceful condor_drain of a machine, under which every job may finish.
func (p *Pool) SetDraining(host string, drains bool) {
	for _, n := range p.nodes {
		if n.slot.Machine == host {
			n.isHeld = drains
			n.offer.Closed = drains
			p.matchmaker.Changed(n.offer)
		}
	}
}
