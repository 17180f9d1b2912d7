package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"condor-balancer/internal/groupcount/problemfile"
)

// scaleTable times the whole command: reading the JSON, solving and printing.
func scaleTable(ctx context.Context, s settings) error {
	program, err := build(ctx, s)
	if err != nil {
		return err
	}
	file := filepath.Join(s.folder, "problem.json")
	fmt.Println("| Hosts | Jobs | Violation | Moves | Lower bound | Time | Peak memory |\n|---|---|---|---|---|---|---|")
	for _, size := range []struct{ hosts, leastJobs int }{{10_000, 150_000}, {80_000, 1_000_000}} {
		d := packedPool(0, size.hosts, 0.85)
		for seed := uint64(1); len(d.Partitions["group"]) < size.leastJobs; seed++ {
			d = packedPool(seed, size.hosts, 0.85)
		}
		data, err := json.Marshal(d)
		if err != nil {
			return err
		}
		if err := os.WriteFile(file, data, 0o600); err != nil {
			return err
		}
		run, err := measure(ctx, program, "solve", "--json", file)
		if err != nil {
			return err
		}
		var answer problemfile.Answer
		if err := json.Unmarshal(run.output, &answer); err != nil {
			return err
		}
		fmt.Printf("| %d | %d | %.4g | %.0f | %.0f | %.2f s | %d MiB |\n", size.hosts, len(d.Partitions["group"]),
			answer.Violation, answer.Cost, answer.LowerBound, run.time.Seconds(), run.peakMiB)
	}
	return nil
}

func build(ctx context.Context, s settings) (string, error) {
	program := filepath.Join(s.folder, "condor-balancer")
	compiler := exec.CommandContext(ctx, "go", "build", "-o", program, "condor-balancer/cmd/condor-balancer")
	output, err := compiler.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return program, nil
}

type measurement struct {
	output  []byte
	time    time.Duration
	peakMiB int64
}

// measure asks GNU time for the peak, because Linux counts this process's memory toward its own children.
func measure(ctx context.Context, command ...string) (measurement, error) {
	var report bytes.Buffer
	timed := exec.CommandContext(ctx, "time", append([]string{"-f", "%M"}, command...)...)
	timed.Stderr = &report
	started := time.Now()
	output, err := timed.Output()
	m := measurement{output: output, time: time.Since(started)}
	if err == nil {
		_, err = fmt.Sscan(report.String(), &m.peakMiB)
	}
	if err != nil {
		return m, fmt.Errorf("%q under GNU time: %w: %s", command, err, &report)
	}
	m.peakMiB >>= 10
	return m, nil
}
