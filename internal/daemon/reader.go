package daemon

import (
	"context"

	"condor-balancer/internal/advise"
	"condor-balancer/internal/plan"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/policy/load"
	"condor-balancer/internal/pool"
)

// needsLifetime is for how many readings the attributes that ads have named are asked for. The ads may be long gone.
const needsLifetime = 100

// reader remembers which attributes the pool's ads refer to, so that most readings take one query.
type reader struct {
	pool     Pool
	settings *load.Settings
	suited   *load.Settings // to the pool as it was last read
	needs    *pool.Needs
	history  []string
	age      int
}

func (r *reader) leastNeeds() *pool.Needs {
	return plan.Needs(r.settings.Policy, r.settings.Ranks, advise.Attributes, explain.Attributes)
}

// read returns the pool, and the settings under its policy.
func (r *reader) read(
	ctx context.Context,
	settings *load.Settings,
	drains []action.Drain,
) (*pool.State, *load.Settings, error) {
	if settings != r.settings {
		r.settings = settings
		r.suited = settings
		r.needs = r.leastNeeds()
		r.history = plan.HistoryNeeds(settings.Policy)
	}
	for i := range drains {
		r.needs.Follow(drains[i].Condition())
	}
	ads, err := r.pool.Read(ctx, r.needs, r.history)
	if err != nil {
		return nil, nil, err
	}
	// These ads have all that is needed, so they tell what no longer is, and at the cost of no query.
	r.age++
	if r.needs.Open || r.age >= needsLifetime {
		r.age = 0
		r.needs = r.leastNeeds()
		r.needs.Cover(ads)
	}
	state := pool.NewState(ads)
	suited, err := r.suited.In(state)
	if err == nil {
		r.suited = suited
	}
	return state, suited, err
}
