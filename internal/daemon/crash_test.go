package daemon_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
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

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const forever = 1000 * time.Hour

func size(cores pool.Cores) pool.Resources {
	return pool.Resources{Cpus: cores, Memory: 1024 * pool.MiB(cores)}
}

func poolOf(cores ...pool.Cores) *workload.Scenario {
	s := &workload.Scenario{Start: workload.Epoch}
	for i, n := range cores {
		s.Nodes = append(s.Nodes, workload.NewNode(fmt.Sprint("node", i), fmt.Sprint("rack", i/3), size(n)))
	}
	return s
}

// pile has five of alice's jobs on one node. As a chain, her one movable job needs another to make room first.
func pile(chain bool) *workload.Scenario {
	if !chain {
		s := poolOf(8, 8)
		s.Place(workload.NewClass("alice", size(1), workload.OptIn), 5, 0, time.Hour, forever)
		return s
	}
	s := poolOf(5, 2, 1)
	s.Place(workload.NewClass("alice", size(1)), 3, 0, time.Hour, forever)
	s.Place(workload.NewClass("alice", size(2), workload.OptIn), 1, 0, time.Hour, forever)
	s.Place(workload.NewClass("bob", size(1), workload.OptIn), 1, 1, time.Hour, forever)
	return s
}

// rig is a daemon on a simulated pool, with a journal on disk.
type rig struct {
	*faulty
	daemon  *daemon.Daemon
	journal *journal.Journal
	log     strings.Builder
}

func newRig(t *testing.T, s *workload.Scenario, config, folder string) *rig {
	t.Helper()
	setup := sim.Balanced("", pooltest.Settings(t, config)).Setup
	setup.Stamped = true
	setup.Cycle = 6 * time.Second
	r := &rig{faulty: &faulty{Pool: sim.New(s, setup)}}
	r.restart(t, config, folder, r.Pool)
	return r
}

func (r *rig) restart(t *testing.T, config, folder string, clock act.Clock) {
	t.Helper()
	r.hook = func(string, bool) error { return nil }
	r.journal = journal.InMemory()
	if folder != "" {
		j, err := journal.Open(folder)
		check(t, err)
		r.journal = j
		t.Cleanup(func() { j.Close() })
	}
	r.daemon = daemon.New(r.faulty, r.journal, pooltest.Settings(t, config), clock, hclog.New(&hclog.LoggerOptions{Output: &r.log}), "test")
}

func (r *rig) evictions() (count int) {
	for _, j := range r.Queue() {
		count += j.Evictions
	}
	return count
}

// runTo runs one cycle of a variant, and calls die at a step. It reports whether there were that many.
func runTo(t *testing.T, variant, step int, folder string, die func()) (r *rig, config string, died bool) {
	t.Helper()
	config = pooltest.Spread + "BALANCER_FENCE_TIME = 0\nBALANCER_COOL_DOWN = 0\nBALANCER_MOVE_TIMEOUT = 40\nBALANCER_VACATE = " + []string{"slot", "job"}[variant%2]
	r = newRig(t, pile(variant/2 == 1), config, folder)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.hook = func(string, bool) error {
		step--
		if step < 0 && !died {
			die()
			died = true
			cancel()
		}
		return ctx.Err()
	}
	_ = r.daemon.Once(ctx) // it fails once it is dead
	return r, config, died
}

// victim is the process that TestKillAtEveryStep kills.
func victim(t *testing.T, order []string) {
	t.Helper()
	variant, _ := strconv.Atoi(order[0])
	step, _ := strconv.Atoi(order[1])
	runTo(t, variant, step, order[2], func() {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	})
}

// A child runs a repair and is killed by SIGKILL before or after each of its calls to the pool in turn. The pool dies with
// it, so this process repeats the run, which is deterministic, up to the same step. It then recovers from the child's journal.
func TestKillAtEveryStep(t *testing.T) {
	if order := os.Getenv("VICTIM"); order != "" {
		victim(t, strings.SplitN(order, " ", 3))
		return
	}
	t.Parallel()
	kills := 0
	for variant := range 4 {
		for step := 0; ; step++ {
			theirs := t.TempDir()
			ours := t.TempDir()
			blank, err := journal.Open(theirs)
			check(t, err)
			check(t, errors.Join(blank.Close(), os.CopyFS(ours, os.DirFS(theirs))))
			r, config, died := runTo(t, variant, step, ours, func() {})
			if !died {
				break
			}
			child := exec.Command(os.Args[0], "-test.run=^TestKillAtEveryStep$")
			child.Env = append(os.Environ(), fmt.Sprintf("VICTIM=%d %d %s", variant, step, theirs))
			if said, err := child.CombinedOutput(); err == nil || !strings.Contains(err.Error(), "killed") {
				t.Fatalf("variant %d, step %d: %v: %s", variant, step, err, said)
			}
			kills++
			r.restart(t, config, theirs, r.Pool)
			check(t, errors.Join(r.daemon.Once(t.Context()), r.daemon.Once(t.Context())))
			r.expectRepaired(t, fmt.Sprintf("variant %d, step %d", variant, step))
		}
	}
	t.Logf("%d kills", kills)
	if kills < 200 {
		t.Error("that is too few")
	}
}

func (r *rig) expectRepaired(t *testing.T, when string) {
	t.Helper()
	counts := map[string]int{}
	for _, j := range r.Queue() {
		counts[j.Owner+j.Host]++
		if j.Status != pool.Running || j.Evictions > 1 || j.Token != "" || counts[j.Owner+j.Host] > 3 {
			t.Fatalf("%s: %+v\n%s", when, j, &r.log)
		}
	}
	if len(r.Queue()) != 5 || r.evictions() != 2 || r.Guarded() > 0 || len(r.journal.Unfinished()) > 0 {
		t.Fatalf("%s: %+v, with %d guards\n%s", when, r.Queue(), r.Guarded(), &r.log)
	}
}

func TestADamagedJournalIsNotReplaced(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	r := newRig(t, pile(false), pooltest.Spread+"BALANCER_MAX_MOVES_PER_CYCLE = 1", folder)
	check(t, errors.Join(r.daemon.Once(t.Context()), r.journal.Close(), os.Truncate(filepath.Join(folder, journal.FileName), 9000)))
	if _, err := journal.Open(folder); err == nil {
		t.Fatal("it opened")
	}
	// The administrator moves it aside. What it held is unknown now, so the budgets count as spent.
	r.restart(t, pooltest.Spread, t.TempDir(), r.Pool)
	check(t, r.daemon.Once(t.Context()))
	if r.evictions() != 1 || !strings.Contains(r.log.String(), "budgets count as spent") {
		t.Errorf("%d evictions\n%s", r.evictions(), &r.log)
	}
}
