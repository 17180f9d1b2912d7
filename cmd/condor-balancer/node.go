package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/daemon/systemd"
	"condor-balancer/internal/gpu"
	"condor-balancer/internal/htcondor/tools"
	"condor-balancer/internal/node"
	"condor-balancer/internal/view/admin"
)

func (a *app) agent() (*node.Agent, error) {
	settings, err := a.load(false)
	if err != nil {
		return nil, err
	}
	// The loop waits for the startd, so that wait must be short.
	client := connect(settings)
	client.SetTimeout(min(settings.Policy.Service.ToolTimeout, 15*time.Second))
	return &node.Agent{Policy: settings.Policy, Startd: client, Log: newLogger(settings.Policy.Service)}, nil
}

func (a *app) nodeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "node", Short: "Run the execute node's agent: soft memory limits, and the node's health", Args: cobra.NoArgs,
		Annotations: tidiesUp,
		RunE: does(func(ctx context.Context, _ []string) error {
			agent, err := a.agent()
			if err != nil {
				return err
			}
			var turned atomic.Pointer[time.Time]
			agent.Tick = func() { turned.Store(new(time.Now())) }
			agent.Tick()
			systemd.Ready(ctx, func() bool { return time.Since(*turned.Load()) < time.Minute })
			return agent.Run(ctx)
		}),
	}
	command.AddCommand(&cobra.Command{
		Use: "release", Short: "Take back the memory that jobs have not used, after the agent has died", Args: cobra.NoArgs,
		RunE: does(func(ctx context.Context, _ []string) error {
			agent, err := a.agent()
			if err != nil {
				return err
			}
			return agent.Release(ctx)
		}),
	}, &cobra.Command{
		Use: "publish FOLDER", Short: "Print the agent's ad as it changes; a startd runs this", Args: cobra.ExactArgs(1),
		RunE: does(func(ctx context.Context, arguments []string) error { return node.Publish(ctx, arguments[0], os.Stdout) }),
	})
	return command
}

// gpuClassAd prefers HTCondor's own discovery, which knows the site's options and other makers' devices.
func gpuClassAd(ctx context.Context, client *tools.Client, inventory *gpu.Inventory, listing gpu.Listing) string {
	options := append(client.GPUOptions(ctx), listing.Options()...)
	discovered, _ := client.DiscoverGPUs(ctx, options) // a host without it still has NVML
	if screened := inventory.Screen(discovered); screened != "" {
		return screened
	}
	return inventory.ClassAd(gpu.ListingOf(options))
}

// warnOfUnknownGPUs is no refusal, since nodes may share one list.
func warnOfUnknownGPUs(inventory *gpu.Inventory, off []string) {
	for _, name := range off {
		if !inventory.Has(name) {
			warn("BALANCER_GPUS_OFF names " + name + ", which is no GPU of this host")
		}
	}
}

func (a *app) gpusCommand() *cobra.Command {
	var classAd bool
	var listing gpu.Listing
	var wait time.Duration
	command := &cobra.Command{
		Use: "gpus", Short: "List this host's GPUs and their health", Args: cobra.NoArgs,
		PreRunE: func(*cobra.Command, []string) error {
			if listing.Repeat < 1 || listing.Repeat > 100 {
				return errors.New("use a --repeat from 1 to 100")
			}
			return nil
		},
		RunE: does(func(ctx context.Context, _ []string) error {
			settings, err := a.load(false)
			if err != nil {
				return err
			}
			inventory := node.Inventory(&settings.Policy.Node)
			for deadline := time.Now().Add(wait); inventory.State == gpu.NoDriver && time.Now().Before(deadline) &&
				ctx.Err() == nil; {
				time.Sleep(500 * time.Millisecond)
				inventory = node.Inventory(&settings.Policy.Node)
			}
			if classAd {
				_, err = fmt.Print(gpuClassAd(ctx, connect(settings), &inventory, listing))
			} else {
				warnOfUnknownGPUs(&inventory, settings.Policy.Node.GPUsOff)
				err = a.print(new(admin.GPUs(inventory)))
			}
			// Like HTCondor's own tool, a listing without a driver is one of no GPUs.
			if err == nil &&
				(inventory.State == gpu.NoDriver && wait > 0 || inventory.State == gpu.Failed && len(inventory.Devices) == 0) {
				return errors.New(inventory.Detail)
			}
			return err
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&classAd, "classad", false, "print an inventory for a startd, as condor_gpu_discovery does")
	flags.BoolVar(&listing.LongIDs, "uuid", false, "name each GPU by its whole UUID")
	flags.IntVar(&listing.Repeat, "repeat", 1, "offer each GPU to `N` jobs at once")
	flags.BoolVar(&listing.Divide, "divide", false, "divide its memory among them")
	flags.Func("wait", "if there is a card, wait this `TIME` for its driver, and fail without it", spanFlag(&wait))
	flags.Lookup("wait").NoOptDefVal = "2m"
	return command
}
