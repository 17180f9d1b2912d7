package daemon_test

import (
	"errors"
	"slices"
	"testing"

	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/sim/workload"
)

func TestUndoLeavesNothing(t *testing.T) {
	t.Parallel()
	s := Pile(false)
	s.Add(workload.NewClass("bob", Size(8)), 9, 0, Forever)
	r := NewRig(t, s, pooltest.Spread+"BALANCER_ADMISSION = true", "")
	Check(t, r.Daemon.Cycle(t.Context()))
	undone, err := r.Daemon.Undo(t.Context())
	Check(t, errors.Join(err, r.Daemon.Cycle(t.Context())))
	for _, j := range r.Queue() {
		if j.Token != "" || j.Waiting || undone.Moves != 2 || r.Guarded() > 0 {
			t.Fatalf("after %+v there is %+v, and %d guards", undone, j, r.Guarded())
		}
	}
}

func TestTheJournalKeepsSoManyOldMoves(t *testing.T) {
	t.Parallel()
	r := NewRig(t, PoolOf(8), pooltest.Spread+"BALANCER_JOURNAL_MOVES = 100", "")
	old := action.Record{Stage: action.Done, Outcome: action.Landed}
	Check(t, errors.Join(r.Journal.Append(slices.Repeat([]action.Record{old}, 150)), r.Daemon.Cycle(t.Context())))
	if kept := len(r.Journal.History().Records); kept != 100 {
		t.Errorf("%d moves are kept", kept)
	}
}
