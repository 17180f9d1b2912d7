package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/maintain"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/terminal"
	"condor-balancer/internal/view/words"
)

// How long a drain lasts, unless --until says otherwise: after its deadline, or in all for a roll.
const (
	usualMaintenance = 24 * time.Hour
	longestRoll      = 30 * 24 * time.Hour
)

func (d *draining) times(now time.Time) (by, until time.Time, err error) {
	if d.by != "" {
		if by, err = policy.ParseTime(d.by, now.Local()); err != nil {
			return by, until, fmt.Errorf("--by: %w", err)
		}
	}
	// "saturday" means the one after the deadline.
	from := cmp.Or(by, now).Truncate(time.Second)
	switch {
	case d.until == "" && d.rolls():
		return by, from.Add(longestRoll), nil
	case d.until == "":
		return by, from.Add(usualMaintenance), nil
	case policy.CountsFromNow(d.until):
		from = now
	}
	if until, err = policy.ParseTime(d.until, from.Local()); err != nil {
		err = fmt.Errorf("--until: %w", err)
	}
	return by, until, err
}

func (d *draining) newDrain(state *pool.State) (drain action.Drain, err error) {
	drain = action.Drain{Evict: d.evict, Awaited: d.wait}
	drain.By, drain.Until, err = d.times(state.Now)
	switch begins := cmp.Or(drain.By, state.Now.Local()); {
	case err != nil:
		return drain, err
	case d.by != "" && !drain.By.After(state.Now):
		return drain, fmt.Errorf("--by is %s, and it is already %s", words.Zoned(drain.By), words.Zoned(state.Now.Local()))
	case !drain.Until.After(begins):
		return drain, fmt.Errorf("--until is %s, which is not after %s", words.Zoned(drain.Until), words.Zoned(begins))
	}
	if drain.Nodes, err = d.selected(state); err != nil {
		return drain, err
	}
	if d.condition != nil {
		drain.ReopenWhen = d.reopenWhen
	}
	if d.rolls() {
		drain.MaxDown = cmp.Or(d.maxDown.Of(len(drain.Nodes)), len(drain.Nodes))
	}
	if d.maxDownPerRack.Number > 0 {
		if drain.Racks, err = maintain.Racks(state, drain.Nodes, d.rackOf, d.maxDownPerRack); err != nil {
			return drain, fmt.Errorf("--max-down-per-rack: %w; name the racks with --rack", err)
		}
	}
	// Two orders are one drain only if they are the same in every way.
	text, err := json.Marshal(drain)
	sum := sha256.Sum256(fmt.Append(text, state.Now.Unix()))
	drain.ID = fmt.Sprintf("d%x", sum[:3])
	return drain, err
}

func (d *draining) selected(state *pool.State) (names []string, err error) {
	for _, typed := range d.nodes {
		node, err := state.FindNode(typed)
		if err != nil {
			return nil, err
		}
		names = append(names, node.Name)
	}
	if d.selection != nil {
		names = state.NodesWhere(d.selection)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("no node matches %q", d.constraint)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// checkOverlap refuses a second roll over a node, since the two together would have more nodes down than either allows.
func checkOverlap(drain *action.Drain, others []action.Drain, now time.Time) error {
	for _, other := range others {
		if !drain.Rolls() || !other.Rolls() || !other.InForce(now) {
			continue
		}
		if i := slices.IndexFunc(drain.Nodes, func(node string) bool { return slices.Contains(other.Nodes, node) }); i >= 0 {
			return fmt.Errorf(
				"%s is in the roll %s; follow that with `drain --wait %[2]s`, or cancel it",
				drain.Nodes[i],
				other.ID,
			)
		}
	}
	return nil
}

func (d *draining) order(ctx context.Context, v view, g *gate.Gate) error {
	drain, err := d.newDrain(v.state)
	if err == nil {
		err = checkOverlap(&drain, g.Controls.Drains, v.state.Now)
	}
	if err != nil {
		return err
	}
	if d.apply && v.Policy.Mode != policy.Act {
		return errors.New("BALANCER_MODE is observe, so no drain can be applied; without --apply it is only shown")
	}
	r, err := d.preview(ctx, v, g, drain)
	if err != nil {
		return err
	}
	r.Applied = d.apply
	if !d.apply {
		return d.print(r)
	}
	for i := 0; !drain.Rolls() && i < len(r.AtRisk); i++ {
		drain.Warned = append(drain.Warned, r.AtRisk[i].Job)
	}
	if err := d.send(ctx, drain, r.Warn); err != nil {
		return err
	}
	if !d.wait {
		return d.print(r)
	}
	// Only names go down the pipe.
	return errors.Join(terminal.Write(os.Stderr, r, false), d.await(ctx, v, drain))
}

// preview shows what acting would do.
func (d *draining) preview(ctx context.Context, v view, g *gate.Gate, drain action.Drain) (*report.Drain, error) {
	acting := *v.Policy
	acting.Mode = policy.Act
	g.Policy = &acting
	g.Controls.Drains = action.MergeDrains(g.Controls.Drains, []action.Drain{drain}, v.state.Now)
	all, err := d.progress(ctx, v, g)
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(r *report.Drain) bool { return r.ID == drain.ID })
	if at < 0 {
		return nil, fmt.Errorf("drain %s has only just been cancelled; try again", drain.ID)
	}
	if d.condition != nil && !v.state.Defines(d.condition) {
		all[at].Warn("--reopen-when is undefined on every node now; check its spelling")
	}
	return all[at], nil
}
