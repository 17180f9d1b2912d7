// Package tools is the only package that runs HTCondor's tools. There is no shell between it and them.
package tools

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Client talks to the pool that the tools are configured for.
type Client struct {
	negotiator  atomic.Pointer[lastAnswer]
	timeout     atomic.Int64
	addressFile atomic.Pointer[string] // of this host's startd
	returned    atomic.Pointer[time.Time]
	account     *Account // nil for this process's own

	// Warn, if it is set before the first call, hears of what makes later calls cost more.
	Warn func(message string)

	mutex      sync.Mutex
	wholeAds   map[string]respite // by tool and daemon: while it is not given a list of attributes
	hung       map[string]respite // by a startd's address: while it is not called
	schedds    map[string]*schedd // by name
	scheddLoad float64
}

// respite is a time during which something that has failed is not tried.
type respite struct {
	until  time.Time
	length time.Duration
}

func (r respite) lasts() bool { return time.Now().Before(r.until) }

// renewed starts a respite that is twice as long as the last, within bounds.
func (r respite) renewed(shortest, longest time.Duration) respite {
	length := min(max(2*r.length, shortest), longest)
	return respite{time.Now().Add(length), length}
}

// New returns a client whose calls may each take that long.
func New(timeout time.Duration) *Client {
	c := &Client{
		Warn:     func(string) {},
		wholeAds: map[string]respite{},
		hung:     map[string]respite{},
		schedds:  map[string]*schedd{},
	}
	c.SetTimeout(timeout)
	c.returned.Store(new(time.Now()))
	return c
}

// SetTimeout changes the time limit of later calls.
func (c *Client) SetTimeout(timeout time.Duration) { c.timeout.Store(int64(timeout)) }

func (c *Client) limit() time.Duration { return time.Duration(c.timeout.Load()) }

// LastReturn is when a tool last ended, well or not.
func (c *Client) LastReturn() time.Time { return *c.returned.Load() }

// Tools lists the programs that acting on a pool needs.
var Tools = []string{
	"condor_status",
	"condor_q",
	"condor_history",
	"condor_config_val",
	"condor_qedit",
	"condor_vacate",
	"condor_vacate_job",
	"condor_update_machine_ad",
	"condor_advertise",
	"condor_reconfig",
	"condor_ping",
}

// Find returns the path of a tool. Some are in sbin, which is not on every PATH.
func Find(tool string) (string, error) {
	if path, err := exec.LookPath(tool); err == nil {
		return path, nil
	}
	if status, err := exec.LookPath("condor_status"); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(status), "..", "sbin", tool)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH; install HTCondor's tools, or work on a snapshot", tool)
}

// toolError is a tool's own failure.
type toolError struct {
	tool, said string
	exit       error
}

func (e *toolError) Error() string { return fmt.Sprintf("%s failed (%v): %s", e.tool, e.exit, e.said) }

func (e *toolError) Unwrap() error { return e.exit }

// call is one run of a tool.
type call struct {
	tool      string
	arguments []string
	input     string
	environ   []string              // added to ours
	read      func(io.Reader) error // of the output; if nil, that is kept for an error message
}

func (c *Client) run(ctx context.Context, call call) error {
	path, err := Find(call.tool)
	if err != nil {
		return err
	}
	timeout := c.limit()
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(limited, path, call.arguments...)
	said := &head{}
	command.Stdin = strings.NewReader(call.input)
	command.Stdout = said
	command.Stderr = said
	command.SysProcAttr = diesWithUs()
	command.Env = append(os.Environ(), call.environ...)
	c.account.apply(command)
	command.WaitDelay = time.Second
	readErr, err := execute(command, call.read)
	c.returned.Store(new(time.Now()))
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", call.tool, ctx.Err())
	case err != nil && limited.Err() != nil:
		return fmt.Errorf("%s did not answer within %v (BALANCER_TOOL_TIMEOUT)", call.tool, timeout)
	case err != nil && (readErr == nil || said.String() != ""):
		return &toolError{call.tool, said.String(), err}
	}
	return readErr
}

func execute(command *exec.Cmd, read func(io.Reader) error) (readErr, err error) {
	if read == nil {
		return nil, command.Run()
	}
	output, input := io.Pipe()
	command.Stdout = input
	done := make(chan error)
	go func() {
		err := read(output)
		output.CloseWithError(err)
		done <- err
	}()
	err = command.Run()
	input.Close()
	return <-done, err
}

// head keeps the start of what a tool says, on one line.
type head struct{ text bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	h.text.Write(p[:min(len(p), 1024-h.text.Len())])
	return len(p), nil
}

func (h *head) String() string {
	text, _, _ := strings.Cut(h.text.String(), "Extra Info")
	return strings.Join(strings.Fields(text), " ")
}

func (c *Client) do(ctx context.Context, tool string, arguments ...string) error {
	return c.run(ctx, call{tool: tool, arguments: arguments})
}

func (c *Client) text(ctx context.Context, tool string, arguments ...string) (string, error) {
	return c.output(ctx, call{tool: tool, arguments: arguments})
}

func (c *Client) output(ctx context.Context, call call) (string, error) {
	var output []byte
	call.read = func(r io.Reader) (err error) {
		output, err = io.ReadAll(r)
		return err
	}
	err := c.run(ctx, call)
	return strings.TrimSpace(string(output)), err
}

var (
	safeName    = regexp.MustCompile(`^[\pL\pN_][^\s\pC"\\<>,]*$`)
	safeAddress = regexp.MustCompile(`^<[^\s\pC"\\<>]+>$`)
)

// checked keeps a name from an ad from being taken for an option, a list or an expression.
func checked(pattern *regexp.Regexp, name string) error {
	if !pattern.MatchString(name) {
		return fmt.Errorf("%q is not a name or address that is safe to pass to a tool", name)
	}
	return nil
}
