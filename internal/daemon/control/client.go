package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"

	"condor-balancer/internal/view/report"
)

// ErrNoDaemon means that nothing listens on the socket.
var ErrNoDaemon = errors.New("no daemon is running")

// Client asks the daemon whose state is in Folder.
type Client struct{ Folder string }

func ask[T answer](ctx context.Context, c Client, command string, form url.Values) (result T, err error) {
	transport := &http.Transport{DisableKeepAlives: true}
	transport.DialContext = func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		err = withShortPath(c.Folder, func(path string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
			return err
		})
		return conn, err
	}
	request, err := http.NewRequestWithContext(
		ctx,
		http.MethodPost,
		"http://daemon/"+command+"?"+form.Encode(),
		http.NoBody,
	)
	if err != nil {
		return result, err
	}
	response, err := transport.RoundTrip(request)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return result, ErrNoDaemon
	}
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, err := io.ReadAll(response.Body)
		return result, errors.Join(errors.New(strings.TrimSpace(string(text))), err)
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}

// Pause calls the daemon's Pause.
func (c Client) Pause(ctx context.Context, reason string) error {
	_, err := ask[nothing](ctx, c, "pause", url.Values{"reason": {reason}})
	return err
}

// Resume calls the daemon's Resume.
func (c Client) Resume(ctx context.Context, freshBudgets bool) error {
	_, err := ask[nothing](ctx, c, "resume", url.Values{"fresh": {strconv.FormatBool(freshBudgets)}})
	return err
}

// Undo calls the daemon's Undo.
func (c Client) Undo(ctx context.Context) (*report.Undo, error) {
	return ask[*report.Undo](ctx, c, "undo", nil)
}

// Ledger returns the daemon's journal.
func (c Client) Ledger(ctx context.Context) (Ledger, error) {
	return ask[Ledger](ctx, c, "ledger", nil)
}

// Why calls the daemon's Why.
func (c Client) Why(ctx context.Context, job string) (*report.Why, error) {
	return ask[*report.Why](ctx, c, "why", url.Values{"job": {job}})
}
