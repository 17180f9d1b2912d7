package daemontest

import (
	"context"
	"sync"

	"condor-balancer/internal/act/lease"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim"
)

// faulty is a simulated pool that asks a hook before and after each call, for faults that a real one cannot have on
// demand.
type faulty struct {
	*sim.Pool
	mutex sync.Mutex
	Hook  func(call string, done bool) error
}

func (f *faulty) do(call string, work func() error) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if err := f.Hook(call, false); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	return f.Hook(call, true)
}

func fetch[T any](f *faulty, call string, work func() (T, error)) (result T, err error) {
	var got T
	err = f.do(call, func() (err error) { got, err = work(); return err })
	if err != nil {
		return result, err
	}
	return got, nil
}

func (f *faulty) Read(ctx context.Context, needs *pool.Needs, history []string) (*pool.Ads, error) {
	return fetch(f, "read", func() (*pool.Ads, error) { return f.Pool.Read(ctx, needs, history) })
}

func (f *faulty) Jobs(ctx context.Context, schedd string, runs []pool.Run) ([]*classad.Ad, error) {
	return fetch(f, "jobs", func() ([]*classad.Ad, error) { return f.Pool.Jobs(ctx, schedd, runs) })
}

func (f *faulty) Slots(ctx context.Context, startd pool.Startd) ([]*classad.Ad, error) {
	return fetch(f, "slots", func() ([]*classad.Ad, error) { return f.Pool.Slots(ctx, startd) })
}

func (f *faulty) Guard(ctx context.Context, orders []steer.Orders) (failures []error) {
	for i := range orders {
		failures = append(failures, f.do("guard", func() error { return f.Pool.Guard(ctx, orders[i:i+1])[0] }))
	}
	return failures
}

func (f *faulty) Steer(ctx context.Context, run pool.Run, s steer.Steering) error {
	return f.do("steer", func() error { return f.Pool.Steer(ctx, run, s) })
}

func (f *faulty) Release(ctx context.Context, run pool.Run, token string) error {
	return f.do("release", func() error { return f.Pool.Release(ctx, run, token) })
}

func (f *faulty) VacateSlot(ctx context.Context, slot string) error {
	return f.do("vacate", func() error { return f.Pool.VacateSlot(ctx, slot) })
}

func (f *faulty) VacateJob(ctx context.Context, run pool.Run, token string) error {
	return f.do("vacate", func() error { return f.Pool.VacateJob(ctx, run, token) })
}

func (f *faulty) Edit(ctx context.Context, edit action.Edit) error {
	return f.do("edit", func() error { return f.Pool.Edit(ctx, edit) })
}

func (f *faulty) Post(ctx context.Context, claim lease.Claim) error {
	return f.do("post", func() error { return f.Pool.Post(ctx, claim) })
}
