package daemon_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"condor-balancer/internal/act/journal"
	"condor-balancer/internal/classad"
	"condor-balancer/internal/daemon"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/site"
	"condor-balancer/internal/sim"
)

// harsh is a pool in which a moved job meets a fate that the simulator does not have.
type harsh struct {
	*sim.Pool
	victim string      // a GlobalJobId
	fate   *classad.Ad // put over its ad
	rules  string      // that the schedd takes on after the plan
}

func (h *harsh) Read(ctx context.Context, needs *pool.Needs, history []string) (*pool.Ads, error) {
	ads, err := h.Pool.Read(ctx, needs, history)
	var kept []*classad.Ad
	for _, ad := range ads.Jobs {
		if pool.NewJob(ad, ads.Time).ID != h.victim {
			kept = append(kept, ad)
		} else if j := pool.NewJob(h.fate.Over(ad), ads.Time); j.Status == pool.Held {
			kept = append(kept, j.Ad)
		}
	}
	ads.Jobs = kept
	return ads, err
}

func (h *harsh) Jobs(ctx context.Context, schedd string, runs []pool.Run) ([]*classad.Ad, error) {
	ads, err := h.Pool.Jobs(ctx, schedd, runs)
	if runs[0].ID == h.victim {
		ads[0] = h.fate.Over(ads[0])
	}
	return ads, err
}

func (h *harsh) Finished(context.Context, pool.Run) (*classad.Ad, error) { return h.fate, nil }

func (h *harsh) ScheddKnobs(context.Context, string) (*site.Knobs, error) {
	return site.ParseDump(site.OfSchedd, "dump", "A = 1\n"+h.rules+"\n")
}

func newHarsh(t *testing.T, config string, log *strings.Builder) (*harsh, *daemon.Daemon) {
	t.Helper()
	h := &harsh{Pool: NewRig(t, Pile(false), pooltest.Spread, "").Pool}
	settings := pooltest.Settings(t, pooltest.Spread+config)
	return h, daemon.New(h, journal.InMemory(), settings, h.Pool, hclog.New(&hclog.LoggerOptions{Output: log}), "test")
}

func TestHarmToAMovedJobIsAnAlarm(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fate, config string
		want         action.Outcome
	}{
		"held by a policy":    {"JobStatus = 5\nHoldReasonCode = 26", "", action.Held},
		"held by its owner":   {"JobStatus = 5\nHoldReasonCode = 1", "", action.Landed},
		"removed by a policy": {"JobStatus = 3\nRemoveReason = \"The system macro\"", "", action.Removed},
		"removed by hand":     {"JobStatus = 3\nRemoveReason = \"via condor_rm (by user alice)\"", "", action.Landed},
		"failed":              {"JobStatus = 4\nExitCode = 1", "", action.JobFailed},
		"killed":              {"JobStatus = 4\nExitBySignal = true", "", action.JobFailed},
		"finished":            {"JobStatus = 4\nExitCode = 0", "", action.Landed},
		"by its own measure":  {"JobStatus = 4\nExitCode = 7\nJobSuccessExitCode = 7", "", action.Landed},
		"long afterwards":     {"JobStatus = 4\nExitCode = 1", "BALANCER_WATCH_TIME = 1m", action.Landed},
	} {
		t.Run(name, func(t *testing.T) {
			var log strings.Builder
			h, d := newHarsh(t, c.config, &log)
			Check(t, d.Once(t.Context()))
			fate, err := classad.ReadAll(strings.NewReader(c.fate), "fate")
			Check(t, err)
			h.victim = d.Journal.Record(1).Job.ID
			h.fate = fate[0]
			h.Advance(5 * time.Minute)
			Check(t, d.Cycle(t.Context()))

			alarm := c.want != action.Landed
			plantest.Expect(t, "outcome", d.Journal.Record(1).Outcome, c.want)
			plantest.Expect(t, "an error is logged", strings.Contains(log.String(), "[ERROR]"), alarm)
			plantest.Expect(t, "fences stand", len(d.Journal.Controls().Fences) > 0, !alarm)
			h.Advance(48 * time.Hour)
			plantest.Expect(t, "the breaker is open", d.Gate().BreakerOpen(), alarm)
			Check(t, d.Resume(t.Context(), false))
			Check(t, d.Cycle(t.Context()))
			plantest.Expect(t, "it is open after resume", d.Gate().BreakerOpen(), false)
		})
	}
}

func TestARuleThatCameAfterThePlanStopsTheVacate(t *testing.T) {
	t.Parallel()
	h, d := newHarsh(t, "", &strings.Builder{})
	h.rules = "SYSTEM_PERIODIC_REMOVE = NumShadowStarts > 1"
	Check(t, d.Once(t.Context()))
	if r := d.Journal.Record(1); r.Outcome != action.Withdrawn || !r.Vacated.IsZero() {
		t.Errorf("%+v", r)
	}
}
