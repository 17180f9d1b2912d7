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

	"condor-balancer/internal/act/journal"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
)

// runTo runs one cycle of a variant, and calls die at a step. It reports whether there were that many.
func runTo(t *testing.T, variant, step int, folder string, die func()) (r *Rig, config string, died bool) {
	t.Helper()
	config = pooltest.Spread + "BALANCER_FENCE_TIME = 0\nBALANCER_COOL_DOWN = 0\nBALANCER_MOVE_TIMEOUT = 40\n" +
		"BALANCER_VACATE = " + []string{"slot", "job"}[variant%2]
	r = NewRig(t, Pile(variant/2 == 1), config, folder)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r.Hook = func(string, bool) error {
		step--
		if step < 0 && !died {
			die()
			died = true
			cancel()
		}
		return ctx.Err()
	}
	_ = r.Daemon.Once(ctx) // it fails once it is dead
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

// A child runs a repair and is killed by SIGKILL before or after each of its calls to the pool in turn. The pool dies
// with it, so this process repeats the run, which is deterministic, up to the same step. It then recovers from the
// child's journal.
func TestKillAtEveryStep(t *testing.T) {
	if order := os.Getenv("VICTIM"); order != "" {
		victim(t, strings.SplitN(order, " ", 3))
		return
	}
	if testing.Short() {
		t.Skip("-short leaves out the hundreds of processes")
	}
	t.Parallel()
	kills := 0
	for variant := range 4 {
		for step := 0; ; step++ {
			theirs := t.TempDir()
			ours := t.TempDir()
			blank, err := journal.Open(theirs)
			Check(t, err)
			Check(t, errors.Join(blank.Close(), os.CopyFS(ours, os.DirFS(theirs))))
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
			r.Restart(t, config, theirs, r.Pool)
			Check(t, errors.Join(r.Daemon.Once(t.Context()), r.Daemon.Once(t.Context())))
			expectRepaired(t, r, fmt.Sprintf("variant %d, step %d", variant, step))
		}
	}
	t.Logf("%d kills", kills)
	if kills < 200 {
		t.Error("that is too few")
	}
}

func expectRepaired(t *testing.T, r *Rig, when string) {
	t.Helper()
	counts := map[string]int{}
	for _, j := range r.Queue() {
		counts[j.Owner+j.Host]++
		if j.Status != pool.Running || j.Evictions > 1 || j.Token != "" || counts[j.Owner+j.Host] > 3 {
			t.Fatalf("%s: %+v\n%s", when, j, &r.Log)
		}
	}
	if len(r.Queue()) != 5 || r.Evictions() != 2 || r.Guarded() > 0 || len(r.Journal.Unfinished()) > 0 {
		t.Fatalf("%s: %+v, with %d guards\n%s", when, r.Queue(), r.Guarded(), &r.Log)
	}
}

func TestADamagedJournalIsNotReplaced(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	r := NewRig(t, Pile(false), pooltest.Spread+"BALANCER_MAX_MOVES_PER_CYCLE = 1", folder)
	Check(
		t,
		errors.Join(
			r.Daemon.Once(t.Context()),
			r.Journal.Close(),
			os.Truncate(filepath.Join(folder, journal.FileName), 9000),
		),
	)
	if _, err := journal.Open(folder); err == nil {
		t.Fatal("it opened")
	}
	// The administrator moves it aside. What it held is unknown now, so the budgets count as spent.
	r.Restart(t, pooltest.Spread, t.TempDir(), r.Pool)
	Check(t, r.Daemon.Once(t.Context()))
	if r.Evictions() != 1 || !strings.Contains(r.Log.String(), "budgets count as spent") {
		t.Errorf("%d evictions\n%s", r.Evictions(), &r.Log)
	}
}
