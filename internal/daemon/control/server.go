// Package control carries commands to a running daemon, over a Unix socket that knows who is asking.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"condor-balancer/internal/daemon"
	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/report"
)

// SocketName is the socket's name in the state folder.
const SocketName = "control.sock"

// Ledger is the contents of a journal.
type Ledger struct {
	Moves    []action.Record `json:"moves"`
	Events   []action.Event  `json:"events"`
	Controls action.Controls `json:"switches"`
}

type (
	nothing struct{}
	peerKey struct{}
	answer  interface {
		nothing | Ledger | *admin.Undo | *report.Answer
	}
)

// Server answers on the socket.
type Server struct {
	http   *http.Server
	path   string
	socket os.FileInfo
}

// Reachable fails if the socket has been moved, removed or replaced.
func (s *Server) Reachable() error {
	if now, err := os.Stat(s.path); err != nil || !os.SameFile(now, s.socket) {
		return fmt.Errorf("%s is gone, so that `pause` could not reach the daemon", s.path)
	}
	return nil
}

// Close removes the socket, if it is still this server's.
func (s *Server) Close() {
	if s.Reachable() == nil {
		os.Remove(s.path)
	}
	s.http.Close()
}

// Serve starts a server. The caller must hold the journal, which is what makes it safe to replace a socket that is
// already there.
func Serve(folder string, d *daemon.Daemon) (*Server, error) {
	path := filepath.Join(folder, SocketName)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var listener *net.UnixListener
	err := withShortPath(folder, func(short string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	listener.SetUnlinkOnClose(false)
	// Anyone may connect. What they may ask is decided by who the kernel says they are.
	if err := os.Chmod(path, 0o666); err != nil { //nolint:gosec // see above
		return nil, errors.Join(err, listener.Close())
	}
	socket, err := os.Stat(path)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server := &http.Server{
		Handler:        routes(d),
		ReadTimeout:    5 * time.Second,
		IdleTimeout:    time.Second,
		MaxHeaderBytes: 16 << 10,
	}
	server.ConnContext = func(ctx context.Context, c net.Conn) context.Context {
		return context.WithValue(ctx, peerKey{}, peerOf(c))
	}
	go server.Serve(listener) //nolint:errcheck // it ends only when closed
	return &Server{server, path, socket}, nil
}

// nobody is the id of a peer that the kernel would not name.
const nobody = -1

func peer(r *http.Request) int {
	if uid, ok := r.Context().Value(peerKey{}).(int); ok {
		return uid
	}
	return nobody
}

func isAdministrator(uid int) bool { return uid == 0 || uid == os.Geteuid() }

func nameOf(uid int) string {
	if u, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return u.Username
	}
	return "user " + strconv.Itoa(uid)
}

var errForbidden = errors.New("only root and the daemon's own user may do that")

func handle[T answer](work func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := work(r)
		switch {
		case errors.Is(err, errForbidden):
			http.Error(w, err.Error(), http.StatusForbidden)
		case errors.Is(err, explain.ErrUnknown):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusConflict)
		default:
			_ = json.NewEncoder(w).Encode(result) // a client that has gone needs no answer
		}
	}
}

func restricted[T answer](work func(*http.Request) (T, error)) http.HandlerFunc {
	return handle(func(r *http.Request) (result T, err error) {
		if !isAdministrator(peer(r)) {
			return result, errForbidden
		}
		// In a goroutine of its own, a panic ends the process. The HTTP server would recover, and leave an order half done.
		var order sync.WaitGroup
		order.Go(func() { result, err = work(r) })
		order.Wait()
		return result, err
	})
}

func routes(d *daemon.Daemon) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(
		"POST /pause",
		restricted(func(r *http.Request) (nothing, error) { return nothing{}, d.Pause(r.FormValue("reason")) }),
	)
	mux.Handle("POST /resume", restricted(func(r *http.Request) (nothing, error) {
		return nothing{}, d.Resume(r.Context(), r.FormValue("fresh") == "true")
	}))
	mux.Handle(
		"POST /undo",
		restricted(func(r *http.Request) (*admin.Undo, error) { return d.Undo(context.WithoutCancel(r.Context())) }),
	)
	mux.Handle("POST /drain", restricted(func(r *http.Request) (nothing, error) {
		var drain action.Drain
		if err := json.Unmarshal([]byte(r.FormValue("drain")), &drain); err != nil {
			return nothing{}, err
		}
		return nothing{}, d.Order(r.Context(), drain)
	}))
	mux.Handle("POST /ledger", restricted(func(*http.Request) (Ledger, error) {
		g := d.Gate()
		return Ledger{g.History.Records, g.History.Events, g.Controls}, nil
	}))
	mux.Handle("POST /usage", restricted(func(*http.Request) (nothing, error) { return nothing{}, d.StoreUsage() }))
	mux.Handle("POST /ask", handle(func(r *http.Request) (*report.Answer, error) {
		value := r.FormValue
		answer, err := d.Ask(explain.Question{
			Job:   value("job"),
			Owner: value("owner"),
			Node:  value("node"),
			Group: value("group"),
			Name:  value("name"),
		})
		if uid := peer(r); err == nil && !isAdministrator(uid) && !answer.IsOf(nameOf(uid)) {
			return nil, fmt.Errorf("you may ask about your own jobs, and %w", errForbidden)
		}
		return answer, err
	}))
	return mux
}
