package lease

import (
	"fmt"
	"testing"
	"time"

	"condor-balancer/internal/act/acttest"
	"condor-balancer/internal/pool"
)

func TestMarksAreForgottenOnceTheyHaveExpired(t *testing.T) {
	t.Parallel()
	var clock acttest.Clock
	w := &NewHolder(acttest.Balancer(t, "first", &clock, ""), nil, nil).witnesses
	// A startd has a new address each time that it starts.
	for start := range 100 {
		clock.Passed = time.Duration(start) * time.Hour
		w.marked[pool.Startd{Name: "a", Address: fmt.Sprint(start)}] = clock.Now().Add(time.Minute)
		w.choose(pool.NewState(&pool.Ads{}))
	}
	if len(w.marked) != 1 {
		t.Errorf("%d marks are remembered", len(w.marked))
	}
}
