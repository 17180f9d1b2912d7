// Benchmark runs condor-balancer and a peer on the same data, and prints the tables of docs/performance.md.
//
//	go run ./test/benchmark [FLAGS] [TABLE...]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/pprof"
	"time"
)

type settings struct {
	highs         string
	classads, ads string
	limit         time.Duration
	seeds         uint64
	profile       string
	folder        string
	traces        string
	slots         string
	history       string
}

func main() {
	var s settings
	flag.StringVar(&s.highs, "highs", "highs", "the HiGHS program")
	flag.StringVar(
		&s.classads,
		"classads",
		"/usr",
		"the prefix that holds libclassad with its headers, and libcondor_utils",
	)
	flag.StringVar(&s.ads, "ads", "examples/pool", "the snapshots or files of ads to match, as a list like PATH")
	flag.StringVar(&s.slots, "slots", "examples/busy/slots.ads", "the -long dumps that load copies, as a list like PATH")
	flag.DurationVar(&s.limit, "limit", 3*time.Minute, "the time that HiGHS gets for one problem")
	flag.Uint64Var(&s.seeds, "seeds", 2, "how many problems of each size")
	flag.StringVar(&s.profile, "profile", "", "write a CPU profile to this file")
	flag.StringVar(&s.folder, "keep", "", "write the generated data to this folder, and leave it there")
	flag.StringVar(&s.traces, "traces", "", "the folder with the traces for gpus, or with those for starts and rolls")
	flag.StringVar(&s.history, "history", "", "the finished jobs for requests")
	flag.Parse()
	if err := run(context.Background(), s, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, names []string) (err error) {
	tables := map[string]func(context.Context, settings) error{
		"solver":   solverTable,
		"scale":    scaleTable,
		"load":     loadTable,
		"odd":      oddTable,
		"match":    matchTable,
		"plan":     planTable,
		"week":     weekTable,
		"starts":   startsTable,
		"rolls":    rollsTable,
		"gpus":     gpuTable,
		"record":   recordTable,
		"requests": requestsTable,
	}
	if len(names) == 0 {
		names = []string{"plan", "load", "odd", "match", "week", "solver", "scale", "record"}
	}
	if s.folder == "" {
		s.folder, err = os.MkdirTemp("", "benchmark-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(s.folder)
	}
	if s.profile != "" {
		file, err := os.Create(s.profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for _, name := range names {
		table, ok := tables[name]
		if !ok {
			return fmt.Errorf("there is no table %q", name)
		}
		if err := table(ctx, s); err != nil {
			return err
		}
		fmt.Println()
	}
	return nil
}
