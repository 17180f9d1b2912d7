// Package web serves the daemon's read-only HTTP routes.
package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/view/metrics"
	"condor-balancer/internal/view/page"
)

// Source is what the routes report on.
type Source struct {
	Daemon func() *daemon.Daemon

	Alive    func() bool // the loop is still turning
	ConfigOK func() bool
	Demo     Demo // nil for a real pool
}

// Demo is a simulated pool that a visitor steers. Its lock is held for every request.
type Demo interface {
	sync.Locker
	Story() *page.Story
	Press(ctx context.Context, button string) error
}

// Serve answers on an address until stop is called.
func Serve(ctx context.Context, address string, s Source) (listening string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", nil, err
	}
	tcp, ok := listener.Addr().(*net.TCPAddr)
	server := &http.Server{
		Handler:      s.routes(ok && tcp.IP.IsLoopback()),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: time.Minute,
	}
	go server.Serve(listener) //nolint:errcheck // it ends only when closed
	return listener.Addr().String(), func() { server.Close() }, nil
}

func (s Source) reading() metrics.Reading {
	d := s.Daemon()
	return metrics.Reading{
		Status:   d.Status(),
		Gate:     d.Gate(),
		Totals:   d.Journal.Totals(),
		Failures: d.Failures(),
		ConfigOK: s.ConfigOK(),
	}
}

func (s Source) routes(private bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		metrics.Collector(s.reading),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	pages := s.pageRoutes(private)
	mux.Handle("GET /{$}", pages)
	mux.Handle("GET /data/", pages)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		probe(w, s.Alive(), "the loop is stuck, or is stopping after a fault")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		seen := s.Daemon().Status()
		ready := s.Alive() && seen.Cycles > 0 && seen.Err == nil
		probe(w, ready, "the last cycle failed or is stuck, or the first has not ended; see the log")
	})
	if s.Demo == nil {
		return mux
	}
	mux.Handle("POST /demo/{button}", http.NewCrossOriginProtection().Handler(http.HandlerFunc(s.press)))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Demo.Lock()
		defer s.Demo.Unlock()
		mux.ServeHTTP(w, r)
	})
}

// press goes on if the visitor leaves, since half a cycle would spoil the demo.
func (s Source) press(w http.ResponseWriter, r *http.Request) {
	if err := s.Demo.Press(context.WithoutCancel(r.Context()), r.PathValue("button")); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func probe(w http.ResponseWriter, ok bool, otherwise string) {
	if !ok {
		http.Error(w, otherwise, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}
