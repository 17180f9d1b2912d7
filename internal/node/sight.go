package node

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// sight is what the agent last learned from the startd, all at one moment.
type sight struct {
	when time.Time
	// problem says why it is not certain that lent memory is there, and stays there.
	problem string
	slots   []*pool.Slot // nil if the startd did not answer
	// free is the memory that no slot has been given, and that the node really has.
	free cgroup.Bytes
	// isFull is true if no core is free, so that no new job can have that memory now.
	isFull bool
	// awaitsMove is true if a job has been, or is about to be, evicted on the promise of that memory.
	awaitsMove bool
	// loans is the number of the loans that the startd keeps from new jobs.
	loans int64
}

const (
	lookEvery      = time.Minute
	lookAgainEvery = 10 * time.Second // while there is a problem, or no cgroup yet
)

func (a *Agent) lookIsDue(now time.Time) bool {
	if a.sight.problem != "" || a.lender == nil {
		return now.Sub(a.sight.when).Abs() > lookAgainEvery
	}
	return now.Sub(a.sight.when).Abs() > lookEvery
}

// look asks the startd for its slots.
func (a *Agent) look(ctx context.Context, now time.Time) {
	ads, err := a.Startd.LocalSlots(ctx)
	if ctx.Err() != nil {
		return
	}
	a.sight = sight{when: now}
	for _, ad := range ads {
		a.sight.slots = append(a.sight.slots, pool.NewSlot(ad, now))
	}
	if err == nil && len(ads) > 0 {
		a.loans = a.loans.ofJobsOn(a.sight.slots, now)
	}
	roots := slices.DeleteFunc(slices.Clone(a.sight.slots), func(s *pool.Slot) bool { return s.Kind == pool.Dynamic })
	switch {
	case err != nil:
		a.sight.problem = "the startd does not tell its slots: " + err.Error()
	case len(roots) == 0:
		a.sight.problem = "the startd shows no slots"
	case a.lender == nil && slices.ContainsFunc(a.sight.slots, func(s *pool.Slot) bool { return s.JobID != "" }):
		a.sight.problem = "jobs run, and their cgroups were not found; see BALANCER_CGROUP"
	case len(roots) > 1 || roots[0].Kind != pool.Partitionable:
		a.sight.problem = "only a node with one partitionable slot has memory that no job is promised"
	case a.Policy.EnforcesMemory() && !steer.KeepsLoans(roots[0].Ad):
		a.sight.problem = "START would give lent memory to new jobs; the node drains, or needs `setup --apply`"
	default:
		a.sight.read(roots[0], &a.Policy.Node)
	}
}

func (s *sight) read(root *pool.Slot, n *policy.Node) {
	usable, err := usableMemory(n)
	if err != nil {
		s.problem = err.Error()
		return
	}
	amount := func(name string) float64 { return pool.Amount(classad.Context{My: root.Ad}.Attr(classad.NameOf(name))) }
	// Each core may get a job with its overhead.
	promised := cgroup.Bytes(amount("TotalMemory")+float64(n.Overhead)*amount("TotalCpus")) * cgroup.MiB
	s.free = max(cgroup.Bytes(root.Size.Memory)*cgroup.MiB-max(promised-usable, 0), 0)
	s.awaitsMove = steer.AwaitsMove(root.Ad, s.when)
	s.isFull = root.Size.Cpus < 1
	s.loans, _ = classad.Context{My: root.Ad}.Attr(classad.NameOf(steer.LoansAttr)).Int()
}

// usableMemory returns what all jobs together may have.
func usableMemory(n *policy.Node) (cgroup.Bytes, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	memory, err := proc.Meminfo()
	if err != nil || memory.MemTotalBytes == nil {
		return 0, errors.Join(errors.New("the node's memory is unknown"), err)
	}
	total := cgroup.Bytes(*memory.MemTotalBytes)
	reserve := cgroup.Bytes(n.Reserve) * cgroup.MiB
	if reserve > total/2 {
		return 0, fmt.Errorf("BALANCER_MEMORY_RESERVE is more than half of this node's %d MiB", total/cgroup.MiB)
	}
	return total - reserve, nil
}
