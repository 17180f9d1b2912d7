package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/history"
)

// requestsTable recommends requests from the jobs of a history that ended first, and judges them on the other half.
func requestsTable(_ context.Context, s settings) error {
	ads, err := history.Read(s.history)
	if err != nil {
		return err
	}
	state := pool.NewState(history.Ads(ads))
	now := state.Now
	jobs := slices.DeleteFunc(
		slices.Clone(state.Finished()),
		func(j *pool.Job) bool { return j.LastRun(now).Length() <= 0 },
	)
	slices.SortStableFunc(jobs, func(a, b *pool.Job) int { return a.LastRun(now).To.Compare(b.LastRun(now).To) })
	earlier, later := jobs[:len(jobs)/2], jobs[len(jobs)/2:]

	fits := map[advise.Requesting]pool.MiB{}
	for _, o := range advise.RightSize(earlier, now, func(pool.Resources) pool.Cores { return 0 }) {
		fits[o.Requesting] = o.Fits.Memory
		fmt.Printf("%g MiB for %g, with %.0f%% of reruns expected\n", o.Fits.Memory, o.Request.Memory, 100*o.Reruns)
	}
	var before, after, ran, reran, reruns float64
	for _, j := range later {
		key := advise.RequestingOf(j, now)
		rest := advise.Requesting{Owner: key.Owner, Request: key.Request}
		present, hours := key.Request.Memory, j.LastRun(now).Length().Hours()
		request := cmp.Or(fits[key], fits[rest], present)
		ran += hours
		before += hours * float64(present)
		after += hours * float64(request)
		// At worst, a job passes its request at its very end.
		if request < present && j.Measured(now).Memory > request {
			after += hours * float64(present)
			reran += hours
			reruns++
		}
	}
	fmt.Println(
		"| Jobs learned from | Jobs judged | Memory saved, over time | Jobs that rerun | Run time repeated |\n" +
			"|---|---|---|---|---|",
	)
	fmt.Printf(
		"| %d | %d | %.0f%% | %.1f%% | %.1f%% |\n",
		len(earlier),
		len(later),
		100*(1-after/before),
		100*reruns/float64(len(later)),
		100*reran/ran,
	)
	return nil
}
