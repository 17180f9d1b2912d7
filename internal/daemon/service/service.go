// Package service runs the daemon as a long-lived process: its sockets, reloads and dealings with systemd.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act"
	"condor-balancer/internal/daemon"
	"condor-balancer/internal/daemon/systemd"
	"condor-balancer/internal/daemon/web"
	"condor-balancer/internal/policy/load"
)

// Service is a daemon with the source of its settings.
type Service struct {
	Daemon *daemon.Daemon
	Source load.Source
	Log    hclog.Logger
	// Progress returns when a call to the pool last returned, so that a slow cycle is not taken for a stuck one.
	Progress func() time.Time
	// Reachable fails once `pause` could no longer reach the daemon.
	Reachable func() error
	// Apply is told of new settings.
	Apply func(*load.Settings)

	turned    atomic.Pointer[time.Time]
	faulty    atomic.Bool
	badConfig atomic.Bool
}

// Run cycles until ctx ends, or until the daemon has lost its journal or its control socket.
// No panic is recovered: it ends the process, and the tools that it was running.
func (s *Service) Run(ctx context.Context) error {
	ctx, halt := context.WithCancel(ctx)
	defer halt()
	s.turned.Store(new(time.Now()))
	closeWeb, err := s.listen(ctx)
	if err != nil {
		return err
	}
	defer closeWeb()
	reloaded := make(chan struct{}, 1)
	if err := s.watchConfig(ctx, reloaded); err != nil {
		return err
	}
	systemd.Ready(ctx, s.alive)
	s.Log.Info("started", "mode", s.Daemon.Settings().Policy.Mode, "config", s.Source.Path())
	stopped := make(chan error, 1)
	go func() {
		s.loop(ctx, reloaded)
		stopped <- s.Daemon.Stop(ctx)
	}()
	fault := s.awaitFault(ctx)
	halt()
	systemd.Stopping()
	s.Log.Info("stopping")
	select {
	case err := <-stopped:
		if err != nil && fault == nil {
			s.Log.Warn("could not tidy up; what is left expires by itself", "error", err)
		}
		return fault
	case <-time.After(daemon.StopTime + 5*time.Second):
		return errors.Join(fault, errors.New("the loop is stuck; what it has left on the pool expires by itself"))
	}
}

// awaitFault returns nil if ctx ends first.
func (s *Service) awaitFault(ctx context.Context) error {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if err := cmp.Or(s.Daemon.Journal.Check(), s.Reachable()); err != nil {
			s.faulty.Store(true)
			return fmt.Errorf("all acting has stopped: %w", err)
		}
	}
}

func (s *Service) loop(ctx context.Context, reloaded <-chan struct{}) {
	cycle := time.NewTimer(0)
	poll := time.NewTicker(act.PollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-reloaded:
			cycle.Reset(0)
		case <-cycle.C:
			if err := s.Daemon.Cycle(ctx); err != nil && ctx.Err() == nil {
				s.Log.Error("the cycle failed, and no further move was begun", "error", err)
			}
			cycle.Reset(s.Daemon.Settings().Policy.Service.Interval)
		case <-poll.C:
			if err := s.Daemon.Poll(ctx); err != nil && ctx.Err() == nil {
				s.Log.Error("cannot follow the moves in flight", "error", err)
			}
		}
		s.turned.Store(new(time.Now()))
	}
}

// alive allows for the slowest tool, and then for a plan.
func (s *Service) alive() bool {
	p := s.Daemon.Settings().Policy
	idle := min(time.Since(*s.turned.Load()), time.Since(s.Progress()))
	return !s.faulty.Load() && idle < p.Service.ToolTimeout+4*p.Solver.MIPTimeLimit+2*time.Minute
}

func (s *Service) listen(ctx context.Context) (stop func(), err error) {
	address := s.Daemon.Settings().Policy.Service.Listen
	if address == "" {
		return func() {}, nil
	}
	source := web.Source{
		Daemon: func() *daemon.Daemon { return s.Daemon },

		Alive:    s.alive,
		ConfigOK: func() bool { return !s.badConfig.Load() },
	}
	address, stop, err = web.Serve(ctx, address, source)
	if err != nil {
		return nil, fmt.Errorf("BALANCER_LISTEN: %w", err)
	}
	s.Log.Info("listening", "address", address)
	return stop, nil
}
