// Package daemontest runs a daemon on a small simulated pool, for tests.
package daemontest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act"
	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/workload"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Forever outlasts any test.
const Forever = 1000 * time.Hour

// Size has 1 GiB for each core.
func Size(cores pool.Cores) pool.Resources {
	return pool.Resources{Cpus: cores, Memory: 1024 * pool.MiB(cores)}
}

// PoolOf has empty nodes of these sizes, three to a rack.
func PoolOf(cores ...pool.Cores) *workload.Scenario {
	s := &workload.Scenario{Start: workload.Epoch}
	for i, n := range cores {
		s.Nodes = append(s.Nodes, workload.NewNode(fmt.Sprint("node", i), fmt.Sprint("rack", i/3), Size(n)))
	}
	return s
}

// Pile has five of alice's jobs on one node. As a chain, her one movable job needs another to make room first.
func Pile(chain bool) *workload.Scenario {
	if !chain {
		s := PoolOf(8, 8)
		s.Place(workload.NewClass("alice", Size(1), workload.OptIn), 5, 0, time.Hour, Forever)
		return s
	}
	s := PoolOf(5, 2, 1)
	s.Place(workload.NewClass("alice", Size(1)), 3, 0, time.Hour, Forever)
	s.Place(workload.NewClass("alice", Size(2), workload.OptIn), 1, 0, time.Hour, Forever)
	s.Place(workload.NewClass("bob", Size(1), workload.OptIn), 1, 1, time.Hour, Forever)
	return s
}

// Rig is a daemon on a simulated pool, with a journal on disk.
type Rig struct {
	*faulty
	Daemon  *daemon.Daemon
	Journal *journal.Journal
	Log     strings.Builder
}

// NewRig keeps the journal in folder, or in memory if that is "".
func NewRig(t *testing.T, s *workload.Scenario, config, folder string) *Rig {
	t.Helper()
	setup := sim.Balanced("", pooltest.Settings(t, config)).Setup
	setup.Stamped = true
	setup.Cycle = 6 * time.Second
	r := &Rig{faulty: &faulty{Pool: sim.New(s, setup)}}
	r.Restart(t, config, folder, r.Pool)
	return r
}

// Restart gives the pool a new daemon.
func (r *Rig) Restart(t *testing.T, config, folder string, clock act.Clock) {
	t.Helper()
	r.Hook = func(string, bool) error { return nil }
	r.Journal = journal.InMemory()
	if folder != "" {
		j, err := journal.Open(folder)
		Check(t, err)
		r.Journal = j
		t.Cleanup(func() { j.Close() })
	}
	r.Daemon = daemon.New(
		r.faulty,
		r.Journal,
		pooltest.Settings(t, config),
		clock,
		hclog.New(&hclog.LoggerOptions{Output: &r.Log}),
		"test",
	)
}

// Evictions counts those of the jobs in the queue.
func (r *Rig) Evictions() (count int) {
	for _, j := range r.Queue() {
		count += j.Evictions
	}
	return count
}

// Outcomes spells those of all moves.
func (r *Rig) Outcomes() (all string) {
	for _, record := range r.Journal.History().Records {
		all += string(record.Outcome) + " "
	}
	return strings.TrimSpace(all)
}
