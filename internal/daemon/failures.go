package daemon

import (
	"context"
	"sync/atomic"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/view/status"
)

// failureCounter is a pool that counts the guards and the edits of jobs that fail.
type failureCounter struct {
	Pool
	guards, edits atomic.Int64
}

// Failures returns how many guards and edits have failed since the start.
func (d *Daemon) Failures() status.Failures {
	return status.Failures{Guards: d.pool.guards.Load(), Edits: d.pool.edits.Load()}
}

func (c *failureCounter) Guard(ctx context.Context, orders []steer.Orders) []error {
	failures := c.Pool.Guard(ctx, orders)
	for _, err := range failures {
		if err != nil {
			c.guards.Add(1)
		}
	}
	return failures
}

func (c *failureCounter) edited(err error) error {
	if err != nil {
		c.edits.Add(1)
	}
	return err
}

func (c *failureCounter) Edit(ctx context.Context, edit action.Edit) error {
	return c.edited(c.Pool.Edit(ctx, edit))
}

func (c *failureCounter) Steer(ctx context.Context, run pool.Run, s steer.Steering) error {
	return c.edited(c.Pool.Steer(ctx, run, s))
}

func (c *failureCounter) Release(ctx context.Context, run pool.Run, token string) error {
	return c.edited(c.Pool.Release(ctx, run, token))
}

func (c *failureCounter) Rewrite(ctx context.Context, schedd string, jobs []string, edits []classad.Attribute) error {
	return c.edited(c.Pool.Rewrite(ctx, schedd, jobs, edits))
}
