package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	loadedAds  = 20_000
	loadRounds = 3
)

// loadTable reads varied copies of the recorded slot ads that -slots names.
func loadTable(ctx context.Context, s settings) error {
	program, err := build(ctx, s)
	if err != nil {
		return err
	}
	prefix, err := exec.CommandContext(ctx, "test/unpack-htcondor", "25").Output()
	if err != nil {
		return err
	}
	peer := strings.TrimSpace(string(prefix)) + "/bin/condor_status"
	ads, err := readRecorded(s.slots)
	if err != nil {
		return err
	}
	fmt.Printf("| %d copies of %d ads | Command | Time | Times faster | Peak memory |\n|---|---|---|---|---|\n",
		loadedAds, len(ads))
	for i, shape := range []string{"Names and numbers varied", "And a third of the values unique"} {
		dump := filepath.Join(s.folder, fmt.Sprintf("varied-%d.ads", i))
		if err := writeVaried(dump, ads, loadedAds, float64(i)/3); err != nil {
			return err
		}
		commands := [][]string{{peer, "-ads", dump, "-af", "Name"}, {program, "status", dump}, {program, "plan", dump}}
		times, peaks, err := inTurns(ctx, commands)
		if err != nil {
			return err
		}
		for i, command := range commands {
			called := filepath.Base(command[0]) + " " + strings.ReplaceAll(strings.Join(command[1:], " "), dump, "FILE")
			fmt.Printf("| %s | `%s` | %.2f s | %.1f | %.0f MiB |\n", shape, called, times[i], times[0]/times[i], peaks[i])
		}
	}
	return nil
}

// inTurns returns the median seconds and peak MiB of some commands.
func inTurns(ctx context.Context, commands [][]string) (seconds, peaks []float64, err error) {
	allSeconds := make([][]float64, len(commands))
	allPeaks := make([][]float64, len(commands))
	for range loadRounds {
		for i, command := range commands {
			run, err := measure(ctx, append([]string{"env", "CONDOR_CONFIG=/dev/null"}, command...)...)
			if err != nil {
				return nil, nil, err
			}
			allSeconds[i] = append(allSeconds[i], run.time.Seconds())
			allPeaks[i] = append(allPeaks[i], float64(run.peakMiB))
		}
	}
	for i := range commands {
		seconds = append(seconds, median(allSeconds[i]))
		peaks = append(peaks, median(allPeaks[i]))
	}
	return seconds, peaks, nil
}
