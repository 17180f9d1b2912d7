package main

import (
	"context"
	"fmt"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/view/report"
)

// attach waits for a drain that was ordered earlier.
func (d *draining) attach(ctx context.Context, v view, inForce []action.Drain, id string) error {
	drain, err := onlyDrain(inForce, id)
	if err != nil {
		return err
	}
	if !drain.Awaited && !drain.Reopens() {
		drain.Awaited = true
		if err := d.send(ctx, *drain, warn); err != nil {
			return err
		}
	}
	return d.await(ctx, v, *drain)
}

// await goes by the collector, which outlasts a restart of the daemon and a takeover. What it says of a node is also
// what that node learns after its reboot.
func (d *draining) await(ctx context.Context, v view, drain action.Drain) error {
	client := connect(v.Settings)
	ticker := time.NewTicker(min(v.Policy.Service.Interval, 10*time.Second))
	defer ticker.Stop()
	told := map[string]time.Time{} // by node: when it was found empty
	for wasFailing := false; ; {
		posted, err := client.Drains(ctx)
		if err != nil && !wasFailing && ctx.Err() == nil {
			warn("still waiting, but the collector does not answer: " + err.Error())
		}
		wasFailing = err != nil
		if current := action.FindDrain(action.MergeDrains(nil, posted, time.Time{}), drain.ID); current != nil {
			drain = *current
			if isDone, err := d.tellOfEmptyNodes(&drain, told); isDone || err != nil {
				return err
			}
		}
		if !drain.InForce(time.Now()) {
			return fmt.Errorf("drain %s is cancelled or over, and not all of its nodes were empty", drain.ID)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("drain %s goes on; follow it again with `drain --wait %[1]s`", drain.ID)
		case <-ticker.C:
		}
	}
}

func (d *draining) tellOfEmptyNodes(drain *action.Drain, told map[string]time.Time) (isDone bool, err error) {
	// A reboot that begins now must find the closure still standing.
	if drain.Cancelled || len(drain.ClosedNodes()) > 0 && !drain.ClosedUntil.After(time.Now()) {
		return false, nil
	}
	isDone = true
	for _, node := range drain.Nodes {
		turn := drain.Turns[node]
		isDone = isDone && (turn.State() == action.NodeEmpty || turn.State() == action.NodeReopened)
		if turn.State() == action.NodeEmpty && !told[node].Equal(turn.Empty) {
			told[node] = turn.Empty
			if err := d.print(report.EmptyNode{Node: node, Empty: turn.Empty}); err != nil {
				return false, err
			}
		}
	}
	return isDone, nil
}
