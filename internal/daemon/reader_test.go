package daemon_test

import (
	"context"
	"slices"
	"testing"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/daemon"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/steer"
	"condor-balancer/internal/sim"
)

// computing is a pool in which, for the first two readings, a slot computes the name of an attribute.
type computing struct {
	*sim.Pool
	askedForAll []bool
}

func (c *computing) Read(ctx context.Context, needs *pool.Needs, history []string) (*pool.Ads, error) {
	c.askedForAll = append(c.askedForAll, needs.Open)
	ads, err := c.Pool.Read(ctx, needs, history)
	if len(c.askedForAll) <= 2 {
		ads.Slots[0] = ads.Slots[0].With(classad.Attribute{Name: "Rank", Expr: classad.MustParse(`eval("1")`)})
	}
	needs.Cover(ads)
	return ads, err
}

func TestWholeAdsAreAskedForAtOnceAndOnlyWhileTheyAreNeeded(t *testing.T) {
	t.Parallel()
	c := &computing{Pool: NewRig(t, PoolOf(8), "", "").Pool}
	d := daemon.New(c, journal.InMemory(), pooltest.Settings(t, ""), c.Pool, hclog.NewNullLogger(), "test")
	for range 4 {
		Check(t, d.Cycle(t.Context()))
	}
	if want := []bool{false, true, true, false}; !slices.Equal(c.askedForAll, want) {
		t.Errorf("whole ads were asked for as %v, not %v", c.askedForAll, want)
	}
}

// held is a pool with a held job, which has only the attributes that were asked for.
type held struct{ *sim.Pool }

func (h held) Read(ctx context.Context, needs *pool.Needs, history []string) (*pool.Ads, error) {
	ads, err := h.Pool.Read(ctx, needs, history)
	job := classad.NewAd(pool.SetText("GlobalJobId", "s#99.0#1"), pool.SetInt("JobStatus", pool.Held))
	if needs.Has(classad.NameOf("HoldReason")) {
		job = job.With(pool.SetText("HoldReason", "no such file"))
	}
	ads.Add(job)
	return ads, err
}

func TestTheDaemonKnowsWhyAJobIsHeld(t *testing.T) {
	t.Parallel()
	h := held{NewRig(t, PoolOf(8), "", "").Pool}
	d := daemon.New(h, journal.InMemory(), pooltest.Settings(t, ""), h.Pool, hclog.NewNullLogger(), "test")
	Check(t, d.Cycle(t.Context()))
	if got := steer.Text(d.Status().State.Job("s#99.0#1").Ad, "HoldReason"); got != "no such file" {
		t.Errorf("the reason is %q", got)
	}
}
