package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// oddTable plans for queues whose jobs cannot be grouped, at two sizes.
func oddTable(ctx context.Context, s settings) error {
	program, err := build(ctx, s)
	if err != nil {
		return err
	}
	fmt.Println("| Pool | 400 nodes | 4,000 nodes | Times the time | Times the memory |\n|---|---|---|---|---|")
	for _, shape := range []string{"unmatched-idle", "pinned-idle", "pinned-running", "many-owners"} {
		var commands [][]string
		for _, nodes := range []string{"400", "4000"} {
			folder := filepath.Join(s.folder, shape+nodes)
			if err := exec.CommandContext(ctx, "test/benchmark/testdata/odd-pools", shape, nodes, folder).Run(); err != nil {
				return err
			}
			commands = append(commands, []string{program, "plan", "--config", folder + "/balancer.conf", folder})
		}
		times, peaks, err := inTurns(ctx, commands)
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %.2f s, %.0f MiB | %.2f s, %.0f MiB | %.1f | %.1f |\n",
			shape, times[0], peaks[0], times[1], peaks[1], times[1]/times[0], peaks[1]/peaks[0])
	}
	return nil
}
