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

// sight is what the agent last learned from the startd.
type sight struct {
	when time.Time
	// problem says why the agent cannot tell what jobs asked for. It then lends nothing, so new jobs get hard limits.
	problem string
	// offered is what the site lets jobs have, with their overhead. It is 0 until the startd has answered.
	offered cgroup.Bytes
}

const (
	lookEvery      = time.Minute
	lookAgainEvery = 10 * time.Second // while there is a problem, or no cgroup yet
)

func (a *Agent) lookIsDue(now time.Time) bool {
	if a.sight.problem != "" || a.memory == nil {
		return now.Sub(a.sight.when) > lookAgainEvery
	}
	return now.Sub(a.sight.when) > lookEvery
}

// look asks the startd for its slots, and notes whether that worked.
func (a *Agent) look(ctx context.Context, now time.Time) ([]*classad.Ad, error) {
	slots, err := a.Startd.LocalSlots(ctx)
	if ctx.Err() != nil {
		return slots, err
	}
	runsJob := func(slot *classad.Ad) bool { return steer.Text(slot, "GlobalJobId") != "" }
	problem := ""
	switch {
	case err != nil:
		problem = "the startd does not tell its slots: " + err.Error()
	case len(slots) == 0:
		problem = "the startd shows no slots"
	case a.memory == nil && slices.ContainsFunc(slots, runsJob):
		problem = "jobs run, and their cgroups were not found; see BALANCER_CGROUP"
	default:
		a.sight.offered = offeredBy(slots[0], &a.Policy.Node)
	}
	if problem != a.sight.problem && problem != "" {
		a.Log.Warn("lending no memory, so new jobs get hard limits", "why", problem)
	} else if problem != a.sight.problem {
		a.Log.Info("the startd's slots can be seen")
	}
	a.sight.when = now
	a.sight.problem = problem
	return slots, err
}

// offeredBy goes by TotalMemory, which follows the site's own MEMORY and RESERVED_MEMORY.
func offeredBy(slot *classad.Ad, n *policy.Node) cgroup.Bytes {
	amount := func(name string) float64 { return pool.Amount(classad.Context{My: slot}.Attr(classad.NameOf(name))) }
	if amount("TotalMemory") == 0 {
		return 0
	}
	cores := max(amount("TotalCpus"), amount("DetectedCpus"))
	return cgroup.Bytes(amount("TotalMemory")+float64(n.Overhead)*cores) * cgroup.MiB
}

// currentCeiling returns the memory that all jobs together may have.
func (a *Agent) currentCeiling() (cgroup.Bytes, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	memory, err := proc.Meminfo()
	if err != nil || memory.MemTotalBytes == nil {
		return 0, errors.Join(errors.New("the node's memory is unknown"), err)
	}
	total := cgroup.Bytes(*memory.MemTotalBytes)
	reserve := cgroup.Bytes(a.Policy.Node.Reserve) * cgroup.MiB
	if reserve > total/2 {
		return 0, fmt.Errorf("BALANCER_MEMORY_RESERVE is more than half of this node's %d MiB", total/cgroup.MiB)
	}
	if a.sight.offered > 0 {
		return min(total-reserve, a.sight.offered), nil
	}
	return total - reserve, nil
}
