package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/daemon/web"
	"condor-balancer/internal/sim/demo"
)

func demoCommand() *cobra.Command {
	var address string
	command := &cobra.Command{
		Use: "demo", Short: "Watch the daemon run a simulated pool, in a browser", Args: cobra.NoArgs,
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

// demoStep is how long each step of the demo is shown.
const demoStep = time.Second

func runDemo(ctx context.Context, address string) error {
	player, err := demo.NewPlayer(ctx)
	if err != nil {
		return err
	}
	always := func() bool { return true }
	listening, stop, err := web.Serve(ctx, address, web.Source{
		Daemon: player.Daemon, Alive: always, ConfigOK: always, Demo: player,
	})
	if err != nil {
		return err
	}
	defer stop()
	fmt.Printf("Open http://%s/ and press Play. Ctrl-C ends it. No real pool is touched.\n", listening)
	for tick := time.Tick(demoStep); err == nil; {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-tick:
			player.Lock()
			err = player.Tick(ctx)
			player.Unlock()
		}
	}
	return err
}
