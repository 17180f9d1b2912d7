// Package command is the only one that runs HTCondor's tools. There is no shell between it and them.
package command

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
	"sync/atomic"
	"time"
)

// Runner runs tools, each within a time limit. It may be used from several goroutines.
type Runner struct {
	timeout  atomic.Int64
	returned atomic.Pointer[time.Time]
	account  *Account // nil for this process's own
}

// NewRunner returns one whose calls may each take that long.
func NewRunner(timeout time.Duration) *Runner {
	r := &Runner{}
	r.SetTimeout(timeout)
	r.returned.Store(new(time.Now()))
	return r
}

// SetTimeout changes the time limit of later calls.
func (r *Runner) SetTimeout(timeout time.Duration) { r.timeout.Store(int64(timeout)) }

// Timeout returns the time limit.
func (r *Runner) Timeout() time.Duration { return time.Duration(r.timeout.Load()) }

// LastReturn is when a tool last ended, well or not.
func (r *Runner) LastReturn() time.Time { return *r.returned.Load() }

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

// Error is a tool's own failure.
type Error struct {
	Tool, Said string
	exit       error
}

func (e *Error) Error() string { return fmt.Sprintf("%s failed (%v): %s", e.Tool, e.exit, e.Said) }

func (e *Error) Unwrap() error { return e.exit }

// Call is one run of a tool.
type Call struct {
	Tool      string
	Arguments []string
	Input     string
	Environ   []string              // added to ours
	Read      func(io.Reader) error // of the output; if nil, that is kept for an error message
}

// Run returns the tool's failure, or else that of reading its output.
func (r *Runner) Run(ctx context.Context, call Call) error {
	path, err := Find(call.Tool)
	if err != nil {
		return err
	}
	timeout := r.Timeout()
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(limited, path, call.Arguments...)
	said := &head{}
	command.Stdin = strings.NewReader(call.Input)
	command.Stdout = said
	command.Stderr = said
	command.SysProcAttr = diesWithUs()
	command.Env = append(os.Environ(), call.Environ...)
	r.account.apply(command)
	command.WaitDelay = time.Second
	readErr, err := execute(command, call.Read)
	r.returned.Store(new(time.Now()))
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", call.Tool, ctx.Err())
	case err != nil && limited.Err() != nil:
		return fmt.Errorf("%s did not answer within %v (BALANCER_TOOL_TIMEOUT)", call.Tool, timeout)
	case err != nil && (readErr == nil || said.String() != ""):
		return &Error{call.Tool, said.String(), err}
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

// Do runs a tool for its effect.
func (r *Runner) Do(ctx context.Context, tool string, arguments ...string) error {
	return r.Run(ctx, Call{Tool: tool, Arguments: arguments})
}

// Text returns what a tool prints.
func (r *Runner) Text(ctx context.Context, tool string, arguments ...string) (string, error) {
	return r.Output(ctx, Call{Tool: tool, Arguments: arguments})
}

// Output is Text for any call.
func (r *Runner) Output(ctx context.Context, call Call) (string, error) {
	var output []byte
	call.Read = func(said io.Reader) (err error) {
		output, err = io.ReadAll(said)
		return err
	}
	err := r.Run(ctx, call)
	return strings.TrimSpace(string(output)), err
}

var (
	safeName    = regexp.MustCompile(`^[\pL\pN_][^\s\pC"\\<>,]*$`)
	safeAddress = regexp.MustCompile(`^<[^\s\pC"\\<>]+>$`)
)

// CheckName keeps a name from an ad from being taken for an option, a list or an expression.
func CheckName(name string) error { return check(safeName, name) }

// CheckAddress does the same for a daemon's address.
func CheckAddress(address string) error { return check(safeAddress, address) }

func check(pattern *regexp.Regexp, name string) error {
	if !pattern.MatchString(name) {
		return fmt.Errorf("%q is not a name or address that is safe to pass to a tool", name)
	}
	return nil
}
