// Package web serves the daemon's read-only HTTP routes.
package web

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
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
	Daemon   *daemon.Daemon
	Started  time.Time
	Alive    func() bool // the loop is still turning
	ConfigOK func() bool
	// Lock, if set, is held while the daemon is read, and Visited is called for each page.
	Lock    sync.Locker
	Visited func()
}

// Serve answers on an address until stop is called.
func Serve(ctx context.Context, address string, s Source) (listening string, stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", nil, err
	}
	if s.Lock == nil {
		s.Lock = &sync.Mutex{}
		s.Visited = func() {}
	}
	tcp, ok := listener.Addr().(*net.TCPAddr)
	server := &http.Server{
		Handler:      routes(s, ok && tcp.IP.IsLoopback()),
		ReadTimeout:  10 * time.Second,
		WriteTimeout: time.Minute,
	}
	go server.Serve(listener) //nolint:errcheck // it ends only when closed
	return listener.Addr().String(), func() { server.Close() }, nil
}

// page names users and their jobs, so on loopback it refuses a site that has pointed its own name there.
func (s Source) page(private bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if host := (&url.URL{Host: r.Host}).Hostname(); private && host != "localhost" && net.ParseIP(host) == nil {
			http.Error(w, "ask for this page by localhost or an IP address", http.StatusForbidden)
			return
		}
		status := s.Daemon.Status()
		if status.Plan == nil {
			w.Header().Set("Refresh", "5")
			http.Error(w, "the pool has not been read yet; see the log", http.StatusServiceUnavailable)
			return
		}
		var text bytes.Buffer
		s.Lock.Lock()
		err := page.Pool(&text, status, s.Daemon.Gate(), true)
		s.Lock.Unlock()
		s.Visited()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = text.WriteTo(w) // a visitor who has gone needs no page
	}
}

func (s Source) reading() metrics.Reading {
	s.Lock.Lock()
	defer s.Lock.Unlock()
	return metrics.Reading{Status: s.Daemon.Status(), Gate: s.Daemon.Gate(), Started: s.Started, ConfigOK: s.ConfigOK()}
}

func routes(s Source, private bool) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		metrics.Collector(s.reading),
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.page(private))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	mux.HandleFunc(
		"GET /healthz",
		func(w http.ResponseWriter, _ *http.Request) { probe(w, s.Alive(), "the loop is stuck") },
	)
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
