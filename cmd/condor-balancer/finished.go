package main

import (
	"context"
	"slices"
	"time"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/history"
)

const historyUsage = "take the finished jobs from `PATH`: history files, a table from -af:h, or a CSV"

// lookBack is look for the commands that make use of a history alone. If finished names one, that stands in for the
// pool's own.
func (a *app) lookBack(ctx context.Context, arguments []string, finished string) (v view, err error) {
	if v.Settings, err = a.load(len(arguments) == 0); err != nil {
		return v, err
	}
	v.live = len(arguments) == 0
	ads, err := readWithHistory(ctx, v.Settings, arguments)
	if err == nil && finished != "" {
		ads.History, err = history.Read(finished)
	}
	if err != nil {
		return v, err
	}
	return v.of(ads)
}

func readWithHistory(ctx context.Context, settings *load.Settings, arguments []string) (*pool.Ads, error) {
	ads, err := readAds(ctx, settings, arguments, advise.Attributes)
	if len(arguments) == 0 || err == nil && len(ads.Slots) > 0 {
		return ads, err
	}
	// A snapshot without slots is still one, if it has a queue.
	isQueued := func(ad *classad.Ad) bool {
		status := pool.NewJob(ad, time.Time{}).Status
		return status != pool.Completed && status != pool.Removed
	}
	if err == nil && (len(ads.Jobs) == 0 || slices.ContainsFunc(ads.Jobs, isQueued)) {
		return ads, nil
	}
	// Only the reader that the path is meant for can say what is wrong with it.
	if !history.IsOne(arguments[0]) {
		return ads, err
	}
	jobs, err := history.Read(arguments[0])
	return history.Ads(jobs), err
}
