package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/view/report"
)

var errNoSuchDrain = errors.New("no such drain is in force; see `condor-balancer drain --list`")

// onlyDrain returns the one of an ID, or without that the only one.
func onlyDrain(inForce []action.Drain, id string) (*action.Drain, error) {
	if id == "" && len(inForce) > 1 {
		return nil, errors.New("several drains are in force; give the ID that `condor-balancer drain --list` shows")
	}
	if id == "" && len(inForce) == 1 {
		return &inForce[0], nil
	}
	if drain := action.FindDrain(inForce, id); drain != nil {
		return drain, nil
	}
	return nil, errNoSuchDrain
}

// drained returns the nodes that the flags mean, among those of some drains. One that is down has no ad to go by.
func (d *draining) drained(state *pool.State, drains []action.Drain) (names []string, err error) {
	if d.selection != nil {
		return d.selected(state)
	}
	var all []string
	for i := range drains {
		all = append(all, drains[i].Nodes...)
	}
	slices.Sort(all)
	all = slices.Compact(all)
	for _, typed := range d.nodes {
		meant := slices.DeleteFunc(slices.Clone(all), func(node string) bool { return !pool.NamesHost(typed, node) })
		if len(meant) != 1 {
			node, err := state.FindNode(typed)
			if err != nil {
				return nil, err
			}
			meant = []string{node.Name}
		}
		names = append(names, meant...)
	}
	return names, nil
}

func (d *draining) toCancel(state *pool.State, inForce []action.Drain, id string) (drains []action.Drain, err error) {
	if !d.namesNodes() {
		drain, err := onlyDrain(inForce, id)
		if err != nil {
			return nil, err
		}
		return []action.Drain{*drain}, nil
	}
	names, err := d.drained(state, inForce)
	if err != nil {
		return nil, err
	}
	isNamed := func(node string) bool { return slices.Contains(names, node) }
	for _, drain := range inForce {
		if id != "" && drain.ID != id || !slices.ContainsFunc(drain.Nodes, isNamed) {
			continue
		}
		if others := slices.DeleteFunc(slices.Clone(drain.Nodes), isNamed); len(others) > 0 {
			return nil, fmt.Errorf(
				"drain %s has other nodes too; cancel it by its ID, or open only these with --release",
				drain.ID,
			)
		}
		drains = append(drains, drain)
	}
	if len(drains) == 0 {
		return nil, errNoSuchDrain
	}
	return drains, nil
}

func (d *draining) cancelDrains(ctx context.Context, state *pool.State, inForce []action.Drain, id string) error {
	drains, err := d.toCancel(state, inForce, id)
	if err != nil {
		return err
	}
	r := &report.Drains{Drains: []*report.Drain{}}
	for _, drain := range drains {
		drain.Cancelled = true
		if err := d.send(ctx, drain, warn); err != nil {
			return err
		}
		r.Cancelled = append(r.Cancelled, drain.ID)
	}
	return d.print(r)
}

func (d *draining) releaseNodes(ctx context.Context, state *pool.State, inForce []action.Drain) error {
	names, err := d.drained(state, inForce)
	if err != nil {
		return err
	}
	r := &report.Drains{Drains: []*report.Drain{}}
	for _, drain := range inForce {
		released := slices.DeleteFunc(slices.Clone(drain.Nodes), func(node string) bool {
			return !slices.Contains(names, node) || drain.Turns[node].State() == action.NodeReopened
		})
		if len(released) == 0 {
			continue
		}
		drain.Release(released, state.Now)
		if err := d.send(ctx, drain, warn); err != nil {
			return err
		}
		r.Released = append(r.Released, released...)
	}
	if len(r.Released) == 0 {
		return errors.New("no drain in force has those nodes; see `condor-balancer drain --list`")
	}
	return d.print(r)
}
