package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"condor-balancer/internal/daemon/web"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/sim"
	"condor-balancer/internal/sim/demo"
)

func demoCommand() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use: "demo", Short: "Watch the daemon repair a simulated pool, in a browser", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			if err := runDemo(ctx, address); !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		}),
	}
	command.Flags().StringVar(&address, "listen", "127.0.0.1:9718", "the `ADDRESS` of the page")
	return command
}

func runDemo(ctx context.Context, address string) error {
	settings, err := load.Source{Text: demo.Config, Simulated: true}.Load()
	if err != nil {
		return err
	}
	d := sim.NewDriver(demo.Scenario(), sim.Balanced("demo", settings), hclog.NewNullLogger())
	var turn sync.Mutex
	visited := make(chan struct{})
	source := web.Source{
		Daemon: d.Daemon, Started: d.Now(), Alive: func() bool { return true }, ConfigOK: func() bool { return true },
		Lock: &turn, Visited: sync.OnceFunc(func() { close(visited) }),
	}
	// The daemon only looks until there is a visitor, so that nobody misses the repair.
	if err := errors.Join(d.Daemon.Pause("until the page is opened"), d.RunUntil(ctx, time.Second)); err != nil {
		return err
	}
	listening, stop, err := web.Serve(ctx, address, source)
	if err != nil {
		return err
	}
	defer stop()
	fmt.Printf(
		"Open http://%s/ and watch. A minute passes every second; Ctrl-C ends it. No real pool is touched.\n",
		listening,
	)
	select {
	case <-ctx.Done():
	case <-visited:
	}
	for tick := time.Tick(time.Second); err == nil; {
		<-tick
		turn.Lock()
		err = errors.Join(ctx.Err(), d.Daemon.Resume(ctx, false), d.RunUntil(ctx, d.Uptime()+time.Minute))
		turn.Unlock()
	}
	return err
}
