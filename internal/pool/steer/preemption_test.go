package steer_test

import (
	"testing"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

func TestAMovedJobLeavesTheSlotThatIsKeptForAnother(t *testing.T) {
	t.Parallel()
	until := time.Unix(2000, 0)
	guard := &steer.Guard{
		Arrivals: []steer.Arrival{{SlotID: 1, Token: "a", Until: until}, {SlotID: 2, Token: "b", Until: until}},
	}
	job := classad.NewAd(pool.SetText(steer.MoveAttr, "a"))
	for id, passes := range map[int]bool{1: true, 2: false} {
		c := classad.Context{My: classad.NewAd(pool.SetInt("SlotID", id)), Target: job, Now: time.Unix(1000, 0)}
		if got := c.Eval(guard.Expr()).IsTrue(); got != passes {
			t.Errorf("slot %d: got %v", id, got)
		}
	}
}

func TestNoGuardRefusesAClaimThroughADataSlot(t *testing.T) {
	t.Parallel()
	closed := (&steer.Guard{Closures: []steer.Closure{{Until: time.Unix(2000, 0)}}}).Expr()
	for name, passes := range map[string]bool{"data1_2@a": true, "slot1_2@a": false} {
		slot := classad.NewAd(pool.SetText("Name", name), pool.Set("DynamicSlot", classad.BoolValue(true)))
		if got := (classad.Context{My: slot, Now: time.Unix(1000, 0)}).Eval(closed).IsTrue(); got != passes {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAGuardRefusesAPreemptionBeforeTheEvictionOrNotAtAll(t *testing.T) {
	t.Parallel()
	now := time.Unix(1000, 0)
	guard := &steer.Guard{
		Fences:   []steer.Fence{{Member: classad.MustParse(`TARGET.Owner == "alice"`), Until: now.Add(time.Hour)}},
		Arrivals: []steer.Arrival{{SlotID: 1, Token: "t", Until: now.Add(time.Hour)}},
	}
	for _, c := range []struct {
		state, activity, owner, token string
		status                        pool.Status
		passes                        bool
	}{
		{"Claimed", "Busy", "alice", "", pool.Running, true},
		{"Claimed", "Busy", "alice", "", pool.Idle, false},
		{"Claimed", "Busy", "bob", "", pool.Idle, true},
		{"Preempting", "Vacating", "alice", "", pool.Idle, true},
		{"Claimed", "Busy", "alice", "t", pool.Idle, false},
		{"Claimed", "Idle", "alice", "t", pool.Idle, true},
		{"Claimed", "Idle", "alice", "", pool.Running, true}, // its start has been counted
		{"Claimed", "Idle", "alice", "", pool.Idle, false},
	} {
		slot := classad.NewAd(
			pool.SetInt("SlotID", 1),
			pool.SetText("State", c.state),
			pool.SetText("Activity", c.activity),
			pool.Set("DynamicSlot", classad.BoolValue(true)),
		)
		job := classad.NewAd(
			pool.SetText("Owner", c.owner),
			pool.SetText(steer.MoveAttr, c.token),
			pool.SetInt("JobStatus", c.status),
		)
		if got := (classad.Context{My: slot, Target: job, Now: now}).Eval(guard.Expr()).IsTrue(); got != c.passes {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
