package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"condor-balancer/internal/act/gate"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/plantest"
	"condor-balancer/internal/policy"
	"condor-balancer/internal/pool/pooltest"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/view/metrics"
	"condor-balancer/internal/view/status"
)

func TestAnAlarmShowsAndLowersNoCounter(t *testing.T) {
	t.Parallel()
	landed, move := plantest.Past(1, "a", "b", action.Landed, 0), plantest.Past(1, "a", "b", action.Held, 0)
	var totals action.Totals
	totals.Note(&action.Record{}, &landed)
	totals.Note(&landed, &move)
	totals.Note(&move, &move)
	g := &gate.Gate{Policy: policy.Default(), History: action.NewHistory([]action.Record{move}), Now: pooltest.Now}
	g.Controls.Alarms = []reason.Reason{reason.Of(reason.MovedJobHeld)}
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.Collector(func() metrics.Reading {
		return metrics.Reading{Status: &status.Status{}, Gate: g, Totals: totals, Failures: status.Failures{Edits: 2}}
	}))
	scrape := httptest.NewRecorder()
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", http.NoBody)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, request)
	for _, series := range []string{
		`alarm{kind="moved-job-held"} 1`,
		`alarm{kind="negotiator-restarts"} 0`,
		`breaker_open 1`,
		`failed_edits_total 2`,
		`failed_guards_total 0`,
		`moves_total{outcome="held"} 1`,
		`moves_total{outcome="landed"} 1`,
	} {
		if !strings.Contains(scrape.Body.String(), "\ncondor_balancer_"+series+"\n") {
			t.Errorf("there is no %s", series)
		}
	}
}
