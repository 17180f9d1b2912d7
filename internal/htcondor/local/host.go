// Package local asks and tells this host's own HTCondor, which needs no pool.
package local

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"condor-balancer/internal/htcondor/command"
)

// Host is this one.
type Host struct {
	*command.Runner

	addressFile atomic.Pointer[string] // of its startd
}

// FileSetting returns a knob as one of this host's daemons would read it from the files. It is "" if not defined.
func (h *Host) FileSetting(ctx context.Context, subsystem, knob string) (string, error) {
	value, err := h.Text(ctx, "condor_config_val", "-subsystem", subsystem, knob)
	if err != nil && strings.Contains(err.Error()+value, "Not defined") {
		return "", nil
	}
	return value, err
}

// Reconfigure makes this host's daemons read their config again.
func (h *Host) Reconfigure(ctx context.Context) error { return h.Do(ctx, "condor_reconfig") }

// Systemctl runs systemd's tool.
func (h *Host) Systemctl(ctx context.Context, arguments ...string) error {
	return h.Do(ctx, "systemctl", arguments...)
}

// TokenOrder says what to sign, and with which key.
type TokenOrder struct {
	Identity       string
	KeyFolder, Key string        // "" for this host's usual ones
	Lifetime       time.Duration // 0 for no end
}

// CreateToken signs a token.
func (h *Host) CreateToken(ctx context.Context, order TokenOrder) (string, error) {
	create := command.Call{Tool: "condor_token_create", Arguments: []string{"-identity", order.Identity}}
	if order.Key != "" {
		create.Arguments = append(create.Arguments, "-key", order.Key)
	}
	if order.KeyFolder != "" {
		create.Environ = []string{"_CONDOR_SEC_PASSWORD_DIRECTORY=" + order.KeyFolder}
	}
	if order.Lifetime > 0 {
		create.Arguments = append(create.Arguments, "-lifetime", strconv.Itoa(int(order.Lifetime.Seconds())))
	}
	return h.Output(ctx, create)
}

// AddUser asks this host's schedd for a record of a user. Some releases say that they made one, and have not.
func (h *Host) AddUser(ctx context.Context, identity string) error {
	return h.Do(ctx, "condor_qusers", "-add", identity)
}

// SubmitAndRemove has this host's schedd make a record of an account's user, as it does at anyone's first job.
func (h *Host) SubmitAndRemove(ctx context.Context, account command.Account) error {
	const neverRuns = "executable = /bin/true\ntransfer_executable = false\nhold = true\nqueue\n"
	submit := command.Call{Tool: "condor_submit", Arguments: []string{"-terse", "-"}, Input: neverRuns}
	said, err := h.As(account).Output(ctx, submit)
	if err != nil {
		return err
	}
	cluster, _, _ := strings.Cut(said, ".")
	if _, err := strconv.Atoi(cluster); err != nil {
		return errors.New("condor_submit says " + said)
	}
	return h.As(account).Do(ctx, "condor_rm", cluster)
}
