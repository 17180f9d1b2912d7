package lease_test

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	. "condor-balancer/internal/act/acttest"
	"condor-balancer/internal/act/lease"
	. "condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool/reason"
)

// collector stamps claims by a clock that may be ahead of the balancers'.
type collector struct {
	clock  *Clock
	ahead  time.Duration
	claims map[string]lease.Claim
}

func (c *collector) Post(_ context.Context, claim lease.Claim) error {
	claim.Heard = c.clock.Now().Add(c.ahead)
	c.claims[claim.Name] = claim
	return nil
}

func (c *collector) Claims(context.Context) ([]lease.Claim, error) {
	return slices.Collect(maps.Values(c.claims)), nil
}

// twoBalancers returns one that holds the lease for five minutes, and one that stands by.
func twoBalancers(t *testing.T, collectorAhead time.Duration) (first, second *lease.Holder, clock *Clock) {
	t.Helper()
	const config = "BALANCER_MODE = act\nBALANCER_LEASE_TIME = 5m"
	clock = &Clock{}
	board := &collector{clock, collectorAhead, map[string]lease.Claim{}}
	first = lease.NewHolder(Balancer(t, "first", clock, config), board, nil)
	second = lease.NewHolder(Balancer(t, "second", clock, config), board, nil)
	Must(t, first.Renew(t.Context()))
	Must(t, second.Renew(t.Context()))
	return first, second, clock
}

func TestAStandbyTakesOverWithItsBudgetsSpent(t *testing.T) {
	t.Parallel()
	first, second, clock := twoBalancers(t, 0)
	Expect(t, "the first", first.Standby(), reason.None)
	clock.Passed = 5*time.Minute - time.Second
	Must(t, second.Renew(t.Context()))
	Expect(t, "within the term", Code(second.Standby()), "lease-held(first)")
	clock.Passed = 5 * time.Minute
	Must(t, second.Renew(t.Context()))
	Expect(t, "after it", second.Standby(), reason.None)
	Expect(t, "the gate", second.Gate().Stopped().Code, reason.BudgetsSpent)
}

func TestALeaseThatWasNeverUsedIsHandedOverFree(t *testing.T) {
	t.Parallel()
	first, second, _ := twoBalancers(t, 0)
	Must(t, first.GiveUp(t.Context()))
	Must(t, second.Renew(t.Context()))
	Expect(t, "standby", second.Standby(), reason.None)
	Expect(t, "the gate", second.Gate().Stopped(), reason.None)
}

func TestFreshBudgetsOutlastTheTakeover(t *testing.T) {
	t.Parallel()
	for _, ahead := range []time.Duration{0, time.Minute} {
		first, second, clock := twoBalancers(t, ahead)
		// The first renews its claim once more, unseen by the second, and dies.
		clock.Passed = time.Second
		Must(t, first.Renew(t.Context()))
		Must(t, second.FreshenBudgets(t.Context()))
		clock.Passed = time.Hour
		Must(t, second.Renew(t.Context()))
		Expect(t, "standby", second.Standby(), reason.None)
		Expect(t, "the gate", second.Gate().Stopped(), reason.None)
	}
}

func TestARivalThatGoesOnActingSpendsThemAgain(t *testing.T) {
	t.Parallel()
	first, second, clock := twoBalancers(t, 0)
	Must(t, second.FreshenBudgets(t.Context()))
	clock.Passed = time.Minute
	Must(t, first.Renew(t.Context()))
	Must(t, second.Renew(t.Context()))
	Expect(t, "the gate", second.Gate().Stopped().Code, reason.BudgetsSpent)
}
