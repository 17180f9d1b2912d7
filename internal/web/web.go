// Package web serves the daemon's read-only HTTP routes.
package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"condor-balancer/internal/daemon"
)

// Source is what the routes report on.
type Source struct {
	Daemon   *daemon.Daemon
	Started  time.Time
	Alive    func() bool // the loop is still turning
	ConfigOK func() bool
}

// Handler returns the routes.
func Handler(s Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics{s}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { probe(w, s.Alive(), "the loop is stuck") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		status := s.Daemon.Status()
		probe(w, status.Cycles > 0 && status.Err == nil, "the last cycle failed, or the first has not ended; see the log")
	})
	return mux
}

func probe(w http.ResponseWriter, ok bool, otherwise string) {
	if !ok {
		http.Error(w, otherwise, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
