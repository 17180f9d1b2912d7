// Package tools is the only package that runs HTCondor's tools. There is no shell between it and them.
package tools

import (
	"bytes"
	"context"
	"fmt"
	"io"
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

	mutex sync.Mutex
	slow  map[string]time.Time // by query: when it failed with a list of attributes, and not without
}

// New returns a client whose calls may each take that long.
func New(timeout time.Duration) *Client {
	c := &Client{slow: map[string]time.Time{}}
	c.SetTimeout(timeout)
	c.returned.Store(new(time.Now()))
	return c
}

// SetTimeout changes the time limit of later calls.
func (c *Client) SetTimeout(timeout time.Duration) { c.timeout.Store(int64(timeout)) }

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

// call is one run of a tool.
type call struct {
	tool      string
	arguments []string
	input     string
	read      func(io.Reader) error // of the output; if nil, that is kept for an error message
}

func (c *Client) run(ctx context.Context, call call) error {
	path, err := Find(call.tool)
	if err != nil {
		return err
	}
	timeout := time.Duration(c.timeout.Load())
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(limited, path, call.arguments...)
	said := &head{}
	command.Stdin = strings.NewReader(call.input)
	command.Stdout = said
	command.Stderr = said
	command.SysProcAttr = diesWithUs()
	command.WaitDelay = time.Second
	readErr, err := execute(command, call.read)
	c.returned.Store(new(time.Now()))
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", call.tool, ctx.Err())
	case err != nil && limited.Err() != nil:
		return fmt.Errorf("%s did not answer within %v (BALANCER_TOOL_TIMEOUT)", call.tool, timeout)
	case err != nil && (readErr == nil || said.String() != ""):
		return fmt.Errorf("%s failed (%w): %s", call.tool, err, said)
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
	var output []byte
	err := c.run(ctx, call{tool: tool, arguments: arguments, read: func(r io.Reader) (err error) {
		output, err = io.ReadAll(r)
		return err
	}})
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
