package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"condor-balancer/internal/view/advice"
	"condor-balancer/internal/view/page"
	"condor-balancer/internal/view/report"
)

// pageRoutes name users and their jobs, so on loopback they refuse a site that has pointed its own name there.
func (s Source) pageRoutes(private bool) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.page)
	mux.HandleFunc("GET /data/heartbeat", func(w http.ResponseWriter, _ *http.Request) { send(w, s.heartbeat()) })
	mux.Handle("GET /data/pool", data(s, page.NewPool))
	mux.Handle("GET /data/next", data(s, page.NewNext))
	adviceOf := func(page.Source) *advice.Advice { return advice.New(s.Daemon().Advice()) }
	mux.Handle("GET /data/advice", data(s, adviceOf))
	mux.Handle("GET /data/worth", answer(s, s.worth))
	mux.Handle("GET /data/rows", answer(s, func(p page.Source, query url.Values) (*page.Rows, error) {
		return page.NewRows(p, page.Kind(query.Get("kind")), query.Get("name")), nil
	}))
	mux.Handle("GET /data/why", answer(s, func(_ page.Source, query url.Values) (*report.Answer, error) {
		return s.Daemon().Ask(page.Question(page.Kind(query.Get("kind")), query.Get("name")))
	}))
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		switch {
		case private && host != "localhost" && net.ParseIP(host) == nil:
			http.Error(w, "ask for this page by localhost or an IP address", http.StatusForbidden)
		case s.Daemon().Status().Plan == nil:
			w.Header().Set("Refresh", "5")
			http.Error(w, "the pool has not been read yet; see the log", http.StatusServiceUnavailable)
		default:
			w.Header().Set("Cache-Control", "no-store")
			mux.ServeHTTP(w, r)
		}
	}))
}

func (s Source) heartbeat() *page.Heartbeat {
	d := s.Daemon()
	heartbeat := page.NewHeartbeat(d.Status(), d.Gate())
	if !s.Alive() {
		heartbeat.Stale = "The balancer's loop is stuck"
	}
	if !s.ConfigOK() {
		const alarm = "its config has an error, so the earlier one is still in force; see the log"
		heartbeat.Alarms = append(heartbeat.Alarms, alarm)
	}
	if s.Demo != nil {
		heartbeat.Story = s.Demo.Story()
	}
	return heartbeat
}

func (s Source) picture() page.Source {
	d := s.Daemon()
	seen, ix := d.Picture()
	return page.Source{Status: seen, Index: ix, Gate: d.Gate()}
}

func (s Source) page(w http.ResponseWriter, _ *http.Request) {
	var text bytes.Buffer
	if err := page.Live(&text, s.heartbeat(), s.picture()); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = text.WriteTo(w) // a visitor who has gone needs no page
}

// longestReport is more days than are ever kept.
const longestReport = 1000

func (s Source) worth(p page.Source, query url.Values) (*page.Worth, error) {
	days, err := strconv.Atoi(query.Get("days"))
	if err != nil || days < 1 || days > longestReport {
		return nil, errors.New("there is no report for that number of days")
	}
	now := p.Gate.Now
	return page.NewWorth(s.Daemon().Usage(now.Add(-24*time.Hour*time.Duration(days)), now)), nil
}

func data[T any](s Source, read func(page.Source) T) http.HandlerFunc {
	return answer(s, func(p page.Source, _ url.Values) (T, error) { return read(p), nil })
}

// answer says that there is no such thing if read fails.
func answer[T any](s Source, read func(page.Source, url.Values) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := read(s.picture(), r.URL.Query())
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		send(w, result)
	}
}

func send[T any](w http.ResponseWriter, value T) {
	text, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(text)
}
