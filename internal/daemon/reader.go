package daemon

import (
	"context"

	"condor-balancer/internal/plan"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
)

// needsLifetime is for how many readings the attributes that ads have named are asked for. The ads may be long gone.
const needsLifetime = 100

// reader remembers which attributes the pool's ads refer to, so that most readings take one query.
type reader struct {
	pool     Pool
	settings *load.Settings
	needs    *pool.Needs
	age      int
}

func (r *reader) read(ctx context.Context, settings *load.Settings) (*pool.State, error) {
	r.age++
	if settings != r.settings || r.needs.Open || r.age >= needsLifetime {
		r.settings = settings
		r.needs = plan.Needs(settings.Policy, settings.Ranks)
		r.age = 0
	}
	ads, err := r.pool.Read(ctx, r.needs, plan.NeedsHistory(settings.Policy))
	if err != nil {
		return nil, err
	}
	return pool.NewState(ads), nil
}
