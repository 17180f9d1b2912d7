// Package node is the agent of an execute node.
// It keeps soft memory limits, and tells the startd how the node is doing.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/cgroup"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy"
)

// Startd is this host's.
type Startd interface {
	LocalSlots(ctx context.Context) ([]*classad.Ad, error)
	LocalSetting(ctx context.Context, knob string) (string, error)
}

// Agent watches one node.
type Agent struct {
	Policy *policy.Policy
	Startd Startd
	Log    hclog.Logger
	// Mount is where the cgroups are, if not at cgroup.Mount.
	Mount string
	// Tick is called on each turn of the loop.
	Tick func()

	memory     *softLimits // nil until HTCondor has made its cgroup
	health     Health
	published  time.Time
	complaint  string
	sight      sight
	candidates []cgroup.Layout
}

const (
	// heartbeat is how often the ad is renewed. The startd believes it for three times as long.
	heartbeat = 20 * time.Second
	idleWait  = 2 * time.Second
)

// Run works until ctx ends, and then leaves hard limits behind.
func (a *Agent) Run(ctx context.Context) error {
	if err := checkFolder(a.Policy.Node.RunDir); err != nil {
		return err
	}
	a.Log.Info("started", "softMemory", a.Policy.EnforcesMemory())
	for ctx.Err() == nil {
		a.Tick()
		err := a.turn(ctx)
		if text := fmt.Sprint(err); err != nil && text != a.complaint && ctx.Err() == nil {
			a.Log.Warn("soft limits are not being kept in full", "error", err)
		}
		a.complaint = fmt.Sprint(err)
		if a.memory != nil {
			a.memory.wait(ctx)
		} else {
			select {
			case <-ctx.Done():
			case <-time.After(idleWait):
			}
		}
	}
	return a.Release(context.WithoutCancel(ctx))
}

func (a *Agent) turn(ctx context.Context) (err error) {
	now := time.Now()
	if a.memory == nil {
		err = a.findCgroup(ctx)
	}
	before := a.sight
	if a.Policy.EnforcesMemory() && a.lookIsDue(now) {
		_, _ = a.look(ctx, now) // it logs a failure itself
	}
	changed := false
	if a.memory != nil {
		// HTCondor's cgroup goes when its service stops.
		changed, err = a.memory.turn(ctx, now)
		if errors.Is(err, errBaseGone) {
			a.memory.close()
			a.memory = nil
			changed = true
		}
	}
	changed = changed || a.sight.problem != before.problem || a.sight.offered != before.offered
	if due := now.Sub(a.published) > heartbeat; due || changed {
		if due {
			a.measure(now)
		}
		err = errors.Join(err, a.publish(now))
		a.published = now
	}
	// Only once the verdict is with the startd is its job kept from growing.
	if a.memory != nil {
		err = errors.Join(err, a.memory.capVictims())
	}
	return err
}

// Candidates returns where HTCondor may have put its jobs' cgroups, which depends on its version and on systemd's.
func Candidates(ctx context.Context, startd Startd, n *policy.Node) ([]cgroup.Layout, error) {
	if n.Cgroup != "" {
		return []cgroup.Layout{{Base: n.Cgroup, Jobs: "*"}}, nil
	}
	base, err := startd.LocalSetting(ctx, "BASE_CGROUP")
	if err != nil || base == "" {
		return nil, errors.Join(errors.New("HTCondor's BASE_CGROUP is not set, so jobs get no cgroups"), err)
	}
	const service = "system.slice/condor.service"
	return []cgroup.Layout{
		// With CGROUP_ALL_DAEMONS, each job is below its starter, and those are below the startd.
		{Base: filepath.Join(service, "STARTD_for_*"), Jobs: filepath.Join("STARTER_*", base, "*"), HasStartd: true},
		{Base: filepath.Join(service, base), Jobs: "*"},
		{Base: filepath.Join("system.slice", base), Jobs: "*"},
		{Base: base, Jobs: "*"},
	}, nil
}

func (a *Agent) findCgroup(ctx context.Context) (err error) {
	if a.candidates == nil {
		a.candidates, err = Candidates(ctx, a.Startd, &a.Policy.Node)
		if err != nil {
			return err
		}
	}
	base, err := cgroup.Open(cmp.Or(a.Mount, cgroup.Mount), a.candidates...)
	if err != nil {
		return fmt.Errorf("HTCondor has made no cgroup for jobs yet: %w", err)
	}
	a.memory, err = newSoftLimits(a, base)
	if err == nil {
		a.Log.Info("watching", "cgroup", base.Path(), "version", base.Version, "ceilingMiB", a.memory.ceiling/cgroup.MiB)
		a.published = time.Time{}
		a.sight.when = time.Time{}
	}
	return err
}

// Release ends the lending of memory. Each job keeps its guarantee, or what it has if that is more, as a hard limit.
// A verdict that is with the startd stays there until it expires.
func (a *Agent) Release(ctx context.Context) error {
	if !a.Policy.EnforcesMemory() {
		return nil
	}
	err := stopLending(a.Policy.Node.RunDir)
	if a.memory == nil && a.findCgroup(ctx) != nil {
		return err
	}
	defer a.memory.close()
	return errors.Join(err, a.memory.harden(ctx))
}

// checkFolder refuses a folder in which another user could plant a verdict.
func checkFolder(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil { //nolint:gosec // the startd reads it as its own user
		return fmt.Errorf("BALANCER_NODE_DIR: %w", err)
	}
	info, err := os.Stat(folder)
	if err == nil && (info.Mode().Perm()&0o022 != 0 || ownerOf(info) != os.Geteuid()) {
		err = fmt.Errorf("BALANCER_NODE_DIR: another user can write to %s", folder)
	}
	return err
}
