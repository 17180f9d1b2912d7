// Package node is the agent of an execute node.
// It lends memory to jobs, and tells the startd how the node is doing.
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

	lender     *lender // nil until HTCondor has made its cgroup
	loans      loans
	health     Health
	published  time.Time
	released   bool
	complaint  string
	sight      sight
	candidates []cgroup.Layout
}

const (
	// heartbeat is how often the ad is renewed. The startd believes it for three times as long.
	heartbeat = 20 * time.Second
	// The agent turns more often while a job grows.
	calmWait, briefWait = time.Second, 200 * time.Millisecond
)

// Run works until ctx ends, and then takes back what jobs have not used.
func (a *Agent) Run(ctx context.Context) error {
	if err := checkFolder(a.Policy.Node.RunDir); err != nil {
		return err
	}
	a.Log.Info("started", "softMemory", a.Policy.EnforcesMemory())
	a.loans = publishedLoans(a.Policy.Node.RunDir)
	for ctx.Err() == nil {
		a.Tick()
		err := a.turn(ctx, time.Now())
		if text := fmt.Sprint(err); err != nil && text != a.complaint && ctx.Err() == nil {
			a.Log.Warn("soft limits are not being kept in full", "error", err)
		}
		a.complaint = fmt.Sprint(err)
		wait := calmWait
		if a.lender != nil && a.lender.isBusy(time.Now()) {
			wait = briefWait
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return a.Release(context.WithoutCancel(ctx))
}

func (a *Agent) turn(ctx context.Context, now time.Time) (err error) {
	if a.lender == nil {
		err = a.findCgroup(ctx)
	}
	problem, number := a.problem(), a.loans.number
	if (a.Policy.EnforcesMemory() || a.loans.total() > 0) && a.lookIsDue(now) {
		a.look(ctx, now)
	}
	if a.lender != nil {
		err = a.lender.turn(ctx, now)
		// HTCondor's cgroup goes when its service stops.
		if errors.Is(err, errBaseGone) {
			a.lender = nil
			a.loans = a.loans.replacedBy(nil, now)
		}
	}
	if is := a.problem(); is != problem && is != "" {
		a.Log.Warn("lending no memory", "why", is)
	} else if is != problem {
		a.Log.Info("memory can be lent")
	}
	if due := now.Sub(a.published).Abs() > heartbeat; due || a.problem() != problem || a.loans.number != number {
		if due {
			a.measure(now)
		}
		publishErr := a.publish(now)
		err = errors.Join(err, publishErr)
		a.published = now
		if publishErr != nil {
			a.published = time.Time{}
		}
	}
	return err
}

// problem says why no more memory is lent, or is "".
func (a *Agent) problem() string {
	if a.lender == nil {
		return a.sight.problem
	}
	return cmp.Or(a.sight.problem, a.lender.problem)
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
		{Base: filepath.Join(service, "STARTD_for_*"), Jobs: filepath.Join("STARTER_*", base, "*")},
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
	a.lender = newLender(a, base)
	a.Log.Info("watching", "cgroup", base.Path(), "version", base.Version)
	a.published = time.Time{}
	a.sight.when = time.Time{}
	return nil
}

// Release ends the lending of memory. A job keeps what it has used, and the startd goes on keeping that from new jobs.
func (a *Agent) Release(ctx context.Context) error {
	if !a.Policy.EnforcesMemory() {
		return nil
	}
	now := time.Now()
	a.released = true
	a.loans = publishedLoans(a.Policy.Node.RunDir)
	var err error
	if a.lender != nil || a.findCgroup(ctx) == nil {
		a.look(ctx, now)
		err = a.lender.turn(ctx, now)
	}
	a.measure(now)
	return errors.Join(err, a.publish(now))
}

// checkFolder refuses a folder in which another user could plant an ad.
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
