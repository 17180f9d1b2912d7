package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"time"

	"condor-balancer/internal/advise/usage"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/plan/index"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/snapshot"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/terminal"
)

const (
	recordedNodes = 2000
	recordedUsers = 500
)

// recordTable gives what the record for report costs: in a cycle, on the disk, and to read.
func recordTable(ctx context.Context, s settings) error {
	config, err := load.Source{Text: everyFeature, Simulated: true}.Load()
	if err != nil {
		return err
	}
	if err := writeFullSize(s.folder, recordedNodes); err != nil {
		return err
	}
	var record usage.Record
	var look usage.Look
	var cycle, accounting, observing []float64
	lap := stopwatch()
	for range 5 {
		ads, err := snapshot.Read(s.folder)
		if err != nil {
			return err
		}
		input := plan.Input{Policy: config.Policy, Ranks: config.Ranks, Model: learned(), State: pool.NewState(ads)}
		if _, err := plan.Make(ctx, input); err != nil {
			return err
		}
		cycle = append(cycle, lap())
		ix := index.New(input)
		look = usage.Look{
			State:    ix.State,
			Groups:   ix.Accounts().Groups(),
			Account:  explain.AccountOf(ix),
			Interval: time.Minute,
		}
		accounting = append(accounting, lap())
		record.Observe(look)
		observing = append(observing, lap())
	}
	fmt.Printf("| Of %d nodes | Takes |\n|---|---|\n", recordedNodes)
	fmt.Printf("| Reading the ads from files, and planning | %.3f s |\n", median(cycle))
	fmt.Printf("| Finding each core's cause | %.3f s |\n| Recording | %.3f s |\n", median(accounting), median(observing))

	folder := filepath.Join(s.folder, "state")
	if err := storeFullRecord(folder, look); err != nil {
		return err
	}
	fmt.Printf("| The record of %d users and 180 days | %.0f MiB |\n", recordedUsers, sizeOfFolder(folder))
	for _, days := range []int{7, 30, 180} {
		lap()
		until := look.State.Now
		since := until.AddDate(0, 0, -days)
		stored, err := usage.Load(folder, usage.PreviousSince(since, until))
		if err != nil {
			return err
		}
		if err := terminal.Write(io.Discard, advice.NewGains(stored.Compare(nil, since, until)), false); err != nil {
			return err
		}
		fmt.Printf("| A report on %d days | %.2f s |\n", days, lap())
	}
	return nil
}

// stopwatch returns a function that gives the seconds since it was last called.
func stopwatch() func() float64 {
	last := time.Now()
	return func() float64 {
		defer func() { last = time.Now() }()
		return time.Since(last).Seconds()
	}
}

// storeFullRecord has each user run, start and queue jobs in each hour. It ends with the large pool's look.
func storeFullRecord(folder string, last usage.Look) error {
	var record usage.Record
	random := workload.Random(1)
	ends := last.State.Now
	for at := ends.Add(-usage.Kept); at.Before(ends); at = at.Add(time.Hour) {
		look := last
		look.State, look.Interval = pool.NewState(&pool.Ads{Time: at}), time.Hour
		record.Observe(look)
		accounts := map[usage.Who]usage.Account{}
		for user := range recordedUsers {
			accounts[usage.Who{Group: fmt.Sprint("group", user%20), User: fmt.Sprint("user", user)}] = busyAccount(random)
		}
		record.Hours[len(record.Hours)-1].Accounts = accounts
		if at.UTC().Hour() == 23 {
			if err := record.Save(folder); err != nil {
				return err
			}
		}
	}
	record.Observe(last)
	return record.Save(folder)
}

func busyAccount(random *rand.Rand) usage.Account {
	some := func() float64 { return 1e6 * random.Float64() }
	efficiency := func(scale float64) usage.Efficiency {
		return usage.Efficiency{Used: scale * some(), Had: scale * some()}
	}
	waits := func() usage.Waits {
		w := usage.Waits{Seconds: float64(random.IntN(1e6)), Counts: map[int]int{}}
		for range 8 {
			w.Counts[20+random.IntN(40)] += 1 + random.IntN(20)
		}
		return w
	}
	sums := usage.Sums{
		Cores: some(), GPUs: some(), Lost: some(), Used: some(), Due: some(),
		OfCores: efficiency(1), OfMemory: efficiency(4096), OfGPUs: efficiency(1),
	}
	return usage.Account{Sums: sums, Waits: waits(), Waiting: waits()}
}

func sizeOfFolder(folder string) (mebibytes float64) {
	_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error { // it has just been written
		if err == nil {
			mebibytes += float64(info.Size()) / (1 << 20)
		}
		return err
	})
	return mebibytes
}
