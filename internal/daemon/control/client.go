package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"condor-balancer/internal/plan/action"
	"condor-balancer/internal/plan/explain"
	"condor-balancer/internal/view/admin"
	"condor-balancer/internal/view/report"
)

// ErrNoDaemon means that nothing listens on the socket.
var ErrNoDaemon = errors.New("no daemon is running")

// ErrNotKnown means that the daemon has not heard of what it was asked about.
var ErrNotKnown = errors.New("the daemon does not know of that")

// Client asks the daemon whose state is in Folder.
type Client struct {
	Folder string
	// ToolTimeout is the daemon's. It confirms a pause once a vacate that is under way has returned.
	ToolTimeout time.Duration
}

func ask[T answer](ctx context.Context, c Client, command string, form url.Values) (result T, err error) {
	transport := &http.Transport{DisableKeepAlives: true}
	transport.DialContext = func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
		err = withShortPath(c.Folder, func(path string) (err error) {
			conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
			return err
		})
		return conn, err
	}
	// A drain may name more nodes than fit in an address.
	body := strings.NewReader(form.Encode())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://daemon/"+command, body)
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := transport.RoundTrip(request)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return result, ErrNoDaemon
	}
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return result, ErrNotKnown
	}
	if response.StatusCode != http.StatusOK {
		text, err := io.ReadAll(response.Body)
		return result, errors.Join(errors.New(strings.TrimSpace(string(text))), err)
	}
	err = json.NewDecoder(response.Body).Decode(&result)
	return result, err
}

// Pause calls the daemon's Pause.
func (c Client) Pause(ctx context.Context, reason string) error {
	limit := c.ToolTimeout + 10*time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_, err := ask[nothing](ctx, c, "pause", url.Values{"reason": {reason}})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the daemon has not confirmed the pause within %v; stop its process", limit)
	}
	return err
}

// Resume calls the daemon's Resume.
func (c Client) Resume(ctx context.Context, freshBudgets bool) error {
	_, err := ask[nothing](ctx, c, "resume", url.Values{"fresh": {strconv.FormatBool(freshBudgets)}})
	return err
}

// Undo calls the daemon's Undo.
func (c Client) Undo(ctx context.Context) (*admin.Undo, error) {
	return ask[*admin.Undo](ctx, c, "undo", nil)
}

// Order calls the daemon's Order.
func (c Client) Order(ctx context.Context, d action.Drain) error {
	text, err := json.Marshal(d)
	if err == nil {
		_, err = ask[nothing](ctx, c, "drain", url.Values{"drain": {string(text)}})
	}
	return err
}

// Ledger returns the daemon's journal.
func (c Client) Ledger(ctx context.Context) (Ledger, error) {
	return ask[Ledger](ctx, c, "ledger", nil)
}

// Ask calls the daemon's Ask.
func (c Client) Ask(ctx context.Context, q explain.Question) (*report.Answer, error) {
	return ask[*report.Answer](ctx, c, "ask", url.Values{
		"job":   {q.Job},
		"owner": {q.Owner},
		"node":  {q.Node},
		"group": {q.Group},
		"name":  {q.Name},
	})
}

// StoreUsage calls the daemon's StoreUsage.
func (c Client) StoreUsage(ctx context.Context) error {
	_, err := ask[nothing](ctx, c, "usage", nil)
	return err
}
