package web_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"condor-balancer/internal/daemon"
	. "condor-balancer/internal/daemon/daemontest"
	"condor-balancer/internal/daemon/web"
	"condor-balancer/internal/pool/reason"
	"condor-balancer/internal/sim/workload"
	"condor-balancer/internal/view/page"
)

type server struct {
	t       *testing.T
	address string
}

func serve(t *testing.T, r *Rig, alive bool) server {
	t.Helper()
	address, stop, err := web.Serve(t.Context(), "127.0.0.1:0", web.Source{
		Daemon: func() *daemon.Daemon { return r.Daemon },
		Alive:  func() bool { return alive }, ConfigOK: func() bool { return true },
	})
	Check(t, err)
	t.Cleanup(stop)
	return server{t, address}
}

func (s server) request(method, host, route string) *http.Response {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+route, nil)
	Check(s.t, err)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	Check(s.t, err)
	return response
}

func (s server) expect(method, host, route string, status int) {
	s.t.Helper()
	response := s.request(method, host, route)
	defer response.Body.Close()
	if response.StatusCode != status {
		s.t.Errorf("%s %s%s gives %d, not %d", method, host, route, response.StatusCode, status)
	}
}

func get[T any](s server, route string) (data T) {
	s.t.Helper()
	response := s.request(http.MethodGet, "localhost", route)
	defer response.Body.Close()
	Check(s.t, json.NewDecoder(response.Body).Decode(&data))
	return data
}

func TestThePagesRoutesAreReadOnlyAndPrivate(t *testing.T) {
	t.Parallel()
	r := NewRig(t, Pile(false), "", "")
	serve(t, r, true).expect(http.MethodGet, "localhost", "/data/pool", http.StatusServiceUnavailable)
	Check(t, r.Daemon.Cycle(t.Context()))
	s := serve(t, r, true)
	for _, route := range []string{
		"/", "/data/heartbeat", "/data/pool", "/data/next", "/data/advice", "/data/worth?days=7",
		"/data/rows?kind=owner&name=alice", "/data/why?kind=owner&name=alice",
	} {
		s.expect(http.MethodGet, "localhost", route, http.StatusOK)
		s.expect(http.MethodGet, "elsewhere.test", route, http.StatusForbidden)
		s.expect(http.MethodPost, "localhost", route, http.StatusMethodNotAllowed)
	}
	s.expect(http.MethodPost, "localhost", "/demo/play", http.StatusNotFound)
	s.expect(http.MethodGet, "localhost", "/data/why?kind=job&name=9.9", http.StatusNotFound)
}

func TestTheHeartbeatTellsOfAlarmsAndOfAStuckLoop(t *testing.T) {
	t.Parallel()
	r := NewRig(t, Pile(false), "", "")
	Check(t, r.Daemon.Cycle(t.Context()))
	heartbeat := get[page.Heartbeat](serve(t, r, true), "/data/heartbeat")
	if heartbeat.Stale != "" || len(heartbeat.Alarms) > 0 {
		t.Errorf("with nothing wrong the heartbeat is %+v", heartbeat)
	}
	Check(t, r.Daemon.Alarm(reason.Of(reason.NegotiatorRestarts)))
	heartbeat = get[page.Heartbeat](serve(t, r, false), "/data/heartbeat")
	if !strings.Contains(heartbeat.Stale, "stuck") || len(heartbeat.Alarms) != 1 ||
		!strings.Contains(heartbeat.Alarms[0], "negotiator") {
		t.Errorf("the heartbeat is %+v", heartbeat)
	}
}

func TestTheTimelineTellsBackfillFromWhatRanBefore(t *testing.T) {
	t.Parallel()
	scenario := PoolOf(8)
	scenario.Place(workload.NewClass("alice", Size(1), workload.Declaring(3*time.Hour)...), 1, 0, time.Hour, 3*time.Hour)
	scenario.Add(workload.NewClass("bob", Size(8)), 1, 0, time.Hour)
	scenario.Add(workload.NewClass("carol", Size(1), workload.Declaring(time.Hour)...), 1, 20*time.Minute, time.Hour)
	r := NewRig(t, scenario, "BALANCER_MODE = act\nBALANCER_CLEAR_FOR_WIDE_JOBS = true", "")
	for range 30 {
		Check(t, r.Daemon.Cycle(t.Context()))
		r.Advance(time.Minute)
	}
	var backfills []bool
	for _, kept := range get[page.Next](serve(t, r, true), "/data/next").Reservations {
		for _, run := range kept.Runs {
			backfills = append(backfills, run.Backfills)
		}
	}
	if !slices.Equal(backfills, []bool{true, false}) {
		t.Errorf("of carol's job, which ends first, and alice's, these backfill: %v", backfills)
	}
}

// This is for the race detector: only questions take turns.
func TestViewsAreReadSideBySide(t *testing.T) {
	t.Parallel()
	scenario := Pile(false)
	scenario.Add(workload.NewClass("bob", Size(8)), 4, 0, time.Hour)
	r := NewRig(t, scenario, "BALANCER_CLEAR_FOR_WIDE_JOBS = true", "")
	r.Daemon.RecordInMemory()
	r.Advance(time.Minute)
	Check(t, r.Daemon.Cycle(t.Context()))
	s := serve(t, r, true)
	var readers sync.WaitGroup
	for _, route := range []string{"/", "/data/pool", "/data/next", "/data/advice", "/data/why?kind=owner&name=bob"} {
		for range 3 {
			readers.Go(func() { s.expect(http.MethodGet, "localhost", route, http.StatusOK) })
		}
	}
	readers.Wait()
}
