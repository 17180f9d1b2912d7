package tools

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/pool"
	"condor-balancer/internal/pool/steer"
)

// FileSetting returns a knob as one of this host's daemons would read it from the files. It is "" if not defined.
func (c *Client) FileSetting(ctx context.Context, subsystem, knob string) (string, error) {
	value, err := c.text(ctx, "condor_config_val", "-subsystem", subsystem, knob)
	if err != nil && strings.Contains(err.Error()+value, "Not defined") {
		return "", nil
	}
	return value, err
}

// Reconfigure makes this host's daemons read their config again.
func (c *Client) Reconfigure(ctx context.Context) error { return c.do(ctx, "condor_reconfig") }

// Systemctl runs systemd's tool.
func (c *Client) Systemctl(ctx context.Context, arguments ...string) error {
	return c.do(ctx, "systemctl", arguments...)
}

// TokenOrder says what to sign, and with which key.
type TokenOrder struct {
	Identity       string
	KeyFolder, Key string        // "" for this host's usual ones
	Lifetime       time.Duration // 0 for no end
}

// CreateToken signs a token.
func (c *Client) CreateToken(ctx context.Context, order TokenOrder) (string, error) {
	create := call{tool: "condor_token_create", arguments: []string{"-identity", order.Identity}}
	if order.Key != "" {
		create.arguments = append(create.arguments, "-key", order.Key)
	}
	if order.KeyFolder != "" {
		create.environ = []string{"_CONDOR_SEC_PASSWORD_DIRECTORY=" + order.KeyFolder}
	}
	if order.Lifetime > 0 {
		create.arguments = append(create.arguments, "-lifetime", strconv.Itoa(int(order.Lifetime.Seconds())))
	}
	return c.output(ctx, create)
}

// LocalSchedd returns this host's schedd, which must be running.
func (c *Client) LocalSchedd(ctx context.Context) (Daemon, error) {
	path, err := c.FileSetting(ctx, "SCHEDD", "SCHEDD_DAEMON_AD_FILE")
	if err != nil {
		return Daemon{}, err
	}
	file, err := os.Open(path)
	if err != nil {
		return Daemon{}, fmt.Errorf("the schedd is not running: %w", err)
	}
	defer file.Close()
	ad, err := classad.NewReader(file, path).Next()
	if err != nil {
		return Daemon{}, err
	}
	return Daemon{Name: steer.Text(ad, "Name"), Address: steer.Text(ad, "MyAddress")}, nil
}

// Queue returns the jobs of one schedd, and nothing else of the pool.
func (c *Client) Queue(ctx context.Context, schedd string, needs *pool.Needs) (*pool.Ads, error) {
	jobs, err := c.queue(ctx, schedd, needs.Spellings())
	ads := &pool.Ads{Time: time.Now(), HasJobs: true, Schedds: []string{schedd}}
	add(ads, jobs)
	return ads, err
}

// AddUser asks this host's schedd for a record of a user. Some releases say that they made one, and have not.
func (c *Client) AddUser(ctx context.Context, identity string) error {
	return c.do(ctx, "condor_qusers", "-add", identity)
}

// SubmitAndRemove has this host's schedd make a record of an account's user, as it does at anyone's first job.
func (c *Client) SubmitAndRemove(ctx context.Context, account Account) error {
	const neverRuns = "executable = /bin/true\ntransfer_executable = false\nhold = true\nqueue\n"
	submit := call{tool: "condor_submit", arguments: []string{"-terse", "-"}, input: neverRuns}
	said, err := c.As(account).output(ctx, submit)
	if err != nil {
		return err
	}
	cluster, _, _ := strings.Cut(said, ".")
	if _, err := strconv.Atoi(cluster); err != nil {
		return errors.New("condor_submit says " + said)
	}
	return c.As(account).do(ctx, "condor_rm", cluster)
}
