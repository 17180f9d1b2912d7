// Package restore takes off the jobs what the schedds' transform and the daemon have put on them.
package restore

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// Schedds list and edit their jobs.
type Schedds interface {
	// Factories returns the cluster ads from which a schedd has yet to make jobs.
	Factories(ctx context.Context, schedd string) ([]*classad.Ad, error)
	// Rewrite edits jobs, or whole clusters, by their numbers.
	Rewrite(ctx context.Context, schedd string, numbers []string, edits []classad.Attribute) error
}

// Needs returns the attributes that must be read to find all that is ours.
func Needs() *pool.Needs {
	return pool.NewNeeds(slices.Concat(pool.Attributes(), steer.Attributes, steer.RestoredAttributes))
}

// batch is the jobs of one schedd that get the same edits.
type batch struct {
	schedd  string
	edits   []classad.Attribute
	numbers []string
}

func batches(jobs []*pool.Job, editsOf func(*classad.Ad) []classad.Attribute) (all []*batch) {
	type key struct{ schedd, edits string }
	known := map[key]*batch{}
	for _, j := range jobs {
		if j.StandIn {
			continue
		}
		edits := editsOf(j.Ad)
		if len(edits) == 0 {
			continue
		}
		k := key{j.Schedd, classad.NewAd(edits...).String()}
		if known[k] == nil {
			known[k] = &batch{schedd: j.Schedd, edits: edits}
			all = append(all, known[k])
		}
		known[k].numbers = append(known[k].numbers, j.Number())
	}
	return all
}

// Jobs restores every job and job factory, and returns how many jobs that was. It goes on after a failure.
func Jobs(ctx context.Context, schedds Schedds, state *pool.State, failed func(schedd string, err error)) (count int) {
	// An edit of a cluster reaches its jobs too, so theirs come last.
	for _, schedd := range state.Ads.Schedds {
		if err := factories(ctx, schedds, schedd); err != nil {
			failed(schedd, err)
		}
	}
	for _, b := range batches(state.Jobs, steer.Restoring) {
		if err := schedds.Rewrite(ctx, b.schedd, b.numbers, b.edits); err != nil {
			failed(b.schedd, err)
		} else {
			count += len(b.numbers)
		}
	}
	return count
}

func factories(ctx context.Context, schedds Schedds, schedd string) error {
	ads, err := schedds.Factories(ctx, schedd)
	for _, ad := range ads {
		if edits := steer.Restoring(ad); len(edits) > 0 {
			cluster := strconv.Itoa(pool.NewJob(ad, time.Time{}).Cluster)
			err = errors.Join(err, schedds.Rewrite(ctx, schedd, []string{cluster}, edits))
		}
	}
	return err
}

// Steering makes the jobs steerable whose schedd has our config, and so protects our attributes.
func Steering(ctx context.Context, schedds Schedds, state *pool.State) (err error) {
	for _, b := range batches(state.Jobs, steer.MakingSteerable) {
		if state.Ads.Site.Schedds[b.schedd].Get(steer.ConfigAttr).Value != "" {
			err = errors.Join(err, schedds.Rewrite(ctx, b.schedd, b.numbers, b.edits))
		}
	}
	return err
}
